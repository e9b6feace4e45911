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

	wrapped  bool
	compiled *schema.Schema
}

var shapes sync.Map // reflect.Type to func() (*Shape, error)

// ShapeOf returns the shape of t, which it derives only once. It refuses a type with a
// tag that it cannot honour, or whose schema does not compile.
func ShapeOf(t reflect.Type) (*Shape, error) {
	once, ok := shapes.Load(t)
	if !ok {
		once, _ = shapes.LoadOrStore(t, sync.OnceValues(func() (*Shape, error) { return derive(t) }))
	}
	return once.(func() (*Shape, error))()
}

// Parse is [Shape.Decode] for arguments that have not been validated yet. Its
// error is that of ctx.
func (s *Shape) Parse(ctx context.Context, arguments []byte, into any) ([]schema.Violation, error) {
	if violations, err := s.compiled.Validate(ctx, arguments); len(violations) > 0 || err != nil {
		return violations, err
	}
	return s.Decode(arguments, into), nil
}

func derive(t reflect.Type) (shape *Shape, err error) {
	defer func() {
		if r := recover(); r != nil { // a refusal, or a fault in one of the type's methods
			shape = nil
			err = fmt.Errorf("no schema for %v: %v", t, r)
		}
	}()
	d := newDeriver()
	root := d.schema(t)
	for s, l := range d.leaves {
		l.finish(s)
	}

	// The root is spelled out, since a provider wants to see an object there.
	top := *d.resolve(root)
	if len(d.problems) > 0 {
		return nil, fmt.Errorf("no schema for %v: %s", t, strings.Join(d.problems, "; "))
	}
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
		delete(d.definitions, strings.TrimPrefix(root.Ref, refPrefix)) // the type is not recursive
	}
	if len(d.definitions) > 0 {
		top.Definitions = d.definitions
	}
	shape.Schema, err = json.Marshal(&top)
	if err == nil {
		shape.compiled, err = schema.Compile(context.Background(), shape.Schema)
	}
	if err != nil {
		return nil, fmt.Errorf("no schema for %v: %w", t, err)
	}
	return shape, nil
}
