package worker

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/ledger"
)

var errPaused = errors.New("it needs a new ack deadline after the worker's pause")

// A task is the work on one job, from its first marker to its result.
type task struct {
	*Worker
	job    Job
	log    *slog.Logger
	trace  map[string]string // the job's trace context
	latest map[string]string // that of the latest bill, in which a tracer has put the run's span
	result Result

	estimated decimal.Decimal // the sum of its bills' estimates

	expires bool          // the delivery may have an ack deadline
	paused  time.Duration // how much of it the worker's pauses have taken
}

// do returns nil once the job's result is published. An invalid job is not run.
// The end of delivered, unlike that of ctx, stops only a wait while the worker is paused.
func (t *task) do(ctx, delivered context.Context, invalid error) error {
	if invalid != nil {
		t.result.fail(jobFailure(invalid))
	} else if f := labelFailure(t.job.Labels, t.config.MaxResultBytes); f != nil {
		t.result.fail(f)
	} else if err := t.retry(ctx, delivered); err != nil {
		return err
	}
	msg, err := encodeResult(&t.result, t.config.MaxResultBytes)
	if err != nil {
		return err
	}
	if err := t.publish(ctx, ResultTopic, msg, t.latest); err != nil {
		return err
	}
	if f := t.result.Error; f != nil {
		// f.Message stays out of the log, since it can quote the job.
		t.log.WarnContext(ctx, "worker: job ended", "outcome", string(f.Reason), "bills", t.result.BillIDs)
	} else {
		t.log.InfoContext(ctx, "worker: job ended", "outcome", ledger.OutcomeOK, "bills", t.result.BillIDs)
	}
	return nil
}

// retry makes attempts until t.result is final.
func (t *task) retry(ctx, delivered context.Context) error {
	pauses := doubling(t.config.Backoff, 32*t.config.Backoff)
	for left := t.config.MaxAttempts; ; {
		if err := t.awaitResume(delivered); err != nil {
			return err
		}
		if t.open.Err() != nil {
			return errShutdown
		}
		out, err := t.attempt(ctx)
		// A job that has paused the worker has not had its chance.
		free := out.pausedBy != "" && t.config.MaxAttempts > 1
		switch f := out.failure; {
		case err != nil || f == nil:
			return err
		case ctx.Err() != nil:
			return context.Cause(ctx) // the failure is Shutdown's doing
		case !free && (!f.Passing || left == 1):
			return nil
		case !t.job.MaxCents.IsZero() && !t.centsLeft().IsPositive():
			t.result.fail(newFailure(terra.ReasonOverCap, errors.New(`"max_cents" is spent; the last attempt failed with: `+f.Message)))
			return nil
		case !free:
			left--
			t.log.InfoContext(ctx, "worker: attempt failed", "outcome", string(f.Reason), "attempts_left", left)
			pause(t.open, pauses.NextBackOff())
		}
	}
}

// awaitResume waits while the worker is paused. It gives the job up if the broker has taken
// it back, or may do so in mid-run: another worker would then pay for it too.
func (t *task) awaitResume(delivered context.Context) error {
	began := time.Now()
	if err := t.pauser.wait(delivered); err != nil {
		return err
	}
	t.paused += time.Since(began)
	if t.expires && t.paused > max(time.Second, 32*t.config.Backoff) {
		return errPaused
	}
	return nil
}

// attempt calls Config.Run between a marker and the bills, and puts the outcome
// in t.result.
func (t *task) attempt(ctx context.Context) (outcome, error) {
	marker := Marker{AttemptID: watermill.NewUUID(), JobID: t.job.ID, Worker: t.config.Name, Time: time.Now().UTC()}
	if err := t.mark(ctx, marker); err != nil {
		return outcome{}, err
	}
	began := time.Now()
	out := t.run(ctx, marker.AttemptID)
	t.result.Arguments = out.arguments
	t.result.Error = out.failure
	if out.pausedBy != "" && t.pauser.blames(t.job.ID) {
		out.pausedBy = ""
	}
	if out.pausedBy != "" {
		t.pauseWorker(ctx, out)
	} else if out.failure == nil {
		t.pauser.succeeded(began)
	}

	// After a panic with no bill, the marker stays open: the cost is unknown.
	if len(out.bills) == 0 && !out.broken {
		marker.Unspent = true
		return out, t.mark(ctx, marker)
	}
	return out, t.settle(ctx, out.bills)
}

func (t *task) pauseWorker(ctx context.Context, out outcome) {
	reset := out.resetsAt
	if t.job.Model != "" || len(t.job.Fallbacks) > 0 {
		reset = time.Time{} // a model can have a limit of its own, which other jobs need not wait for
	}
	until := t.pauser.pause(reset)
	t.log.WarnContext(ctx, "worker: paused, since no job can run", "reason", string(out.pausedBy), "until", until)
}

func (t *task) mark(ctx context.Context, marker Marker) error {
	msg, err := encodeMarker(marker)
	if err != nil {
		return err
	}
	return t.publish(ctx, MarkerTopic, msg, t.trace)
}
