// Package typed derives a JSON Schema from a Go type, and decodes into that
// type exactly what the schema has accepted.
package typed

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/invopop/jsonschema"

	"github.com/codex-terra/terra/internal/schema"
)

// wrapper is the property that holds a value which is not an object. A tool's
// arguments must be one.
const wrapper = "value"

// Shape is the schema of a type. It is shared, and must not be changed.
type Shape struct {
	Schema []byte
	// Problems name the tags that Schema does not honour, each with its field.
	Problems []string

	wrapped  bool
	compiled func() (*schema.Schema, error)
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

// StrictShapeOf is [ShapeOf], but refuses a type that has Problems, or whose
// schema does not compile.
func StrictShapeOf(t reflect.Type) (*Shape, error) {
	shape, err := ShapeOf(t)
	if err != nil {
		return nil, err
	}
	if len(shape.Problems) > 0 {
		return nil, fmt.Errorf("no schema for %v: %s", t, strings.Join(shape.Problems, "; "))
	}
	if _, err := shape.compiled(); err != nil {
		return nil, fmt.Errorf("no schema for %v: %w", t, err)
	}
	return shape, nil
}

// Parse is [Shape.Decode] for arguments that have not been validated yet. Its
// error is that of ctx, or of a schema that does not compile.
func (s *Shape) Parse(ctx context.Context, arguments []byte, into any) ([]schema.Violation, error) {
	compiled, err := s.compiled()
	if err != nil {
		return nil, err
	}
	if violations, err := compiled.Validate(ctx, arguments); len(violations) > 0 || err != nil {
		return violations, err
	}
	return s.Decode(arguments, into), nil
}

func derive(t reflect.Type) (shape *Shape, err error) {
	defer func() {
		if r := recover(); r != nil { // a refusal, or a fault in one of the type's methods
			shape, err = nil, fmt.Errorf("no schema for %v: %v", t, r)
		}
	}()
	d := newDeriver()
	root := d.schema(t)
	for s, l := range d.leaves {
		l.finish(s)
	}

	// The root is spelled out, since a provider wants to see an object there.
	top := *d.resolve(root)
	shape = &Shape{Problems: d.problems, wrapped: top.Type != "object"}
	if shape.wrapped {
		inner := top
		top = jsonschema.Schema{
			Type: "object", Properties: jsonschema.NewProperties(),
			Required: []string{wrapper}, AdditionalProperties: jsonschema.FalseSchema,
		}
		top.Properties.Set(wrapper, &inner)
	}
	if all, _ := json.Marshal(d.definitions); !strings.Contains(string(all), strconv.Quote(root.Ref)) {
		delete(d.definitions, strings.TrimPrefix(root.Ref, refPrefix)) // the type is not recursive
	}
	if len(d.definitions) > 0 {
		top.Definitions = d.definitions
	}
	shape.Schema, err = json.Marshal(&top)
	shape.compiled = sync.OnceValues(func() (*schema.Schema, error) { return schema.Compile(context.Background(), shape.Schema) })
	return shape, err
}
