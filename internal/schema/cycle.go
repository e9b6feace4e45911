package schema

import (
	"fmt"
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// checkCycles refuses references that lead back to a subschema without moving
// into the value. The library finds them only in a value, after it is paid for.
// One through $dynamicRef or $recursiveRef is still left to that.
func checkCycles(subschemas []*jsonschema.Schema) error {
	open := map[*jsonschema.Schema]bool{} // false once a subschema is cleared
	var visit func(...*jsonschema.Schema) error
	visit = func(all ...*jsonschema.Schema) error {
		for _, s := range all {
			isOpen, seen := open[s]
			if isOpen {
				return fmt.Errorf("at %q: a $ref leads back here without entering a property or an item", Shorten(place(s.Location)))
			}
			if s == nil || seen {
				continue
			}
			open[s] = true
			if err := visit(sameValue(s)...); err != nil {
				return err
			}
			open[s] = false
		}
		return nil
	}
	return visit(subschemas...)
}

// sameValue returns the subschemas that s applies to its own value. Some are nil.
func sameValue(s *jsonschema.Schema) []*jsonschema.Schema {
	all := slices.Concat([]*jsonschema.Schema{s.Ref, s.Not, s.If, s.Then, s.Else}, s.AllOf, s.AnyOf, s.OneOf)
	for _, dependency := range s.Dependencies {
		dependent, _ := dependency.(*jsonschema.Schema)
		all = append(all, dependent)
	}
	return slices.AppendSeq(all, maps.Values(s.DependentSchemas))
}
