package terra

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/codex-terra/terra/internal/fault"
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

	Message string // what went wrong, without the kind and the reason
	Cure    string // what a person can do about it

	// Retryable says that the failure is no fault of the request, which may succeed later.
	Retryable bool

	ThreadID, TurnID string
	Usage            ledger.Usage  // what was billed; empty means unknown
	Bill             *ledger.Event // the recorded event; nil if the turn never started

	// Bills has the bill of every run of the call, in order. With Fallbacks, the
	// other fields describe only the last run, which may have none.
	Bills []ledger.Event

	// Arguments are those of the call at fault or, if the run failed later, of
	// the valid call. They need not be JSON. They and the messages of Violations
	// can quote the input, so the error's text leaves them out.
	Arguments  json.RawMessage
	Violations []Violation

	// ArgumentsValid says that Arguments are those of a valid call: the run has its
	// answer, and failed after it.
	ArgumentsValid bool

	ProviderCode string    // the name of the provider's error, such as "serverOverloaded"
	HTTPStatus   int       // the provider's status
	ResetsAt     time.Time // when a usage or rate limit resets

	Stderr string // the last 2 KiB, without colour, if the process failed or hung

	cause   error
	ownCure bool // Cure is particular to this error, so the text has it too
}

// Violation is one way in which arguments break their schema.
type Violation struct {
	Pointer string `json:"pointer"`           // a JSON Pointer into the arguments; empty for the whole
	Keyword string `json:"keyword,omitempty"` // such as "maximum"; empty if no schema rule is at fault
	Message string `json:"message"`
}

func (e *Error) Error() string {
	text := fmt.Sprintf("terra: %s (%s)", e.Kind, e.Reason)
	if e.Message != "" {
		text += ": " + e.Message
	}
	if e.Stderr != "" {
		text += "; stderr: " + e.Stderr
	}
	if e.ownCure {
		text += ". " + e.Cure
	}
	return text
}

// Unwrap returns the error behind e, if there is one.
func (e *Error) Unwrap() error { return e.cause }

// Cost returns what the call cost in all.
func (e *Error) Cost() Total { return totalOf(e.Bills) }

// orNil keeps a nil *Error from becoming an error that is not nil.
func (e *Error) orNil() error {
	if e == nil {
		return nil
	}
	return e
}

func newError(reason Reason, format string, args ...any) *Error {
	return errorOf(pipeline.Failf(fault.Reason(reason), format, args...))
}

func errorOf(failure *pipeline.Failure) *Error {
	e := &Error{
		Kind:      Kind(failure.Reason.Kind()),
		Reason:    Reason(failure.Reason),
		Message:   failure.Message,
		Cure:      cmp.Or(failure.Cure, failure.Reason.Cure()),
		Retryable: failure.Reason.Retryable(),
		ResetsAt:  failure.ResetsAt,
		Stderr:    failure.Stderr,
		cause:     failure.Cause,
		ownCure:   failure.Cure != "" || failure.Reason.NeedsSetUp(),
	}
	if provider := failure.Provider; provider != nil {
		e.ProviderCode = provider.Code
		e.HTTPStatus = provider.HTTPStatus
	}
	return e
}

// outcomeError returns the error of a run, or nil if it succeeded.
func outcomeError(out pipeline.Outcome, kind pipeline.Kind) *Error {
	if out.Failure == nil {
		return nil
	}
	e := errorOf(out.Failure)
	if e.Kind == Authentication && kind.OneCall {
		e.Kind = Protocol
	}
	e.describeRun(out)
	if call := cmp.Or(out.Failure.Call, out.Accepted); call != nil {
		e.Arguments = call.Arguments
		e.Violations = publicViolations(call.Violations)
		e.ArgumentsValid = call == out.Accepted
	}
	return e
}

func (e *Error) describeRun(out pipeline.Outcome) {
	e.ThreadID = out.Scope.ThreadID
	e.TurnID = out.Scope.TurnID
	if out.Event != nil {
		e.Bill = copyBill(out.Event)
		e.Usage = maps.Clone(out.Event.Usage)
		e.Bills = []ledger.Event{*copyBill(out.Event)}
	}
}

func publicViolations(violations []schema.Violation) []Violation {
	var public []Violation
	for _, v := range violations {
		public = append(public, Violation(v))
	}
	return public
}
