package lockdown_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

const expired = `{"error":{"code":"refresh_token_expired"}}`

// failures returns the errors of a turn without a pool, and of one with. They run
// together, since Codex takes seconds to give up on a service.
func failures(r *rig.Rig) []error {
	errs := make([]error, 2)
	var turns sync.WaitGroup
	for i, client := range []*terra.Client{r.Client(), r.Share(terra.PoolConfig{}).Client()} {
		turns.Go(func() { _, errs[i] = rig.PlayTurn(r.TB.Context(), client, rig.WithTools, nil) })
	}
	turns.Wait()
	return errs
}

func TestTheErrorNamesTheCause(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name   string
		setUp  func(*rig.Rig, *front)
		kind   terra.Kind
		reason terra.Reason
		says   string
	}{
		{"a retired model", func(_ *rig.Rig, f *front) {
			f.answer("/v1/responses", http.StatusBadRequest, `{"detail":"The 'gpt-5.6-terra' model is not supported when using Codex with a ChatGPT account."}`)
		}, terra.Protocol, terra.ReasonModelNotServed, "another model"},
		{"an unknown model", func(_ *rig.Rig, f *front) {
			f.answer("/v1/responses", http.StatusNotFound, `{"error":{"code":"model_not_found","message":"The model gpt-5.6-terra does not exist"}}`)
		}, terra.Protocol, terra.ReasonModelNotServed, "another model"},
		{"no managed configuration", func(r *rig.Rig, f *front) {
			f.pinAddress(r)
			logIn(r, token("enterprise", time.Hour))
			f.answer("/backend-api/wham/config/bundle", http.StatusServiceUnavailable, "{}")
		}, terra.Protocol, terra.ReasonProviderUnavailable, "configuration"},
		{"a dead login", func(_ *rig.Rig, f *front) {
			f.answer("/backend-api/", http.StatusUnauthorized, "{}")
			f.answer("/v1/", http.StatusUnauthorized, "{}")
			f.answer("/oauth/token", http.StatusUnauthorized, expired)
		}, terra.Authentication, terra.ReasonUnauthorized, ""},
		{"a dead login in a workspace", func(r *rig.Rig, f *front) {
			f.pinAddress(r)
			logIn(r, token("enterprise", -time.Hour))
			f.answer("/backend-api/", http.StatusUnauthorized, "{}")
			f.answer("/oauth/token", http.StatusUnauthorized, expired)
		}, terra.Authentication, terra.ReasonUnauthorized, "codex login"},
		{"a value in the wrong place", func(r *rig.Rig, _ *front) {
			configure(r, "", "[mcp_servers.mine]\ncommand = \"true\"\nenv = \"TOKEN=LEAK\"\n")
		}, terra.InvalidInput, terra.ReasonInvalidConfig, "invalid type"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := rig.OnCodex(t, rig.Happy)
			c.setUp(r, newFront(r))
			for _, err := range failures(r) {
				e := rig.WantError(t, err, c.kind, c.reason)
				text := e.Error() + e.Cure
				rig.Contains(t, "the error", text, c.says)
				rig.Lacks(t, "the error", text, "LEAK")
			}
		})
	}
}

func TestAToolSlowerThanTheTimeout(t *testing.T) {
	t.Parallel()
	rig.Everywhere(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(rig.ClockCall, rig.Done))
		ctx, expire := rig.Expirable(t)
		var late error
		_ = r.AtFirstCall(ctx, func(call *terra.ToolCall) bool {
			expire()
			rig.WaitUntil(t, func() bool { return len(r.Ledger.Events()) > 0 })
			late = call.Respond(terra.ToolResult{Success: true})
			return true
		})
		testenv.Equal(t, "the bill", rig.WantError(t, late, terra.Timeout, terra.ReasonTimeout).Bill.ID, r.Bill().ID)
	})
}

// Codex answers such a call itself, so Terra cannot take it for {}.
func TestEmptyArgumentsAreNamed(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		run := rig.Report
		run.InputSchema = []byte(`{"type":"object"}`)
		r := on(t, fake.Script{Rounds: []fake.Round{fake.Call("report", ""), rig.Hang}, ByInput: map[string][]fake.Round{"Hello.": {fake.Call("clock", ""), rig.Done}}})
		testenv.Equal(t, "calls that Codex passes on", len(r.MustTurn(rig.WithTools, nil).Calls), 0)
		_, err := r.Client().Run(t.Context(), run)
		rig.Contains(t, "the error", rig.WantError(t, err, terra.Protocol, terra.ReasonInvalidArguments).Error(), "empty")
	})
}

