package schema_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

// The samples named for pydantic (2.13) and zod (4.6, and zod-to-json-schema for
// zod 3) are those libraries' own output. The others follow the habits of MCP
// servers.
func TestSchemasAsOtherToolsWriteThem(t *testing.T) {
	var samples []struct {
		Name         string
		Schema, Good json.RawMessage
		Bad          []struct {
			Value      json.RawMessage
			Violations string // their one pointer, and each keyword
		}
	}
	data, err := os.ReadFile("testdata/samples.json")
	if err == nil {
		err = json.Unmarshal(data, &samples)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, sample := range samples {
		t.Run(sample.Name, func(t *testing.T) {
			s := compile(t, string(sample.Schema))
			if got := validate(t, s, string(sample.Good)); got != nil {
				t.Errorf("violations = %v", got)
			}
			wantOffered(t, s, string(sample.Good))
			for _, bad := range sample.Bad {
				var got []string
				for _, v := range validate(t, s, string(bad.Value)) {
					got = append(got, v.Pointer+" "+v.Keyword)
				}
				if strings.Join(got, ",") != bad.Violations {
					t.Errorf("%s: violations = %q, want %q", bad.Value, got, bad.Violations)
				}
			}
		})
	}
}
