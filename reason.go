package terra

import "strconv"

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
// that failed. The values are stable; later releases may add more.
type Reason string

// Reasons of kind [InvalidInput].
const (
	ReasonInvalidConfig  Reason = "invalid_config"
	ReasonInvalidRequest Reason = "invalid_request" // the input, a tool, or a tool's result
	ReasonInvalidSchema  Reason = "invalid_schema"
)

// Reasons of kind [Unavailable].
const (
	ReasonStartFailed   Reason = "start_failed"   // Codex could not be started
	ReasonProcessFailed Reason = "process_failed" // it crashed or closed its pipes; see Error.Stderr
	ReasonThreadInUse   Reason = "thread_in_use"  // another process has the thread open
	ReasonOverBudget    Reason = "over_budget"    // a label's budget is spent
	ReasonLedgerBacklog Reason = "ledger_backlog" // too many bills are undelivered
	ReasonLedgerClosed  Reason = "ledger_closed"
	ReasonTurnOver      Reason = "turn_over" // Respond came after the turn had ended
	ReasonInternal      Reason = "internal"  // a panic in a stage, or in a job of Each
)

// The reasons of kinds [Timeout] and [Canceled].
const (
	ReasonTimeout  Reason = "timeout"
	ReasonCanceled Reason = "canceled"
)

// Reasons of kind [Authentication].
const (
	ReasonNotLoggedIn Reason = "not_logged_in" // logged out, or not with ChatGPT

	// ReasonUnauthorized is the provider's 401. From Run it has kind [Protocol],
	// like every other failed turn.
	ReasonUnauthorized Reason = "unauthorized"
)

// Reasons of kind [Protocol] that lie with the model.
const (
	ReasonNoCall           Reason = "no_call"
	ReasonSeveralCalls     Reason = "several_calls"
	ReasonWrongTool        Reason = "wrong_tool"
	ReasonInvalidArguments Reason = "invalid_arguments" // see Error.Violations
	ReasonTooManyRounds    Reason = "too_many_rounds"
)

// Reasons of kind [Protocol] that lie with the provider.
const (
	ReasonUsageLimit          Reason = "usage_limit" // see Error.ResetsAt
	ReasonRateLimit           Reason = "rate_limit"
	ReasonContextExceeded     Reason = "context_exceeded"
	ReasonProviderUnavailable Reason = "provider_unavailable" // overloaded, failing or unreachable
	ReasonTurnFailed          Reason = "turn_failed"          // any other failure; see Error.ProviderCode
	ReasonRerouted            Reason = "rerouted"             // another model took the turn
	ReasonInvalidUsage        Reason = "invalid_usage"
	ReasonMissingUsage        Reason = "missing_usage"
)

// Reasons of kind [Protocol] that lie with Codex.
const (
	ReasonMalformedMessage Reason = "malformed_message"
	ReasonMessageTooLarge  Reason = "message_too_large"
	ReasonOutOfScope       Reason = "out_of_scope"    // a message for another request, thread or turn
	ReasonUnknownEvent     Reason = "unknown_event"   // see Config.AllowUnknownEvents
	ReasonForbiddenEvent   Reason = "forbidden_event" // a sign that the lock-down does not hold
	ReasonRequestRefused   Reason = "request_refused"
	ReasonThreadNotFound   Reason = "thread_not_found"
	ReasonInterrupted      Reason = "interrupted"
)

func (r Reason) kind() Kind {
	switch r {
	case ReasonInvalidConfig, ReasonInvalidRequest, ReasonInvalidSchema:
		return InvalidInput
	case ReasonStartFailed, ReasonProcessFailed, ReasonThreadInUse, ReasonOverBudget,
		ReasonLedgerBacklog, ReasonLedgerClosed, ReasonTurnOver, ReasonInternal:
		return Unavailable
	case ReasonTimeout:
		return Timeout
	case ReasonCanceled:
		return Canceled
	case ReasonNotLoggedIn, ReasonUnauthorized:
		return Authentication
	default:
		return Protocol
	}
}
