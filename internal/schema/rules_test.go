package schema_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/internal/strict"
)

func TestAMisplacedOrMisspeltKeywordIsRefused(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		`{"x-terra-rule": ["true"]}`:                      `"x-terra-rule" is unknown`,
		`{"x-terra-rules": "true"}`:                       "a list of strings",
		`{"x-terra-rules": [1]}`:                          "a list of strings",
		`{"type": "array", "x-terra-rules": ["true"]}`:    "must stand on an object",
		`{"properties":{"a":{"x-terra-evidence": true}}}`: `at "/properties/a": x-terra-evidence must be`,
		`{"$schema": "http://json-schema.org/draft-07/schema#", "definitions": {"a": {}},
			"$ref": "#/definitions/a", "x-terra-rules": ["true"]}`: `beside "$ref"`,
	} {
		if _, err := schema.Compile(t.Context(), []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestARuleHoldsWhereItsSubschemaApplies(t *testing.T) {
	t.Parallel()
	s, err := schema.Compile(t.Context(), []byte(`{"items": {"anyOf": [{"type": "null"}, {
		"type": "object", "properties": {"kind": {}, "total": {"type": "number"}},
		"if": {"properties": {"kind": {"const": "credit"}}}, "then": {"x-terra-rules": ["total < 0"]}}]}}`))
	if err != nil {
		t.Fatal(err)
	}
	violations, err := s.Validate(t.Context(), []byte(`[null, {"kind":"bill","total":1}, {"kind":"credit","total":2}]`))
	if got, want := fmt.Sprint(violations), "[{/2 rule total < 0 must hold, but total is 2}]"; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestTheModelIsToldTheRulesAndTheProviderGetsNoKeyword(t *testing.T) {
	t.Parallel()
	s, err := schema.Compile(t.Context(), []byte(`{"type": "object", "additionalProperties": false, "required": ["a"],
		"properties": {"a": {"type": "number", "x-terra-evidence": "required"}}, "x-terra-rules": ["a != 7"]}`))
	if err != nil {
		t.Fatal(err)
	}
	form, err := s.Strict(strict.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if sent := string(form.Schema) + string(s.Parameters); strings.Contains(sent, "x-terra") {
		t.Errorf("the provider gets %s", sent)
	}
	for _, told := range []string{string(form.Schema), s.Note("record")} {
		if !strings.Contains(told, "a != 7") {
			t.Errorf("the rule is not in %s", told)
		}
	}
}
