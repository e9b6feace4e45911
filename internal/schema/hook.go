package schema

import (
	stdjson "encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// hook adjusts a freshly compiled subschema, so that no work on a value is far
// from a checkpoint.
func (v *validator) hook(c *jsonschema.CompilerContext, keywords map[string]any) (jsonschema.SchemaExt, error) {
	v.checkpoint()
	s := c.Enqueue(nil)
	v.subschemas = append(v.subschemas, s)

	// Steps are counted in the format check, because the library runs that before it
	// descends. An extension would run afterwards, and not on every path. A subschema that
	// is false or has the wrong type fails even earlier, so its parent counts for it.
	format := jsonschema.Format{Validate: func(any) error { return nil }}
	if !v.namesDraft {
		s.Format = usualFormat(keywords)
	}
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
	if s.Enum != nil || s.Const != nil { // these can be slow, and would run before the count
		s.AllOf = append(s.AllOf, &jsonschema.Schema{Location: s.Location, Enum: s.Enum, Const: s.Const})
		s.Enum = nil
		s.Const = nil
	}

	// This first branch is how zod 3 writes "undefined", which no value is meant to be.
	if list, _ := keywords["anyOf"].([]any); len(s.AnyOf) > 1 && reflect.DeepEqual(list[0], map[string]any{"not": map[string]any{}}) {
		s.AnyOf = s.AnyOf[1:]
	}
	if check := newTextCheck(c, keywords); check != nil {
		s.Extensions = append(s.Extensions, check)
	}
	if keywords[EvidenceKeyword] == "required" {
		v.requiresEvidence = true
	}
	if err := errors.Join(checkOwnKeywords(keywords), v.addRules(s, keywords)); err != nil {
		return nil, fmt.Errorf("at %q: %w", place(s.Location), err)
	}

	if s.UniqueItems || s.PropertyNames != nil {
		s.Extensions = append(s.Extensions, &replacement{v, s.UniqueItems, s.PropertyNames})
		s.UniqueItems = false
		s.PropertyNames = nil
	}
	return nil, checkCounts(s, keywords)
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
	seen := make(map[string]int, len(items))
	for i, item := range items {
		r.v.checkpoint()
		text := canonical(item, r.v.spend)
		if first, repeated := seen[string(text)]; repeated {
			c.AddError(&kind.UniqueItems{Duplicates: [2]int{first, i}})
			return
		}
		seen[string(text)] = i
	}
}
