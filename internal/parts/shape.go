package parts

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// A shape is what the caller's schema says of one value. It takes the branches of a union
// together, since a part may not show which of them applies.
type shape struct {
	doc   *schemaDocument
	given []jsontext.Value // the subschemas, as the caller wrote them
	all   []object         // with those that their references and unions lead to
	refs  []string         // that were followed here, from the root on

	// recursive is set where a reference leads back to an enclosing value.
	recursive bool
}

func shapeOfRoot(schema jsontext.Value) shape {
	doc := &schemaDocument{root: schema, targets: map[string]jsontext.Value{}}
	return shape{doc: doc, refs: []string{"#"}}.inner([]jsontext.Value{schema})
}

// inner returns the shape of a value within s.
func (s shape) inner(given []jsontext.Value) shape {
	inner := shape{doc: s.doc, given: given, refs: slices.Clone(s.refs)}
	var followed []string
	queue := slices.Clone(given)
	for i := 0; i < len(queue); i++ {
		o := objectOf(queue[i])
		inner.all = append(inner.all, o)
		if ref := decode[string](o.get("$ref")); ref != "" && !slices.Contains(followed, ref) {
			followed = append(followed, ref)
			inner.recursive = inner.recursive || slices.Contains(s.refs, ref)
			queue = append(queue, s.doc.resolve(ref))
		}
		for _, union := range []string{"allOf", "anyOf", "oneOf"} {
			queue = append(queue, itemsOf(o.get(union))...)
		}
	}
	inner.refs = append(inner.refs, followed...)
	return inner
}

// keyword returns each different value that the subschemas have for a keyword.
func (s shape) keyword(name string) (values []jsontext.Value) {
	for _, o := range s.all {
		values = appendNew(values, o.get(name))
	}
	return values
}

func appendNew(values []jsontext.Value, value jsontext.Value) []jsontext.Value {
	if value == nil || slices.ContainsFunc(values, func(v jsontext.Value) bool { return bytes.Equal(v, value) }) {
		return values
	}
	return append(values, value)
}

// typesOf returns the types that a subschema states, or that its keywords imply.
func typesOf(o object) []string {
	switch declared := o.get("type"); {
	case declared.Kind() == '"':
		return []string{decode[string](declared)}
	case declared != nil:
		return decode[[]string](declared)
	case o.get("properties") != nil:
		return []string{"object"}
	case o.get("items") != nil:
		return []string{"array"}
	}
	return nil
}

func (s shape) allows(jsonType string) bool {
	return slices.ContainsFunc(s.all, func(o object) bool { return slices.Contains(typesOf(o), jsonType) })
}

// isOnly reports whether the value has one type, unless it is null.
func (s shape) isOnly(jsonType string) bool {
	for _, o := range s.all {
		if slices.ContainsFunc(typesOf(o), func(t string) bool { return t != jsonType && t != "null" }) {
			return false
		}
	}
	return s.allows(jsonType)
}

// isTuple reports whether an array is one value, such as a pair of coordinates.
func (s shape) isTuple() bool {
	return slices.ContainsFunc(s.all, func(o object) bool {
		hasFixedSize := o.get("maxItems") != nil && bytes.Equal(o.get("minItems"), o.get("maxItems"))
		return hasFixedSize || o.get("prefixItems") != nil || o.get("items").Kind() == '['
	})
}

// hasRoomFor reports whether a list may have n items.
func (s shape) hasRoomFor(n int) bool {
	limits := s.keyword("maxItems")
	return len(limits) != 1 || float64(n) <= decode[float64](limits[0])
}

func (s shape) isSet() bool { return slices.ContainsFunc(s.keyword("uniqueItems"), decode[bool]) }

// properties returns the names that the subschemas list, in order, and their shapes.
func (s shape) properties() (names []string, shapes map[string]shape) {
	given := map[string][]jsontext.Value{}
	for _, listed := range s.keyword("properties") {
		o := objectOf(listed)
		for _, name := range o.names {
			if given[name] == nil {
				names = append(names, name)
			}
			given[name] = appendNew(given[name], o.get(name))
		}
	}
	shapes = map[string]shape{}
	for name, subschemas := range given {
		shapes[name] = s.inner(subschemas)
	}
	return names, shapes
}

// others returns the shape of the properties that are not listed.
func (s shape) others() shape {
	given := s.keyword("additionalProperties")
	for _, patterns := range s.keyword("patternProperties") {
		o := objectOf(patterns)
		for _, pattern := range o.names {
			given = append(given, o.get(pattern))
		}
	}
	return s.inner(slices.DeleteFunc(given, func(v jsontext.Value) bool { return v.Kind() != '{' }))
}

// required returns the properties that an object must have, given those that it has. Of a
// union, only the branches count whose tags it bears.
func (s shape) required(has object) (names []string) {
	isUnion := len(s.keyword("properties")) > 1
	for _, o := range s.all {
		listed := objectOf(o.get("properties"))
		var missingTags []string
		isOtherBranch := false
		for _, name := range listed.names {
			tag := tagOf(objectOf(listed.get(name)))
			switch {
			case tag != nil && has.get(name) == nil:
				missingTags = append(missingTags, name)
			case tag != nil && isUnion && !sameValue(tag, has.get(name)):
				isOtherBranch = true
			}
		}
		for _, name := range decode[[]string](o.get("required")) {
			// While its tag is open, only that is asked for.
			isPremature := isUnion && len(missingTags) > 0 && !slices.Contains(missingTags, name)
			if listed.get(name) != nil && !isOtherBranch && !isPremature {
				names = append(names, name)
			}
		}
	}
	return names
}

// tagOf returns the one value that a subschema allows, or nil.
func tagOf(o object) jsontext.Value {
	if choices := itemsOf(o.get("enum")); len(choices) == 1 {
		return choices[0]
	}
	return o.get("const")
}
