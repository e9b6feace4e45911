package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/cmd/terra/internal/screen"
	"github.com/codex-terra/terra/ledger"
)

type checkCommand struct {
	Live     bool          `help:"Also make one small real extraction in each mode, and show the bills. This spends about a cent."`
	Provider providerFlags `embed:""`
	Books    booksFlag     `embed:""`
}

func (*checkCommand) Help() string {
	return `Without --live it spends nothing, and cannot tell whether a login has expired.

Examples:

	terra check
	terra check --live --model gpt-5.6-luna
	terra check --provider ollama --model qwen3`
}

func (c *checkCommand) Validate() error { return c.Provider.check() }

// A checklist prints findings as they come, and the cures at the end.
type checklist struct {
	on       *screen.Screen
	problems []*problem
}

type verdict int

const (
	passed verdict = iota
	failed
	untested
)

func verdictOf(ok bool) verdict {
	if ok {
		return passed
	}
	return failed
}

func (l *checklist) item(v verdict, name, finding string) {
	mark := "--  "
	if v == passed {
		mark = l.on.Paint(screen.Green, "ok  ")
	}
	if v == failed {
		mark = l.on.Paint(screen.Red, "FAIL")
	}
	l.on.Printf("%s  %-9s  %s", mark, name, screen.Clean(finding))
}

func (c *checkCommand) Run(ctx context.Context, con *console) (err error) {
	config, err := c.Provider.config(false)
	if err != nil {
		return err
	}
	client, err := terra.New(config) // without the books, which may fail
	if err != nil {
		return err
	}
	ready, err := client.Check(ctx)
	if err != nil {
		return err
	}
	list := &checklist{on: con.out}
	for _, p := range ready.Problems {
		list.problems = append(list.problems, &problem{p.What, p.Cure})
	}
	if name := c.Provider.name(); name == codexProvider {
		list.codex(ready, config.AllowInstructionFiles)
	} else {
		list.server(name, config.Model, ready)
	}

	books, err := c.Books.open(ctx, true)
	var health ledger.Health
	if err == nil {
		defer books.close(con, &err)
		config.Ledger = books.Ledger
		health, err = books.Check(ctx)
	}
	finding := c.Books.name()
	if err != nil {
		p := explain(err)
		if p.cure == "" {
			p.cure = "Make the books writable, or name others with --ledger."
		}
		list.problems = append(list.problems, p)
	} else if health.Open > 0 {
		finding += ", with " + count(health.Open, "run") + " in flight"
	}
	list.item(verdictOf(err == nil), "books", finding)

	if c.Live && (err != nil || !ready.LoggedIn || !ready.ThreadStarts) {
		list.item(untested, "live", "not tried")
	} else if c.Live {
		list.live(ctx, config)
	}
	if ctx.Err() != nil {
		return errInterrupted
	}
	for _, p := range list.problems {
		con.out.Printf("\n%s %s", con.out.Paint(screen.Red, "problem"), screen.Clean(p.what))
		con.out.Printf("%s %s", con.out.Paint(screen.Bold, "cure   "), screen.Clean(p.cure))
	}
	if len(list.problems) > 0 {
		return errSomeFailed
	}
	return nil
}

// server lists what was found of a provider other than Codex.
func (l *checklist) server(provider, model string, r terra.Readiness) {
	if !r.LoggedIn {
		l.item(failed, provider, "does not answer, or refuses the key")
		l.item(untested, "model", "not known")
		return
	}
	l.item(passed, provider, cmp.Or(r.Version, "answers"))
	if r.ThreadStarts {
		l.item(passed, "model", model)
	} else {
		l.item(failed, "model", model+" is not served")
	}
}

func (l *checklist) codex(r terra.Readiness, filesAllowed bool) {
	if r.Version == "" && len(l.problems) > 0 {
		l.problems[0].cure += " " + hints[terra.ReasonStartFailed]
	}
	switch {
	case r.Version == "":
		l.item(failed, "Codex", "does not start")
	case r.VersionTested:
		l.item(passed, "Codex", r.Version)
	default:
		l.item(failed, "Codex", r.Version+", which Terra is not tested with")
	}
	switch {
	case r.LoggedIn:
		l.item(passed, "login", "ChatGPT")
	case r.Version == "":
		l.item(untested, "login", "not known")
	default:
		l.item(failed, "login", "not with ChatGPT")
	}
	if len(r.Limits) == 0 {
		l.item(untested, "limits", "not known")
	}
	for _, limit := range r.Limits {
		finding := fmt.Sprintf("%s: %d%% used", limit.Name, limit.UsedPercent)
		if limit.Window > 0 {
			finding += " of " + window(limit.Window)
		}
		if !limit.ResetsAt.IsZero() {
			finding += ", resets at " + moment(limit.ResetsAt)
		}
		l.item(verdictOf(limit.UsedPercent < 100), "limits", finding)
	}
	switch {
	case r.Version == "":
		l.item(untested, "lock-down", "not known")
	case len(r.InstructionFiles) > 0:
		l.item(verdictOf(r.LockedDown && filesAllowed), "lock-down", "Codex adds "+strings.Join(r.InstructionFiles, ", ")+" to every prompt")
	case !r.LockedDown:
		l.item(failed, "lock-down", "does not hold")
	default:
		l.item(passed, "lock-down", "the model gets no tool but Terra's")
	}
}

func window(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d%day == 0:
		return count(int(d/day), "day")
	case d%time.Hour == 0:
		return count(int(d/time.Hour), "hour")
	}
	return count(int(d/time.Minute), "minute")
}
