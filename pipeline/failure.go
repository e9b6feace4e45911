package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/codex-terra/terra/internal/fault"
)

// Failure is a reason for the run to fail. The first one is the run's.
type Failure struct {
	Reason  fault.Reason
	Message string // never holds the input, arguments, a key or Codex's configuration
	Cure    string // empty means the reason's usual one
	Cause   error
	Stderr  string // of a process that is to blame, or that hung

	// Provisional marks a failure that may be a mere symptom. If one with a Provider
	// follows, that replaces it.
	Provisional bool
	// Reconnect says that a new connection can do better, if no turn has started.
	Reconnect bool

	ResetsAt time.Time // of a limit or a budget
	Provider *ProviderError
	Call     *Call // the call at fault, if one is
}

// ProviderError is what is known of a provider's terminal error.
type ProviderError struct {
	Code       string
	HTTPStatus int
	Rejected   fault.Part // the part of the request that it objects to, if that is known
}

// Failf returns a failure with a formatted message.
func Failf(reason fault.Reason, format string, args ...any) *Failure {
	return &Failure{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Wrap returns a failure that err has caused.
func Wrap(reason fault.Reason, err error, what string) *Failure {
	return &Failure{Reason: reason, Message: what + ": " + err.Error(), Cause: err}
}

// Expired returns the failure for a context that has ended during an activity, such
// as "during the turn".
func Expired(ctx context.Context, activity string) *Failure {
	failure := Failf(fault.Canceled, "canceled %s", activity)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		failure = Failf(fault.Timeout, "timed out %s", activity)
	}
	failure.Cause = errors.Join(ctx.Err(), context.Cause(ctx))
	return failure
}

// replaces reports whether f explains an earlier failure, and so takes its place.
func (f *Failure) replaces(first *Failure) bool {
	toolWasThere := first.Reason == fault.WrongTool && f.Reason == fault.ForbiddenEvent
	return toolWasThere || first.Provisional && f.Provider != nil
}

func (f *final) fail(failure *Failure) {
	if f.causedByShutdown(failure) {
		return
	}
	if f.out.Failure == nil || failure.replaces(f.out.Failure) {
		f.out.Failure = failure
	}
	f.shutdown.brief = f.out.Failure.Provisional
	f.shutdown.enter(settling)
}

func (f *final) causedByShutdown(failure *Failure) bool {
	switch failure.Reason {
	case fault.ProcessFailed: // a frame that the kill has cut
		return f.shutdown.phase >= killed
	case fault.Interrupted, fault.OutOfScope: // the turn's end, and the response to the interrupt
		return f.shutdown.paused && f.shutdown.phase >= interrupting
	}
	return false
}

// expire fails a run whose context has ended.
func (f *final) expire(ctx context.Context) {
	activity := "during the turn"
	switch {
	case f.ended:
		activity = "while " + f.conn.Peer() + " was shutting down"
	case f.commands == 0:
		activity = "while " + f.conn.Peer() + " was starting"
	case f.outbox.owesReply():
		activity = "while a tool call had no result"
	}
	failure := Expired(ctx, activity)
	if f.lastRetry != "" {
		failure.Message += "; the last provider error was: " + f.lastRetry
	}
	f.shutdown.hurry(f.unechoed > 0)
	f.fail(failure)
}

// conclude blames the connection for whatever is still unexplained, once it is closed.
func (f *final) conclude(stderr string, exit error) *Failure {
	failure := f.out.Failure
	if failure == nil {
		failure = f.connectionFailure(exit)
	}
	if failure == nil {
		return nil
	}
	if failure.Reason == fault.ProcessFailed && exit != nil {
		failure.Message += " (" + exit.Error() + ")"
		failure.Cause = exit
	}
	if failure.Reason == fault.ProcessFailed || failure.Reason == fault.Timeout {
		failure.Stderr = stderr
	}
	return failure
}

func (f *final) connectionFailure(exit error) *Failure {
	peer := f.conn.Peer()
	switch {
	case !f.ended:
		return Failf(fault.ProcessFailed, "the connection to %s ended before the turn did", peer)
	case f.writer.err != nil:
		return Failf(fault.ProcessFailed, "could not write to %s", peer)
	case exit != nil && f.shutdown.phase < killed:
		return Failf(fault.ProcessFailed, "the turn completed, but %s did not shut down cleanly", peer)
	}
	return nil
}
