package pipeline

import (
	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/ledger"
)

// Msg is what travels down the chain: one of the types below, a [Command] or a
// [*Failure]. A stage passes on every message that is not its business. A
// connection may also send types of its own, for its dialect to translate.
type Msg any

// Begin is the first message on a connection.
type Begin struct{}

// Bytes is the next piece of a connection's output, and is empty at the end of it.
// It is valid only until the reader stage returns.
type Bytes []byte

// Frame is one line or one event from a connection. Its byte fields are raw JSON,
// and are nil when the frame lacks them.
type Frame struct {
	ID     []byte // of a request or a response
	Method string // of a request or a notification, or the name of an event
	Params []byte
	Result []byte
	Error  []byte

	ThreadID, TurnID string // from Params
	Size             int    // of the whole frame
}

// Scope is what is known of the run's place. Each replaces the one before.
type Scope struct {
	ThreadID, TurnID string
	Login            ledger.Login
}

// Tools are the schemas of a resumed thread, by tool name.
type Tools map[string]*schema.Schema

// Sent says that a provider request is on its way. A transport that emits it does so
// for every request, and reports usage with [Counts] alone. Any other transport is
// taken to send a request whenever it can, and reports [Totals] too.
type Sent struct {
	// The most that the request can use. Zero means that it is not known.
	InputTokens, OutputTokens int64
}

// Accepted says that the provider had accepted the request that an interruption has cut off.
type Accepted struct{}

// WarmUp says that the transport makes a request whose usage it never reports.
type WarmUp struct{}

// Served names the model that is answering, if it is not the one asked for.
type Served struct{ Model string }

// Output says that the model has produced something, so the round is to be paid.
type Output struct {
	NeedsReply bool // a call follows, and the next request waits for its [Reply]
}

// MessageStart begins an assistant message.
type MessageStart struct{ ID, Phase string }

// Delta is a piece of an assistant message.
type Delta string

// MessageEnd ends an assistant message.
type MessageEnd struct{ ID, Phase, Text string }

// Answer is a whole assistant message that is not commentary.
type Answer string

// Discard names messages that no longer count, and how many bytes of deltas they had.
type Discard struct {
	MessageIDs []string
	Bytes      int
}

// Item is a new element of the conversation in [Policy.History].
type Item struct {
	history.Item
	Hidden bool // it is a call that the transport answers by itself
}

// Call is an attempt of the model to call a tool, or to give the run's answer.
type Call struct {
	RequestID  []byte // for the connection; nil if the call takes no reply
	ID, Name   string
	Arguments  []byte
	Violations []schema.Violation
	Accepted   bool // the tooling stage has taken it as the run's result
}

// Announced says that a call is part of the response in progress. The [*Call] itself
// may come after that response has ended, or never, if Hidden is set.
type Announced struct {
	Call   *Call
	Hidden bool // the transport answers it by itself
}

// Echoed says that the transport has taken a [Reply] of this size.
type Echoed struct{ Bytes, Images int }

// Counts says that a response has ended, and what it used.
type Counts struct {
	Tokens *Tokens // nil if the provider gave none, or none that can be read
}

// Totals is a running sum of a thread's usage. A nil field could not be read.
type Totals struct {
	Total, Last *Tokens
	Replayed    bool // it is from an earlier turn of a resumed thread
}

// Tokens are counts as the provider gave them, unchecked.
type Tokens struct {
	ledger.Counts
	Sum int64 // should be Input + Output
}

// RequestFailed says that a provider request has ended without a whole response.
// If that ends the run, a [*Failure] follows.
type RequestFailed struct {
	Refused bool // the provider turned it away, or never got it
	Retried bool // the transport is going to send it again
	Cause   string

	OutputTokens int64 // that are known to have been produced
}

// Bill is the run's usage so far. Each replaces the one before.
type Bill struct {
	Rounds      []ledger.Counts
	Total, Last ledger.Counts // the latest that were reported, for the whole thread
	ServedModel string
	Awaiting    bool // a round has output, and the provider has yet to finish it

	// SoFar is the cost of the requests that have ended.
	SoFar Cost
	// Final returns the cost of a run that ends here, after so many [StartTurn] and
	// [Reply] commands were sent. It adds a request that may still be under way.
	Final func(commands int) Cost
}

// Cost has the fields of the same names in [ledger.Event].
type Cost struct {
	Usage          ledger.Usage
	Completeness   ledger.Completeness
	LostRequests   int
	EstimatedCents decimal.Decimal
}

// Pending asks the final stage to keep the calls and replies that follow until the
// round in progress is billed.
type Pending struct{}

// Checkpoint asks the final stage whether caps and budgets allow another request.
type Checkpoint struct {
	Bill     Bill
	Answered bool // the run has its result, and that request only ends the turn
}

// Stop says that the run has its result. The turn is to be interrupted once the
// provider has finished the round, and that is no failure.
type Stop struct {
	Blind bool // nothing will say when the provider has finished
}

// End says that the transport has no more to do. If the turn did not go well, a
// [*Failure] comes first.
type End struct{ Completed bool }
