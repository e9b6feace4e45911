package schema

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// settleType spells out a type that Codex would guess wrongly, and counts the bytes
// that its other guesses add.
func (r *rewriter) settleType(out map[string]any) {
	has := func(keywords ...string) bool {
		return slices.ContainsFunc(keywords, func(k string) bool { return out[k] != nil })
	}
	if values, ok := out["enum"].([]any); ok && !has("type") {
		r.typeEnum(out, values)
	}
	types := typesOf(out)
	if slices.Contains(types, "array") && !has("items") { // or Codex says strings
		out["items"] = map[string]any{}
		r.changed = true
	}
	if slices.Contains(types, "object") && !has("properties") {
		r.growth += len(`"properties":{},`)
	}
	if has("type", "$ref", "allOf", "anyOf", "oneOf") {
		return
	}
	if has("properties", "required", "additionalProperties", "items") {
		r.growth += len(`"type":"object","properties":{},`)
	} else if len(out) > 0 { // with no hint of a type, Codex drops even the description
		r.lost = true
	}
}

// typeEnum gives an enum the types of its values, where Codex would say string.
func (r *rewriter) typeEnum(out map[string]any, values []any) {
	var types []any
	for _, value := range values {
		if t := typeOf(value); !slices.Contains(types, any(t)) {
			types = append(types, t)
		}
	}
	out["type"] = types
	if len(types) == 1 {
		out["type"] = types[0]
	}
	r.changed = r.changed || len(types) > 1 || types[0] != "string"
}

// typeOf returns the type of a value that is safe in an enum, and "" for any
// other. Codex refuses a request with an integer beyond 64 bits, and an array or
// an object could hold one.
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
		_, signed := value.Int64()
		if _, unsigned := strconv.ParseUint(string(value), 10, 64); signed == nil || unsigned == nil {
			return "integer"
		}
	}
	return ""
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
