package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	oneRun  = ",1,0,0,0,"
	twoRuns = ",2,0,0,0,"
)

// check runs the example, and wants so many refusals and these parts of its output.
func check(t *testing.T, codex, books string, refusals int, parts ...string) {
	t.Helper()
	var out strings.Builder
	if err := run(t.Context(), codex, books, &out); err != nil {
		t.Fatal(err)
	}
	testenv.Equal(t, "refusals", strings.Count(out.String(), "has used 0.57 of 0.5 cents; this monthly budget resets at"), refusals)
	for _, part := range parts {
		if !strings.Contains(out.String(), part) {
			t.Errorf("no %q in:\n%s", part, &out)
		}
	}
}

func TestBilling(t *testing.T) {
	t.Run("needs no account, and leaves no file", func(t *testing.T) {
		rig.Isolated(t, func() {
			check(t, "", "", 1, "are scripted", "for the billing team", "acme"+twoRuns, ",0.57,0\nglobex"+oneRun, ",0.285,0\n")
			testenv.Equal(t, "files", len(testenv.Must(os.ReadDir(os.TempDir()))), 0)
		})
	})
	t.Run("remembers what was spent", func(t *testing.T) {
		books := filepath.Join(t.TempDir(), "books.db")
		check(t, "", books, 1)
		check(t, "", books, 3, "acme"+twoRuns, "globex"+twoRuns)
	})
	t.Run("runs on the real Codex", func(t *testing.T) {
		codex := testenv.Codex(t)
		provider := fakeserver.NewProvider(fakeserver.Script{Rounds: []fakeserver.Round{fakeserver.Call("record", `{"team":"other"}`), fakeserver.Say("Done.")}})
		defer provider.Close()
		t.Setenv("CODEX_HOME", provider.Home)
		t.Setenv("HOME", t.TempDir())
		check(t, codex, "", 1, "for the other team", "acme"+twoRuns, "globex"+oneRun)
	})
}
