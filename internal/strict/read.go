package strict

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A reader turns the subschemas that the root can reach into nodes.
type reader struct {
	document jsontext.Value
	targets  map[string]*node              // of references, by pointer
	parts    map[jsontext.Pointer][]member // of the values on the way to those
	nodes    []*node
}

// target returns the one node of the subschema that references name by pointer.
func (r *reader) target(pointer string) (*node, error) {
	if n := r.targets[pointer]; n != nil {
		return n, nil
	}
	n := &node{at: pointer}
	r.targets[pointer] = n // before its content, which may refer to it
	return n, r.fill(n, r.resolve(jsontext.Pointer(pointer)))
}

// resolve returns nil for a pointer that leads through anything but objects and
// arrays, or into a subschema with an address of its own.
func (r *reader) resolve(pointer jsontext.Pointer) jsontext.Value {
	v := r.document
	at := jsontext.Pointer("")
	for token := range pointer.Tokens() {
		if r.parts[at] == nil {
			r.parts[at] = split(v)
		}
		members := r.parts[at]
		switch i, err := strconv.Atoi(token); {
		case at != "" && hasAddress(members):
			return nil
		case v.Kind() == '[' && err == nil && 0 <= i && i < len(members):
			v = members[i].value
		default:
			v = find(members, token)
		}
		at = at.AppendToken(token)
	}
	return v
}

// hasAddress reports whether "#" means something else within a subschema.
func hasAddress(keywords []member) bool {
	id := cmp.Or(text(find(keywords, "$id")), text(find(keywords, "id")))
	return id != "" && id[0] != '#'
}

func (r *reader) child(parent *node, v jsontext.Value, path ...string) (*node, error) {
	at := jsontext.Pointer(parent.at)
	for _, token := range path {
		at = at.AppendToken(token)
	}
	n := &node{at: string(at)}
	return n, r.fill(n, v)
}

func (r *reader) fill(n *node, v jsontext.Value) error {
	r.nodes = append(r.nodes, n)
	keywords := split(v)
	switch {
	case len(r.nodes) > maxNodes:
		return n.errorf("there are more than %d subschemas", maxNodes)
	case n.at != "" && hasAddress(keywords):
		return n.errorf("a subschema has an address of its own")
	}
	var choices []member
	for _, k := range keywords {
		switch {
		case inexpressible[k.name]:
			return n.errorf("strict mode has nothing like %q", k.name)
		case choosing[k.name]:
			choices = append(choices, k)
		}
	}

	var err error
	if len(choices) > 0 {
		err = r.choice(n, choices, keywords)
	} else {
		err = r.typed(n, keywords)
	}
	n.describe(keywords)
	return err
}

// choice reads a reference or a union. A oneOf becomes an anyOf, which allows more.
func (r *reader) choice(n *node, choices, keywords []member) error {
	k := choices[0]
	list := split(choices[0].value)
	shapes := func(k member) bool { return shaping[k.name] }
	if len(choices) > 1 || k.name == "allOf" && len(list) > 1 || slices.ContainsFunc(keywords, shapes) {
		return n.errorf("a value must fit several schemas at once")
	}
	if k.name == "$ref" {
		fragment, local := strings.CutPrefix(text(k.value), "#")
		pointer, err := url.PathUnescape(fragment)
		if !local || err != nil || !jsontext.Pointer(pointer).IsValid() {
			return n.errorf("a reference is not a pointer into this schema")
		}
		target, err := r.target(pointer)
		n.branches = []*node{target}
		n.isRef = true
		return err
	}
	for i, m := range list {
		branch, err := r.child(n, m.value, k.name, strconv.Itoa(i))
		if err != nil {
			return err
		}
		n.branches = append(n.branches, branch)
	}
	return nil
}

func (r *reader) typed(n *node, keywords []member) (err error) {
	if err := n.readTypes(keywords); err != nil {
		return err
	}
	if slices.Contains(n.types, "array") {
		if n.items, err = r.child(n, find(keywords, "items"), "items"); err != nil {
			return err
		}
	}
	if slices.Contains(n.types, "object") {
		return r.object(n, keywords)
	}
	return nil
}

func (n *node) readTypes(keywords []member) error {
	declared := find(keywords, "type")
	if name := text(declared); name != "" {
		n.types = []string{name}
	}
	for _, m := range split(declared) {
		n.types = append(n.types, text(m.value))
	}

	values := split(find(keywords, "enum"))
	if only := find(keywords, "const"); only != nil {
		values = []member{{value: only}}
	}
	for _, m := range values {
		kind := typeOf(m.value)
		if kind == "object" || kind == "array" || !isLiteral(text(m.value)) {
			return n.errorf("strict mode cannot list one of the allowed values")
		}
		if declared == nil && !slices.Contains(n.types, kind) {
			n.types = append(n.types, kind)
		}
		n.enum = append(n.enum, m.value)
	}
	if n.types == nil {
		return n.errorf("a value has no stated type")
	}
	return nil
}

func (r *reader) object(n *node, keywords []member) error {
	if find(keywords, "additionalProperties").Kind() != 'f' {
		return n.errorf("an object may have properties that are not listed")
	}
	required := map[string]bool{}
	for _, m := range split(find(keywords, "required")) {
		required[text(m.value)] = true
	}
	for _, m := range split(find(keywords, "properties")) {
		child, err := r.child(n, m.value, "properties", m.name)
		if err != nil {
			return err
		}
		if !isLiteral(m.name) {
			return child.errorf("strict mode cannot spell this name")
		}
		n.properties = append(n.properties, property{name: m.name, optional: !required[m.name], node: child})
	}
	return nil
}
