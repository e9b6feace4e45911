package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"runtime/debug"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/middleware"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/ledger"
)

// errPassing asks the retry middleware for another attempt.
var errPassing = errors.New("a passing failure")

// A task is the work on one job, from its first marker to its result.
type task struct {
	*Worker
	job    Job
	log    *slog.Logger
	trace  map[string]string // the job's trace context
	latest map[string]string // that of the latest bill, in which a tracer has put the run's span
	result Result
}

func (w *Worker) newTask(job Job, headers message.Metadata) *task {
	trace := traceContext(headers)
	return &task{
		Worker: w, job: job, log: w.config.Logger.With("job", job.ID),
		trace: trace, latest: trace, result: Result{JobID: job.ID, Labels: job.Labels},
	}
}

// do returns nil once the job's result is published. An invalid job is not run.
func (t *task) do(ctx context.Context, invalid error) error {
	if invalid != nil {
		t.result.fail(jobFailure(invalid))
	} else if err := t.retry(ctx); err != nil {
		return err
	}
	msg, err := encodeResult(&t.result, t.config.MaxResultBytes)
	if err != nil {
		return err
	}
	if err := t.publish(ctx, ResultTopic, msg, t.latest); err != nil {
		return err
	}
	level, outcome := slog.LevelInfo, ledger.OutcomeOK
	if f := t.result.Error; f != nil {
		level, outcome = slog.LevelWarn, string(f.Reason) // f.Message can quote the job
	}
	t.log.Log(ctx, level, "worker: job ended", "outcome", outcome, "bills", t.result.BillIDs)
	return nil
}

// retry makes attempts until t.result is final.
func (t *task) retry(ctx context.Context) error {
	// ShouldRetry is left unset: each call of it uses up a step of the backoff.
	attempts := middleware.Retry{
		MaxRetries:      t.config.MaxAttempts - 1,
		InitialInterval: t.config.Backoff, MaxInterval: 32 * t.config.Backoff,
		Multiplier: 2, RandomizationFactor: 0.25,
	}.Middleware(func(*message.Message) ([]*message.Message, error) {
		return nil, t.attempt(ctx)
	})
	// The middleware stops when its message's context ends.
	_, err := attempts(message.NewMessageWithContext(t.open, t.job.ID, nil))
	if errors.Is(err, errPassing) {
		return nil // the attempts are used up, so the last failure stands
	}
	return err
}

// attempt makes one run between its marker and its bill.
func (t *task) attempt(ctx context.Context) error {
	defer func() {
		// A router would nack, and the job would be paid for again and again. The
		// marker stays open, since the cost is unknown.
		if v := recover(); v != nil {
			t.result.fail(newFailure(terra.ReasonInternal, fmt.Errorf("panic: %v\n%s", v, debug.Stack())))
		}
	}()
	marker := Marker{AttemptID: watermill.NewUUID(), JobID: t.job.ID, Worker: t.config.Name, Time: time.Now().UTC()}
	if err := t.mark(ctx, marker); err != nil {
		return err
	}
	bill := t.run(ctx, marker.AttemptID)
	if err := t.settle(ctx, marker, bill); err != nil {
		return err
	}
	switch f := t.result.Error; {
	case f != nil && ctx.Err() != nil:
		return context.Cause(ctx) // the failure is Shutdown's doing
	case f != nil && f.Passing:
		t.log.InfoContext(ctx, "worker: attempt failed", "attempt", marker.AttemptID, "outcome", string(f.Reason))
		return errPassing
	}
	return nil
}

// run puts the outcome of one run in t.result, and returns its bill, if any.
func (t *task) run(ctx context.Context, attemptID string) *ledger.Event {
	metadata := maps.Clone(t.trace)
	metadata[JobIDKey], metadata[AttemptIDKey] = t.job.ID, attemptID
	out, err := t.config.Run(ctx, terra.ToolRun{
		Input: t.job.Input, Instructions: t.job.Instructions, Attempts: t.job.MaxCalls,
		ToolName: t.job.ToolName, ToolDescription: t.job.ToolDescription, InputSchema: t.job.InputSchema,
		Labels: t.job.Labels, Metadata: metadata,
	})
	t.result.Arguments, t.result.Error = out.Arguments, nil
	if err != nil {
		t.result.fail(runFailure(err))
	}
	if e, ok := errors.AsType[*terra.Error](err); ok {
		return e.Bill
	}
	if out.Bill.ID == "" {
		return nil // Config.Run answered without the client
	}
	return &out.Bill
}

// settle closes an attempt's marker.
func (t *task) settle(ctx context.Context, marker Marker, bill *ledger.Event) error {
	if bill == nil {
		marker.Unspent = true
		return t.mark(ctx, marker)
	}
	t.latest = traceContext(bill.Metadata)
	t.result.BillIDs = append(t.result.BillIDs, bill.ID)
	t.result.Usage = t.result.Usage.Add(bill.Usage)
	msg, err := ledger.Encode(*bill)
	if err != nil {
		return err
	}
	if err = t.publish(ctx, ledger.Topic, msg, nil); err != nil {
		t.log.ErrorContext(ctx, "worker: gave up on a bill", "bill", string(msg.Payload))
	}
	return err
}

func (t *task) mark(ctx context.Context, marker Marker) error {
	msg, err := encodeMarker(marker)
	if err != nil {
		return err
	}
	return t.publish(ctx, MarkerTopic, msg, t.trace)
}

// publish tries until msg is out or ctx ends, and at least once. It does not give
// up sooner, because returning the job would have it run and paid for again.
func (t *task) publish(ctx context.Context, topic string, msg *message.Message, headers map[string]string) error {
	maps.Copy(msg.Metadata, headers)
	for wait := 10 * time.Millisecond; ; wait = min(2*wait, 2*time.Second) {
		try := msg.Copy()
		try.SetContext(context.WithoutCancel(ctx))
		err := t.config.Publisher.Publish(topic, try)
		if err == nil {
			return nil
		}
		t.log.WarnContext(ctx, "worker: publish failed", "topic", topic, "message", msg.UUID, "error", err)
		if !pause(ctx, wait) {
			return fmt.Errorf("publish to %s: %w", topic, err)
		}
	}
}
