package fault

import (
	"net/http"
	"regexp"
)

// Part is a part of a request that a provider can object to, and that Terra can do without.
type Part int

// The parts.
const (
	StrictSchema    Part = iota + 1 // the output schema
	StoredReasoning                 // the encrypted reasoning of earlier turns
)

// Complaint is what the error of an OpenAI service says. Zero fields are unknown.
type Complaint struct {
	Reason   Reason
	Cure     string // if it is not the reason's usual one
	Rejected Part
}

// complaints are tried in order, on an error's code and message together. Codex passes
// on the code of only some.
var complaints = []struct {
	pattern *regexp.Regexp
	Complaint
}{
	{
		regexp.MustCompile(`(?i)usage_not_included|to use Codex with your ChatGPT plan`),
		Complaint{Reason: UsageLimit, Cure: "This plan does not include Codex. Upgrade it, or log in to another account."},
	},
	{
		regexp.MustCompile(`(?i)insufficient_quota|quota exceeded|exceeded your current quota`),
		Complaint{Reason: UsageLimit, Cure: "The account has no credit left. Add some, or raise its spending limit."},
	},
	{
		regexp.MustCompile(`(?i)\bmodel\b.{0,100}\brequires a newer version of Codex`),
		Complaint{Reason: ModelNotServed, Cure: "Upgrade Codex, or choose another model."},
	},
	{
		regexp.MustCompile(`(?i)model_not_found|model not found|model is not (supported|available)|\bmodel\b.{0,100}\b` +
			`(does not exist|(is|has been|was) (retired|deprecated|shut down)|no longer (available|supported|served))`),
		Complaint{Reason: ModelNotServed},
	},
	{regexp.MustCompile(`\b(cyber|bio)_policy\b|\bcontent_filter\b`), Complaint{Reason: Refusal}},
	{regexp.MustCompile(`context_length_exceeded|exceed_context_size_error`), Complaint{Reason: ContextExceeded}},
	// vLLM, and gateways that pass a message on without its code.
	{
		regexp.MustCompile(`(?i)maximum context length|exceeds the (context window|max_model_len)`),
		Complaint{Reason: ContextExceeded},
	},
	{
		regexp.MustCompile(`(?i)invalid_json_schema|invalid schema for response_format`),
		Complaint{Reason: TurnFailed, Rejected: StrictSchema},
	},
	{
		regexp.MustCompile(`(?i)invalid_encrypted_content|encrypted content .{0,200}could not be`),
		Complaint{Reason: TurnFailed, Rejected: StoredReasoning},
	},
}

// IsGatewayTimeout reports whether an HTTP status says that a gateway passed a request on
// and then gave up waiting. The provider may charge for it, so it is lost and not refused.
func IsGatewayTimeout(status int) bool {
	const cloudflareTimeout = 524
	return status == http.StatusGatewayTimeout || status == cloudflareTimeout
}

// OfProvider reads a provider's error. status is its HTTP status, or zero if there is
// none, and text is its code and its message.
func OfProvider(status int, text string) Complaint {
	switch {
	case status == http.StatusUnauthorized:
		return Complaint{Reason: Unauthorized}
	case status == http.StatusRequestEntityTooLarge:
		return Complaint{
			Reason: ContextExceeded,
			Cure:   "Send less at a time, or raise the limit on a request's size in the server or its proxy.",
		}
	case status == http.StatusRequestTimeout, status >= http.StatusInternalServerError:
		return Complaint{Reason: ProviderUnavailable}
	}
	for _, known := range complaints {
		if known.pattern.MatchString(text) {
			return known.Complaint
		}
	}
	switch {
	case status == http.StatusTooManyRequests:
		return Complaint{Reason: RateLimit}
	case status >= http.StatusBadRequest:
		return Complaint{Reason: TurnFailed}
	}
	return Complaint{}
}