func TestACutOutputIsNotPaidForTwice(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Rounds(rig.Failing(rig.Done, fake.Incomplete)))
	_, err := r.Client().Run(t.Context(), rig.Report)
	rig.WantError(t, err, terra.Protocol, terra.ReasonOutputCut)
	testenv.Equal(t, "requests", len(r.Provider.Requests()), 1)
}

func TestASpentLimitIsNotWaitedOut(t *testing.T) {
	t.Parallel()
	retry := rig.Notification("error", rig.IDs+`,"willRetry":true,"error":{"message":"spent","codexErrorInfo":"usageLimitExceeded"}`)
	r := rig.OnFake(t, rig.Faulty(rig.Rounds(rig.Hang), rig.Insert("turn/started", retry)))
	for _, err := range failures(r) {
		rig.WantError(t, err, terra.Protocol, terra.ReasonUsageLimit)
	}
}

func TestAWrapperThatPrintsIsBlamed(t *testing.T) {
	t.Parallel()
	testenv.NeedProc(t) // for the shell
	r := rig.OnFake(t, rig.Happy)
	r.Env = append(r.Env, "WRAPPED="+r.Executable)
	r.Executable = rig.WriteFile(t, filepath.Join(t.TempDir(), "codex"), "#!/bin/sh\necho Using node v20\nexec \"$WRAPPED\" \"$@\"\n")
	for _, err := range failures(r) {
		rig.Contains(t, "the error", rig.WantError(t, err, terra.Protocol, terra.ReasonMalformedMessage).Error(), "before Codex did")
	}
	problems := fmt.Sprint(check(r).Problems)
	rig.Contains(t, "the problems", problems, "before Codex did", "wrapper")
	rig.Lacks(t, "the problems", problems, "config.toml")
}

func TestAnEffortThatCodexWouldChangeIsRefused(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Happy)
	run := rig.Report
	for _, run.ReasoningEffort = range []string{"ultra", "persistent"} {
		_, err := r.Client().Run(t.Context(), run)
		rig.Contains(t, "the error", rig.WantError(t, err, terra.InvalidInput, terra.ReasonInvalidConfig).Error(), run.ReasoningEffort)
	}
	run.ReasoningEffort = "max"
	r.MustRun(run)
	testenv.Equal(t, "effort", r.Prompt(0).Reasoning.Effort, "max")
	testenv.Equal(t, "tools", r.Prompt(0).ToolNames(), "report")
}

func TestACatalogThatUndoesTheLockDownIsWarnedOf(t *testing.T) {
	t.Parallel()
	for field, value := range map[string]string{"tool_mode": `"code_mode"`, "multi_agent_version": `"v2"`, "max_context_window": "272000"} {
		r := rig.OnFake(t, rig.Happy)
		useCatalog(r, fmt.Sprintf("%q:%s", field, value))
		got := check(r)
		testenv.Equal(t, "readiness", fmt.Sprint(got.ThreadStarts, got.LockedDown), "true false")
		rig.Contains(t, "the problems", fmt.Sprint(got.Problems), "mine: "+field)
		log := logged(r)
		r.MustRun(rig.Report)
		rig.Contains(t, "the log", log.String(), "level=WARN", "mine: "+field)
	}
	r := rig.OnFake(t, rig.Happy)
	useCatalog(r, `"tool_mode":"direct","multi_agent_version":null,"max_context_window":1000000000`)
	testenv.Equal(t, "locked down", check(r).LockedDown, true)
}

func TestCheckReportsTheAccount(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		got := check(on(t, fake.Script{LimitReached: true}))
		if !got.LoggedIn || !got.LockedDown || got.Login != "subscription" || len(got.Limits) != 1 || len(got.Problems) != 1 {
			t.Fatalf("readiness: %+v", got)
		}
		testenv.Equal(t, "limit", got.Limits[0], terra.Limit{Name: "primary", UsedPercent: 100, Window: 5 * time.Hour, ResetsAt: time.Unix(fake.ResetsAt, 0)})
		rig.Contains(t, "the problem", got.Problems[0].What, "usage limit", "2030-03-17T17:46:40Z")
	})
	t.Run("a login that OpenAI refuses", func(t *testing.T) {
		r := rig.OnCodex(t, rig.Happy)
		newFront(r).answer("/backend-api/wham/usage", http.StatusUnauthorized, "{}")
		got := check(r)
		testenv.Equal(t, "readiness", fmt.Sprint(got.LoggedIn, got.LockedDown, len(got.Problems)), "false true 1")
		rig.Contains(t, "the problems", fmt.Sprint(got.Problems), "codex login")
	})
}
