package fakeserver

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// respond writes a round in the form of the Responses API.
func respond(w http.ResponseWriter, r Round, number int, mark string) {
	if refuse(w, r.Failure) {
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	if r.Rerouted != "" {
		w.Header().Set("OpenAI-Model", r.Rerouted)
	}
	event := func(kind string, data object) {
		data["type"] = kind
		_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n", kind, encode(data))
	}
	defer func() { _ = http.NewResponseController(w).Flush() }()

	response := object{"id": fmt.Sprint("resp_", number)}
	event("response.created", object{"response": response})
	if r.Failure.advances() {
		streamOutput(event, r, number, mark)
	}
	if u := r.Usage; u != (Usage{}) {
		response["usage"] = object{
			"input_tokens": u.Input, "input_tokens_details": object{"cached_tokens": u.Cached, "cache_write_tokens": u.CacheWrite},
			"output_tokens": u.Output, "output_tokens_details": object{"reasoning_tokens": u.Reasoning},
			"total_tokens": u.Input + u.Output,
		}
	}
	fail := func(code string) {
		event("response.failed", object{"response": object{"id": response["id"], "error": object{"code": code, "message": code}}})
	}
	switch r.Failure {
	case StreamCut, Hang:
	case Overloaded:
		fail("server_is_overloaded")
	case ContextExceeded:
		fail("context_length_exceeded")
	case Incomplete:
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
		event("response.incomplete", object{"response": response})
	default:
		event("response.completed", object{"response": response})
	}
}

func streamOutput(event func(string, object), r Round, number int, mark string) {
	if r.Reasoning != "" {
		event("response.output_item.done", object{"item": r.reasoning(fmt.Sprint("rs_", number))})
	}
	for i, m := range r.utterances() {
		id := fmt.Sprintf("msg_%d_%d%s", number, i, mark)
		event("response.output_item.added", object{"item": utterance{phase: m.phase}.item(id)})
		for word := range strings.SplitAfterSeq(m.text, " ") {
			event("response.output_text.delta", object{"item_id": id, "delta": word})
		}
		event("response.output_item.done", object{"item": m.item(id)})
	}
	if r.Refusal != "" {
		item := utterance{phase: "final_answer"}.item(fmt.Sprint("refusal_", number))
		event("response.output_item.added", object{"item": item})
		item["content"] = []object{{"type": "refusal", "refusal": r.Refusal}}
		event("response.output_item.done", object{"item": item})
	}
	for i, c := range r.Calls {
		event("response.output_item.done", object{"item": c.item(fmt.Sprintf("call_%d_%d", number, i), mark)})
	}
}

// refuse writes the failures that are an HTTP status.
func refuse(w http.ResponseWriter, f Failure) (refused bool) {
	status, detail := http.StatusTooManyRequests, object{"message": "scripted failure"}
	switch f {
	case RateLimit:
	case UsageLimit:
		w.Header().Set("X-Codex-Primary-Used-Percent", "100")
		w.Header().Set("X-Codex-Primary-Reset-At", strconv.Itoa(ResetsAt))
		detail["type"], detail["resets_at"] = "usage_limit_reached", ResetsAt
	case Unauthorized:
		status = http.StatusUnauthorized
	case Retired:
		status, detail = http.StatusBadRequest, object{"message": retiredMessage, "code": "model_not_found"}
	case ServerError:
		status = http.StatusInternalServerError
	default:
		return false
	}
	w.WriteHeader(status)
	_, _ = w.Write(encode(object{"error": detail}))
	return true
}

func (r Round) reasoning(id string) object {
	return object{"type": "reasoning", "id": id, "summary": []object{}, "encrypted_content": r.Reasoning}
}

func (m utterance) item(id string) object {
	return object{
		"type": "message", "id": id, "role": "assistant", "phase": m.phase,
		"content": []object{{"type": "output_text", "text": m.text}},
	}
}

func (c ToolCall) item(id, mark string) object {
	return object{"type": "function_call", "id": "fc_" + id + mark, "call_id": id, "name": c.Name, "arguments": c.Arguments}
}
