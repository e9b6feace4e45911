package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestCheck(t *testing.T) {
	t.Parallel()
	finds := func(city string) fakeserver.Script {
		return fakeserver.Script{Rounds: []fakeserver.Round{fakeserver.Call(toolName, `{"city":"`+city+`"}`), fakeserver.Say("done")}}
	}
	t.Run("all is well, and only --live spends", func(t *testing.T) {
		t.Parallel()
		d := newDesk(t, finds("Oslo"))
		d.terra("check", exitDone).prints("ok    Codex      0.", "ok    login", "ok    lock-down", "ok    books      "+d.data)
		testenv.Equal(t, "requests", len(d.provider.Requests()), 0)

		contains(t, squeezed(d.terra("check --live", exitDone).stdout.String()),
			"|tool call 2 ", " 0.285 complete", "|one round, structured 1 ", "|one round, tool call 1 ", " 0.239 complete")
		testenv.Equal(t, "requests, and those with structured output", [2]int{len(d.provider.Requests()), d.asked(`"json_schema"`)}, [2]int{4, 1})
		d.terra("spend --label terra=check", exitDone).prints("3 runs", "0.763 cents")
	})
	for _, c := range []struct {
		fault, flags string
		script       fakeserver.Script
		says         []string
	}{
		{"no Codex", "--codex nope --live", finds("Oslo"), []string{"FAIL  Codex", "npm install", "--codex", "ok    books", "live       not tried"}},
		{"no login", "", fakeserver.Script{Login: fakeserver.LoggedOut}, []string{"FAIL  login", `"codex login"`}},
		{"a limit", "", fakeserver.Script{LimitReached: true}, []string{"FAIL  limits", "100% used", "2030-03-17"}},
		{"bad books", "--ledger schema.json", finds("Oslo"), []string{"ok    login", "FAIL  books", "--ledger"}},
		{"a wrong answer", "--live", finds("Paris"), []string{"FAIL  live", "Paris", "0.285"}},
		{"an expired login", "--live", fakeserver.Script{CustomProvider: true, Rounds: []fakeserver.Round{{Failure: fakeserver.Unauthorized}}}, []string{"FAIL  live", `"codex login"`}},
	} {
		t.Run(c.fault, func(t *testing.T) {
			t.Parallel()
			out := newDesk(t, c.script).terra("check "+c.flags, exitSomeFailed).stdout.String()
			contains(t, out, append(c.says, "\ncure ")...)
			testenv.Equal(t, "the library's names in "+out, strings.Contains(out, "Config."), false)
		})
	}
	t.Run("instructions in the home", func(t *testing.T) {
		t.Parallel()
		d := newDesk(t, finds("Oslo"))
		testenv.Equal(t, "error", os.WriteFile(filepath.Join(d.provider.Home, "AGENTS.md"), []byte("Rhyme."), 0o600), nil)
		d.terra("check", exitSomeFailed).prints("FAIL  lock-down", "AGENTS.md", "CODEX_HOME")
	})
}
