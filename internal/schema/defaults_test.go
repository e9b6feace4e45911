package schema_test

import (
	"testing"

	"github.com/codex-terra/terra/internal/schema"
)

func TestASchemaMeansWhatItsAuthorExpects(t *testing.T) {
	t.Parallel()
	const nullable = `{"properties": {"a": {"type": "string", "enum": ["x"], "nullable": true},
		"nullable": true, "b": {"const": {"nullable": true}}, "c": {"type": "string", "nullable": false}}}`
	for _, c := range []struct {
		schema, value string
		valid         bool
	}{
		{nullable, `{"a": null, "b": {"nullable": true}}`, true},
		{nullable, `{"a": "x"}`, true},
		{nullable, `{"a": "y"}`, false},
		{nullable, `{"c": null}`, false},
		{`{"format": "date"}`, `"2026-02-28"`, true},
		{`{"format": "date"}`, `"2026-02-30"`, false},
		{`{"format": "date-time"}`, `"2026-02-28T10:00:00"`, true},
		{`{"format": "date-time"}`, `"2026-02-28T10:00:00+01:00"`, true},
		{`{"format": "date-time"}`, `"28 Feb, 10:00"`, false},
		{`{"format": "phone"}`, `"x"`, true},
		{`{"$schema": "https://json-schema.org/draft/2020-12/schema", "format": "date"}`, `"x"`, true},
	} {
		s, err := schema.Compile(t.Context(), []byte(c.schema))
		if err != nil {
			t.Fatal(err)
		}
		if violations, err := s.Validate(t.Context(), []byte(c.value)); err != nil || (violations == nil) != c.valid {
			t.Errorf("%s under %s: got %v, %v", c.value, c.schema, violations, err)
		}
	}
}
