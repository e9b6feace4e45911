package lockdown_test

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestOpen(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		if _, err := terra.Open(t.Context(), on(t, rig.Happy).Config); err != nil {
			t.Error(err)
		}
		for login, cause := range map[fake.Login]string{fake.APIKey: "API key", fake.LoggedOut: "not logged in"} {
			_, err := terra.Open(t.Context(), on(t, fake.Script{Login: login}).Config)
			e := rig.WantError(t, err, terra.Authentication, terra.ReasonNotLoggedIn)
			rig.Contains(t, "the error", e.Error(), cause)
			rig.Lacks(t, "the error", fmt.Sprintf("%#v", e), "sk-", "12345")
		}
	})
	t.Run("refuses an empty configuration", func(t *testing.T) {
		_, err := terra.Open(t.Context(), terra.Config{})
		rig.WantError(t, err, terra.InvalidInput, terra.ReasonInvalidConfig)
	})
	t.Run("tells a missing Codex from a missing login", func(t *testing.T) {
		r := rig.OnFake(t, rig.Happy)
		r.Executable = "./no-such-codex"
		_, err := terra.Open(t.Context(), r.Config)
		rig.WantError(t, err, terra.Unavailable, terra.ReasonStartFailed)
	})
}

func check(r *rig.Rig) terra.Readiness {
	r.TB.Helper()
	readiness, err := r.Client().Check(r.TB.Context())
	if err != nil {
		r.TB.Fatal(err)
	}
	for _, problem := range readiness.Problems {
		if problem.Cure == "" {
			r.TB.Errorf("no cure for %q", problem.What)
		}
	}
	testenv.Equal(r.TB, "events", len(r.Ledger.Events()), 0)
	if r.Provider != nil {
		testenv.Equal(r.TB, "provider requests", len(r.Provider.Requests()), 0)
	}
	return readiness
}

func TestCheck(t *testing.T) {
	t.Parallel()
	t.Run("ready", func(t *testing.T) {
		rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
			got := check(on(t, rig.Happy))
			testenv.Equal(t, "readiness", fmt.Sprint(got.Version != "", got.VersionTested, got.LoggedIn, got.ThreadStarts, got.Problems), "true true true true []")
		})
	})
	t.Run("each problem of a home", func(t *testing.T) {
		r := rig.OnCodex(t, fake.Script{Login: fake.LoggedOut})
		file := rig.WriteFile(t, filepath.Join(r.CodexHome, "AGENTS.md"), "Inherited.")
		configure(r, "instructions = \"Mine.\"\n", "")
		got := check(r)
		testenv.Equal(t, "readiness", fmt.Sprint(got.LoggedIn, got.ThreadStarts, got.InstructionFiles, len(got.Problems)), "false true ["+file+"] 3")
		rig.Contains(t, "the problems", fmt.Sprint(got.Problems), "codex login", file, "resumed")
	})
	t.Run("a thread that does not start", func(t *testing.T) {
		got := check(rig.OnFake(t, rig.Faulty(rig.Happy, fake.Fault{At: "thread/start", Text: "unknown setting"})))
		testenv.Equal(t, "readiness", fmt.Sprint(got.LoggedIn, got.ThreadStarts, len(got.Problems)), "true false 1")
		rig.Contains(t, "the problem", got.Problems[0].What, "unknown setting")
	})
	t.Run("a hang is not the login's fault", func(t *testing.T) {
		r := rig.OnFake(t, rig.Faulty(rig.Happy, fake.Fault{At: "thread/start", Action: fake.Freeze}))
		r.Timeout = 5 * time.Second
		got := check(r)
		testenv.Equal(t, "readiness", fmt.Sprint(got.LoggedIn, got.ThreadStarts, len(got.Problems)), "true false 1")
	})
	t.Run("the tested range", func(t *testing.T) {
		for version, tested := range map[string]bool{"0.153.3": false, "0.153.4": true, "0.16.0": false, "0.160.1-alpha.2": true, "0.177.10": false, "1.0.0": false} {
			got := check(rig.OnFake(t, rig.Faulty(rig.Happy, rig.Replace("initialize", `{"id":1,"result":{"userAgent":"terra/`+version+` (Linux 6.1.0)"}}`))))
			testenv.Equal(t, "version", fmt.Sprintln(got.Version, got.VersionTested, len(got.Problems) == 0), fmt.Sprintln(version, tested, tested))
		}
	})
	t.Run("no Codex", func(t *testing.T) {
		r := rig.OnFake(t, rig.Happy)
		r.Executable = "./no-such-codex"
		rig.Contains(t, "the problems", fmt.Sprint(check(r).Problems), "no-such-codex", "npm install")
	})
	t.Run("canceled", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := rig.OnFake(t, rig.Happy).Client().Check(ctx)
		rig.WantError(t, err, terra.Canceled, terra.ReasonCanceled)
	})
}
