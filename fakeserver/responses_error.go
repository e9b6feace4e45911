package fakeserver

import (
	"cmp"
	"io"
	"net/http"
)

// forAPIKey changes the failures that OpenAI's API spells otherwise than ChatGPT's.
func (r Round) forAPIKey() Round {
	var e Error
	switch r.Failure {
	case UsageLimit:
		e = Error{Status: http.StatusTooManyRequests, Type: "insufficient_quota", Code: "insufficient_quota", Message: "The quota is used up."}
	case Retired:
		e = Error{Status: http.StatusNotFound, Code: "model_not_found", Message: retiredMessage}
	default:
		return r
	}
	return Round{Error: e}
}

// sendStatus writes an error that is an HTTP status.
func sendStatus(w http.ResponseWriter, e Error, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(e.Status)
	if e.Body != "" {
		_, _ = io.WriteString(w, e.Body)
		return
	}
	_, _ = w.Write(encode(body))
}

func (e Error) describe() object {
	description := object{"message": e.Message, "type": cmp.Or(e.Type, "invalid_request_error"), "param": nil, "code": nil}
	if e.Code != "" {
		description["code"] = e.Code
	}
	return description
}

func (e Error) addHeaders(w http.ResponseWriter) {
	for name, value := range e.Header {
		w.Header().Set(name, value)
	}
}
