package schema_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/schema"
)

// wantOffered checks that Parameters is a plain object, under which a model can
// send the value.
func wantOffered(t *testing.T, s *schema.Schema, value string) {
	t.Helper()
	var root map[string]any
	if err := json.Unmarshal(s.Parameters, &root); err != nil || root["type"] != "object" {
		t.Errorf("Parameters = %s", s.Parameters)
	}
	for _, keyword := range []string{"$ref", "allOf", "anyOf", "oneOf", "enum", "not"} {
		if root[keyword] != nil {
			t.Errorf("the root has %s: %s", keyword, s.Parameters)
		}
	}
	call := value
	if strings.Contains(string(s.Parameters), "terra_arguments") {
		call = `{"terra_arguments":` + value + `}`
	}
	if got := validate(t, compile(t, string(s.Parameters)), call); got != nil || string(s.Unwrap([]byte(call))) != value {
		t.Errorf("%s under %s: %v, and the caller gets %s", call, s.Parameters, got, s.Unwrap([]byte(call)))
	}
}

func TestTheProviderGetsAPlainObject(t *testing.T) {
	wrapped := func(before, inner string) string {
		return `{` + before + `"additionalProperties":false,"properties":{"terra_arguments":` + inner + `},"required":["terra_arguments"],"type":"object"}`
	}
	for _, c := range []struct{ schema, parameters, value string }{
		{`{"type":"object","required":["a"]}`, `{"type":"object","required":["a"]}`, `{"a":1}`},
		{`{}`, `{"type":"object"}`, `{}`},
		{`{"required":["a"]}`, `{"required":["a"],"type":"object"}`, `{"a":1}`},
		{`{"type":"null"}`, wrapped("", `{"type":"null"}`), `null`},
		{`{"items":{}}`, wrapped("", `{"items":{}}`), `[1.0, 1e400]`},
		{`{"type":["object","null"]}`, wrapped("", `{"type":["object","null"]}`), `null`},
		{`{"const":"a"}`, wrapped("", `{"enum":["a"],"type":"string"}`), `"a"`},
		{`{"type":"object","allOf":[{"required":["a"]}]}`, wrapped("", `{"allOf":[{"required":["a"]}],"type":"object"}`), `{"a":1}`},
		{`{"oneOf":[{"type":"integer","minimum":2},{"type":"integer","maximum":1}]}`, wrapped("", `{"anyOf":[{"type":"integer"},{"type":"integer"}]}`), `2`},
		{`{"$ref":"#/definitions/a","definitions":{"a":{"type":"object"}}}`, wrapped("", `{"$ref":"#/definitions/a"}`), `{}`},
		{
			`{"type":"array","items":{"$ref":"#"}}`,
			wrapped(`"$defs":{"terra_arguments":{"items":{"$ref":"#/$defs/terra_arguments"},"type":"array"}},`, `{"$ref":"#/$defs/terra_arguments"}`), `[[]]`,
		},
	} {
		s := compile(t, c.schema)
		if got := strings.Replace(string(s.Parameters), `"definitions":{"a":{"type":"object"}},`, "", 1); got != c.parameters {
			t.Errorf("got  %s\nwant %s", s.Parameters, c.parameters)
		}
		wantOffered(t, s, c.value)
	}
}

func TestUnwrap(t *testing.T) {
	const inEnvelope = `{"terra_arguments": {"b":1,"a":2}}`
	union := compile(t, `{"anyOf":[{}]}`)
	plain := compile(t, `{"type":"object"}`)
	for _, c := range []struct {
		name            string
		s               *schema.Schema
		arguments, want string
	}{
		{"keeps the bytes", union, inEnvelope, `{"b":1,"a":2}`},
		{"needs no schema", nil, inEnvelope, `{"b":1,"a":2}`},
		{"leaves a plain object's properties alone", plain, inEnvelope, inEnvelope},
		{"takes a call without the envelope", union, `{"a":"terra_arguments"}`, `{"a":"terra_arguments"}`},
		{"drops nothing", union, `{"terra_arguments":1,"a":2}`, `{"terra_arguments":1,"a":2}`},
	} {
		if got := c.s.Unwrap([]byte(c.arguments)); string(got) != c.want {
			t.Errorf("%s: got %s", c.name, got)
		}
	}
}

func TestNote(t *testing.T) {
	const unsorted = `{"properties":{"why":{"properties":{"z":{},"y":{}}},"answer":{"properties":{"a":{},"b":{}}}}`
	nearLimit := `{"type":"string","description":"` + strings.Repeat("x", 4950) + `"}`
	for schema, want := range map[string]string{
		`{"type":"object","properties":{"a":{},"properties":{"type":"null","description":"A."}}}`: "",
		unsorted + `}`: `In the arguments of f, write properties in this order: ["why" "answer"]; ["z" "y"].`,
		unsorted + `,"minProperties":1}`: "The definition of f is abridged. Its arguments must satisfy this JSON Schema:\n" +
			unsorted + `,"minProperties":1}` + "\nWrite properties in the order in which it lists them.",
		nearLimit: "The definition of f is abridged. The value of its argument \"terra_arguments\" must satisfy this JSON Schema:\n" + nearLimit,
	} {
		if got := compile(t, schema).Note("f"); got != want {
			t.Errorf("got  %.400s\nwant %.400s", got, want)
		}
	}
}
