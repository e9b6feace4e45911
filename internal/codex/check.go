package codex

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/codex-terra/terra/internal/codex/dialect"
	"github.com/codex-terra/terra/internal/codex/launch"
	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/scope"
)

// Report is what [Transport.Check] found. terra.Readiness explains its fields.
type Report struct {
	Version       string
	VersionTested bool

	LoggedIn bool
	Login    ledger.Login
	Limits   []dialect.Limit

	ThreadStarts     bool
	LockedDown       bool
	InstructionFiles []string

	Problems []Problem
}

// Problem is something that stands in the way of a run, or of trusting one.
type Problem struct{ What, Cure string }

func (r *Report) add(what, cure string) { r.Problems = append(r.Problems, Problem{what, cure}) }

func (r *Report) addFailure(prefix string, f *pipeline.Failure) {
	what := prefix + f.Message
	if f.Stderr != "" {
		what += "; stderr: " + f.Stderr
	}
	r.add(what, cmp.Or(f.Cure, f.Reason.Cure()))
}

// Check checks the login and the account's limits, and opens a thread for p without a turn.
func (t *Transport) Check(ctx context.Context, p *pipeline.Policy) Report {
	var r Report
	// The login comes first, so that a hung app-server leaves it no less time.
	login := t.Launcher.CheckLogin(ctx)
	probe := &probe{transport: t, found: &dialect.Findings{}}
	thread := pipeline.Run(ctx, probe, p, nil, func(conn pipeline.Connection, d pipeline.Dialect) pipeline.Chain {
		return pipeline.Chain{Connection: conn, Stages: []pipeline.Stage{scope.New(p, d)}}
	}).Failure
	if reasonOf(thread) == fault.StartFailed {
		r.addFailure("", thread)
		return r
	}

	found := probe.found
	r.Login = found.Login
	r.Version, r.VersionTested = wire.Version(found.UserAgent)
	if found.UserAgent != "" && !r.VersionTested {
		r.add(fmt.Sprintf("Codex %q is outside the tested range, %s to %s", r.Version, wire.OldestTested, wire.NewestTested),
			"Install @openai/codex@"+wire.NewestTested+".")
	}
	r.addLogin(found.Account, login, thread)
	r.addLimits(found.Account)
	if found.Account.Unreachable || found.LockedDown && !answers(ctx, found.ProviderURL) {
		r.add("the provider cannot be reached", fault.Reason(fault.ProviderUnavailable).Cure())
	}
	r.addThread(found, thread)
	r.addPrompt(found, t.AllowInstructionFiles)

	catalog := t.catalogProblems()
	r.ThreadStarts = found.LockedDown
	r.LockedDown = found.LockedDown && len(catalog) == 0
	r.Problems = append(r.Problems, catalog...)
	if failure := effortFailure(p.Effort); failure != nil {
		r.addFailure("", failure)
	}
	return r
}

// probe is a transport whose handshake stops at an open thread. It is to show that a
// new process can start, so it uses no pool.
type probe struct {
	transport *Transport
	found     *dialect.Findings // by its latest connection
}

func (b *probe) Connect(ctx context.Context, p *pipeline.Policy, _ pipeline.Account, previous *pipeline.Failure,
) (pipeline.Connection, pipeline.Dialect, *pipeline.Failure) {
	line, server, failure := start(ctx, b.transport.prepare(ctx, p, previous), p.Model)
	if failure != nil {
		return nil, nil, failure
	}
	d := dialect.New(p, dialect.Options{Server: server, Goal: dialect.OpenThread})
	b.found = &d.Found
	return wire.Connect(line, p), d, nil
}

// answers reports whether anything answers at a provider's address. It sends no login.
// Without an address the provider is OpenAI, of which the account's limits tell.
func answers(ctx context.Context, url string) bool {
	if url == "" {
		return true
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, url, nil)
	if err != nil {
		return false
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return false
	}
	_ = response.Body.Close()
	return response.StatusCode < http.StatusBadGateway // these are a gateway's, for a server that is down
}

func reasonOf(f *pipeline.Failure) fault.Reason {
	if f == nil {
		return ""
	}
	return f.Reason
}

func (r *Report) addLogin(account dialect.Account, login, thread *pipeline.Failure) {
	if login != nil && login.Reason == reasonOf(thread) {
		return // one cause, which addThread names
	}
	switch {
	case login != nil:
		r.addFailure("", login)
	case account.LoginDead:
		r.add("OpenAI refuses Codex's login", fault.Reason(fault.NotLoggedIn).Cure())
	default:
		r.LoggedIn = reasonOf(thread) != fault.Unauthorized
	}
}

func (r *Report) addLimits(account dialect.Account) {
	r.Limits = account.Limits
	if !account.Exhausted {
		return
	}
	if resets := account.ResetsAt(); resets.IsZero() {
		r.add("the account has reached a usage limit", "Add credits, or ask the workspace's owner to raise the limit.")
	} else {
		r.add("the account has reached its usage limit, which resets at "+resets.UTC().Format(time.RFC3339),
			"Wait for the reset, add credits, or log in to an account with room.")
	}
}

func (r *Report) addThread(found *dialect.Findings, failure *pipeline.Failure) {
	for _, breach := range found.Breaches {
		r.add("runs are refused, since Terra cannot switch off the setting "+breach.String(), fault.Reason(fault.NotLockedDown).Cure())
	}
	if failure == nil || len(found.Breaches) > 0 {
		return
	}
	if found.LockedDown {
		r.addFailure("Codex did not report the account's limits: ", failure)
	} else {
		r.addFailure("a locked-down thread does not start: ", failure)
	}
}

func (r *Report) addPrompt(found *dialect.Findings, filesAreAllowed bool) {
	r.InstructionFiles = slices.Concat(found.InstructionFiles, found.Instructions)
	if len(r.InstructionFiles) > 0 && !filesAreAllowed {
		r.addFailure("runs are refused: ", dialect.InstructionsFailure(r.InstructionFiles))
	}
	if found.OwnInstructions {
		r.add("Codex's configuration has base instructions of its own, so no thread can be resumed",
			`Remove "instructions" and "model_instructions_file" from its config.toml.`)
	}
	if found.WarmUp {
		r.add("a managed file keeps the provider on WebSocket, where Codex does not report its warm-up request, so every bill is partial",
			"Ask whoever manages Codex on this machine or in this workspace to allow a provider without supports_websockets.")
	}
}

func (t *Transport) catalogProblems() []Problem {
	risks := launch.CatalogRisks(t.Launcher.Catalog)
	if len(risks) == 0 {
		return nil
	}
	return []Problem{{
		What: fmt.Sprintf("Config.ModelCatalog brings back built-in tools or compaction (%.500s)", strings.Join(risks, ", ")),
		Cure: "Remove these fields, or leave Config.ModelCatalog empty.",
	}}
}
