package schema

import (
	stdjson "encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// hook adjusts a freshly compiled subschema, so that no work on a value is far
// from a checkpoint.
func (v *validator) hook(c *jsonschema.CompilerContext, keywords map[string]any) (jsonschema.SchemaExt, error) {
	v.checkpoint()
	s := c.Enqueue(nil)
	v.subschemas = append(v.subschemas, s)

	// The meter poses as the format, which is checked before any descent; an
	// extension would run after it, and not on every path. A subschema that is
	// false or has the wrong type fails even earlier, so its parent pays for it.
	format := jsonschema.Format{Validate: func(any) error { return nil }}
	if s.Format != nil {
		format = *s.Format
	}
	cost := 1 + len(s.AllOf) + len(s.AnyOf) + len(s.OneOf) + len(s.Required)
	s.Format = &jsonschema.Format{Name: format.Name, Validate: func(value any) error {
		object, _ := value.(map[string]any)
		array, _ := value.([]any)
		v.spend(cost + len(object) + len(array))
		return format.Validate(value)
	}}
	if s.Enum != nil || s.Const != nil { // these too would come before the meter, and can be slow
		s.AllOf = append(s.AllOf, &jsonschema.Schema{Location: s.Location, Enum: s.Enum, Const: s.Const})
		s.Enum, s.Const = nil, nil
	}

	// This first branch is how zod 3 writes "undefined", which no value is meant to be.
	if list, _ := keywords["anyOf"].([]any); len(s.AnyOf) > 1 && reflect.DeepEqual(list[0], map[string]any{"not": map[string]any{}}) {
		s.AnyOf = s.AnyOf[1:]
	}
	if check := newTextCheck(c, keywords); check != nil {
		s.Extensions = append(s.Extensions, check)
	}

	var replaced jsonschema.SchemaExt
	if s.UniqueItems || s.PropertyNames != nil {
		replaced = &replacement{v, s.UniqueItems, s.PropertyNames}
		s.UniqueItems, s.PropertyNames = false, nil
	}
	return replaced, checkCounts(s, keywords)
}

// checkCounts refuses a count that the library would let overflow.
func checkCounts(s *jsonschema.Schema, keywords map[string]any) error {
	for _, name := range []string{
		"minLength", "maxLength", "minItems", "maxItems", "minContains", "maxContains", "minProperties", "maxProperties",
	} {
		if n, ok := keywords[name].(stdjson.Number); ok && exact(n).Cmp(big.NewRat(math.MaxInt, 1)) > 0 {
			return fmt.Errorf("at %q: a count may be %d at most", place(s.Location)+"/"+name, math.MaxInt)
		}
	}
	return nil
}

// exact parses a number that has passed the guard.
func exact(n stdjson.Number) *big.Rat {
	r, _ := new(big.Rat).SetString(string(n))
	return r
}

// A replacement checks two keywords in place of the library. Its uniqueItems is
// quadratic, with no checkpoint, in items that differ only in their signs; its
// propertyNames reports a path that later work overwrites.
type replacement struct {
	v      *validator
	unique bool
	names  *jsonschema.Schema
}

func (r *replacement) Validate(c *jsonschema.ValidatorContext, value any) {
	if object, ok := value.(map[string]any); ok && r.names != nil {
		for name := range object {
			err := c.Validate(r.names, name, []string{name})
			if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
				c.AddErrors([]*jsonschema.ValidationError{invalid}, &kind.PropertyNames{Property: name})
			}
		}
	}
	if array, ok := value.([]any); ok && r.unique {
		r.checkUnique(c, array)
	}
}

func (r *replacement) checkUnique(c *jsonschema.ValidatorContext, items []any) {
	canonical := json.JoinOptions(json.Deterministic(true), json.WithMarshalers(
		json.MarshalToFunc(func(enc *jsontext.Encoder, n stdjson.Number) error {
			number := strings.Replace(exact(n).String(), "/", ".", 1) // one spelling for each value
			r.v.spend(1 + len(number)/100)                            // 1e1000 is short only as it came
			return enc.WriteValue(jsontext.Value(number))
		})))
	seen := make(map[string]int, len(items))
	for i, item := range items {
		r.v.checkpoint()
		text, _ := json.Marshal(item, canonical) // it was JSON a moment ago
		if first, repeated := seen[string(text)]; repeated {
			c.AddError(&kind.UniqueItems{Duplicates: [2]int{first, i}})
			return
		}
		seen[string(text)] = i
	}
}
