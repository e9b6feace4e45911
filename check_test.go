package terra_test

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestOpen(t *testing.T) {
	onBoth(t, func(t *testing.T, on backend) {
		noLeaks(t)
		if _, err := terra.Open(t.Context(), on(t, happy).Config); err != nil {
			t.Error(err)
		}
		for login, cause := range map[fake.Login]string{fake.APIKey: "API key", fake.LoggedOut: "not logged in"} {
			_, err := terra.Open(t.Context(), on(t, fake.Script{Login: login}).Config)
			e := wantError(t, err, terra.Authentication, terra.ReasonNotLoggedIn)
			contains(t, "the error", e.Error(), cause)
			lacks(t, "the error", fmt.Sprintf("%#v", e), "sk-", "12345")
		}
	})
	t.Run("refuses an empty configuration", func(t *testing.T) {
		_, err := terra.Open(t.Context(), terra.Config{})
		wantError(t, err, terra.InvalidInput, terra.ReasonInvalidConfig)
	})
	t.Run("tells a missing Codex from a missing login", func(t *testing.T) {
		r := onFake(t, happy)
		r.Executable = "./no-such-codex"
		_, err := terra.Open(t.Context(), r.Config)
		wantError(t, err, terra.Unavailable, terra.ReasonStartFailed)
	})
}

func (r *rig) check() terra.Readiness {
	r.tb.Helper()
	readiness, err := r.client().Check(r.tb.Context())
	if err != nil {
		r.tb.Fatal(err)
	}
	for _, problem := range readiness.Problems {
		if problem.Cure == "" {
			r.tb.Errorf("no cure for %q", problem.What)
		}
	}
	testenv.Equal(r.tb, "events", len(r.Ledger.Events()), 0)
	if r.provider != nil {
		testenv.Equal(r.tb, "provider requests", len(r.provider.Requests()), 0)
	}
	return readiness
}

func TestCheck(t *testing.T) {
	t.Run("ready", func(t *testing.T) {
		onBoth(t, func(t *testing.T, on backend) {
			noLeaks(t)
			got := on(t, happy).check()
			testenv.Equal(t, "readiness", fmt.Sprint(got.Version != "", got.VersionTested, got.LoggedIn, got.ThreadStarts, got.Problems), "true true true true []")
		})
	})
	t.Run("each problem of a home", func(t *testing.T) {
		r := onCodex(t, fake.Script{Login: fake.LoggedOut})
		file := writeFile(t, filepath.Join(r.CodexHome, "AGENTS.md"), "Inherited.")
		r.configure("instructions = \"Mine.\"\n", "")
		got := r.check()
		testenv.Equal(t, "readiness", fmt.Sprint(got.LoggedIn, got.ThreadStarts, got.InstructionFiles, len(got.Problems)), "false true ["+file+"] 3")
		contains(t, "the problems", fmt.Sprint(got.Problems), "codex login", file, "resumed")
	})
	t.Run("a thread that does not start", func(t *testing.T) {
		got := onFake(t, faulty(happy, fake.Fault{At: "thread/start", Text: "unknown setting"})).check()
		testenv.Equal(t, "readiness", fmt.Sprint(got.LoggedIn, got.ThreadStarts, len(got.Problems)), "true false 1")
		contains(t, "the problem", got.Problems[0].What, "unknown setting")
	})
	t.Run("a hang is not the login's fault", func(t *testing.T) {
		r := onFake(t, faulty(happy, fake.Fault{At: "thread/start", Action: fake.Freeze}))
		r.Timeout = 2 * time.Second
		got := r.check()
		testenv.Equal(t, "readiness", fmt.Sprint(got.LoggedIn, got.ThreadStarts, len(got.Problems)), "true false 1")
	})
	t.Run("the tested range", func(t *testing.T) {
		for version, tested := range map[string]bool{"0.153.3": false, "0.153.4": true, "0.16.0": false, "0.160.1-alpha.2": true, "0.177.10": false, "1.0.0": false} {
			got := onFake(t, faulty(happy, replace("initialize", `{"id":1,"result":{"userAgent":"terra/`+version+` (Linux 6.1.0)"}}`))).check()
			testenv.Equal(t, "version", fmt.Sprintln(got.Version, got.VersionTested, len(got.Problems) == 0), fmt.Sprintln(version, tested, tested))
		}
	})
	t.Run("no Codex", func(t *testing.T) {
		r := onFake(t, happy)
		r.Executable = "./no-such-codex"
		contains(t, "the problems", fmt.Sprint(r.check().Problems), "no-such-codex", "npm install")
	})
	t.Run("canceled", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := onFake(t, happy).client().Check(ctx)
		wantError(t, err, terra.Canceled, terra.ReasonCanceled)
	})
}
