package stress_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

// An operation is a Run or a Turn of two rounds, which cost happyCents.
type operation struct {
	script fake.Script
	// do also returns the lines that were written, if the operation tells.
	do func(context.Context, *terra.Client) (written []string, err error)
}

var operations = map[string]operation{
	"run": {rig.Happy, func(ctx context.Context, c *terra.Client) ([]string, error) {
		_, err := c.Run(ctx, rig.Report)
		return nil, err
	}},
	"turn": {rig.Rounds(rig.BothCalls, rig.Done), func(ctx context.Context, c *terra.Client) ([]string, error) {
		got, err := rig.PlayTurn(ctx, c, rig.WithTools, nil)
		return append([]string{""}, got.Lines...), err
	}},
}

// A mishap is a fault of the server, an end of the context, or both.
type mishap struct {
	name   string
	fault  *fake.Action
	kind   terra.Kind
	reason terra.Reason
}

var mishaps = []mishap{
	{"crash", new(fake.Crash), terra.Unavailable, terra.ReasonProcessFailed},
	{"crash in mid-line", new(fake.Cut), terra.Unavailable, terra.ReasonProcessFailed},
	{"hang until the timeout", new(fake.Freeze), terra.Timeout, terra.ReasonTimeout},
	{"hang until canceled", new(fake.Freeze), terra.Canceled, terra.ReasonCanceled},
	{"timeout", nil, terra.Timeout, terra.ReasonTimeout},
	{"cancellation", nil, terra.Canceled, terra.ReasonCanceled},
}

func TestAMishapAtEveryLine(t *testing.T) {
	t.Parallel()
	rig.AloneAndPooled(t, rig.OnFake, sweep)
}

func sweep(t *testing.T, on rig.Backend) {
	for name, op := range operations {
		r := on(t, op.script)
		if _, err := op.do(t.Context(), r.Client()); err != nil {
			t.Fatal(err)
		}
		// Most of a hang is waiting, so several cases run at once, under the one rig.
		var cases sync.WaitGroup
		places := make(chan struct{}, 8)
		sent := r.Server.Sessions()[0].Sent
		last := slices.IndexFunc(sent, func(line string) bool { return strings.Contains(line, "turn/completed") })
		for line := range last + 1 {
			for _, m := range mishaps {
				places <- struct{}{}
				cases.Go(func() {
					defer func() { <-places }()
					t.Run(fmt.Sprintf("%s/%s/line %d", name, m.name, line), func(t *testing.T) { m.strike(t, r, op, line) })
				})
			}
		}
		cases.Wait()
	}
}

func (m mishap) strike(t *testing.T, r *rig.Rig, op operation, line int) {
	script := op.script
	if m.fault != nil {
		script = rig.Faulty(script, fake.Fault{Skip: line, Action: *m.fault})
	}
	server := fake.New(script)
	t.Cleanup(server.Close)
	own := &rig.Rig{Config: r.Config, TB: t}
	own.Ledger = ledger.New()
	own.Env = r.Marked(server.Env)
	if r.Pool != nil {
		own.Pool = terra.NewPool(terra.PoolConfig{})
	}

	ctx, expire := rig.Expirable(t)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if end := map[terra.Kind]func(){terra.Timeout: expire, terra.Canceled: cancel}[m.kind]; end != nil {
		rig.When(t, func() bool { s := server.Sessions(); return len(s) > 0 && len(s[0].Sent) > line }, end)
	}
	written, err := op.do(ctx, own.Client())
	ended := ctx.Err()
	if own.Pool != nil {
		cancel() // a hung process is not waited for
		testenv.Equal(t, "Close", own.Pool.Close(ctx), nil)
	}

	session := server.Sessions()[0]
	events := own.Ledger.Events()
	if m.fault != nil {
		session.Sent = session.Sent[:line]
	}
	if err != nil || m.fault != nil { // a healthy server may finish first
		e := rig.WantError(t, err, m.kind, m.reason)
		testenv.Equal(t, "the error has a bill", e.Bill != nil, len(events) == 1)
		testenv.Equal(t, "errors.Is finds the context's error", errors.Is(err, ended), m.kind != terra.Unavailable)
	}

	const turnStart = `"method":"turn/start"`
	switch {
	case written != nil:
		testenv.Equal(t, "events", len(events), rig.Having(written, turnStart))
	case rig.Having(session.Received, turnStart) == 0 && rig.Having(session.Sent, `"approvalsReviewer"`) == 1 && m.fault != nil:
		// The thread is open and the server has stopped reading: only the client knows.
		testenv.Equal(t, "at most one event", len(events) <= 1, true)
	default:
		testenv.Equal(t, "events", len(events), rig.Having(session.Received, turnStart))
	}
	least := reported(session.Sent)
	most := reported(session.Sent)
	if own.Pool != nil && m.fault == nil && err != nil && len(events) == 1 && events[0].Completeness != ledger.Complete {
		// A shared process outlives the run, and a slow one may report a round too late.
		least = reported(session.Sent[:min(line+1, len(session.Sent))])
	}
	if got, want := rig.Cents(own.Ledger.Totals()), []string{"", rig.CallCents, rig.HappyCents}[least:most+1]; !slices.Contains(want, got) {
		t.Errorf("cents = %q, want one of %q", got, want)
	}
}

// reported counts the rounds whose usage is among the lines.
func reported(sent []string) int {
	return max(rig.Having(sent, rig.UsageUpdate), rig.Having(sent, "rawResponse/completed"))
}
