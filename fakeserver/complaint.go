package fakeserver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
)

// A complaint is how Codex words a failed request. Clients tell failures apart by
// these words, so they are Codex's own.
type complaint struct {
	message string
	info    any // a name, or an object with a name as its one key

	status      int // the provider's, or zero if the response began
	shownStatus int // the one that the notice of a retry shows

	retried       bool
	silentRetries int
}

const disconnected = "stream disconnected before completion: "

func withStatus(name string, status int) object {
	if status == 0 {
		return object{name: object{"httpStatusCode": nil}}
	}
	return object{name: object{"httpStatusCode": status}}
}

func complain(r Round, login Login) complaint {
	e, isError := r.providerError()
	switch {
	case r.Failure == Incomplete:
		return complaint{message: "Incomplete response returned, reason: max_output_tokens", info: "other"}
	case r.Failure == ContentFilter:
		return complaint{message: disconnected + "Incomplete response returned, reason: content_filter", info: "other", retried: true}
	case !isError:
		return complaint{message: disconnected + "stream closed before response.completed", info: "other", retried: true}
	}

	var body struct{ Error Error }
	if json.Unmarshal([]byte(e.Body), &body) == nil {
		e.Type = body.Error.Type
		e.Code = body.Error.Code
		e.Message = body.Error.Message
	}
	c, known := complainOfCode(e)
	switch {
	case known:
		c.status = e.Status
	case e.Status == 0:
		c = complainOfEvent(e)
	default:
		c = complainOfStatus(e, login)
	}
	if e.Status >= 500 {
		c.silentRetries = 4
	}
	return c
}

// complainOfCode knows the errors that end a turn, in a stream or with a status.
func complainOfCode(e Error) (_ complaint, known bool) {
	c, known := map[string]complaint{
		"usage_limit_reached":     {message: "You’ve hit your usage limit.", info: "usageLimitExceeded"},
		"usage_not_included":      {message: "To use Codex with your ChatGPT plan, upgrade to Plus.", info: "usageLimitExceeded"},
		"insufficient_quota":      {message: "Quota exceeded. Check your plan and billing details.", info: "usageLimitExceeded"},
		"server_is_overloaded":    {message: "Selected model is at capacity.", info: "serverOverloaded"},
		"context_length_exceeded": {message: "Codex ran out of room in the model's context window.", info: "contextWindowExceeded"},
		"model_not_found":         {message: e.Message, info: "modelNotFound"},
		"cyber_policy":            {message: e.Message, info: "cyberPolicy"},
		"bio_policy":              {message: e.Message, info: "bioPolicy"},
	}[cmp.Or(e.Code, e.Type)]
	return c, known
}

func complainOfEvent(e Error) complaint {
	switch e.Code {
	case "invalid_prompt":
		return complaint{message: e.Message, info: "other"}
	case "rate_limit_exceeded":
		return complaint{message: "rate limit exceeded: " + e.Message, info: "rateLimitExceeded", retried: true}
	default:
		return complaint{message: disconnected + e.Message, info: "other", retried: true}
	}
}

func complainOfStatus(e Error, login Login) complaint {
	c := complaint{status: e.Status, retried: true, info: "other"}
	switch {
	case e.Status == http.StatusBadRequest:
		c.message = cmp.Or(e.Body, string(encode(object{"error": e.describe()})))
		c.retried = false
	case e.Status == http.StatusUnauthorized && login == ChatGPT:
		// This is Codex failing to renew its login, as it does behind a Provider.
		c.message = "error sending request for url (https://login.invalid/oauth/token)"
		c.silentRetries = 1
	case e.Status == http.StatusTooManyRequests:
		c.message = "exceeded retry limit, last status: 429 Too Many Requests"
		c.info = withStatus("responseTooManyFailedAttempts", e.Status)
		c.shownStatus = e.Status
		c.retried = e.hasHeader("Retry-After")
	case e.Status == http.StatusInternalServerError:
		c.message = "We’re currently experiencing high demand, which may cause temporary errors."
		c.info = "internalServerError"
	default:
		c.message = fmt.Sprintf("unexpected status %d %s: %s, url: http://provider.invalid/v1/responses",
			e.Status, http.StatusText(e.Status), cmp.Or(e.Message, e.Body))
		c.info = withStatus("httpConnectionFailed", e.Status)
		c.shownStatus = e.Status
	}
	return c
}
