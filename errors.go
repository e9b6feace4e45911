package terra

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

// Error is the type of every error from this package. Branch on Kind and
// Reason; the text is for people, and may change. Fields that do not apply are
// zero.
//
// [errors.Is] finds [context.Canceled] in an error of kind [Canceled], and
// [context.DeadlineExceeded] in one of kind [Timeout].
type Error struct {
	Kind   Kind
	Reason Reason

	ThreadID, TurnID string
	Usage            ledger.Usage  // what was billed; empty means unknown
	Bill             *ledger.Event // the recorded event; nil if the turn never started

	// Bills has the bill of every try of Run or Extract, in order. With Fallbacks,
	// the other fields describe only the last try, which may have none.
	Bills []ledger.Event

	// Arguments are those of the call at fault or, if the run failed later, of
	// the valid call. They need not be JSON. They and the messages of Violations
	// can quote the input, so the error's text leaves them out.
	Arguments  json.RawMessage
	Violations []Violation

	// ArgumentsValid says that Arguments are those of a valid call: the run has its
	// answer, and failed after it.
	ArgumentsValid bool

	ProviderCode string    // Codex's name for the provider's error, such as "serverOverloaded"
	HTTPStatus   int       // the provider's status
	ResetsAt     time.Time // when a usage or rate limit resets

	Stderr string // the last 2 KiB, without colour, if the process failed or hung

	message string
	cause   error
}

// Violation is one way in which arguments break their schema.
type Violation struct {
	Pointer string `json:"pointer"`           // a JSON Pointer into the arguments; empty for the whole
	Keyword string `json:"keyword,omitempty"` // such as "maximum"; empty if no schema rule is at fault
	Message string `json:"message"`
}

func (e *Error) Error() string {
	text := fmt.Sprintf("terra: %s (%s)", e.Kind, e.Reason)
	if e.message != "" {
		text += ": " + e.message
	}
	if e.Stderr != "" {
		text += "; stderr: " + e.Stderr
	}
	return text
}

// Unwrap returns the error behind e, if there is one.
func (e *Error) Unwrap() error { return e.cause }

func newError(reason Reason, format string, args ...any) *Error {
	return &Error{Kind: reason.kind(), Reason: reason, message: fmt.Sprintf(format, args...)}
}

func wrap(reason Reason, cause error, what string) *Error {
	e := newError(reason, "%s: %v", what, cause)
	e.cause = cause
	return e
}

// contextError is the error for a context that ended outside the chain.
func contextError(ctx context.Context) *Error {
	reason := ReasonCanceled
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		reason = ReasonTimeout
	}
	e := newError(reason, "stopped before a turn started")
	e.cause = errors.Join(ctx.Err(), context.Cause(ctx))
	return e
}

func outcomeError(out pipeline.Outcome, kind flow.Kind) *Error {
	failure := out.Failure
	e := newError(Reason(failure.Reason), "%s", failure.Message)
	if e.Kind == Authentication && kind.OneCall {
		e.Kind = Protocol
	}
	e.cause, e.Stderr, e.Bill = failure.Cause, out.Stderr, out.Event
	e.ThreadID, e.TurnID, e.Usage = out.Scope.ThreadID, out.Scope.TurnID, out.Bill.Usage
	if call := cmp.Or(failure.Call, out.Accepted); call != nil {
		e.Arguments, e.Violations = call.Arguments, publicViolations(call.Violations)
		e.ArgumentsValid = call == out.Accepted
	}
	if p := failure.Provider; p != nil {
		e.ProviderCode, e.HTTPStatus, e.ResetsAt = p.Code, p.HTTPStatus, p.ResetsAt
	}
	return e
}

func publicViolations(violations []schema.Violation) []Violation {
	var public []Violation
	for _, v := range violations {
		public = append(public, Violation(v))
	}
	return public
}
