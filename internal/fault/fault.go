// Package fault names the ways in which the stages can fail a run. Package
// terra documents and exports each name with the same value.
package fault

// Reason is the value of a terra.Reason.
type Reason string

// Failures of the process and of the library.
const (
	Timeout  Reason = "timeout"
	Canceled Reason = "canceled"
	Process  Reason = "process_failed"
	Internal Reason = "internal"
	Config   Reason = "invalid_config"
)

// Failures of the protocol.
const (
	Malformed        Reason = "malformed_message"
	TooLarge         Reason = "message_too_large"
	OutOfScope       Reason = "out_of_scope"
	UnknownEvent     Reason = "unknown_event"
	ForbiddenEvent   Reason = "forbidden_event"
	Refused          Reason = "request_refused"
	ThreadNotFound   Reason = "thread_not_found"
	ThreadInUse      Reason = "thread_in_use"
	NoCall           Reason = "no_call"
	SeveralCalls     Reason = "several_calls"
	WrongTool        Reason = "wrong_tool"
	InvalidArguments Reason = "invalid_arguments"
	TooManyRounds    Reason = "too_many_rounds"
	InvalidUsage     Reason = "invalid_usage"
	MissingUsage     Reason = "missing_usage"
	Rerouted         Reason = "rerouted"
	Interrupted      Reason = "interrupted"
)

// Failures of the provider.
const (
	UsageLimit          Reason = "usage_limit"
	RateLimit           Reason = "rate_limit"
	Unauthorized        Reason = "unauthorized"
	ContextExceeded     Reason = "context_exceeded"
	ProviderUnavailable Reason = "provider_unavailable"
	TurnFailed          Reason = "turn_failed"
)
