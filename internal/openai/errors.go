package openai

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/direct"
	"github.com/codex-terra/terra/internal/fault"
)

type apiError struct {
	Type    string         `json:"type"`
	Code    jsontext.Value `json:"code"` // llama.cpp's is a number
	Message string         `json:"message"`
}

// codes has the reasons that only an error's code tells.
var codes = map[string]fault.Reason{
	"rate_limit_exceeded":            fault.RateLimit,
	"server_is_overloaded":           fault.ProviderUnavailable,
	"slow_down":                      fault.ProviderUnavailable,
	"usage_limit_reached":            fault.UsageLimit,
	"billing_hard_limit_reached":     fault.UsageLimit,
	"DeploymentNotFound":             fault.ModelNotServed,
	"image_content_policy_violation": fault.Refusal,
	"misalignment_policy_violation":  fault.Refusal,
	"invalid_prompt":                 fault.TurnFailed,
}

func (d *decoder) Status(status int, body []byte) *direct.Problem {
	problem := readError(status, body)
	switch {
	case d.included && strings.Contains(problem.Message, "Encrypted content is not supported"):
		d.api.withoutReasoning.Store(d.model, true)
		problem.Mended = true
	case d.hasGrammar && strings.Contains(problem.Message, "Failed to initialize samplers"):
		d.api.llama.noGrammar.Store(true)
		problem.Mended = true
	case !d.forLlama && d.api.llama.props.Load() != nil: // it has become known since
		problem.Mended = status == http.StatusBadRequest || status == http.StatusInternalServerError
	}
	return problem
}

// readError reads the body of a status, or an event if status is zero. A body that is
// not JSON is left out: a proxy's page can quote the request.
func readError(status int, body []byte) *direct.Problem {
	var wrapper struct {
		Error jsontext.Value `json:"error"`
	}
	var e apiError
	if json.Unmarshal(body, &wrapper) != nil {
		return e.problem(status)
	}
	// Whatever is not understood stays empty.
	switch wrapper.Error.Kind() {
	case '{':
		_ = json.Unmarshal(wrapper.Error, &e)
	case '"':
		_ = json.Unmarshal(wrapper.Error, &e.Message)
	default:
		_ = json.Unmarshal(body, &e)
	}
	return e.problem(status)
}

func (e *apiError) problem(status int) *direct.Problem {
	if strings.HasPrefix(e.Message, "Failed to parse input at pos") { // llama.cpp
		return direct.Unparsed()
	}
	var code string
	_ = json.Unmarshal(e.Code, &code) // a number says no more than the status
	code = cmp.Or(code, e.Type)
	p := &direct.Problem{Code: code, Message: e.Message}
	p.Complaint = fault.OfProvider(status, e.Type+" "+code+": "+e.Message)
	switch {
	case status == http.StatusUnauthorized:
		p.Reason = fault.Unauthorized
	case isOverWholeLimit(e.Message):
		p.Reason = fault.ContextExceeded
		p.Cure = "Send less at once, set a lower limit on output tokens, or raise the account's rate limit."
	case codes[code] != "":
		p.Reason = codes[code]
	case status == http.StatusPaymentRequired:
		p.Reason = fault.UsageLimit
		p.Cure = "The account has no credit left. Add some."
	case status == http.StatusNotFound && p.Reason == fault.TurnFailed:
		p.Cure = `Check the base URL, which usually ends in "/v1" ("/openai/v1" on Azure), and that the server has the Responses API.`
	case e.Type == "too_many_requests" && p.Reason == "": // Azure's, in a stream
		p.Reason = fault.RateLimit
	}
	// An error without a known cause, or one about the content, may have come after any amount of work.
	p.Free = p.Reason != "" && p.Reason != fault.Refusal && code != "invalid_prompt"
	if code == "server_error" && status == 0 {
		p.Reason = fault.ProviderUnavailable
	}
	return p
}

var tooLarge = regexp.MustCompile(`^Request too large .*: Limit (\d+), Requested (\d+)`)

// isOverWholeLimit reports whether a rate limit has refused a request that is larger than
// all that it allows. No wait helps that one, and it says nothing of the others.
func isOverWholeLimit(message string) bool {
	match := tooLarge.FindStringSubmatch(message)
	if match == nil {
		return false
	}
	limit, _ := strconv.Atoi(match[1])
	requested, _ := strconv.Atoi(match[2])
	return requested > limit
}
