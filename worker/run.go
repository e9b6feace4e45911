package worker

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/tally"
	"github.com/codex-terra/terra/ledger"
)

// An outcome is what came of one call of Config.Run. It has arguments or a failure.
type outcome struct {
	arguments json.RawMessage
	failure   *Failure
	bills     []tally.Bill

	broken   bool      // the call did not return
	limited  bool      // the account is at its usage limit
	resetsAt time.Time // of that limit, if known
}

// run calls Config.Run, and finds the bills of all the runs that it makes.
func (t *task) run(ctx context.Context, attemptID string) outcome {
	ids := map[string]string{JobIDKey: t.job.ID, AttemptIDKey: attemptID}
	run := t.job.toolRun()
	run.Metadata = maps.Clone(t.trace)
	maps.Copy(run.Metadata, ids)

	running, stop := context.WithCancel(ctx)
	running, spent := tally.With(running, ids)
	// An error's methods are the caller's code too.
	out, err := guarded(ctx, func() outcome { return t.judge(t.config.Run(running, run)) })
	if err != nil {
		out = outcome{failure: newFailure(terra.ReasonInternal, err), broken: true}
	}
	stop() // ends the runs that Config.Run has left behind
	await(ctx, spent.Wait)

	// The tally misses a run under a context of its own, but its bill may be returned.
	returned := out.bills
	out.bills = spent.Bills()
	for _, bill := range returned {
		if !slices.ContainsFunc(out.bills, func(b tally.Bill) bool { return b.ID == bill.ID }) {
			metadata := map[string]string{}
			maps.Copy(metadata, bill.Metadata)
			maps.Copy(metadata, ids)
			bill.Metadata = metadata
			out.bills = append(out.bills, bill)
		}
	}
	if n := len(out.bills); n > 0 && out.failure != nil && out.failure.Reason == terra.ReasonInternal {
		// Config.Run may have hidden the client's error.
		out.limited = out.bills[n-1].Outcome == string(terra.ReasonUsageLimit)
	}
	return out
}

// judge reads what Config.Run has returned.
func (t *task) judge(result terra.ToolRunResult, err error) outcome {
	out, bills := outcome{arguments: result.Arguments}, []ledger.Event{result.Bill}
	if err != nil {
		out.arguments, out.failure = nil, runFailure(err)
	}
	if e, ok := errors.AsType[*terra.Error](err); ok {
		out.limited, out.resetsAt = e.Reason == terra.ReasonUsageLimit, e.ResetsAt
		if e.Bill != nil {
			bills = append(bills, *e.Bill)
		}
	}
	for _, bill := range bills {
		if bill.ID != "" {
			out.bills = append(out.bills, tally.Bill{Event: bill})
		}
	}
	return out
}
