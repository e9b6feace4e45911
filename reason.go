package terra

import (
	"strconv"

	"github.com/codex-terra/terra/internal/fault"
)

// Kind is the broad class of an [Error].
type Kind int

// The kinds of error.
const (
	InvalidInput   Kind = iota + 1 // the configuration or the request is at fault; no turn started
	Unavailable                    // Codex or the ledger cannot serve the run now
	Timeout                        // Config.Timeout or the context's deadline passed
	Protocol                       // Codex, the provider or the model did not do what the run needs
	Canceled                       // the context was canceled
	Authentication                 // Open found no ChatGPT login, or a Turn's was rejected
)

// String returns the kind in words, such as "invalid input".
func (k Kind) String() string {
	names := [...]string{"invalid input", "unavailable", "timeout", "protocol", "canceled", "authentication"}
	if k < 1 || int(k) > len(names) {
		return "Kind(" + strconv.Itoa(int(k)) + ")"
	}
	return names[k-1]
}

// Reason is the exact cause of an [Error], and the outcome on the bill of a run
// that failed. Each value is its name in snake case, such as "no_call" for
// [ReasonNoCall]. The values are stable; later releases may add more.
type Reason string

// Reasons of kind [InvalidInput].
const (
	ReasonInvalidConfig       Reason = fault.InvalidConfig
	ReasonInvalidRequest      Reason = fault.InvalidRequest // the input, a tool, or a tool's result
	ReasonInvalidSchema       Reason = fault.InvalidSchema
	ReasonInvalidConversation Reason = fault.InvalidConversation // damaged, or from a newer release
	ReasonNotLockedDown       Reason = fault.NotLockedDown       // a setting of Codex that Terra cannot switch off
)

// Reasons of kind [Unavailable].
const (
	ReasonStartFailed       Reason = fault.StartFailed   // Codex could not be started
	ReasonProcessFailed     Reason = fault.ProcessFailed // it crashed or closed its pipes; see Error.Stderr
	ReasonThreadInUse       Reason = fault.ThreadInUse   // another process has the thread open
	ReasonOverBudget        Reason = fault.OverBudget    // a label's budget is spent
	ReasonLedgerBacklog     Reason = fault.LedgerBacklog // too many bills are undelivered
	ReasonLedgerClosed      Reason = fault.LedgerClosed
	ReasonLedgerUnavailable Reason = fault.LedgerUnavailable // the ledger's store does not answer
	ReasonUnpricedModel     Reason = fault.UnpricedModel     // a budget or a cap cannot count a model without a price
	ReasonOverCap           Reason = fault.OverCap           // MaxCents or a Cap does not cover another request
	ReasonPoolClosed        Reason = fault.PoolClosed
	ReasonTurnOver          Reason = fault.TurnOver // Respond came after the turn had ended
	ReasonInternal          Reason = fault.Internal // a panic in a stage, or in a job of Each
)

// The reasons of kinds [Timeout] and [Canceled].
const (
	ReasonTimeout  Reason = fault.Timeout
	ReasonCanceled Reason = fault.Canceled
)

// Reasons of kind [Authentication].
const (
	ReasonNotLoggedIn Reason = fault.NotLoggedIn // logged out, or not with ChatGPT

	// ReasonUnauthorized is the provider's 401. From Run it has kind [Protocol],
	// like every other failed turn.
	ReasonUnauthorized Reason = fault.Unauthorized
)

// Reasons of kind [Protocol] that lie with the model.
const (
	ReasonNoCall           Reason = fault.NoCall
	ReasonNoAnswer         Reason = fault.NoAnswer // an agent's turn had no message but commentary
	ReasonSeveralCalls     Reason = fault.SeveralCalls
	ReasonWrongTool        Reason = fault.WrongTool
	ReasonInvalidArguments Reason = fault.InvalidArguments // see Error.Violations
	ReasonTooManyRounds    Reason = fault.TooManyRounds
	ReasonTooManyCalls     Reason = fault.TooManyCalls
	ReasonRefusal          Reason = fault.Refusal   // it declined to answer
	ReasonOutputCut        Reason = fault.OutputCut // its answer stopped at the provider's limit
)

// Reasons of kind [Protocol] that lie with the provider.
const (
	ReasonUsageLimit          Reason = fault.UsageLimit // see Error.ResetsAt
	ReasonRateLimit           Reason = fault.RateLimit
	ReasonContextExceeded     Reason = fault.ContextExceeded
	ReasonProviderUnavailable Reason = fault.ProviderUnavailable // overloaded, failing or unreachable
	ReasonModelNotServed      Reason = fault.ModelNotServed      // retired, or not on this plan
	ReasonTurnFailed          Reason = fault.TurnFailed          // any other failure; see Error.ProviderCode
	ReasonRerouted            Reason = fault.Rerouted            // another model took the turn
	ReasonInvalidUsage        Reason = fault.InvalidUsage
	ReasonMissingUsage        Reason = fault.MissingUsage
)

// Reasons of kind [Protocol] that lie with Codex.
const (
	ReasonMalformedMessage Reason = fault.MalformedMessage
	ReasonMessageTooLarge  Reason = fault.MessageTooLarge
	ReasonOutOfScope       Reason = fault.OutOfScope     // a message for another request, thread or turn
	ReasonUnknownEvent     Reason = fault.UnknownEvent   // see Config.AllowUnknownEvents
	ReasonForbiddenEvent   Reason = fault.ForbiddenEvent // a sign that the lock-down does not hold
	ReasonRequestRefused   Reason = fault.RequestRefused
	ReasonThreadNotFound   Reason = fault.ThreadNotFound
	ReasonInterrupted      Reason = fault.Interrupted
)
