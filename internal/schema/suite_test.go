package schema_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/schema"
)

// suiteVariable names a folder with the draft7 and draft2020-12 folders of
// github.com/json-schema-org/JSON-Schema-Test-Suite.
const suiteVariable = "TERRA_SCHEMA_SUITE"

type suiteGroup struct {
	Description string
	Schema      json.RawMessage
	Tests       []struct {
		Description string
		Data        json.RawMessage
		Valid       bool
	}
}

func TestPublicSuite(t *testing.T) {
	dir := os.Getenv(suiteVariable)
	if dir == "" {
		t.Skipf("needs the public JSON Schema test suite: set %s to its folder", suiteVariable)
	}
	for draft, header := range map[string]string{"draft7": draft7, "draft2020-12": ""} {
		t.Run(draft, func(t *testing.T) {
			files, _ := filepath.Glob(filepath.Join(dir, draft, "*.json"))
			checked := 0
			remote := 0
			for _, file := range files {
				for _, group := range readGroups(t, file) {
					if group.run(t, header) {
						checked += len(group.Tests)
					} else {
						remote += len(group.Tests)
					}
				}
			}
			t.Logf("%d cases checked; %d need a remote reference", checked, remote)
			if checked == 0 {
				t.Errorf("%s has no cases", filepath.Join(dir, draft))
			}
		})
	}
}

func readGroups(t *testing.T, file string) (groups []suiteGroup) {
	t.Helper()
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &groups)
	}
	if err != nil {
		t.Fatal(err)
	}
	return groups
}

// run checks the group's cases, unless they need a remote reference. It also
// holds the shown form to its promise: it allows all that the schema does, and
// no more unless it is lossy.
func (g suiteGroup) run(t *testing.T, header string) (ran bool) {
	t.Helper()
	text := string(g.Schema)
	if text[0] != '{' { // a tool's schema must be an object
		text = `{"allOf":[` + text + `]}`
	}
	s, err := schema.Compile(t.Context(), []byte(withHeader(header, text)))
	if err != nil {
		if !strings.Contains(err.Error(), `names "http://localhost:1234/`) {
			t.Errorf("%s: %v", g.Description, err)
		}
		return false
	}
	shown := compile(t, withHeader(header, string(s.Shown)))
	for _, c := range g.Tests {
		if got := validate(t, s, string(c.Data)); (got == nil) != c.Valid {
			t.Errorf("%s, %s: violations = %v", g.Description, c.Description, got)
		}
		if c.Valid && c.Data[0] == '{' {
			wantOffered(t, s, string(c.Data))
		}
		if got := validate(t, shown, string(c.Data)); (got == nil) != c.Valid && (c.Valid || !s.Lossy) {
			t.Errorf("%s, %s: under %s, violations = %v", g.Description, c.Description, s.Shown, got)
		}
	}
	return true
}

func withHeader(header, object string) string {
	if rest := strings.TrimSpace(object[1:]); rest != "}" && !strings.Contains(rest, `"$schema"`) {
		return "{" + header + rest
	}
	return object
}
