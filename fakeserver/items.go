package fakeserver

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

func (s *appServer) say(id string, m utterance) {
	item := object{"type": "agentMessage", "id": id, "text": "", "phase": m.phase}
	s.startItem(item)
	for word := range strings.SplitAfterSeq(m.text, " ") {
		s.notify("item/agentMessage/delta", s.inTurn(object{"itemId": id, "delta": word}))
	}
	item["text"] = m.text
	if m.phase == "final_answer" {
		s.remember(func(t *pastTurn) { t.Items = append(t.Items, encode(item)) })
	}
	s.completeItem(item)
	s.rawItem(m.item(id))
}

// call sends the calls, and returns the items of those that await a reply, by
// request ID.
func (s *appServer) call(calls []ToolCall) map[string]object {
	pending := map[string]object{}
	for i, c := range calls {
		id := fmt.Sprintf("call_%d_%d", s.thread.Next, i)
		s.rawItem(c.item(id, s.thread.Mark))
		switch {
		case !slices.Contains(s.thread.Tools, c.Name):
			s.results = append(s.results, result(id, "unsupported call: "+c.Name))
			continue
		case !readable(c.Arguments):
			s.results = append(s.results, result(id, "failed to parse function arguments"))
			continue
		}
		arguments := json.RawMessage(c.Arguments)
		item := object{"type": "dynamicToolCall", "id": id, "tool": c.Name, "arguments": arguments, "status": "inProgress"}
		s.startItem(item)
		request := s.ask("item/tool/call", s.inTurn(object{
			"callId": id, "namespace": nil, "tool": c.Name, "arguments": arguments,
		}))
		pending[request] = item
		s.results = append(s.results, item)
	}
	return pending
}

// readable reports whether arguments are JSON of at most the 127 levels that Codex
// reads.
func readable(arguments string) bool {
	dec := json.NewDecoder(strings.NewReader(arguments))
	dec.UseNumber()
	for depth := 0; depth <= 127; {
		switch token, err := dec.Token(); {
		case err != nil:
			return json.Valid([]byte(arguments))
		case token == json.Delim('['), token == json.Delim('{'):
			depth++
		case token == json.Delim(']'), token == json.Delim('}'):
			depth--
		}
	}
	return false
}

func (s *appServer) startItem(item object) {
	s.notify("item/started", s.inTurn(object{"item": item, "startedAtMs": 0}))
}

func (s *appServer) completeItem(item object) {
	s.notify("item/completed", s.inTurn(object{"item": item, "completedAtMs": 0}))
}

func (s *appServer) rawItem(item object) {
	s.record("response_item", item)
	if s.raw {
		s.notify("rawResponseItem/completed", s.inTurn(object{"item": item}))
	}
}
