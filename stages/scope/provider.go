package scope

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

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

func (s *scope) providerFailure(e turnError) *pipeline.Failure {
	code, status := e.code()
	reason := cmp.Or(providerReasons[code], fault.TurnFailed)
	switch {
	case status == 401:
		reason = fault.Unauthorized
	case code == "other" && renewalFailed.MatchString(e.Message):
		reason, status = fault.Unauthorized, 401
	case status == 429:
		reason = fault.RateLimit
	case status/100 == 4 && status != 408:
		reason = fault.TurnFailed
	case strings.Contains(e.Message, "Incomplete response returned"):
		reason = fault.TurnFailed // older releases of Codex call it a disconnection
	case code == "other" && strings.HasPrefix(e.Message, "stream disconnected"):
		reason = fault.ProviderUnavailable
	}
	failure := pipeline.Failf(reason, "the turn failed: %.500s", cmp.Or(e.Message, "Codex gave no cause"))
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
		code, status := p.Error.code()
		s.Log.Info("terra: Codex is retrying a provider request", "code", code, "status", status)
		s.emit(pipeline.Retry{Cause: fmt.Sprintf("%.500s", cmp.Or(p.Error.Details, p.Error.Message))})
	default:
		s.emit(s.providerFailure(p.Error))
	}
}

// rateLimits notes when work can resume: at the latest reset of the windows
// that are used up. It is a hint, so a shape that does not fit is ignored.
func (s *scope) rateLimits(f *pipeline.Frame) {
	type window struct {
		Used     float64 `json:"usedPercent"`
		ResetsAt int64   `json:"resetsAt"`
	}
	var p struct {
		Limits struct {
			Primary   window `json:"primary"`
			Secondary window `json:"secondary"`
		} `json:"rateLimits"`
	}
	_ = json.Unmarshal(f.Params, &p)
	for _, w := range []window{p.Limits.Primary, p.Limits.Secondary} {
		if at := time.Unix(w.ResetsAt, 0); w.Used >= 100 && w.ResetsAt > 0 && at.After(s.resetsAt) {
			s.resetsAt = at
		}
	}
}
