// Package typed derives a JSON Schema from a Go type, and decodes into that
// type exactly what the schema has accepted.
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
	"sync"
	"time"

	"github.com/invopop/jsonschema"
)

// wrapper is the property that holds a value which is not an object. A tool's
// arguments must be one.
const wrapper = "value"

// Shape is the schema of a type.
type Shape struct {
	Schema  []byte
	wrapped bool
}

var shapes sync.Map // reflect.Type to func() (*Shape, error)

// ShapeOf returns the shape of t, which it derives only once.
func ShapeOf(t reflect.Type) (*Shape, error) {
	once, ok := shapes.Load(t)
	if !ok {
		once, _ = shapes.LoadOrStore(t, sync.OnceValues(func() (*Shape, error) { return derive(t) }))
	}
	return once.(func() (*Shape, error))()
}

func derive(t reflect.Type) (shape *Shape, err error) {
	defer func() {
		if r := recover(); r != nil { // the reflector's way to refuse a channel or a function
			shape, err = nil, fmt.Errorf("no schema for %v: %v", t, r)
		}
	}()
	d := deriver{names: map[reflect.Type]string{}, taken: map[string]bool{}, visited: map[*jsonschema.Schema]bool{}}
	root := (&jsonschema.Reflector{Anonymous: true, Namer: d.name, Mapper: special}).ReflectFromType(t)
	d.definitions, root.Definitions, root.Version = root.Definitions, nil, ""
	d.allowNull(t, root)

	// The root is spelled out, since a provider wants to see an object there.
	name := strings.TrimPrefix(root.Ref, "#/$defs/")
	top := *d.resolve(root)
	shape = &Shape{wrapped: top.Type != "object"}
	if shape.wrapped {
		inner := top
		top = jsonschema.Schema{
			Type: "object", Properties: jsonschema.NewProperties(),
			Required: []string{wrapper}, AdditionalProperties: jsonschema.FalseSchema,
		}
		top.Properties.Set(wrapper, &inner)
	}
	if all, _ := json.Marshal(d.definitions); !strings.Contains(string(all), strconv.Quote(root.Ref)) {
		delete(d.definitions, name) // the type is not recursive
	}
	if len(d.definitions) > 0 {
		top.Definitions = d.definitions
	}
	shape.Schema, err = json.Marshal(&top)
	return shape, err
}

type deriver struct {
	names       map[reflect.Type]string
	taken       map[string]bool
	definitions jsonschema.Definitions
	visited     map[*jsonschema.Schema]bool
}

var notAWord = regexp.MustCompile(`\W+`)

// name gives each named type a name of its own that is safe in a reference. The
// reflector would confuse a.Item with b.Item, and write Page[x/y.Z] as it is.
func (d *deriver) name(t reflect.Type) string {
	if t.Name() == "" || d.names[t] != "" {
		return d.names[t]
	}
	plain, _, _ := strings.Cut(t.Name(), "[")
	plain = notAWord.ReplaceAllString(plain, "_")
	name := plain
	for n := 2; d.taken[name]; n++ {
		name = plain + strconv.Itoa(n)
	}
	d.names[t], d.taken[name] = name, true
	return name
}

// special returns the schema of a type whose JSON is not what its Go structure
// suggests, or nil.
func special(t reflect.Type) *jsonschema.Schema {
	_, custom := t.MethodByName("JSONSchema")
	_, extended := t.MethodByName("JSONSchemaExtend")
	switch {
	case custom, extended, t == reflect.TypeFor[time.Time]():
		return nil
	case t == reflect.TypeFor[json.Number]():
		return &jsonschema.Schema{Type: "number"}
	case t == reflect.TypeFor[big.Int]():
		return &jsonschema.Schema{Type: "integer"}
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return &jsonschema.Schema{Type: "string"}
	case reflect.Uint <= t.Kind() && t.Kind() <= reflect.Uint64:
		return &jsonschema.Schema{Type: "integer", Minimum: "0"}
	}
	return nil
}

func (d *deriver) resolve(s *jsonschema.Schema) *jsonschema.Schema {
	return cmp.Or(d.definitions[strings.TrimPrefix(s.Ref, "#/$defs/")], s)
}

// allowNull walks t and its schema together, and lets each pointer field be
// null. Without that, a recursive field such as Next *Node could never end.
func (d *deriver) allowNull(t reflect.Type, s *jsonschema.Schema) {
	if s == nil {
		return
	}
	if s = d.resolve(s); d.visited[s] {
		return
	}
	d.visited[s] = true
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch kind := t.Kind(); {
	case kind == reflect.Slice || kind == reflect.Array:
		d.allowNull(t.Elem(), s.Items)
	case kind == reflect.Map:
		d.allowNull(t.Elem(), s.AdditionalProperties)
		for _, values := range s.PatternProperties {
			d.allowNull(t.Elem(), values)
		}
	case kind == reflect.Struct && s.Properties != nil:
		for _, field := range reflect.VisibleFields(t) {
			d.allowNullField(field, s)
		}
	}
}

func (d *deriver) allowNullField(field reflect.StructField, parent *jsonschema.Schema) {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	name = cmp.Or(name, field.Name)
	property, ok := parent.Properties.Get(name)
	switch {
	case !ok || !field.IsExported():
	case len(property.OneOf) == 2 && property.OneOf[1].Type == "null": // tagged nullable
		d.allowNull(field.Type, property.OneOf[0])
	default:
		d.allowNull(field.Type, property)
		if field.Type.Kind() == reflect.Pointer {
			parent.Properties.Set(name, &jsonschema.Schema{AnyOf: []*jsonschema.Schema{property, {Type: "null"}}})
		}
	}
}
