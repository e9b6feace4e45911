package terra

import (
	"context"
	"time"

	"github.com/codex-terra/terra/internal/guard"
	"github.com/codex-terra/terra/internal/timeout"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

// Readiness is what [Client.Check] found. With a Provider, LoggedIn says that the server
// takes the credentials, ThreadStarts that a run can start, and LockedDown always holds.
type Readiness struct {
	Version       string // of Codex, Ollama or llama.cpp; empty if it did not say
	VersionTested bool   // Version is in the range of Codex that Terra is tested with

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
	Name        string // "primary" or "secondary", after the model's name if the limit is that model's own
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
// event. With a Provider, it checks what [Open] does. What is wrong is in the report;
// the error is non-nil only if ctx ended.
func (c *Client) Check(ctx context.Context) (Readiness, error) {
	bounded, cancel := timeout.With(ctx, c.config.Timeout)
	defer cancel()
	check := c.checkCodex
	if c.direct != nil {
		check = c.checkDirect
	}
	r := check(bounded)
	if ctx.Err() != nil {
		return Readiness{}, errorOf(pipeline.Expired(ctx, "during the check"))
	}
	return r, nil
}

func (c *Client) checkDirect(ctx context.Context) Readiness {
	version, failure := c.direct.Probe(ctx, c.config.Model)
	r := Readiness{Version: version, Login: c.direct.Login, LoggedIn: true, ThreadStarts: failure == nil, LockedDown: true}
	if failure != nil {
		e := errorOf(failure)
		r.LoggedIn = e.Reason == ReasonModelNotServed
		r.Problems = []Problem{{What: e.Message, Cure: e.Cure}}
	}
	return r
}

func (c *Client) checkCodex(ctx context.Context) Readiness {
	var callers guard.Group
	defer callers.Wait()
	report := c.codex.Check(ctx, &pipeline.Policy{
		Kind:         pipeline.Kind{Tolerant: c.config.AllowUnknownEvents},
		Model:        c.config.Model,
		Effort:       c.config.ReasoningEffort,
		Instructions: runInstructions,
		Log:          callers.Logger(c.config.Logger),
	})
	r := Readiness{
		Version:          report.Version,
		VersionTested:    report.VersionTested,
		LoggedIn:         report.LoggedIn,
		Login:            report.Login,
		ThreadStarts:     report.ThreadStarts,
		LockedDown:       report.LockedDown,
		InstructionFiles: report.InstructionFiles,
	}
	for _, limit := range report.Limits {
		r.Limits = append(r.Limits, Limit(limit))
	}
	for _, problem := range report.Problems {
		r.Problems = append(r.Problems, Problem(problem))
	}
	return r
}
