package fakeserver

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// ollamaError returns the error with which Ollama answers r, if any.
func (r Round) ollamaError(model string) (_ Error, ok bool) {
	switch r.Failure {
	case Retired:
		return Error{Status: http.StatusNotFound, Message: fmt.Sprintf("model '%s' not found", model)}, true
	case ContextExceeded:
		return Error{Status: http.StatusBadRequest, Message: ollamaTooLong}, true
	case Overloaded:
		return Error{Status: http.StatusServiceUnavailable, Message: "server busy, please try again.  maximum pending requests exceeded"}, true
	case UsageLimit:
		return Error{Status: http.StatusTooManyRequests, Message: "you have reached your usage limit"}, true
	default:
		return r.providerError()
	}
}

// sendChat writes a round in the form of Ollama's /api/chat: one JSON object a line.
func sendChat(w http.ResponseWriter, answer reply, wire chatRequest) {
	e, isError := answer.ollamaError(wire.Model)
	e.addHeaders(w)
	if isError && e.Status != 0 {
		sendStatus(w, e, object{"error": e.Message})
		return
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	if isError {
		_, _ = w.Write(encode(object{"error": e.Message}))
		return
	}
	line := func(message object) object {
		message["role"] = "assistant"
		return object{"model": wire.Model, "created_at": time.Now().UTC(), "message": message, "done": false}
	}
	parts := answer.chatParts()
	last := object{"content": ""}
	if isFalse(wire.Stream) {
		last = joinParts(parts)
		parts = nil
	}
	for _, part := range parts {
		_, _ = w.Write(encode(line(part)))
	}
	if answer.Failure == StreamCut || answer.Failure == Hang || answer.Failure == EarlyBreak {
		return
	}
	end := line(last)
	end["done"] = true
	end["done_reason"] = answer.doneReason()
	if answer.Usage != (Usage{}) {
		end["prompt_eval_count"] = answer.Usage.Input
		end["eval_count"] = answer.Usage.Output
	}
	_, _ = w.Write(encode(end))
}

func (r Round) doneReason() string {
	switch r.Failure {
	case Incomplete:
		return "length"
	case ContentFilter:
		return "content_filter" // a local Ollama has no filter
	default:
		return "stop"
	}
}

// chatParts returns the pieces of the round's message. Ollama has no phases, so
// commentary and reasoning go as thinking. It has no refusals either: one is plain text.
func (r reply) chatParts() (parts []object) {
	if !r.hasOutput() {
		return nil
	}
	if r.Reasoning != "" {
		parts = append(parts, object{"content": "", "thinking": r.Reasoning})
	}
	for _, m := range r.utterances() {
		if m.phase == "commentary" {
			parts = append(parts, object{"content": "", "thinking": m.text})
			continue
		}
		for word := range strings.SplitAfterSeq(m.text, " ") {
			parts = append(parts, object{"content": word})
		}
	}
	if r.Refusal != "" {
		parts = append(parts, object{"content": r.Refusal})
	}
	for i, c := range r.Calls {
		if !json.Valid([]byte(c.Arguments)) {
			// What Ollama cannot parse as a call, it passes on as text.
			parts = append(parts, object{"content": c.Arguments})
			continue
		}
		parts = append(parts, object{"content": "", "tool_calls": []object{{
			"id":       fmt.Sprintf("call_%d_%d%s", r.number, i, r.mark),
			"function": object{"index": i, "name": c.Name, "arguments": json.RawMessage(c.Arguments)},
		}}})
	}
	return parts
}

// joinParts returns the whole message, for a client that wants no stream.
func joinParts(parts []object) object {
	var content, thinking strings.Builder
	var calls []object
	for _, part := range parts {
		text, _ := part["content"].(string)
		content.WriteString(text)
		thought, _ := part["thinking"].(string)
		thinking.WriteString(thought)
		more, _ := part["tool_calls"].([]object)
		calls = append(calls, more...)
	}
	return object{"content": content.String(), "thinking": thinking.String(), "tool_calls": calls}
}
