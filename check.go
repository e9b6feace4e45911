package terra

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/guard"
	"github.com/codex-terra/terra/ledger"
)

// Readiness is what [Client.Check] found.
type Readiness struct {
	Version       string // of Codex; empty if it did not say
	VersionTested bool   // Version is in the range that Terra is tested with
	LoggedIn      bool   // with ChatGPT; whether the login has expired is not checked
	ThreadStarts  bool   // a locked-down thread started

	// InstructionFiles are those that Codex adds to every prompt.
	InstructionFiles []string

	// Problems has an entry for everything that is not as it should be.
	Problems []Problem
}

// Problem is something that stands in the way of a run, or of trusting one.
type Problem struct {
	What, Cure string
}

// Check is a readiness probe. It checks the login, and starts a locked-down
// thread but no turn, so it spends no tokens and records no event. What is
// wrong with Codex is in the report; the error is non-nil only if ctx ended.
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

	r := Readiness{LoggedIn: loginErr == nil, ThreadStarts: threadErr == nil, InstructionFiles: out.Scope.InstructionFiles}
	if m := userAgentVersion.FindStringSubmatch(out.Scope.UserAgent); m != nil {
		r.Version = m[1]
		r.VersionTested = compareVersions(codex.OldestTested, r.Version) <= 0 && compareVersions(r.Version, codex.NewestTested) <= 0
	}
	if out.Scope.UserAgent != "" && !r.VersionTested {
		r.add(fmt.Sprintf("Codex %q is outside the tested range, %s to %s", r.Version, codex.OldestTested, codex.NewestTested),
			"Install @openai/codex@"+codex.NewestTested+".")
	}
	if loginErr != nil {
		r.add(loginErr.Error(), `Run "codex login" with CODEX_HOME set to this client's home, and choose ChatGPT.`)
	}
	if threadErr != nil {
		r.add("a locked-down thread does not start: "+threadErr.Error(),
			"Correct the config.toml in the Codex home, or use a new home and a tested release of Codex.")
	}
	for _, file := range r.InstructionFiles {
		r.add("Codex adds "+file+" to every prompt", "Remove the file, or set Config.CodexHome to a home of the service's own.")
	}
	if out.Scope.OwnInstructions {
		r.add("Codex's configuration has base instructions of its own, so no thread can be resumed",
			`Remove "instructions" and "model_instructions_file" from its config.toml.`)
	}
	return r, nil
}

func (r *Readiness) add(what, cure string) { r.Problems = append(r.Problems, Problem{what, cure}) }

var userAgentVersion = regexp.MustCompile(`^[^/]*/(\d+\.\d+\.\d+\S*)`)

// compareVersions ignores a pre-release suffix.
func compareVersions(a, b string) int {
	return slices.CompareFunc(strings.SplitN(a, ".", 3), strings.SplitN(b, ".", 3), func(x, y string) int {
		return leadingNumber(x) - leadingNumber(y)
	})
}

func leadingNumber(s string) int {
	digits, _, _ := strings.Cut(s, "-")
	n, _ := strconv.Atoi(digits)
	return n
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
