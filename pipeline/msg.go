package pipeline

import (
	"fmt"
	"time"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/ledger"
)

// Msg is one of the message types of this package, or one that Terra keeps to
// itself. A stage passes on every message that is not its business.
type Msg interface{ flow.Msg }

// Begin is the first message of a run.
type Begin struct{}

// Bytes is the next piece of Codex's output, and is empty at the end of it. It
// is valid only until the first stage returns.
type Bytes []byte

// Frame is one line from Codex. Its byte fields are raw JSON, and nil when the
// line lacks them.
type Frame struct {
	ID     []byte // set on requests and responses
	Method string // set on requests and notifications
	Params []byte
	Result []byte
	Error  []byte

	ThreadID, TurnID string // from Params
	Size             int    // of the whole line
}

// Write is a line for Codex, newline included.
type Write struct {
	Line       []byte
	StartsTurn bool
}

// Scope is what the responses of the handshake have told so far.
type Scope struct {
	UserAgent        string
	ThreadID, TurnID string
	InstructionFiles []string // those that Codex puts into the prompt by itself
	OwnInstructions  bool     // Codex's configuration has base instructions
	Found            flow.Findings
}

// Output says that the model has produced something, so a round is to be paid.
type Output struct{}

// Delta is a piece of an assistant message.
type Delta string

// Answer is a whole assistant message that is not commentary.
type Answer string

// Call is an attempt of the model to call a tool.
type Call struct {
	RequestID  []byte // nil if Codex answers the call itself
	ID, Name   string
	Arguments  []byte
	Violations []schema.Violation
	Accepted   bool // the tooling stage has acknowledged it as the run's result
}

// Retry says that a provider request failed and Codex is sending it again.
type Retry struct{ Cause string }

// Replay is a usage update from an earlier turn of a resumed thread.
type Replay struct{ Params []byte }

// Bill is the turn's usage so far. Each replaces the one before.
type Bill struct {
	Rounds      []ledger.Counts
	Usage       ledger.Usage
	Total, Last ledger.Counts // the latest that Codex reported, for the whole thread
	Complete    bool          // the turn is over and nothing is missing
	Reconciled  bool          // nothing is missing so far
	Awaiting    bool          // a round has output, and the provider has yet to finish it
}

// End says that Codex has no more to do. If it did not go well, a [Failure]
// comes first.
type End struct{ Completed bool }

// Failure is a reason for the run to fail. The first is the verdict.
type Failure struct {
	Reason  fault.Reason
	Message string // never holds the input, arguments or Codex's configuration
	Cause   error

	// Provisional marks a failure that may be a mere symptom. If a Provider
	// failure follows, that is the verdict instead.
	Provisional bool
	Provider    *ProviderError
	Call        *Call // the call at fault, if one is
}

// ProviderError is what Codex knows of a provider's terminal error.
type ProviderError struct {
	Code       string
	HTTPStatus int
	ResetsAt   time.Time
}

// Failf returns a failure with a formatted message.
func Failf(reason fault.Reason, format string, args ...any) *Failure {
	return &Failure{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Flows makes the type a [Msg].
func (Begin) Flows() {}

// Flows makes the type a [Msg].
func (Bytes) Flows() {}

// Flows makes the type a [Msg].
func (*Frame) Flows() {}

// Flows makes the type a [Msg].
func (Write) Flows() {}

// Flows makes the type a [Msg].
func (Scope) Flows() {}

// Flows makes the type a [Msg].
func (Output) Flows() {}

// Flows makes the type a [Msg].
func (Delta) Flows() {}

// Flows makes the type a [Msg].
func (Answer) Flows() {}

// Flows makes the type a [Msg].
func (*Call) Flows() {}

// Flows makes the type a [Msg].
func (Retry) Flows() {}

// Flows makes the type a [Msg].
func (Replay) Flows() {}

// Flows makes the type a [Msg].
func (Bill) Flows() {}

// Flows makes the type a [Msg].
func (End) Flows() {}

// Flows makes the type a [Msg].
func (*Failure) Flows() {}
