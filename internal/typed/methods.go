package typed

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"reflect"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/invopop/jsonschema"
)

// The methods by which a type gives or changes its own schema.
type (
	describer       interface{ JSONSchema() *jsonschema.Schema }
	aliaser         interface{ JSONSchemaAlias() any }
	extender        interface{ JSONSchemaExtend(*jsonschema.Schema) }
	propertyAliaser interface{ JSONSchemaProperty(name string) any }
	documenter      interface{ GetFieldDocString(field string) string }
	protoEnum       interface{ EnumDescriptor() ([]byte, []int) }
)

// has reports whether t, or a pointer to it, has the methods of I.
func has[I any](t reflect.Type) bool { return reflect.PointerTo(t).Implements(reflect.TypeFor[I]()) }

// methods returns a zero t as an I, if it is one.
func methods[I any](t reflect.Type) (I, bool) { return reflect.TypeAssert[I](reflect.New(t)) }

func decodesItself(t reflect.Type) bool {
	return has[json.Unmarshaler](t) || has[json.UnmarshalerFrom](t)
}

func extend(t reflect.Type, s *jsonschema.Schema) *jsonschema.Schema {
	if m, ok := methods[extender](t); ok {
		m.JSONSchemaExtend(s)
	}
	return s
}

// enumOf returns the JSON of the slice that t's Enum method lists, or nil if
// there is no such method or its list is of no use.
func (d *deriver) enumOf(t reflect.Type) (values []any) {
	m := reflect.New(t).MethodByName("Enum") // a constant, so that the linker still prunes other methods
	if !m.IsValid() || m.Type().NumIn() != 0 || m.Type().NumOut() != 1 || m.Type().Out(0).Kind() != reflect.Slice {
		return nil
	}
	var list []any // item by item, or a slice of bytes would be base64
	for _, item := range m.Call(nil)[0].Seq2() {
		list = append(list, item.Addr().Interface())
	}
	data, err := stdjson.Marshal(list)
	if err == nil {
		err = stdjson.Unmarshal(data, reflect.New(reflect.SliceOf(t)).Interface())
	}
	if err != nil || len(list) == 0 {
		d.note(t, errors.New("its Enum method must list values that JSON can store in the type"))
		return nil
	}
	dec := stdjson.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	_ = dec.Decode(&values) // it was a list a moment ago
	return values
}

var validating sync.Map // reflect.Type to bool

// validates reports whether a Validate method can be anywhere in a value of t.
func validates(t reflect.Type) bool {
	known, ok := validating.Load(t)
	if !ok {
		known = reaches(t, map[reflect.Type]bool{})
		validating.Store(t, known)
	}
	return known.(bool)
}

func reaches(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Interface:
		return true
	case reflect.Map:
		return has[validater](t) || reaches(t.Key(), seen) || reaches(t.Elem(), seen)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return has[validater](t) || reaches(t.Elem(), seen)
	case reflect.Struct:
		for f := range t.Fields() {
			if (f.IsExported() || f.Anonymous) && reaches(f.Type, seen) {
				return true
			}
		}
	}
	return has[validater](t)
}
