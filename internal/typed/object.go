package typed

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"
)

// A field is a struct field that is a property.
type field struct {
	reflect.StructField              // its Index starts at the outermost struct
	owner               reflect.Type // the struct that declares it
	name                string
	options             []string // of its json tag
}

// fields returns the properties of a struct in order, and the fields that have
// no property of their own: embedded structs and unexported fields. It refuses a
// struct whose schema would have the rules of one field while its decoding fills
// another.
func fields(t reflect.Type) (all, others []field, _ error) {
	var collect func(index []int, outer ...reflect.Type) error
	collect = func(index []int, outer ...reflect.Type) error {
		owner := outer[len(outer)-1]
		for declared := range owner.Fields() {
			tag := strings.Split(declared.Tag.Get("json"), ",")
			f := field{declared, owner, cmp.Or(tag[0], declared.Name), tag[1:]}
			f.Index = slices.Concat(index, f.Index)
			inner := pointee(f.Type)
			promoted := f.Anonymous && inner.Kind() == reflect.Struct && tag[0] == ""
			if f.name == "-" || strings.HasPrefix(f.Tag.Get("jsonschema")+",", "-,") {
				continue
			}
			earlier := slices.IndexFunc(all, func(e field) bool { return e.name == f.name })
			var err error
			switch {
			case !f.IsExported() && !f.Anonymous:
				others = append(others, f)
			case !f.IsExported() && f.Type.Kind() != reflect.Struct:
				err = errors.New("is embedded and unexported, so JSON cannot fill it")
			case promoted && slices.Contains(outer, inner):
				err = errors.New("embeds itself")
			case promoted:
				others = append(others, f)
				if err := collect(f.Index, append(outer, inner)...); err != nil {
					return err
				}
			case f.has("inline"), f.has("embed"):
				err = errors.New("is inlined by its tag; embed it instead")
			case earlier < 0:
				all = append(all, f)
			case len(all[earlier].Index) <= len(f.Index):
				err = fmt.Errorf("is a second %q; a field can hide only one that is embedded before it", f.name)
			default:
				all[earlier] = f
			}
			if err != nil {
				return fmt.Errorf("%v %w", f, err)
			}
		}
		return nil
	}
	err := collect(nil, t)
	return all, others, err
}

func (f field) has(option string) bool { return slices.Contains(f.options, option) }

func (f field) String() string {
	if f.owner.Name() == "" {
		return f.Name
	}
	return f.owner.String() + "." + f.Name
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

func (d *deriver) object(t reflect.Type, s *jsonschema.Schema) {
	all, others, err := fields(t)
	if err != nil {
		panic(err)
	}
	if t == reflect.TypeFor[url.URL]() || len(all) == 0 && has[json.Unmarshaler](t) {
		panic(fmt.Sprintf("the fields of %v do not show its JSON; use a type with UnmarshalText, or with UnmarshalJSON and JSONSchema", t))
	}
	for _, f := range others {
		if strings.Contains(string(f.Tag), "jsonschema") {
			d.note(f, errors.New("it is embedded or unexported, so no property has its tags"))
		}
	}

	*s = jsonschema.Schema{Type: "object", Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.FalseSchema}
	for _, f := range all {
		d.property(f, s)
	}
	extend(t, s)

	// Null comes last, since JSONSchemaExtend expects the plain property.
	for _, f := range all {
		p, _ := s.Properties.Get(f.name)
		if d.nullables[p] && len(p.OneOf) == 2 { // strict modes take no oneOf, and it fails if both allow null
			p.AnyOf = p.OneOf
			p.OneOf = nil
		} else if p != nil && f.Type.Kind() == reflect.Pointer { // or a field such as Next *Node could never end
			s.Properties.Set(f.name, d.orNull(p))
		}
	}
}

// property adds f to the schema of its struct.
func (d *deriver) property(f field, parent *jsonschema.Schema) {
	t := f.Type
	if m, ok := methods[propertyAliaser](f.owner); ok {
		t = cmp.Or(reflect.TypeOf(m.JSONSchemaProperty(f.name)), t)
	}
	tags := d.readTags(f)
	p := d.schema(t)
	d.applyTags(f, tags, p, parent)
	if m, ok := methods[documenter](f.owner); ok {
		p.Description = cmp.Or(m.GetFieldDocString(f.Name), p.Description)
	}
	if tags.flag("nullable") && !d.nullables[p] {
		p = &jsonschema.Schema{OneOf: []*jsonschema.Schema{p, {Type: "null"}}}
		d.nullables[p] = true
	}
	parent.Properties.Set(f.name, p)
	if tags.flag("required") || !f.has("omitempty") && !f.has("omitzero") {
		parent.Required = append(parent.Required, f.name)
	}
}

// quote applies the ",string" option.
func (d *deriver) quote(f field, s *jsonschema.Schema) {
	t := pointee(f.Type)
	switch {
	case t.Kind() == reflect.String && s.Type == "string" && !has[encoding.TextUnmarshaler](t):
		panic(`a string with the ",string" option would be checked with its quotes, and stored without`)
	case s.Type == "integer":
		s.Pattern = quotedInteger
	case s.Type == "number":
		s.Pattern = quotedNumber
	case s.Type == "boolean":
		s.Pattern = `^(true|false)$`
	default:
		if d.resolve(s).Type != "string" {
			d.note(f, errors.New(`the json option "string" is for numbers and booleans`))
		}
		return
	}
	d.leaves[s] = leaf{Type: t, quoted: s.Type != "boolean"}
	s.Type = "string"
	s.Enum = slices.Clone(s.Enum) // it may be a method's global
	for i, value := range s.Enum {
		s.Enum[i] = fmt.Sprint(value)
	}
}

// note records a problem with a field or a type, once.
func (d *deriver) note(with fmt.Stringer, err error) {
	if problem := fmt.Sprintf("%v: %v", with, err); !slices.Contains(d.problems, problem) {
		d.problems = append(d.problems, problem)
	}
}
