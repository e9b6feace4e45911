package typed

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/invopop/jsonschema"
)

// adjust walks t and its schema together, and corrects the properties that the
// reflector describes too narrowly or too widely.
func (d *deriver) adjust(t reflect.Type, s *jsonschema.Schema) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if s == nil || has[describer](t) || has[aliaser](t) { // not ours to change
		return
	}
	if s = d.resolve(s); d.visited[s] {
		return
	}
	d.visited[s] = true
	switch kind := t.Kind(); {
	case kind == reflect.Slice || kind == reflect.Array:
		d.adjust(t.Elem(), s.Items)
	case kind == reflect.Map:
		if values := s.PatternProperties["^[0-9]+$"]; values != nil && !has[extender](t) {
			// That pattern leaves out negative keys, and those with a text form.
			s.PatternProperties, s.AdditionalProperties = nil, values
			if !has[encoding.TextUnmarshaler](t.Key()) {
				s.PropertyNames = &jsonschema.Schema{Pattern: quotedInteger}
			}
		}
		if s.AdditionalProperties != jsonschema.FalseSchema {
			d.adjust(t.Elem(), s.AdditionalProperties)
		}
	case kind == reflect.Struct && s.Properties != nil:
		all, _ := fields(t)
		for name, f := range all {
			if property, ok := s.Properties.Get(name); ok {
				s.Properties.Set(name, d.adjustField(f, property))
			}
		}
	}
}

// quotedInteger gives each integer one spelling, so that two keys cannot be one.
const quotedInteger = `^(0|-?[1-9][0-9]*)$`

func (d *deriver) adjustField(f field, property *jsonschema.Schema) *jsonschema.Schema {
	s, t := property, f.Type
	if len(s.OneOf) == 2 && s.OneOf[1].Type == "null" { // tagged nullable
		s = s.OneOf[0]
	}
	d.adjust(t, s)
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if slices.Contains(f.options, "string") && !has[encoding.TextUnmarshaler](t) && s.Type == "string" {
		s.Minimum, s.Pattern = "", cmp.Or(s.Pattern, quoted(t))
	}
	if f.Kind() == reflect.Pointer && s == property { // or a field such as Next *Node could never end
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{property, {Type: "null"}}}
	}
	return property
}

// quoted returns the pattern of a value with the ",string" option.
func quoted(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case zero.CanInt(), zero.CanUint():
		return quotedInteger
	case zero.CanFloat():
		return `^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?$`
	case t.Kind() == reflect.Bool:
		return `^(true|false)$`
	case t.Kind() == reflect.String && t != reflect.TypeFor[json.Number]():
		panic(`a string with the ",string" option would be checked with its quotes, and stored without`)
	}
	return ""
}
