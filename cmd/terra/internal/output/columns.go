package output

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/cmd/terra/internal/tree"
)

// maxDepth is how many levels of objects get a column for each property. It also
// ends a schema that refers to itself.
const maxDepth = 3

// A field is a part of a value. One without children is a single cell.
type field struct {
	name     string
	children []field
	open     bool // the value may have more members, which share a last cell

	// A cell does not show its type, so reading it back takes these.
	types    []string // empty if the schema does not say
	required bool
}

// fieldsOf returns the properties of a schema in the order in which it has them.
func fieldsOf(root jsontext.Value) field {
	f := newField(root, root, 0)
	f.required = true
	return f
}

func newField(root, schema jsontext.Value, depth int) field {
	schema = resolve(root, schema)
	f := field{types: typesOf(root, schema, 0)}
	declared := stringsOf(member(schema, "type"))
	if depth == maxDepth || depth > 0 && !slices.Contains(declared, "object") {
		return f
	}
	required := stringsOf(member(schema, "required"))
	for _, p := range members(member(schema, "properties")) {
		child := newField(root, p.value, depth+1)
		child.name = p.name
		child.required = slices.Contains(required, p.name)
		f.children = append(f.children, child)
	}
	closed := string(member(schema, "additionalProperties")) == "false" && member(schema, "patternProperties") == nil
	f.open = !closed || !onlyNullOr("object", declared)
	return f
}

func onlyNullOr(name string, types []string) bool {
	return !slices.ContainsFunc(types, func(other string) bool { return other != name && other != "null" })
}

// resolve follows a "$ref" into root, unless the schema has properties of its own.
func resolve(root, schema jsontext.Value) jsontext.Value {
	ref, _ := jsontext.AppendUnquote(nil, member(schema, "$ref"))
	pointer, err := url.PathUnescape(string(ref))
	if !strings.HasPrefix(pointer, "#/") || err != nil || member(schema, "properties") != nil {
		return schema
	}
	target := root
	for name := range jsontext.Pointer(pointer[1:]).Tokens() {
		target = member(target, name)
	}
	return target
}

// typesOf returns the types that a schema allows, as far as it names them.
func typesOf(root, schema jsontext.Value, depth int) []string {
	types := stringsOf(member(schema, "type"))
	if len(types) > 0 || depth == maxDepth {
		return types
	}
	for _, value := range append(elementsOf(member(schema, "enum")), member(schema, "const")) {
		switch value.Kind() {
		case '"':
			types = append(types, "string")
		case 'n':
			types = append(types, "null")
		case '0', 't', 'f', '{', '[':
			types = append(types, "other")
		default: // there is no "const"
		}
	}
	for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
		for _, branch := range elementsOf(member(schema, keyword)) {
			types = append(types, typesOf(root, resolve(root, branch), depth+1)...)
		}
	}
	return types
}

func elementsOf(array jsontext.Value) []jsontext.Value {
	var elements []jsontext.Value
	_ = json.Unmarshal(array, &elements) // other values have none
	return elements
}

// stringsOf reads a keyword that is a string or a list of strings.
func stringsOf(value jsontext.Value) []string {
	if value.Kind() == '"' {
		value = slices.Concat([]byte("["), value, []byte("]"))
	}
	var list []string
	_ = json.Unmarshal(value, &list) // other values have none
	return list
}

// columns names the cells, as in "vendor.address.city".
func (f field) columns(prefix string) []string {
	if len(f.children) == 0 {
		if prefix == "" {
			return []string{"value"}
		}
		return []string{strings.TrimSuffix(prefix, ".")}
	}
	var names []string
	for _, child := range f.children {
		names = append(names, child.columns(prefix+child.name+".")...)
	}
	if f.open {
		names = append(names, prefix+"other")
	}
	return names
}

// shapes returns what the schema says of each of the field's columns.
func (f field) shapes(own *tree.Shape) []*tree.Shape {
	own = cmp.Or(own, &tree.Shape{})
	if len(f.children) == 0 {
		return []*tree.Shape{own}
	}
	var all []*tree.Shape
	for _, child := range f.children {
		all = append(all, child.shapes(own.Member(child.name))...)
	}
	if f.open {
		all = append(all, &tree.Shape{})
	}
	return all
}

// width is the number of the field's columns.
func (f field) width() int {
	if len(f.children) == 0 {
		return 1
	}
	n := 0
	for _, child := range f.children {
		n += child.width()
	}
	if f.open {
		n++
	}
	return n
}
