// Package strict rewrites a JSON Schema for the provider's strict mode, and turns
// the answers to that form back into values of the original.
//
// A form has an answer for every value of its original, so the model loses
// nothing that it could have said. It may allow more, which is why each restored
// answer must still be validated against the original.
package strict

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Options say what the caller cannot tell apart.
type Options struct {
	// NullIsAbsent says that a null and a missing property mean the same, as they do
	// to a Go struct. Without it, a property that may be either is missing by a marker.
	NullIsAbsent bool
}

// Form is a schema as strict mode takes it. It is safe for concurrent use.
type Form struct {
	Schema []byte

	root    *node
	shape   func() ([]byte, error)
	wrapper string // the property that holds a root which is not plainly an object
}

// Of returns the form of a schema that has compiled, or an error that says what
// in it strict mode cannot express.
func Of(schema []byte, o Options) (*Form, error) {
	r := reader{document: schema, targets: map[string]*node{}, parts: map[jsontext.Pointer][]member{}}
	root, err := r.target("")
	if err != nil {
		return nil, err
	}
	if err := settle(r.nodes, o); err != nil {
		return nil, err
	}

	f := &Form{root: root}
	var top *node
	if len(root.leaves) == 1 && root.leaves[0].isPlainObject() {
		top = root.leaves[0]
		top.description = cmp.Or(top.description, root.description)
	} else {
		f.wrapper = unused("answer", r.nodes)
		top = &node{types: []string{"object"}, properties: []property{{name: f.wrapper, node: root}}}
	}
	if levels(top, map[*node]int{}) > maxLevels {
		return nil, fmt.Errorf("it has more than %d levels", maxLevels)
	}
	if f.Schema, err = write(top); err != nil {
		return nil, err
	}
	f.shape = sync.OnceValues(func() ([]byte, error) { return writeShape(top) })
	return f, nil
}

// Shape returns Schema with only its types, properties and listed values. It is for a
// local server, which makes a grammar of it, and can crash on a pattern or a length.
func (f *Form) Shape() []byte {
	shape, _ := f.shape() // it is no deeper than Schema, which could be written
	return shape
}

// Root returns the JSON Pointer of the restored value within an answer.
func (f *Form) Root() string {
	if f.wrapper == "" {
		return ""
	}
	return "/" + f.wrapper
}

// A node is a subschema. It has either branches or types.
type node struct {
	at          string // its place in the original
	description string

	branches []*node
	isRef    bool // its one branch is a definition

	types      []string
	enum       []jsontext.Value
	rules      []member // those that strict mode takes as they are
	properties []property
	items      *node

	leaves  []*node // the nodes with types that it stands for
	changes bool    // restoring can change a value of it
}

type property struct {
	name     string
	optional bool

	// An answer has every property. It gives a missing one as null or, if null is a
	// value of its own there, as an object with this one name and a null.
	marker string

	*node
}

// isMissing reports whether a compact value stands for no value of p.
func (p property) isMissing(v jsontext.Value) bool {
	if p.marker != "" {
		return string(v) == `{"`+p.marker+`":null}`
	}
	return p.optional && v.Kind() == 'n'
}

// unused returns a name that no property has, so that an object with it is never
// mistaken for a value of the original.
func unused(name string, nodes []*node) string {
	for slices.ContainsFunc(nodes, func(n *node) bool { _, ok := n.property(name); return ok }) {
		name += "_"
	}
	return name
}

func (n *node) isPlainObject() bool { return len(n.types) == 1 && n.types[0] == "object" }

func (n *node) errorf(format string, args ...any) error {
	return fmt.Errorf("at %.200q: %s", n.at, fmt.Sprintf(format, args...))
}

// A member is a name and a value of an object, or an item of an array.
type member struct {
	name  string
	value jsontext.Value
}

// split returns the members of an object or an array in their order, as parts of
// v. Any other value has none. v has been checked to be JSON.
func split(v jsontext.Value) (members []member) {
	if v.Kind() != '{' && v.Kind() != '[' {
		return nil
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(v))
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() != '}' && dec.PeekKind() != ']' {
		var m member
		if v.Kind() == '{' {
			var name jsontext.Token
			name, err = dec.ReadToken()
			m.name = name.String()
		}
		value, valueErr := dec.ReadValue()
		end := int(dec.InputOffset())
		m.value = v[end-len(value) : end : end]
		err = errors.Join(err, valueErr)
		members = append(members, m)
	}
	return members
}

func find(members []member, name string) jsontext.Value {
	for _, m := range members {
		if m.name == name {
			return m.value
		}
	}
	return nil
}

// text returns the content of a JSON string, and "" for any other value.
func text(v jsontext.Value) string {
	if v.Kind() != '"' {
		return ""
	}
	s, _ := jsontext.AppendUnquote(nil, v)
	return string(s)
}

// typeOf returns the widest JSON Schema type of a value.
func typeOf(v jsontext.Value) string {
	switch v.Kind() {
	case '{':
		return "object"
	case '[':
		return "array"
	case '"':
		return "string"
	case '0':
		return "number"
	case 'n':
		return "null"
	default:
		return "boolean"
	}
}
