package pipeline

import (
	"context"
	"errors"

	"github.com/codex-terra/terra/internal/fault"
)

// verdict decides whether a run failed, and why.
type verdict struct {
	failure   *Failure // nil so far
	ended     bool     // End has arrived
	lastRetry string
}

func (v *verdict) add(failure *Failure) {
	switch first := v.failure; {
	case first == nil,
		first.Provisional && failure.Provider != nil,
		first.Reason == fault.WrongTool && failure.Reason == fault.ForbiddenEvent: // the tool was there after all
		v.failure = failure
	}
}

// expiry returns the failure for a context that has ended.
func (v *verdict) expiry(ctx context.Context, inTurn, owesReply bool) *Failure {
	activity := "during the turn"
	switch {
	case v.ended:
		activity = "while Codex was shutting down"
	case !inTurn:
		activity = "while Codex was starting"
	case owesReply:
		activity = "while a tool call had no result"
	}
	failure := Failf(fault.Canceled, "canceled")
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		failure = Failf(fault.Timeout, "timed out %s", activity)
	}
	if v.lastRetry != "" {
		failure.Message += "; the last provider error was: " + v.lastRetry
	}
	failure.Cause = errors.Join(ctx.Err(), context.Cause(ctx))
	return failure
}

// An ending is how a line closed.
type ending struct {
	stderr      string
	exit, write error
	forced      bool
}

// final blames the process for whatever is still unexplained. Standard error comes
// with a failure that it could explain.
func (v *verdict) final(e ending) (_ *Failure, stderr string) {
	switch {
	case v.failure != nil:
	case !v.ended:
		v.failure = Failf(fault.ProcessFailed, "the connection to Codex ended before the turn did")
	case e.write != nil:
		v.failure = Failf(fault.ProcessFailed, "could not write to Codex")
	case e.exit != nil && !e.forced:
		v.failure = Failf(fault.ProcessFailed, "the turn completed, but Codex did not shut down cleanly")
	default:
		return nil, ""
	}
	if v.failure.Reason == fault.ProcessFailed && e.exit != nil {
		v.failure.Message += " (" + e.exit.Error() + ")"
		v.failure.Cause = e.exit
	}
	if v.failure.Reason == fault.ProcessFailed || v.failure.Reason == fault.Timeout {
		stderr = e.stderr
	}
	return v.failure, stderr
}
