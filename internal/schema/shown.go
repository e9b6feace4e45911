package schema

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// shownLimit is the size above which Codex drops descriptions, then structure.
const shownLimit = 5000

// plainRef matches the references whose targets Codex is sure to keep.
var plainRef = regexp.MustCompile(`^#(/(\$defs|definitions)/[^/%~]+)?$`)

// show sets Shown and Lossy.
func (s *Schema) show() error {
	var r rewriter
	root := r.object(s.doc)
	if slices.Equal(typesOf(root), []string{"null"}) { // Codex refuses this root
		delete(root, "type")
		delete(root, "enum")
		r.lost = true
	}
	shown, err := json.Marshal(root)
	s.Lossy = r.lost || len(shown)+r.growth > shownLimit
	s.Shown = s.Original
	if r.lost || r.changed {
		s.Shown = shown
	}
	return err
}

// A rewriter copies a schema into the subset that Codex understands. Where it
// must leave a rule out, the copy allows more than the original, never less.
type rewriter struct {
	lost    bool // the copy says less
	changed bool // the copy says the same in another way
	growth  int  // bytes that Codex will add
}

func (r *rewriter) subschema(v any) map[string]any {
	if object, ok := v.(map[string]any); ok {
		return r.object(object)
	}
	// Codex shows true and false as strings.
	r.changed = true
	r.lost = r.lost || v != true
	return map[string]any{}
}

func (r *rewriter) object(in map[string]any) map[string]any {
	out := map[string]any{}
	for keyword, value := range in {
		if kept, ok := r.keyword(keyword, value); ok {
			out[keyword] = kept
		}
	}
	// These two apply to what a keyword that is left out does not cover.
	if in["prefixItems"] != nil {
		delete(out, "items")
	}
	if in["patternProperties"] != nil {
		delete(out, "additionalProperties")
	}

	if value, ok := in["const"]; ok {
		out["enum"] = []any{value}
	}
	if values, ok := out["enum"].([]any); ok && out["type"] == nil {
		r.typeEnum(out, values)
	}
	types := typesOf(out)
	if slices.Contains(types, "array") && out["items"] == nil { // or Codex says strings
		out["items"], r.changed = map[string]any{}, true
	}
	if out["properties"] == nil && slices.Contains(types, "object") {
		r.growth += len(`"properties":{},`)
	}
	if out["type"] == nil && (out["properties"] != nil || out["required"] != nil || out["items"] != nil) {
		r.growth += len(`"type":"object","properties":{},`)
	}
	return out
}

// keyword returns what stands for a keyword's value in the copy, if anything.
// A value can have any shape where its draft does not define the keyword.
func (r *rewriter) keyword(name string, value any) (kept any, ok bool) {
	switch name {
	case "$schema", "$id", "$comment", "const":
		return nil, false
	case "type", "description", "enum", "required":
		return value, true
	case "minItems":
		if n, _ := value.(json.Number); n != "" {
			if _, err := n.Int64(); err == nil {
				return value, true
			}
		}
	case "$ref":
		if ref, _ := value.(string); plainRef.MatchString(ref) {
			return value, true
		}
	case "items":
		return r.subschema(value), true
	case "additionalProperties":
		if _, isBool := value.(bool); isBool {
			return value, true
		}
		return r.subschema(value), true
	case "properties", "$defs", "definitions":
		if members, ok := value.(map[string]any); ok {
			copied := make(map[string]any, len(members))
			for key, member := range members {
				copied[key] = r.subschema(member)
			}
			return copied, true
		}
	case "allOf", "anyOf", "oneOf":
		if branches, ok := value.([]any); ok {
			copied := make([]any, len(branches))
			for i, branch := range branches {
				copied[i] = r.subschema(branch)
			}
			return copied, true
		}
	}
	r.lost = true
	return nil, false
}

// typeEnum gives an enum the types of its values, where Codex would say string.
func (r *rewriter) typeEnum(out map[string]any, values []any) {
	var types []any
	for _, value := range values {
		if t := typeOf(value); !slices.Contains(types, any(t)) {
			types = append(types, t)
		}
	}
	switch len(types) {
	case 0:
		delete(out, "enum")
		r.lost = true
	case 1:
		out["type"] = types[0]
	default:
		out["type"] = types
	}
	r.changed = r.changed || len(types) != 1 || types[0] != "string"
}

func typeOf(value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case string:
		return "string"
	case json.Number:
		if strings.ContainsAny(string(value), ".eE") {
			return "number"
		}
		return "integer"
	case []any:
		return "array"
	}
	return "object"
}

func typesOf(schema map[string]any) []string {
	list, ok := schema["type"].([]any)
	if !ok {
		list = []any{schema["type"]}
	}
	var types []string
	for _, t := range list {
		if name, ok := t.(string); ok {
			types = append(types, name)
		}
	}
	return types
}
