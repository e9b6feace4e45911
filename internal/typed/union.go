package typed

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"
)

// A union is an interface whose JSON is an object that names its own type.
type union struct {
	property string
	variants map[string]reflect.Type // structs, or pointers to them
}

var unions sync.Map // reflect.Type to *union

func unionOf(t reflect.Type) *union {
	if t.Kind() != reflect.Interface {
		return nil
	}
	u, _ := unions.Load(t)
	found, _ := u.(*union)
	return found
}

// RegisterUnion makes the interface t a choice of variants, which implement it.
// The value of property is the key of the one that is meant.
func RegisterUnion(t reflect.Type, property string, variants map[string]reflect.Type) error {
	if t.Kind() != reflect.Interface || t.Name() == "" {
		return fmt.Errorf("%v is not a named interface", t)
	}
	if property == "" || len(variants) == 0 {
		return fmt.Errorf("%v needs a property and at least one variant", t)
	}
	for name, v := range variants {
		if v == nil || pointee(v).Kind() != reflect.Struct {
			return fmt.Errorf("the variant %q of %v is not a struct or a pointer to one", name, t)
		}
	}
	u := &union{property, variants}
	if earlier, taken := unions.LoadOrStore(t, u); taken && !reflect.DeepEqual(earlier, u) {
		return fmt.Errorf("%v has other variants already", t)
	}
	shapes.Clear() // one may have been refused for want of this
	return nil
}

func (d *deriver) union(u *union, s *jsonschema.Schema) {
	for _, name := range slices.Sorted(maps.Keys(u.variants)) {
		s.AnyOf = append(s.AnyOf, d.variant(pointee(u.variants[name]), u.property, name))
	}
}

// variant is the object of t with the tag first, so that the model chooses
// before it fills in.
func (d *deriver) variant(t reflect.Type, property, name string) *jsonschema.Schema {
	if has[describer](t) || has[aliaser](t) || scalar(t) != nil {
		panic(fmt.Sprintf("the variant %v must be described by its fields", t))
	}
	defer d.enter(t)()
	s := &jsonschema.Schema{}
	d.object(t, s)
	label := &jsonschema.Schema{Type: "string", Enum: []any{name}}
	if own, ok := s.Properties.Get(property); ok {
		if d.resolve(d.withoutNull(own)).Type != "string" {
			panic(fmt.Sprintf("the property %q of %v names the variant, so it must be a string", property, t))
		}
		label.Description = own.Description
	}
	s.Properties.Set(property, label)
	_ = s.Properties.MoveToFront(property) // it was just set
	s.Required = append([]string{property}, slices.DeleteFunc(slices.Clone(s.Required), func(r string) bool { return r == property })...)
	return s
}

func (u *union) decode(dec *jsontext.Decoder, target reflect.Value) error {
	data, err := dec.ReadValue()
	if err != nil {
		return err
	}
	var object map[string]jsontext.Value
	var name string
	if json.Unmarshal(data, &object) != nil || json.Unmarshal(object[u.property], &name) != nil || u.variants[name] == nil {
		return fmt.Errorf("%q names no variant", u.property)
	}
	value := reflect.New(u.variants[name])
	err = json.Unmarshal(data, value.Interface(), dec.Options())
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		e.JSONPointer = dec.StackPointer() + e.JSONPointer
	}
	target.Set(value.Elem())
	return err
}
