package schema

import (
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/codex-terra/terra/internal/rules"
)

// A shape tells a rule what a value can be. It has every subschema that may apply to the
// value, so it allows whatever one branch of a union allows.
type shape struct {
	v       *validator
	schemas []*jsonschema.Schema
}

func (v *validator) shapeOf(schemas []*jsonschema.Schema) shape {
	s := shape{v: v}
	seen := map[*jsonschema.Schema]bool{}
	for i := 0; i < len(schemas); i++ {
		v.checkpoint()
		if next := schemas[i]; next != nil && !seen[next] {
			seen[next] = true
			s.schemas = append(s.schemas, next)
			schemas = append(schemas, sameValue(next)...)
		}
	}
	return s
}

var kindsOfTypes = map[string]rules.Kinds{
	"number": rules.Number, "integer": rules.Number, "string": rules.String,
	"boolean": rules.Boolean, "array": rules.List, "object": rules.Object,
}

func (s shape) Kinds() (kinds rules.Kinds) {
	for _, schema := range s.schemas {
		if schema.Types == nil {
			continue
		}
		for _, name := range schema.Types.ToStrings() {
			kinds |= kindsOfTypes[name]
		}
	}
	if kinds == 0 {
		return rules.Anything
	}
	hasPattern := slices.ContainsFunc(s.schemas, func(schema *jsonschema.Schema) bool { return schema.Pattern != nil })
	if kinds&rules.String != 0 && hasPattern {
		kinds |= rules.Number
	}
	return kinds
}

func (s shape) Field(name string) rules.Shape {
	var found []*jsonschema.Schema
	for _, schema := range s.schemas {
		others, _ := schema.AdditionalProperties.(*jsonschema.Schema)
		if property := schema.Properties[name]; property != nil {
			found = append(found, property)
		} else if others != nil && len(schema.Properties) == 0 { // a map, whose keys are open
			found = append(found, others)
		}
	}
	if found == nil {
		return nil
	}
	return s.v.shapeOf(found)
}

func (s shape) Items() rules.Shape {
	var found []*jsonschema.Schema
	for _, schema := range s.schemas {
		items, _ := schema.Items.(*jsonschema.Schema)
		tuple, _ := schema.Items.([]*jsonschema.Schema)
		found = slices.Concat(found, tuple, schema.PrefixItems, []*jsonschema.Schema{items, schema.Items2020})
	}
	return s.v.shapeOf(found)
}
