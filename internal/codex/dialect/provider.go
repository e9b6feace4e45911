package dialect

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/pipeline"
)

type turnError struct {
	Message string         `json:"message"`
	Details string         `json:"additionalDetails"`
	Info    jsontext.Value `json:"codexErrorInfo"`
}

// unexpectedStatus is how a message begins for an HTTP error. Codex 0.153.4 names the
// status nowhere else.
var unexpectedStatus = regexp.MustCompile(`^unexpected status (\d{3}) `)

// code reads Info, which is a name or an object with the name as its one key.
func (e turnError) code() (name string, httpStatus int) {
	if json.Unmarshal(e.Info, &name) == nil {
		if m := unexpectedStatus.FindStringSubmatch(e.Message); m != nil {
			httpStatus, _ = strconv.Atoi(m[1]) // it is three digits
		}
		return name, httpStatus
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
	"modelNotFound":                  fault.ModelNotServed,
	"cyberPolicy":                    fault.Refusal,
	"bioPolicy":                      fault.Refusal,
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

// The beginnings of Codex's messages for a request that the provider had accepted. Its
// code does not tell: it calls every retry a disconnection.
const (
	disconnected = "stream disconnected"
	cutShort     = "Incomplete response returned"
)

// A process that finds another user's login in its home breaks off its requests with the
// first message, and makes no more, with the second.
const (
	networkRevoked     = "application network permission was revoked"
	networkUnavailable = "application network policy is unavailable"
)

// turnedAway reports whether the request that failed with e was refused, or never arrived.
func (d *Dialect) turnedAway(e turnError) bool {
	code, status := e.code()
	unexplained := status == 0 && e.classify().Reason == fault.TurnFailed
	switch {
	case strings.Contains(e.Message, disconnected), strings.Contains(e.Message, cutShort), strings.Contains(e.Message, networkRevoked):
		return false
	case fault.IsGatewayTimeout(status), unexplained && e.Message == "":
		return false
	case providerReasons[code] == fault.Refusal, unexplained && !strings.HasPrefix(e.Message, "{"):
		// These read the same in an HTTP error and in mid-stream. A shared process does not
		// say whose stream it was.
		return !d.stream.opened && !d.server.Shared
	}
	return true
}

// stream tells whether the latest request got a stream that has not been reported. Codex
// updates the rate limits once for each stream, after the usage if there is any.
type stream struct {
	opened   bool
	reported bool  // new usage has come, and its update of the limits has not
	total    int64 // of the latest usage
}

func (s *stream) usage(total int64) {
	s.reported = total != s.total
	s.total = total
}

func (s *stream) limits() {
	s.opened = !s.reported
	s.reported = false
}

func (e turnError) classify() fault.Complaint {
	code, status := e.code()
	early, _ := wire.Diagnose(e.Message)
	known := providerReasons[code]
	// These codes are also those of a retry, and say nothing of its cause.
	vague := code == "other" || code == "responseStreamDisconnected"
	switch {
	case vague && (early == fault.Unauthorized || renewalFailed.MatchString(e.Message)):
		return fault.Complaint{Reason: fault.Unauthorized}
	case strings.Contains(e.Message, networkRevoked), strings.Contains(e.Message, networkUnavailable):
		return fault.Complaint{Reason: fault.ProcessFailed, Cure: "Codex's login changed during the run. Try again."}
	case strings.Contains(e.Message, cutShort+", reason: content_filter"):
		return fault.Complaint{Reason: fault.Refusal}
	case strings.Contains(e.Message, cutShort): // older releases of Codex call it a disconnection
		return fault.Complaint{Reason: fault.OutputCut}
	}
	said := fault.OfProvider(status, e.Message)
	switch {
	case said.Reason != "" && (vague || status != 0 || said.Reason == known):
		return said
	case vague && (early == fault.ProviderUnavailable || strings.HasPrefix(e.Message, disconnected)):
		return fault.Complaint{Reason: fault.ProviderUnavailable}
	}
	return fault.Complaint{Reason: cmp.Or(known, fault.TurnFailed)}
}

// apiKey matches a key that the provider's message quotes.
var apiKey = regexp.MustCompile(`\bsk-[\w*-]+`)

// cause returns the message as an error may show it.
func (e turnError) cause() string {
	if strings.Contains(e.Message, wire.NoRenewal) {
		return "the provider refused Codex's login, and it could not be renewed"
	}
	return fmt.Sprintf("%.500s", apiKey.ReplaceAllString(e.Message, "[key]"))
}

func (d *Dialect) providerFailure(e turnError) *pipeline.Failure {
	code, status := e.code()
	complaint := e.classify()
	what := "the turn failed"
	switch complaint.Reason {
	case fault.Unauthorized:
		status = http.StatusUnauthorized
	case fault.OutputCut:
		what = "the provider cut the model's output short"
	case fault.ModelNotServed:
		what = fmt.Sprintf("the model %q is not served", d.policy.Model)
	}
	failure := pipeline.Failf(complaint.Reason, "%s: %s", what, cmp.Or(e.cause(), "Codex gave no cause"))
	failure.Cure = complaint.Cure
	failure.Provider = &pipeline.ProviderError{Code: code, HTTPStatus: status, Rejected: complaint.Rejected}
	// A limit that has a cure of its own does not pass with time.
	if complaint.Cure == "" && (complaint.Reason == fault.UsageLimit || complaint.Reason == fault.RateLimit) {
		failure.ResetsAt = d.resetsAt
	}
	return failure
}

func (d *Dialect) providerError(f *pipeline.Frame) {
	var p struct {
		Error     turnError `json:"error"`
		WillRetry bool      `json:"willRetry"`
	}
	if !d.decode(f.Method, f.Params, &p) {
		return
	}
	if p.WillRetry {
		d.retrying(p.Error)
	} else {
		d.turnFailed(p.Error)
	}
}

// turnFailed takes the provider's last error, which Codex reports twice.
func (d *Dialect) turnFailed(e turnError) {
	if !d.turn.failed {
		d.turn.failed = true
		d.emit(pipeline.RequestFailed{Refused: d.turnedAway(e), Cause: e.cause()})
	}
	d.emit(d.providerFailure(e))
}

// Renew is the command that has the login renewed. Codex finds the new one in its
// home at its next retry.
type Renew struct{ pipeline.Handshake }

func (d *Dialect) retrying(e turnError) {
	code, status := e.code()
	e.Message = cmp.Or(e.Details, e.Message)
	d.turn.inMessage = false
	d.turn.rawAnswer = false
	refused := d.turnedAway(e)
	d.stream.opened = false
	complaint := e.classify()
	// A spent limit stays spent for hours, a model or a part that is refused stays
	// refused, and an output that was too long would be paid for again.
	hopeless := complaint.Reason == fault.UsageLimit || complaint.Reason == fault.ModelNotServed ||
		complaint.Reason == fault.OutputCut || complaint.Rejected != 0
	if hopeless {
		// Codex may yet send the request again. That matters only if it would be accepted.
		d.turn.failed = true
		d.emit(pipeline.RequestFailed{Refused: refused, Retried: !refused, Cause: e.cause()})
		// After a provider's error the final stage waits for the turn to end.
		d.emit(pipeline.Interrupt{ThreadID: d.scope.ThreadID, TurnID: d.scope.TurnID})
		d.emit(d.providerFailure(e))
		return
	}
	d.emit(pipeline.RequestFailed{Refused: refused, Retried: true, Cause: e.cause()})
	d.policy.Log.Info("terra: Codex is retrying a provider request", "code", code, "status", status)
	if strings.Contains(e.Message, wire.NoRenewal) && !d.renewed {
		d.renewed = true
		d.emit(Renew{})
	}
}
