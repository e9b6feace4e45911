package worker

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/internal/tally"
	"github.com/codex-terra/terra/ledger"
)

// An outcome is what came of one call of Config.Run. It has arguments or a failure.
type outcome struct {
	arguments json.RawMessage
	failure   *Failure
	bills     []tally.Bill

	broken   bool         // the call did not return
	pausedBy terra.Reason // why no job can succeed for now, if that is so
	resetsAt time.Time    // when that ends, if known
}

func (out *outcome) notePause(job Job, reason terra.Reason) {
	if pausesWorker(job, reason) {
		out.pausedBy = reason
	}
}

// run calls Config.Run, and finds the bills of all the runs that it makes.
func (t *task) run(ctx context.Context, attemptID string) outcome {
	ids := map[string]string{JobIDKey: t.job.ID, AttemptIDKey: attemptID}
	run := t.job.toolRun()
	run.MaxCents = t.centsLeft()
	run.Metadata = maps.Clone(t.trace)
	maps.Copy(run.Metadata, ids)

	running, stop := context.WithCancel(ctx)
	running, spent := tally.With(running, ids)
	// An error's methods are the caller's code too.
	out, err := guarded(ctx, func() outcome {
		result, err := t.config.Run(running, run)
		// The tally misses a run under a context of its own.
		for _, bill := range returnedBills(result, err) {
			spent.Add(bill)
		}
		return t.judge(ctx, result, err)
	})
	if err != nil {
		out = outcome{failure: newFailure(terra.ReasonInternal, err), broken: true}
	}
	stop() // ends the runs that Config.Run has left behind
	await(ctx, spent.Wait)

	out.bills = spent.Bills()
	if n := len(out.bills); n > 0 && out.failure != nil && out.failure.Reason == terra.ReasonInternal {
		// Config.Run may have hidden the client's error.
		out.notePause(t.job, terra.Reason(out.bills[n-1].Outcome))
	}
	return out
}

// centsLeft returns what the attempts so far have left of the job's cap, or zero
// if it has none. Lost requests count at their estimates.
func (t *task) centsLeft() decimal.Decimal {
	if t.job.MaxCents.IsZero() || len(t.result.BillIDs) == 0 {
		return t.job.MaxCents
	}
	spent, _ := t.result.Usage.Cents()
	return t.job.MaxCents.Sub(spent).Sub(t.estimated).Truncate(capDecimals)
}

func returnedBills(result terra.ToolRunResult, err error) []ledger.Event {
	bills := slices.Concat(result.Bills, []ledger.Event{result.Bill})
	if e, ok := errors.AsType[*terra.Error](err); ok {
		bills = append(bills, e.Bills...)
		if e.Bill != nil {
			bills = append(bills, *e.Bill)
		}
	}
	return slices.DeleteFunc(bills, func(bill ledger.Event) bool { return bill.ID == "" })
}

// judge reads what Config.Run has returned.
func (t *task) judge(ctx context.Context, result terra.ToolRunResult, err error) outcome {
	if err == nil {
		return outcome{arguments: result.Arguments}
	}
	out := outcome{failure: runFailure(err)}
	if e, ok := errors.AsType[*terra.Error](err); ok {
		out.notePause(t.job, e.Reason)
		out.resetsAt = e.ResetsAt
		if e.ArgumentsValid && sparesAnswer(e) && t.job.accepts(ctx, e.Arguments) {
			t.log.InfoContext(ctx, "worker: kept the answer of a run that failed after it", "outcome", string(e.Reason))
			out.arguments = e.Arguments
			out.failure = nil
		}
	}
	return out
}

// accepts reports whether arguments are valid under the job's schema. Those of a
// failed run need not be: Config.Run may have given that run another.
func (j Job) accepts(ctx context.Context, arguments []byte) bool {
	ctx, release := withGrace(ctx) // a run that Shutdown cancels may have its answer too
	defer release()
	s, err := schema.Compile(ctx, j.InputSchema)
	if err != nil {
		return false
	}
	violations, err := s.Validate(ctx, arguments)
	return err == nil && len(violations) == 0
}
