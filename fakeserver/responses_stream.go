package fakeserver

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// An eventStream collects the events of one response. They are written with format
// strings, which take a fraction of the time of maps: benchmarks share a processor
// with the provider.
type eventStream struct {
	reply
	model string

	events   bytes.Buffer
	sequence int
	items    []string // those that are done
}

// sendResponse writes a round in the form of the Responses API.
func sendResponse(w http.ResponseWriter, answer reply, wire responsesRequest) {
	e, isError := answer.providerError()
	e.addHeaders(w)
	if isError && e.Status != 0 {
		sendStatus(w, e, object{"error": e.describe()})
		return
	}
	if answer.Rerouted != "" {
		w.Header().Set("OpenAI-Model", answer.Rerouted)
	}
	s := &eventStream{reply: answer, model: cmp.Or(answer.Rerouted, wire.Model)}
	begun := s.response("in_progress", `"error":null,"incomplete_details":null,"usage":null`)
	s.event("response.created", `"response":%s`, begun)
	s.event("response.in_progress", `"response":%s`, begun)
	if answer.hasOutput() {
		s.output()
	}
	final := s.end()
	if !wire.Stream {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(final))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = w.Write(s.events.Bytes())
}

func (s *eventStream) event(kind, format string, args ...any) {
	fmt.Fprintf(&s.events, "event: %s\ndata: {\"type\":\"%[1]s\",\"sequence_number\":%d,", kind, s.sequence)
	fmt.Fprintf(&s.events, format, args...)
	s.events.WriteString("}\n\n")
	s.sequence++
}

func (s *eventStream) response(status, rest string) string {
	const format = `{"id":"resp_%d","object":"response","created_at":%d,"status":"%s","model":%s,"output":[%s],` +
		`"instructions":null,"metadata":{},"parallel_tool_calls":true,"temperature":1,"tool_choice":"auto","tools":[],"top_p":1,%s}`
	return fmt.Sprintf(format, s.number, time.Now().Unix(), status, quote(s.model), strings.Join(s.items, ","), rest)
}

// end adds the last event, and returns its response. A stream that breaks has none.
func (s *eventStream) end() string {
	status := "completed"
	failure := "null"
	details := "null"
	usage := s.Usage.describe()
	if e, isError := s.providerError(); isError {
		status = "failed"
		failure = fmt.Sprintf(`{"code":%s,"message":%s}`, quote(e.Code), quote(e.Message))
		usage = "null"
	}
	switch s.Failure {
	case StreamCut, Hang, EarlyBreak:
		return ""
	case Incomplete:
		status = "incomplete"
		details = `{"reason":"max_output_tokens"}`
	case ContentFilter:
		status = "incomplete"
		details = `{"reason":"content_filter"}`
	}
	final := s.response(status, `"error":`+failure+`,"incomplete_details":`+details+`,"usage":`+usage)
	s.event("response."+status, `"response":%s`, final)
	return final
}

func (u Usage) describe() string {
	if u == (Usage{}) {
		return "null"
	}
	const format = `{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d},` +
		`"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":%d},"total_tokens":%d}`
	return fmt.Sprintf(format, u.Input, u.Cached, u.CacheWrite, u.Output, u.Reasoning, u.Input+u.Output)
}

func (s *eventStream) output() {
	if s.Reasoning != "" {
		item := fmt.Sprintf(`{"type":"reasoning","id":"rs_%d","summary":[],"encrypted_content":%s}`, s.number, quote(s.Reasoning))
		s.begin(item)
		s.finish(item)
	}
	for i, m := range s.utterances() {
		s.message(fmt.Sprintf("msg_%d_%d%s", s.number, i, s.mark), m, textPart)
	}
	if s.Refusal != "" {
		s.message(fmt.Sprint("refusal_", s.number), utterance{s.Refusal, "final_answer"}, refusalPart)
	}
	for i, c := range s.Calls {
		s.call(fmt.Sprintf("call_%d_%d", s.number, i), c)
	}
}

func (s *eventStream) begin(item string) {
	s.event("response.output_item.added", `"output_index":%d,"item":%s`, len(s.items), item)
}

func (s *eventStream) finish(item string) {
	s.event("response.output_item.done", `"output_index":%d,"item":%s`, len(s.items), item)
	s.items = append(s.items, item)
}

// A partKind is a kind of a message's content.
type partKind struct {
	name, field string
	partExtra   string // further fields of the part
	eventExtra  string // and of its events
}

var (
	textPart    = partKind{"output_text", "text", `,"annotations":[],"logprobs":[]`, `,"logprobs":[]`}
	refusalPart = partKind{name: "refusal", field: "refusal"}
)

func (s *eventStream) message(id string, m utterance, kind partKind) {
	item := func(status, content string) string {
		return fmt.Sprintf(`{"type":"message","id":"%s","status":"%s","role":"assistant","phase":"%s","content":[%s]}`, id, status, m.phase, content)
	}
	part := func(text string) string {
		return fmt.Sprintf(`{"type":"%s","%s":%s%s}`, kind.name, kind.field, quote(text), kind.partExtra)
	}
	at := fmt.Sprintf(`"item_id":"%s","output_index":%d,"content_index":0`, id, len(s.items))

	s.begin(item("in_progress", ""))
	s.event("response.content_part.added", `%s,"part":%s`, at, part(""))
	for word := range strings.SplitAfterSeq(m.text, " ") {
		s.event("response."+kind.name+".delta", `%s,"delta":%s%s`, at, quote(word), kind.eventExtra)
	}
	s.event("response."+kind.name+".done", `%s,"%s":%s%s`, at, kind.field, quote(m.text), kind.eventExtra)
	s.event("response.content_part.done", `%s,"part":%s`, at, part(m.text))
	s.finish(item("completed", part(m.text)))
}

func (s *eventStream) call(callID string, c ToolCall) {
	id := "fc_" + callID + s.mark
	item := func(status, arguments string) string {
		const format = `{"type":"function_call","id":"%s","status":"%s","call_id":"%s","name":%s,"arguments":%s}`
		return fmt.Sprintf(format, id, status, callID, quote(c.Name), quote(arguments))
	}
	at := fmt.Sprintf(`"item_id":"%s","output_index":%d`, id, len(s.items))

	s.begin(item("in_progress", ""))
	s.event("response.function_call_arguments.delta", `%s,"delta":%s`, at, quote(c.Arguments))
	s.event("response.function_call_arguments.done", `%s,"name":%s,"arguments":%s`, at, quote(c.Name), quote(c.Arguments))
	s.finish(item("completed", c.Arguments))
}

// quote returns text as a JSON string.
func quote(text string) []byte { return must(json.Marshal(text)) }
