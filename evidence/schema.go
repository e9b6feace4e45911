package evidence

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// The keyword that marks a field, and its two values. A mark holds for everything within
// the field, unless an inner field has a mark of its own.
const (
	keyword  = "x-terra-evidence"
	required = "required"
	derived  = "derived"
)

// An object is a JSON object of a schema. Its keywords can have any shape.
type object = map[string]any

// subschemas are the parts of a schema that describe one value.
type subschemas struct {
	root   object
	all    []object
	demand string // required, derived or ""
	marked bool   // the demand is on this very value
}

func parseSchema(schema []byte) (subschemas, error) {
	if len(schema) == 0 {
		return subschemas{}, nil
	}
	var root object
	err := json.Unmarshal(bytes.TrimPrefix(schema, []byte("\uFEFF")), &root)
	return subschemas{root: root, all: []object{root}}, err
}

// of returns the subschemas of a member of parent.
func (s subschemas) of(parent, member *node) subschemas {
	inner := subschemas{root: s.root, demand: s.demand}
	for _, schema := range s.all {
		var described any
		if parent.kind == '{' {
			described = propertySchema(schema, member.name)
		} else {
			described = itemSchema(schema, member.name)
		}
		if o, ok := described.(object); ok {
			inner.all = append(inner.all, o)
		}
	}
	return inner.expand(member)
}

func propertySchema(schema object, name string) any {
	properties, _ := schema["properties"].(object)
	if property, ok := properties[name]; ok {
		return property
	}
	patterns, _ := schema["patternProperties"].(object)
	for _, pattern := range slices.Sorted(maps.Keys(patterns)) {
		if matches, _ := regexp.MatchString(pattern, name); matches {
			return patterns[pattern]
		}
	}
	return schema["additionalProperties"]
}

func itemSchema(schema object, index string) any {
	for _, name := range []string{"prefixItems", "items"} {
		if item := memberOf(schema[name], index); item != nil {
			return item
		}
	}
	return schema["items"]
}

// memberOf returns the value that one token of a JSON Pointer names in v, or nil.
func memberOf(v any, token string) any {
	if o, ok := v.(object); ok {
		return o[token]
	}
	list, _ := v.([]any)
	i, err := strconv.Atoi(token)
	if err != nil || i < 0 || i >= len(list) {
		return nil
	}
	return list[i]
}

// expand adds what references, unions and conditions apply to n, and reads the marks. The first mark
// wins, so a field's own mark outranks that of the type which it refers to.
func (s subschemas) expand(n *node) subschemas {
	followed := map[string]bool{}
	for i := 0; i < len(s.all); i++ {
		schema := s.all[i]
		if mark, ok := schema[keyword].(string); ok && !s.marked {
			s.demand = mark
			s.marked = true
		}
		if ref, ok := schema["$ref"].(string); ok && !followed[ref] {
			followed[ref] = true
			s.all = append(s.all, s.resolve(ref))
		}
		for _, union := range []string{"allOf", "anyOf", "oneOf"} {
			branches, _ := schema[union].([]any)
			for _, branch := range branches {
				if o, ok := branch.(object); ok && s.fits(o, n) {
					s.all = append(s.all, o)
				}
			}
		}
		if condition, ok := schema["if"].(object); ok {
			branch, _ := schema["then"].(object)
			if !s.fits(condition, n) {
				branch, _ = schema["else"].(object)
			}
			s.all = append(s.all, branch)
		}
	}
	return s
}

// resolve returns the subschema that a reference points to, or nil.
func (s subschemas) resolve(ref string) object {
	pointer, isLocal := strings.CutPrefix(ref, "#")
	pointer, err := url.PathUnescape(pointer)
	if !isLocal || err != nil || !jsontext.Pointer(pointer).IsValid() {
		return nil
	}
	var target any = s.root
	for token := range jsontext.Pointer(pointer).Tokens() {
		target = memberOf(target, token)
	}
	schema, _ := target.(object)
	return schema
}

// fits reports whether n can be of a union's branch, as far as its tags tell.
func (s subschemas) fits(branch object, n *node) bool {
	if ref, ok := branch["$ref"].(string); ok {
		branch = s.resolve(ref)
	}
	for _, member := range n.members {
		property, _ := propertySchema(branch, member.name).(object)
		choices := choicesOf(property)
		if member.kind == '"' && choices != nil && !slices.Contains(choices, any(member.text)) {
			return false
		}
	}
	return true
}

// choicesOf returns the values of an enum or a const.
func choicesOf(schema object) []any {
	if value, ok := schema["const"]; ok {
		return []any{value}
	}
	choices, _ := schema["enum"].([]any)
	return choices
}

// expectsInSource reports whether the scalar n should have been copied from the source.
func (s subschemas) expectsInSource(n *node) bool {
	if s.marked || s.demand == derived {
		return s.demand != derived
	}
	var value any = n.text
	if n.kind == '0' {
		value, _ = strconv.ParseFloat(n.text, 64) // as the schema's numbers were read
	}
	isChoice := slices.ContainsFunc(s.all, func(schema object) bool { return slices.Contains(choicesOf(schema), value) })
	return !isChoice && !s.hasFormat("duration")
}

func (s subschemas) hasFormat(names ...string) bool {
	return slices.ContainsFunc(s.all, func(schema object) bool {
		format, _ := schema["format"].(string)
		return slices.Contains(names, format)
	})
}
