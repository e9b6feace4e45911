package scope

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/pipeline"
)

type turnError struct {
	Message string         `json:"message"`
	Details string         `json:"additionalDetails"`
	Info    jsontext.Value `json:"codexErrorInfo"`
}

// code reads Info, which is a name or an object with the name as its one key.
func (e turnError) code() (name string, httpStatus int) {
	if json.Unmarshal(e.Info, &name) == nil {
		return name, 0
	}
	var object map[string]struct {
		Status int `json:"httpStatusCode"`
	}
	_ = json.Unmarshal(e.Info, &object) // any other shape leaves the code unknown
	for name, detail := range object {
		return name, detail.Status
	}
	return "", 0
}

var providerReasons = map[string]fault.Reason{
	"apiKeySpendLimitExceeded":       fault.UsageLimit,
	"organizationSpendLimitExceeded": fault.UsageLimit,
	"projectSpendLimitExceeded":      fault.UsageLimit,
	"sessionBudgetExceeded":          fault.UsageLimit,
	"usageLimitExceeded":             fault.UsageLimit,
	"rateLimitExceeded":              fault.RateLimit,
	"unauthorized":                   fault.Unauthorized,
	"contextWindowExceeded":          fault.ContextExceeded,
	"flexUnavailable":                fault.ProviderUnavailable,
	"httpConnectionFailed":           fault.ProviderUnavailable,
	"internalServerError":            fault.ProviderUnavailable,
	"policyCapacityUnavailable":      fault.ProviderUnavailable,
	"responseStreamConnectionFailed": fault.ProviderUnavailable,
	"responseStreamDisconnected":     fault.ProviderUnavailable,
	"responseTooManyFailedAttempts":  fault.ProviderUnavailable,
	"serverOverloaded":               fault.ProviderUnavailable,
}

// renewalFailed matches what Codex reports in place of a 401 when it has tried to
// renew its login, and the login service has not given a clear answer.
var renewalFailed = regexp.MustCompile(`^Failed to refresh token|^error sending request for url \(\S+/oauth/token\)`)

// notServed matches how OpenAI refuses a model that is retired, unknown or not part
// of the plan. Codex has a code for only some of these, and older releases for none.
var notServed = regexp.MustCompile(`(?i)model_not_found|\bmodel\b.{0,100}\b(does not exist|(is|has been|was) (retired|deprecated|shut down)|` +
	`no longer (available|supported|served))|model is not (supported|available)`)

const cutShort = "Incomplete response returned"

// classify returns the reason for an error, and the HTTP status behind it.
func (e turnError) classify() (_ fault.Reason, httpStatus int) {
	code, status := e.code()
	early, _ := codex.Diagnose(e.Message)
	switch {
	case status == 401, code == "other" && (early == fault.Unauthorized || renewalFailed.MatchString(e.Message)):
		return fault.Unauthorized, 401
	case status == 429:
		return fault.RateLimit, status
	case strings.Contains(e.Message, cutShort+", reason: content_filter"):
		return fault.Refusal, status
	case strings.Contains(e.Message, cutShort): // older releases of Codex call it a disconnection
		return fault.OutputCut, status
	case (code == "other" || status/100 == 4) && notServed.MatchString(e.Message), code == "modelNotFound":
		return fault.ModelNotServed, status
	case status/100 == 4 && status != 408:
		return fault.TurnFailed, status
	case code == "other" && (early == fault.ProviderUnavailable || strings.HasPrefix(e.Message, "stream disconnected")):
		return fault.ProviderUnavailable, status
	}
	return cmp.Or(providerReasons[code], fault.TurnFailed), status
}

func (s *scope) providerFailure(e turnError) *pipeline.Failure {
	code, _ := e.code()
	reason, status := e.classify()
	what := "the turn failed"
	switch reason {
	case fault.OutputCut:
		what = "the provider cut the model's output short"
	case fault.ModelNotServed:
		what = fmt.Sprintf("the model %q is not served; choose another in Config.Model, or in the request's Model", s.Thread.Model)
	}
	failure := pipeline.Failf(reason, "%s: %.500s", what, cmp.Or(e.Message, "Codex gave no cause"))
	failure.Provider = &pipeline.ProviderError{Code: code, HTTPStatus: status}
	if reason == fault.UsageLimit || reason == fault.RateLimit {
		failure.Provider.ResetsAt = s.resetsAt
	}
	return failure
}

func (s *scope) providerError(f *pipeline.Frame) {
	var p struct {
		Error     turnError `json:"error"`
		WillRetry bool      `json:"willRetry"`
	}
	switch {
	case !s.decode(f.Method, f.Params, &p):
	case p.WillRetry:
		s.retrying(p.Error)
	default:
		s.emit(s.providerFailure(p.Error))
	}
}

// retrying stops a retry that is of no use: a spent limit stays spent for hours,
// and an output that was too long would be paid for again.
func (s *scope) retrying(e turnError) {
	code, status := e.code()
	e.Message = cmp.Or(e.Details, e.Message)
	s.emit(pipeline.Retry{Cause: fmt.Sprintf("%.500s", e.Message)})
	if providerReasons[code] != fault.UsageLimit && !strings.Contains(e.Message, cutShort+", reason: max_output_tokens") {
		s.Log.Info("terra: Codex is retrying a provider request", "code", code, "status", status)
		return
	}
	// After a provider's error the final stage waits for Codex to end the turn.
	s.emit(pipeline.Write{Line: codex.Interrupt(s.known.ThreadID, s.known.TurnID)})
	s.emit(s.providerFailure(e))
}
