package schema

import (
	"bytes"
	stdjson "encoding/json"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// envelope is the one property of a tool whose schema is not a plain object,
// which is all that a provider takes. No caller would choose this name, so a call
// on a resumed thread shows by itself that it is wrapped.
const envelope = "terra_arguments"

// offer sets Parameters from the root of Shown.
func (s *Schema) offer(root map[string]any, r rewriter) (err error) {
	has := func(keywords ...string) bool {
		return slices.ContainsFunc(keywords, func(k string) bool { return root[k] != nil })
	}
	switch plain := !has("$ref", "allOf", "anyOf", "oneOf", "enum"); {
	case plain && root["type"] == "object":
		s.Parameters = s.Shown
		return nil
	case plain && !has("type", "items") && !r.recursive:
		root["type"] = "object"
	default:
		s.wrapped = true
		root = wrap(&rewriter{doc: s.doc, loose: r.loose, self: "#/$defs/" + envelope})
	}
	s.Parameters, err = stdjson.Marshal(root)
	s.Lossy = s.Lossy || len(s.Parameters)+r.growth > shownLimit
	return err
}

func wrap(r *rewriter) map[string]any {
	inner := r.root()
	outer := map[string]any{"type": "object", "required": []string{envelope}, "additionalProperties": false}
	for name := range r.tables {
		delete(inner, name)
	}
	if r.recursive {
		r.tables["$defs"][envelope] = inner
		inner = map[string]any{"$ref": r.self}
	}
	for name := range r.tables {
		if len(r.tables[name]) > 0 {
			outer[name] = r.tables[name]
		}
	}
	outer["properties"] = map[string]any{envelope: inner}
	return outer
}

// Root is the JSON Pointer of the caller's arguments in a call under Parameters.
func (s *Schema) Root() string {
	if s == nil || !s.wrapped {
		return ""
	}
	return "/" + envelope
}

// Unwrap returns the arguments that the caller's schema describes, from those of
// a call under Parameters. Arguments that come without the envelope stay as they
// are. A nil s stands for a schema that only the thread knows.
func (s *Schema) Unwrap(arguments []byte) []byte {
	if s != nil && !s.wrapped || !bytes.Contains(arguments, []byte(envelope)) {
		return arguments
	}
	var object map[string]jsontext.Value
	if json.Unmarshal(arguments, &object) != nil || len(object) != 1 || object[envelope] == nil {
		return arguments
	}
	return object[envelope]
}
