package fakeserver

import (
	"net/http"
	"strconv"
	"strings"
)

// Failure is a way for the provider to fail a round. [Round.Times] says how often.
type Failure int

// The failures.
const (
	Unauthorized    Failure = iota + 1 // HTTP 401
	UsageLimit                         // the plan's limit, which resets at ResetsAt
	RateLimit                          // HTTP 429
	Overloaded                         // the model is at capacity
	ServerError                        // HTTP 500, with a Retry-After of zero so that retries do not wait
	ContextExceeded                    // the input does not fit
	Incomplete                         // the response stops at the output limit with no item, having used Usage
	StreamCut                          // the round's output arrives, but not its end
	Hang                               // the round's output arrives, and then nothing
	Retired                            // the model is no longer served
	ContentFilter                      // a filter stops the response with no item, having used Usage
	EarlyBreak                         // the response begins, and its stream ends before any item
)

// ResetsAt is the Unix time at which a [UsageLimit] says it resets.
const ResetsAt = 1_900_000_000

// Error is a provider's error, spelt out.
type Error struct {
	// Status is the HTTP status. If it is zero, the response begins and the error
	// comes in its stream. The provider then charges the round's Usage, and does not
	// report it.
	Status int

	// Type, Code and Message are the fields of the error.
	Type, Code, Message string

	// Body, if set, is the whole body that goes with Status.
	Body string

	// Header is added to the response, as for Retry-After.
	Header map[string]string
}

func (e Error) isSet() bool { return e.Status != 0 || e.Code != "" || e.Message != "" }

func (e Error) hasHeader(name string) bool {
	for key := range e.Header {
		if strings.EqualFold(key, name) {
			return true
		}
	}
	return false
}

const retiredMessage = "The requested model has been retired."

// providerError returns the error with which the provider answers r, if any.
func (r Round) providerError() (_ Error, ok bool) {
	e := Error{Header: r.Error.Header}
	switch r.Failure {
	case Unauthorized:
		e.Status = http.StatusUnauthorized
		e.Message = "The credentials are not valid."
	case UsageLimit:
		e.Status = http.StatusTooManyRequests
		e.Body = `{"error":{"type":"usage_limit_reached","message":"The usage limit is reached.","resets_at":` + strconv.Itoa(ResetsAt) + `}}`
		e.Header = map[string]string{"X-Codex-Primary-Used-Percent": "100", "X-Codex-Primary-Reset-At": strconv.Itoa(ResetsAt)}
	case RateLimit:
		e.Status = http.StatusTooManyRequests
		e.Code = "rate_limit_exceeded"
		e.Message = "The rate limit is reached."
	case ServerError:
		e.Status = http.StatusInternalServerError
		e.Type = "server_error"
		e.Message = "The server had an error."
		if e.Header == nil {
			e.Header = map[string]string{"Retry-After": "0"}
		}
	case Retired:
		e.Status = http.StatusBadRequest
		e.Code = "model_not_found"
		e.Message = retiredMessage
	case Overloaded:
		e.Code = "server_is_overloaded"
		e.Message = "The model is at capacity."
	case ContextExceeded:
		e.Code = "context_length_exceeded"
		e.Message = "The input exceeds the context window of this model."
	default:
		return r.Error, r.Error.isSet()
	}
	return e, true
}

// hasOutput reports whether the round's messages and calls are sent.
func (r Round) hasOutput() bool {
	return !r.Error.isSet() && (r.Failure == 0 || r.Failure == StreamCut || r.Failure == Hang)
}

func (r Round) fails() bool { return r.Failure != 0 || r.Error.isSet() }

// isOver reports whether a thread moves on once the round has answered so many requests.
func (r Round) isOver(requests int) bool {
	if r.fails() && r.Times > 0 {
		return requests >= r.Times
	}
	return r.hasOutput()
}

// outcome is how the round ends if its client reads all of it.
func (r Round) outcome() Outcome {
	e, isError := r.providerError()
	noUsage := r.Usage == Usage{}
	switch {
	case isError && (e.Status != 0 || r.Failure != 0 || noUsage):
		return Refused
	case isError, noUsage, r.Failure == StreamCut, r.Failure == Hang, r.Failure == EarlyBreak:
		return Lost
	default:
		return Reported
	}
}
