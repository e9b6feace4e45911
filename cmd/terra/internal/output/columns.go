package output

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// maxDepth is how many levels of objects get a column for each property. It also
// ends a schema that refers to itself.
const maxDepth = 3

// A field is a part of a value. One without children is a single cell.
type field struct {
	name     string
	children []field
	open     bool // the value may have more members, which share a last cell
}

// fieldsOf returns the properties of a schema in the order in which it has them.
func fieldsOf(root jsontext.Value) field {
	var build func(name string, schema jsontext.Value, depth int) field
	build = func(name string, schema jsontext.Value, depth int) field {
		f := field{name: name}
		schema = resolve(root, schema)
		kinds := string(member(schema, "type"))
		if depth == maxDepth || depth > 0 && !strings.Contains(kinds, `"object"`) {
			return f
		}
		for _, p := range members(member(schema, "properties")) {
			f.children = append(f.children, build(p.name, p.value, depth+1))
		}
		f.open = string(member(schema, "additionalProperties")) != "false" || member(schema, "patternProperties") != nil ||
			strings.Trim(strings.NewReplacer(`"object"`, "", `"null"`, "").Replace(kinds), "[], \t\r\n") != ""
		return f
	}
	return build("", root, 0)
}

// resolve follows a "$ref" into root, unless the schema has properties of its own.
func resolve(root, schema jsontext.Value) jsontext.Value {
	ref, _ := jsontext.AppendUnquote(nil, member(schema, "$ref"))
	pointer, err := url.PathUnescape(string(ref))
	if !strings.HasPrefix(pointer, "#/") || err != nil || member(schema, "properties") != nil {
		return schema
	}
	for name := range jsontext.Pointer(pointer[1:]).Tokens() {
		root = member(root, name)
	}
	return root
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

// cells spreads a value over the columns, and loses nothing of it.
func (f field) cells(value jsontext.Value) []string {
	if len(f.children) == 0 {
		return []string{cell(value)}
	}
	var cells []string
	left := members(value)
	for _, child := range f.children {
		var part jsontext.Value
		if i := slices.IndexFunc(left, func(m property) bool { return m.name == child.name }); i >= 0 {
			part = left[i].value
			left = slices.Delete(left, i, i+1)
		}
		cells = append(cells, child.cells(part)...)
	}
	if !f.open {
		return cells
	}
	if value.Kind() != '{' {
		return append(cells, cell(value))
	}
	var other []string
	for _, m := range left {
		name, _ := jsontext.AppendQuote(nil, m.name)
		other = append(other, string(name)+":"+string(m.value))
	}
	if other == nil {
		return append(cells, "")
	}
	return append(cells, cell(jsontext.Value("{"+strings.Join(other, ",")+"}")))
}

// cell writes a string as text, null as nothing, and the rest as JSON. So a
// number has the very digits that the model gave.
func cell(value jsontext.Value) string {
	switch value.Kind() {
	case 0, 'n':
		return ""
	case '"':
		text, _ := jsontext.AppendUnquote(nil, value)
		return asText(string(text))
	}
	compact, _ := jsontext.AppendFormat(nil, value)
	return string(compact)
}

type property struct {
	name  string
	value jsontext.Value
}

// members returns those of a valid object, in order. Other values have none.
func members(object jsontext.Value) (all []property) {
	d := jsontext.NewDecoder(bytes.NewBuffer(object))
	if token, _ := d.ReadToken(); token.Kind() != '{' {
		return nil
	}
	for d.PeekKind() == '"' {
		token, _ := d.ReadToken()
		name := token.String()
		value, _ := d.ReadValue()
		all = append(all, property{name, value.Clone()})
	}
	return all
}

func member(object jsontext.Value, name string) jsontext.Value {
	for _, m := range members(object) {
		if m.name == name {
			return m.value
		}
	}
	return nil
}
