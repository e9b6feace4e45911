package schema

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// faults are errors that have no causes worth telling.
type faults = []*jsonschema.ValidationError

// faultsOf returns the first faults under e that tell a model what to correct.
func faultsOf(ctx context.Context, e *jsonschema.ValidationError) (found faults) {
	switch e.ErrorKind.(type) {
	case *kind.Contains, *kind.MinContains, *kind.PropertyNames:
		return faults{e} // no item or property value is at fault
	case *kind.AnyOf, *kind.OneOf:
		var branches []faults
		for _, cause := range e.Causes {
			branches = append(branches, faultsOf(ctx, cause))
		}
		found = nearestFaults(branches, len(e.InstanceLocation))
	default:
		for _, cause := range e.Causes {
			if len(found) < MaxViolations && ctx.Err() == nil {
				found = append(found, faultsOf(ctx, cause)...)
			}
		}
	}
	if len(found) == 0 {
		return faults{e}
	}
	return found[:min(len(found), MaxViolations)]
}

// nearestFaults returns the faults of a union's branches that a value at some depth is
// nearest to. If the value's tag fits no branch, that is the only fault.
func nearestFaults(branches []faults, depth int) (found faults) {
	if len(branches) == 0 {
		return nil
	}
	distances := make([]distance, len(branches))
	for i, branch := range branches {
		distances[i] = distanceOf(branch, depth)
	}
	least := slices.MinFunc(distances, func(a, b distance) int { return slices.Compare(a[:], b[:]) })
	var objects []faults
	for i, branch := range branches {
		if distances[i] == least {
			found = append(found, branch...)
		}
		if distances[i][wrongType]+distances[i][wrongValue] == 0 {
			objects = append(objects, branch)
		}
	}
	if tag := unknownTag(objects, depth); tag != nil {
		return faults{tag}
	}
	return found
}

// A distance counts the signs that a branch was not meant, the surest first.
// Faults further down are no such sign.
type distance [wrongPropertyType + 1]int

const (
	wrongType = iota
	wrongValue
	wrongTag
	wrongShape
	wrongPropertyType
)

func distanceOf(branch faults, depth int) (d distance) {
	for _, e := range branch {
		values := allowed(e)
		_, mistyped := e.ErrorKind.(*kind.Type)
		below := len(e.InstanceLocation) - depth
		switch {
		case below == 0 && mistyped:
			return distance{wrongType: 1}
		case below == 0 && values != nil:
			return distance{wrongValue: 1}
		case below == 0:
			d[wrongShape] += wrongNames(e)
		case below == 1 && len(values) == 1:
			d[wrongTag]++
		case below == 1 && len(values) > 1:
			d[wrongShape]++
		case below == 1 && mistyped:
			d[wrongPropertyType]++
		}
	}
	return d
}

// allowed returns the values of a failed const or enum.
func allowed(e *jsonschema.ValidationError) []any {
	switch k := e.ErrorKind.(type) {
	case *kind.Const:
		return []any{k.Want}
	case *kind.Enum:
		return k.Want
	}
	return nil
}

func wrongNames(e *jsonschema.ValidationError) int {
	switch k := e.ErrorKind.(type) {
	case *kind.Required:
		return len(k.Missing)
	case *kind.AdditionalProperties:
		return len(k.Properties)
	}
	return 0
}

// unknownTag returns one fault for a property that each of several branches wants
// to have other values, or nil.
func unknownTag(branches []faults, depth int) *jsonschema.ValidationError {
	if len(branches) < 2 {
		return nil
	}
	wants := map[string][][]any{} // by property, then branch
	var complete faults
	for i, branch := range branches {
		for _, e := range branch {
			values := allowed(e)
			if values == nil || len(e.InstanceLocation) != depth+1 {
				continue
			}
			name := e.InstanceLocation[depth]
			if len(wants[name]) == i { // each earlier branch wants something of it too
				wants[name] = append(wants[name], values)
				if i == len(branches)-1 {
					complete = append(complete, e)
				}
			}
		}
	}
	slices.SortFunc(complete, func(a, b *jsonschema.ValidationError) int {
		return cmp.Compare(a.InstanceLocation[depth], b.InstanceLocation[depth])
	})
	for _, e := range complete {
		// A list that the branches share is an ordinary field's, and tells none apart.
		if lists := wants[e.InstanceLocation[depth]]; !reflect.DeepEqual(lists[0], lists[len(lists)-1]) {
			return &jsonschema.ValidationError{InstanceLocation: e.InstanceLocation, ErrorKind: &kind.Enum{Want: slices.Concat(lists...)}}
		}
	}
	return nil
}
