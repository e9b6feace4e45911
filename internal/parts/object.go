package parts

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// All JSON here has passed package schema, so reading and writing it cannot fail.

// An object keeps its names in order, since a model answers in the schema's order and a
// person reads the value in it.
type object struct {
	names  []string
	values map[string]jsontext.Value
}

// objectOf returns an empty object for any other value.
func objectOf(v jsontext.Value) object {
	var o object
	if v.Kind() != '{' {
		return o
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(v))
	_, _ = dec.ReadToken()
	for dec.PeekKind() == '"' {
		token, _ := dec.ReadToken()
		name := token.String()
		value, _ := dec.ReadValue()
		o.set(name, value.Clone())
	}
	return o
}

func (o object) get(name string) jsontext.Value { return o.values[name] }

// set ignores an empty value.
func (o *object) set(name string, value jsontext.Value) {
	if value == nil {
		return
	}
	if o.values == nil {
		o.values = map[string]jsontext.Value{}
	}
	if o.values[name] == nil {
		o.names = append(o.names, name)
	}
	o.values[name] = value
}

func (o object) without(names ...string) object {
	var rest object
	for _, name := range o.names {
		if !slices.Contains(names, name) {
			rest.set(name, o.get(name))
		}
	}
	return rest
}

func (o object) encode() jsontext.Value {
	members := make([][]byte, len(o.names))
	for i, name := range o.names {
		members[i] = slices.Concat(encode(name), []byte(":"), o.get(name))
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}"))
}

func encode(value any) jsontext.Value {
	data, _ := json.Marshal(value)
	return data
}

// decode returns the zero T for a value of another type.
func decode[T any](v jsontext.Value) (value T) {
	_ = json.Unmarshal(v, &value)
	return value
}

func itemsOf(v jsontext.Value) []jsontext.Value { return decode[[]jsontext.Value](v) }
