// Package typed derives a JSON Schema from a Go type, and decodes into that
// type exactly what the schema has accepted.
package typed

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"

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
		if r := recover(); r != nil { // the reflector's way to refuse a type
			shape, err = nil, fmt.Errorf("no schema for %v: %v", t, r)
		}
	}()
	d := deriver{names: map[reflect.Type]string{}, taken: map[string]bool{}, visited: map[*jsonschema.Schema]bool{}}
	root := (&jsonschema.Reflector{Anonymous: true, Namer: d.name, Mapper: special}).ReflectFromType(t)
	d.definitions, root.Definitions, root.Version = root.Definitions, nil, ""
	d.adjust(t, root)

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
	if t.Name() != "" && t.Kind() == reflect.Pointer { // the reflector would follow "type P *P" for ever
		panic(fmt.Sprintf("the named pointer type %v is not supported", t))
	}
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

func (d *deriver) resolve(s *jsonschema.Schema) *jsonschema.Schema {
	return cmp.Or(d.definitions[strings.TrimPrefix(s.Ref, "#/$defs/")], s)
}
