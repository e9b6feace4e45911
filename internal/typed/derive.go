package typed

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/invopop/jsonschema"
)

const refPrefix = "#/$defs/"

// A deriver builds the schema of one type. It keeps the conventions of
// github.com/invopop/jsonschema, down to what a JSONSchemaExtend method finds,
// but not its reflector, which drops in silence what it cannot apply. It panics
// to refuse a type.
type deriver struct {
	definitions jsonschema.Definitions
	names       map[use]string
	open        map[*jsonschema.Schema]bool // definitions that are being filled
	leaves      map[*jsonschema.Schema]leaf
	nullables   map[*jsonschema.Schema]bool // made by orNull
	problems    []string

	// foreign is set within a type that has its own UnmarshalJSON. That method
	// decodes the type's parts, so their schemas cannot rely on [Shape.Decode].
	foreign bool
}

// A use is what gets one definition.
type use struct {
	reflect.Type
	foreign bool
}

func newDeriver() *deriver {
	return &deriver{
		definitions: jsonschema.Definitions{}, names: map[use]string{}, open: map[*jsonschema.Schema]bool{},
		leaves: map[*jsonschema.Schema]leaf{}, nullables: map[*jsonschema.Schema]bool{},
	}
}

// schema returns a new schema for t, or a new reference to its definition.
func (d *deriver) schema(t reflect.Type) *jsonschema.Schema {
	if t.Kind() == reflect.Pointer {
		if t.Name() != "" { // "type P *P" has no end
			panic(fmt.Sprintf("the named pointer type %v is not supported", t))
		}
		return d.schema(t.Elem())
	}
	if m, ok := methods[aliaser](t); ok {
		return d.schema(reflect.TypeOf(m.JSONSchemaAlias()))
	}
	if m, ok := methods[describer](t); ok {
		return d.define(t, func(s *jsonschema.Schema) {
			*s = *m.JSONSchema() // a copy, since the method may return a global
			d.leaves[s] = leaf{Type: t, foreign: d.foreign}
		})
	}
	if path := nullPath(t); path != nil && (!d.foreign || decodesItself(t)) {
		return d.orNull(extend(t, d.schema(t.FieldByIndex(path).Type)))
	}
	if s := scalar(t); s != nil {
		s.Enum = d.enumOf(t)
		d.leaves[s] = leaf{Type: t, foreign: d.foreign}
		return extend(t, s)
	}
	if variants := unionOf(t); variants != nil {
		return d.define(t, func(s *jsonschema.Schema) { d.union(variants, s) })
	}
	if t.Kind() == reflect.Interface && t.NumMethod() == 0 || t == reflect.TypeFor[json.RawMessage]() {
		return &jsonschema.Schema{}
	}
	defer d.enter(t)()
	return d.define(t, func(s *jsonschema.Schema) { d.composite(t, s) })
}

// enter notes whether the parts of t are foreign, until leave is called.
func (d *deriver) enter(t reflect.Type) (leave func()) {
	outer := d.foreign
	d.foreign = outer || decodesItself(t)
	return func() { d.foreign = outer }
}

// scalar returns the schema of a type whose JSON has no parts, or nil.
func scalar(t reflect.Type) *jsonschema.Schema {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[json.Number]():
		return &jsonschema.Schema{Type: "number"}
	case t == reflect.TypeFor[big.Int]():
		return &jsonschema.Schema{Type: "integer"}
	case has[encoding.TextUnmarshaler](t), kind == reflect.String:
		return &jsonschema.Schema{Type: "string", Format: formOf(t).format}
	case has[protoEnum](t) && decodesItself(t):
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, {Type: "integer"}}}
	case reflect.Int <= kind && kind <= reflect.Int64:
		return &jsonschema.Schema{Type: "integer"}
	case reflect.Uint <= kind && kind <= reflect.Uint64:
		return &jsonschema.Schema{Type: "integer", Minimum: "0"}
	case kind == reflect.Float32, kind == reflect.Float64:
		return &jsonschema.Schema{Type: "number"}
	case kind == reflect.Bool:
		return &jsonschema.Schema{Type: "boolean"}
	}
	return nil
}

func (d *deriver) composite(t reflect.Type, s *jsonschema.Schema) {
	switch t.Kind() {
	case reflect.Struct:
		d.object(t, s)
		return
	case reflect.Slice, reflect.Array:
		d.array(t, s)
	case reflect.Map:
		d.dictionary(t, s)
	case reflect.Interface:
		panic(fmt.Sprintf("JSON cannot fill the interface %v; name its variants with RegisterUnion", t))
	default:
		panic("unsupported type " + t.String())
	}
	extend(t, s)
}

func (d *deriver) array(t reflect.Type, s *jsonschema.Schema) {
	if t.Kind() == reflect.Array {
		s.MinItems = new(uint64(t.Len()))
		s.MaxItems = new(uint64(t.Len()))
	} else if t.Elem() == reflect.TypeFor[byte]() {
		*s = jsonschema.Schema{Type: "string", ContentEncoding: "base64"}
		return
	}
	s.Type = "array"
	s.Items = d.schema(t.Elem())
}

func (d *deriver) dictionary(t reflect.Type, s *jsonschema.Schema) {
	s.Type = "object"
	values := &jsonschema.Schema{}
	if t.Elem().Kind() != reflect.Interface || unionOf(t.Elem()) != nil { // an UnmarshalJSON around it may fill any interface
		values = d.schema(t.Elem())
	}
	switch key := reflect.Zero(t.Key()); {
	case key.CanInt() && has[extender](t): // where the method expects them
		s.PatternProperties = map[string]*jsonschema.Schema{"^[0-9]+$": values}
		values = jsonschema.FalseSchema
	case key.Kind() == reflect.String, has[encoding.TextUnmarshaler](t.Key()):
		if names := d.enumOf(t.Key()); names != nil {
			s.PropertyNames = &jsonschema.Schema{Enum: names}
		}
	case key.CanInt(), key.CanUint():
		s.PropertyNames = &jsonschema.Schema{Pattern: quotedInteger}
	default:
		panic(fmt.Sprintf("JSON cannot fill the keys of %v", t))
	}
	if !reflect.ValueOf(*values).IsZero() {
		s.AdditionalProperties = values
	}
}

var notAWord = regexp.MustCompile(`\W+`)

// define returns the schema that fill writes: for a named type, by reference.
// Types that share a name, such as a.Item and b.Item, get a number each.
func (d *deriver) define(t reflect.Type, fill func(*jsonschema.Schema)) *jsonschema.Schema {
	s := &jsonschema.Schema{}
	if t.Name() == "" {
		fill(s)
		return s
	}
	key := use{t, d.foreign}
	if d.names[key] == "" {
		plain, _, _ := strings.Cut(t.Name(), "[")
		plain = notAWord.ReplaceAllString(plain, "_")
		name := plain
		for n := 2; d.definitions[name] != nil; n++ {
			name = plain + strconv.Itoa(n)
		}
		d.names[key] = name
		d.definitions[name] = s
		d.open[s] = true
		fill(s)
		delete(d.open, s)
	}
	return &jsonschema.Schema{Ref: refPrefix + d.names[key]}
}

func (d *deriver) resolve(s *jsonschema.Schema) *jsonschema.Schema {
	return cmp.Or(d.definitions[strings.TrimPrefix(s.Ref, refPrefix)], s)
}

func (d *deriver) orNull(s *jsonschema.Schema) *jsonschema.Schema {
	if !d.nullables[s] {
		s = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{s, {Type: "null"}}}
		d.nullables[s] = true
	}
	return s
}
