package fakeserver_test

import (
	"strings"
	"testing"

	"github.com/codex-terra/terra/fakeserver"
)

// Its limits are tested with those of package internal/strict.
func TestStrictProblem(t *testing.T) {
	t.Parallel()
	field := func(schema string) string {
		return `{"type":"object","properties":{"a":` + schema + `},"required":["a"],"additionalProperties":false,"$defs":{"d":{"type":"null"}}}`
	}
	for schema, want := range map[string]string{
		field(`{"anyOf":[{"$ref":"#"},{"$ref":"#/$defs/d"}]}`):         "",
		field(`{"type":"string","format":"uuid","pattern":"\\(?!"}`):   "",
		`{"type":"array","items":{"type":"null"}}`:                     "root",
		`{"type":"object","anyOf":[]}`:                                 "root",
		`{"type":"object"}`:                                            "additionalProperties",
		field(`{"type":["object","null"]}`):                            "additionalProperties",
		strings.Replace(field(`{"type":"null"}`), `["a"]`, `[]`, 1):    "required",
		strings.Replace(field(`{"type":"null"}`), `["a"]`, `["b"]`, 1): "required",
		strings.Replace(field(`{"$ref":"#"}`), `"type":"null"`, ``, 1): "#/$defs/d: a schema must have a type",
		field(`{"oneOf":[]}`):                                          "oneOf",
		field(`{"anyOf":[{"type":"null","not":{}}]}`):                  "not is not",
		field(`{"type":"array"}`):                                      "items: a schema must have a type",
		field(`{"type":"string","format":"uri"}`):                      "format",
		field(`{"type":"string","pattern":"(?<!a)b"}`):                 "lookaround",
		field(`{"$ref":"#/$defs/e"}`):                                  "reference",
		field(`{"$ref":"#","description":"d"}`):                        "beside",
	} {
		if got := fakeserver.StrictProblem([]byte(schema)); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", schema, got, want)
		}
	}
}
