package output

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/csvsafe"
)

// cells spreads a value over the field's columns.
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
	switch {
	case !f.open:
		return cells
	case value.Kind() != '{':
		return append(cells, cell(value))
	case len(left) == 0:
		return append(cells, "")
	}
	return append(cells, cell(objectOf(left)))
}

// cell writes a string as text, null as nothing, and the rest as JSON. So a
// number has the very digits that the model gave.
func cell(value jsontext.Value) string {
	switch value.Kind() {
	case 0, 'n':
		return ""
	case '"':
		text, _ := jsontext.AppendUnquote(nil, value)
		return csvsafe.Escape(string(text))
	}
	compact, _ := jsontext.AppendFormat(nil, value)
	return string(compact)
}

// value is the inverse of cells. An empty cell may have been a member that was
// absent, null or "": it gives the first of these that the schema allows, and nil
// stands for absent.
func (f field) value(cells []string) jsontext.Value {
	if strings.Join(cells, "") == "" {
		if !f.required {
			return nil
		}
		if slices.Contains(f.types, "null") {
			return jsontext.Value("null")
		}
	}
	if len(f.children) == 0 {
		return f.leaf(cells[0])
	}
	var properties []property
	for _, child := range f.children {
		width := child.width()
		if value := child.value(cells[:width]); value != nil {
			properties = append(properties, property{child.name, value})
		}
		cells = cells[width:]
	}
	if f.open && cells[0] != "" {
		other := field{}.leaf(cells[0])
		if other.Kind() != '{' {
			return other
		}
		properties = append(properties, members(other)...)
	}
	return objectOf(properties)
}

// leaf reads one cell. It is JSON if it looks like JSON and the schema allows
// more than a string.
func (f field) leaf(cell string) jsontext.Value {
	onlyText := len(f.types) > 0 && onlyNullOr("string", f.types)
	value := jsontext.Value(cell)
	if !onlyText && value.IsValid() && value.Kind() != '"' && value.Kind() != 'n' {
		return value
	}
	if slices.Contains(f.types, "boolean") && (cell == "TRUE" || cell == "FALSE") {
		return jsontext.Value(strings.ToLower(cell)) // as a spreadsheet saves them
	}
	quoted, _ := jsontext.AppendQuote(nil, csvsafe.Unescape(cell))
	return quoted
}
