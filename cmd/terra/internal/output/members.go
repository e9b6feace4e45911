package output

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// A property is one member of a JSON object.
type property struct {
	name  string
	value jsontext.Value
}

// members returns those of a valid object, in order. Other values have none.
func members(object jsontext.Value) []property {
	d := jsontext.NewDecoder(bytes.NewBuffer(object))
	if token, _ := d.ReadToken(); token.Kind() != '{' {
		return nil
	}
	var all []property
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

// objectOf is the inverse of members.
func objectOf(properties []property) jsontext.Value {
	object := []byte{'{'}
	for i, p := range properties {
		if i > 0 {
			object = append(object, ',')
		}
		object, _ = jsontext.AppendQuote(object, p.name)
		object = append(object, ':')
		object = append(object, p.value...)
	}
	return append(object, '}')
}
