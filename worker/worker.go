// Package worker runs Terra jobs from any Watermill subscriber.
//
// [Worker.Handle] is a handler for a Watermill router. For each attempt at a
// [Job] it publishes a [Marker], makes the run and waits until its bills are safe.
// Then it publishes the [Result], and only then acks. Jobs, results and markers are
// versioned JSON, so any language can submit work and read what came of it.
package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/codex-terra/terra/internal/guard"
	"github.com/codex-terra/terra/ledger"
)

// refusalPause keeps a broker that redelivers at once from spinning against a
// worker that is shut down.
const refusalPause = time.Second

var errShutdown = errors.New("the worker is shutting down")

// Worker turns job messages into runs. Create one with [New], and end it with
// [Worker.Shutdown]. Its methods are safe for concurrent use.
type Worker struct {
	config Config
	places chan struct{} // holds a value for each job that is worked on
	claims *claims
	pauser *pauser

	// outbox publishes the bills whose own ledger has no durable one.
	outbox *ledger.Ledger

	// open ends when Shutdown begins, and alive when it stops waiting.
	open, alive  context.Context
	close, abort context.CancelCauseFunc

	mu       sync.Mutex // orders the end of open against additions to handlers
	handlers sync.WaitGroup
	cut      atomic.Int64 // jobs that the end of alive left unfinished
}

// New returns a worker. It starts no goroutine.
func New(config Config) (*Worker, error) {
	if err := config.prepare(); err != nil {
		return nil, err
	}
	w := &Worker{config: config, places: make(chan struct{}, config.Concurrency), claims: newClaims()}
	w.outbox = ledger.New(ledger.WithPublisher(config.Publisher), ledger.WithWindow(0), ledger.WithLogger(config.Logger))
	w.pauser = newPauser(config.Backoff)
	w.open, w.close = context.WithCancelCause(context.Background())
	w.alive, w.abort = context.WithCancelCause(context.Background())
	return w, nil
}

// Handle is a [message.NoPublishHandlerFunc]. It blocks until the job in msg has
// a published result, good or failed, and acks msg. An error means that the job
// has none and is nacked. Handle does its own retrying, so put no retry or poison
// queue middleware around it.
//
// The end of msg's context ends the wait for a free place, but not a job that has
// one: that work is paid for, and a redelivery to this worker waits for it and is
// acked without a second run. Only Shutdown interrupts a job.
//
// At a fault that would fail every job, such as a usage limit, a dead login or books that
// are down, the whole worker pauses, and jobs wait. A waiting job goes back to the broker
// when msg's context ends. If that context can end, the job also goes back after a long
// wait, so that it runs under a whole ack deadline.
func (w *Worker) Handle(msg *message.Message) error {
	err := errShutdown
	if w.enter() {
		// The ack or nack is sent here, not left to the router, so that Shutdown
		// cannot return before it.
		defer w.handlers.Done()
		// A log handler that blocks must not hold back the ack.
		var logging guard.Group
		defer await(w.alive, logging.Wait)
		err = w.handle(msg, logging.Logger(w.config.Logger))
	} else {
		pause(msg.Context(), refusalPause)
	}
	if err != nil {
		msg.Nack()
		return fmt.Errorf("worker: job returned to the broker: %w", err)
	}
	msg.Ack()
	return nil
}

func (w *Worker) enter() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.open.Err() != nil {
		return false
	}
	w.handlers.Add(1)
	return true
}

func (w *Worker) handle(msg *message.Message, log *slog.Logger) error {
	job, invalid := decodeJob(msg)
	waiting, release := alsoUntil(msg.Context(), w.open)
	defer release()

	key := keyOf(job.ID, msg.Payload)
	if mine, err := w.claims.take(waiting, key); !mine {
		return err
	}
	finished := false
	defer func() { w.claims.release(key, finished) }()

	select {
	case w.places <- struct{}{}:
		defer func() { <-w.places }()
	case <-waiting.Done():
		return context.Cause(waiting)
	}

	ctx, release := alsoUntil(context.WithoutCancel(msg.Context()), w.alive)
	defer release()
	trace := traceContext(msg.Metadata)
	t := task{
		Worker: w, job: job, log: log.With("job", job.ID),
		trace: trace, latest: trace, result: Result{JobID: job.ID, Labels: job.Labels},
		expires: msg.Context().Done() != nil,
	}
	err := t.do(ctx, waiting, invalid)
	finished = err == nil
	if !finished && ctx.Err() != nil {
		w.cut.Add(1)
	}
	return err
}

// Shutdown starts no more attempts. It returns waiting jobs to the broker, and
// waits for running ones to publish what came of them. If ctx ends first, it
// cancels their runs, returns those jobs too, and reports their number in an error
// that wraps ctx's. Each run, bill and call of the caller's code then still gets
// five seconds; a call that takes longer is left running. Bills that could not be
// published come back in a [*ledger.UndeliveredError].
//
// Call it before closing the router, the publisher or the ledger: a closed
// subscriber passes on no ack. It is safe to call again.
func (w *Worker) Shutdown(ctx context.Context) error {
	w.mu.Lock()
	w.close(errShutdown)
	w.mu.Unlock()

	defer context.AfterFunc(ctx, func() { w.abort(ctx.Err()) })()
	w.handlers.Wait()
	err := w.outbox.Shutdown(ctx)
	if n := w.cut.Load(); n > 0 {
		return errors.Join(fmt.Errorf("worker: shut down with %d jobs unfinished: %w", n, context.Cause(w.alive)), err)
	}
	return err
}

// alsoUntil returns a child of ctx that also ends with other.
func alsoUntil(ctx, other context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(other, func() { cancel(errShutdown) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
