package terra

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/guard"
	"github.com/codex-terra/terra/ledger"
)

// Readiness is what [Client.Check] found.
type Readiness struct {
	Version       string // of Codex; empty if it did not say
	VersionTested bool   // Version is in the range that Terra is tested with

	LoggedIn bool         // with ChatGPT, and not known to have expired
	Login    ledger.Login // what the bills will say; empty if unknown
	Limits   []Limit      // nil if Codex cannot tell, as with an API key

	ThreadStarts bool // a thread started, with all that Codex's files ask for switched off
	LockedDown   bool // so it did, and Config.ModelCatalog brings nothing back

	// InstructionFiles are those that Codex adds to every prompt, managed ones
	// included. Where Codex gives no path, the entry describes the source.
	InstructionFiles []string

	// Problems has an entry for everything that is not as it should be.
	Problems []Problem
}

// Limit is one of the usage limits of a ChatGPT account.
type Limit struct {
	Name        string // "primary" or "secondary"
	UsedPercent int
	Window      time.Duration // zero if unknown
	ResetsAt    time.Time     // zero if unknown
}

// Problem is something that stands in the way of a run, or of trusting one.
type Problem struct {
	What, Cure string
}

// Check is a readiness probe. It checks the login and the account's limits, and
// starts a locked-down thread but no turn, so it spends no tokens and records no
// event. What is wrong with Codex is in the report; the error is non-nil only if
// ctx ended.
func (c *Client) Check(ctx context.Context) (Readiness, error) {
	bounded, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()

	var callers guard.Group
	defer callers.Wait()

	// The login comes first, so that a hung app-server leaves it no less time.
	loginErr := c.checkLogin(bounded)
	out, threadErr := c.chain(bounded, &plan{Policy: flow.Policy{
		Kind: flow.Probe, Log: callers.Logger(c.config.Logger),
		Thread: codex.Thread{Model: c.config.Model, Ephemeral: true, BaseInstructions: runInstructions},
	}}, ledger.Event{}, nil)
	if e, ok := errors.AsType[*Error](threadErr); ok && e.Reason == ReasonStartFailed {
		return Readiness{Problems: []Problem{{
			e.Error(), "Install Codex (npm install -g @openai/codex@" + codex.NewestTested +
				") and check Config.Executable and Config.WorkingDirectory.",
		}}}, nil
	}
	if ctx.Err() != nil {
		return Readiness{}, contextError(ctx)
	}

	found := out.Scope.Found
	r := Readiness{Login: found.Login, ThreadStarts: found.LockedDown}
	r.Version, r.VersionTested = codex.Version(out.Scope.UserAgent)
	if out.Scope.UserAgent != "" && !r.VersionTested {
		r.add(fmt.Sprintf("Codex %q is outside the tested range, %s to %s", r.Version, codex.OldestTested, codex.NewestTested),
			"Install @openai/codex@"+codex.NewestTested+".")
	}
	r.addAccount(found, loginErr, threadErr)
	r.addThread(out.Scope, threadErr)

	catalog := c.catalogProblems()
	r.LockedDown = r.ThreadStarts && len(catalog) == 0
	r.Problems = slices.Concat(r.Problems, catalog, effortProblems(c.config.ReasoningEffort))
	return r, nil
}

func (c *Client) checkLogin(ctx context.Context) error {
	if ctx.Err() != nil {
		return contextError(ctx)
	}
	login, err := c.launcher.Login(ctx)
	failed, ran := errors.AsType[*codex.LoginError](err)
	switch {
	case ctx.Err() != nil:
		return contextError(ctx)
	case ran:
		if reason, cause := codex.Diagnose(failed.Stderr); reason != "" {
			return newError(Reason(reason), "%s", cause)
		}
		e := wrap(ReasonNotLoggedIn, failed.Exit, `"codex login status" failed`)
		e.Stderr = failed.Stderr
		return e
	case err != nil:
		return wrap(ReasonStartFailed, err, "could not start Codex")
	case login == codex.LoggedOut:
		return newError(ReasonNotLoggedIn, `Codex is not logged in; run "codex login"`)
	case login != codex.ChatGPT:
		return newError(ReasonNotLoggedIn, "Codex is logged in with an API key or some other method, not with ChatGPT")
	}
	return nil
}
