package typed

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/invopop/jsonschema"
)

// The methods by which a type gives or changes its own schema.
type (
	describer interface{ JSONSchema() *jsonschema.Schema }
	aliaser   interface{ JSONSchemaAlias() any }
	extender  interface{ JSONSchemaExtend(*jsonschema.Schema) }
)

// has reports whether t, or a pointer to it, has the methods of I.
func has[I any](t reflect.Type) bool { return reflect.PointerTo(t).Implements(reflect.TypeFor[I]()) }

// special returns the schema of a type whose JSON is not what its Go structure
// suggests, or nil to leave it to the reflector. Like the reflector, it panics
// to refuse a type.
func special(t reflect.Type) *jsonschema.Schema {
	var s *jsonschema.Schema
	switch {
	case t.Implements(reflect.TypeFor[describer]()), t == reflect.TypeFor[time.Time](), t == reflect.TypeFor[json.RawMessage]():
		return nil
	case has[describer](t), has[aliaser](t), has[extender](t) && !t.Implements(reflect.TypeFor[extender]()):
		panic(fmt.Sprintf("the JSONSchema methods of %v need a value receiver", t))
	case t == reflect.TypeFor[json.Number]():
		s = &jsonschema.Schema{Type: "number"}
	case t == reflect.TypeFor[big.Int]():
		s = &jsonschema.Schema{Type: "integer"}
	case has[encoding.TextUnmarshaler](t):
		s = &jsonschema.Schema{Type: "string"}
	case reflect.Uint <= t.Kind() && t.Kind() <= reflect.Uint64:
		s = &jsonschema.Schema{Type: "integer", Minimum: "0"}
	default:
		if err := unsupported(t); err != nil {
			panic(err)
		}
		return nil
	}
	if e, ok := reflect.Zero(t).Interface().(extender); ok {
		e.JSONSchemaExtend(s)
	}
	return s
}

// unsupported returns why the reflector's schema for t would not fit its
// decoding, which would otherwise show only after a run is paid for.
func unsupported(t reflect.Type) error {
	switch t.Kind() {
	case reflect.Interface:
		if t.NumMethod() > 0 {
			return fmt.Errorf("JSON cannot fill the interface %v", t)
		}
	case reflect.Map:
		key := reflect.Zero(t.Key())
		if key.Kind() != reflect.String && !key.CanInt() && !key.CanUint() && !has[encoding.TextUnmarshaler](t.Key()) {
			return fmt.Errorf("JSON cannot fill the keys of %v", t)
		}
	case reflect.Struct:
		all, err := fields(t)
		if t == reflect.TypeFor[url.URL]() || err == nil && len(all) == 0 && has[json.Unmarshaler](t) {
			return fmt.Errorf("the fields of %v do not show its JSON; use a type with UnmarshalText, or with UnmarshalJSON and JSONSchema", t)
		}
		return err
	}
	return nil
}

// A field is a struct field that is a property.
type field struct {
	reflect.Type
	options []string // of its json tag
	depth   int      // of embedding
}

// fields returns the properties of a struct by name. It refuses a struct whose
// schema would have the rules of one field while its decoding fills another.
func fields(t reflect.Type) (map[string]field, error) {
	all := map[string]field{}
	var collect func(outer ...reflect.Type) error
	collect = func(outer ...reflect.Type) error {
		for f := range outer[len(outer)-1].Fields() {
			tag := strings.Split(f.Tag.Get("json"), ",")
			name, inner := cmp.Or(tag[0], f.Name), f.Type
			if inner.Kind() == reflect.Pointer {
				inner = inner.Elem()
			}
			embedded := f.Anonymous && inner.Kind() == reflect.Struct
			promoted := embedded && tag[0] == ""
			var err error
			switch earlier, taken := all[name]; {
			case name == "-", f.Tag.Get("jsonschema") == "-", !f.IsExported() && !f.Anonymous:
			case !f.IsExported() && f.Type.Kind() != reflect.Struct:
				err = errors.New("is embedded and unexported, so JSON cannot fill it")
			case promoted && slices.Contains(outer, inner):
				err = errors.New("embeds itself")
			case promoted:
				if err := collect(append(outer, inner)...); err != nil {
					return err
				}
			case slices.Contains(tag[1:], "inline"), slices.Contains(tag[1:], "embed"):
				err = errors.New("is inlined by its tag; embed it instead")
			case taken && earlier.depth <= len(outer):
				err = fmt.Errorf("is a second %q; a field can hide only one that is embedded before it", name)
			default:
				all[name] = field{f.Type, tag[1:], len(outer)}
			}
			if err != nil {
				return fmt.Errorf("%v.%s %w", outer[len(outer)-1], f.Name, err)
			}
		}
		return nil
	}
	return all, collect(t)
}
