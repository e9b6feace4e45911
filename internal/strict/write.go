package strict

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The limits that OpenAI documents for strict mode.
const (
	maxProperties = 5000
	maxLevels     = 10
	maxEnumValues = 1000
	maxCharacters = 120_000 // of names and values

	longEnum           = 250 // values
	longEnumCharacters = 15_000
)

// maxNesting keeps a request within the 127 levels of JSON that Codex reads.
const maxNesting = 110

// levels returns how deep the objects and arrays of n go, short of recursion.
func levels(n *node, known map[*node]int) int {
	if depth, ok := known[n]; ok || n == nil {
		return depth
	}
	known[n] = 0
	depth := levels(n.items, known)
	for _, branch := range n.branches {
		depth = max(depth, levels(branch, known))
	}
	for _, p := range n.properties {
		depth = max(depth, levels(p.node, known), min(1, len(p.marker)))
	}
	if n.has("object") || n.has("array") {
		depth++
	}
	known[n] = depth
	return depth
}

// An object keeps its names in order, because the model answers in that order.
type object []field

type field struct {
	name  string
	value any
}

// MarshalJSONTo writes the object.
func (o object) MarshalJSONTo(enc *jsontext.Encoder) error {
	if enc.StackDepth() > maxNesting {
		return errors.New("it is nested too deep for Codex")
	}
	err := enc.WriteToken(jsontext.BeginObject)
	for i := 0; i < len(o) && err == nil; i++ {
		if err = enc.WriteToken(jsontext.String(o[i].name)); err == nil {
			err = json.MarshalEncode(enc, o[i].value)
		}
	}
	if err != nil {
		return err
	}
	return enc.WriteToken(jsontext.EndObject)
}

// A writer spells nodes out, and counts what strict mode limits.
type writer struct {
	shapeOnly bool // see Form.Shape

	refs    map[*node]string
	taken   map[string]bool
	defined []*node

	properties, enumValues, characters int
	enumTooLong                        bool
}

const definitions = "#/$defs/"

var null = &node{types: []string{"null"}}

// write returns the schema with top at its root.
func write(top *node) ([]byte, error) {
	w := writer{refs: map[*node]string{top: "#"}, taken: map[string]bool{}}
	return w.document(top)
}

// writeShape is write without descriptions and rules. A grammar cannot refer to its
// root, so a recursive one gets a definition too.
func writeShape(top *node) ([]byte, error) {
	w := writer{shapeOnly: true, refs: map[*node]string{}, taken: map[string]bool{}}
	return w.document(top)
}

func (w *writer) document(top *node) ([]byte, error) {
	root := w.schema(top)
	var table object
	for len(table) < len(w.defined) { // each may add more
		n := w.defined[len(table)]
		table = append(table, field{strings.TrimPrefix(w.refs[n], definitions), w.schema(n)})
	}
	if table != nil {
		root = append(root, field{"$defs", table})
	}
	tooLarge := w.properties > maxProperties || w.enumValues > maxEnumValues || w.characters > maxCharacters || w.enumTooLong
	if tooLarge && !w.shapeOnly {
		return nil, fmt.Errorf("it is too large, with %d properties, %d listed values and %d characters in them",
			w.properties, w.enumValues, w.characters)
	}
	return json.Marshal(root)
}

func (w *writer) schema(n *node) object {
	if n.isRef && n.description == "" {
		return w.branches(n)[0]
	}
	var o object
	switch len(n.types) {
	case 0: // a reference may have no keyword beside it, so a described one is a union
		o = object{{"anyOf", w.branches(n)}}
	case 1:
		o = object{{"type", n.types[0]}}
	default:
		o = object{{"type", n.types}}
	}
	if n.description != "" && !w.shapeOnly {
		o = append(o, field{"description", n.description})
	}
	for _, rule := range n.rules {
		if !w.shapeOnly {
			o = append(o, field{rule.name, rule.value})
		}
	}
	if n.enum != nil {
		o = append(o, field{"enum", n.enum})
		w.count(n.enum)
	}
	if n.items != nil {
		o = append(o, field{"items", w.schema(n.items)})
	}
	if n.has("object") {
		o = append(o, w.object(n)...)
	}
	return o
}

func (w *writer) branches(n *node) (branches []object) {
	if n.isRef {
		return []object{{{"$ref", w.ref(n.branches[0])}}}
	}
	for _, branch := range n.branches {
		branches = append(branches, w.schema(branch))
	}
	return branches
}

func (w *writer) object(n *node) object {
	var properties object
	var names []string
	for _, p := range n.properties {
		s := w.schema(p.node)
		switch {
		case p.marker != "":
			s = object{{"anyOf", []object{s, w.schema(&node{
				types: []string{"object"}, description: "Give this to leave the property out.",
				properties: []property{{name: p.marker, node: null}},
			})}}}
		case p.optional && !p.allowsNull():
			s = object{{"anyOf", []object{s, w.schema(null)}}}
		}
		properties = append(properties, field{p.name, s})
		names = append(names, p.name)
		w.properties++
		w.characters += len(p.name)
	}
	return object{{"properties", properties}, {"required", names}, {"additionalProperties", false}}
}

func (w *writer) count(enum []jsontext.Value) {
	size := 0
	for _, v := range enum {
		size += len(strings.Trim(string(v), `"`))
	}
	w.enumValues += len(enum)
	w.characters += size
	w.enumTooLong = w.enumTooLong || len(enum) > longEnum && size > longEnumCharacters
}

var notAWord = regexp.MustCompile(`\W+`)

// ref returns the reference to n, which it names after its place in the original.
func (w *writer) ref(n *node) string {
	if w.refs[n] == "" {
		name := notAWord.ReplaceAllString(jsontext.Pointer(n.at).LastToken(), "_")
		if name == "" || w.taken[name] {
			name = fmt.Sprintf("%s-%d", name, len(w.defined)) // no other name has a hyphen
		}
		w.refs[n] = definitions + name
		w.taken[name] = true
		w.defined = append(w.defined, n)
		w.characters += len(name)
	}
	return w.refs[n]
}
