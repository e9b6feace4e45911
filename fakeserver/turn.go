package fakeserver

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

func (s *appServer) turn(m incoming) {
	var p struct {
		Input        []object
		OutputSchema json.RawMessage
	}
	check(json.Unmarshal(m.Params, &p))
	if s.file == "" {
		if s.thread.Input == nil {
			input, _ := p.Input[0]["text"].(string)
			s.thread.Input = &input
		}
		s.rounds = s.script.rounds(s.thread.Model, *s.thread.Input)
	}
	s.turnID = "turn-" + rand.Text()
	s.thread.LastTurn = s.turnID

	s.respond(m, object{"turn": s.describeTurn("inProgress")})
	s.setStatus(object{"type": "active", "activeFlags": []string{}})
	s.notify("turn/started", object{"threadId": s.threadID, "turn": s.describeTurn("inProgress")})
	if s.overflowed() {
		s.startItem(object{"type": "contextCompaction", "id": "compaction"})
	}
	if len(p.Input) > 0 {
		user := object{"type": "userMessage", "id": "user", "content": p.Input}
		s.remember(func(t *pastTurn) { t.Items = append(t.Items, encode(user)) })
		s.startItem(user)
		s.completeItem(user)
	}

	if body := schemaError(p.OutputSchema); body != nil {
		s.fail(string(body), "other")
		return
	}
	for {
		if s.thread.Next >= len(s.rounds) {
			s.fail("the script has no more rounds", "other")
			return
		}
		if over := s.play(s.rounds[s.thread.Next].under(p.OutputSchema, len(s.thread.Tools))); over {
			return
		}
	}
}

// play plays one round, and reports whether it ended the turn.
func (s *appServer) play(r Round) (over bool) {
	if r.Delay > 0 {
		if interrupt := s.await(nil, time.After(r.Delay)); interrupt != nil {
			return s.interrupted(*interrupt)
		}
	}
	if !r.Failure.advances() {
		s.failRound(r)
		return true
	}
	if s.thread.Next++; s.file != "" {
		s.thread.Mark = mark(s.rounds, s.thread.Next)
	}
	s.save()
	if r.Rerouted != "" {
		s.notify("model/rerouted", s.inTurn(object{"fromModel": s.thread.Model, "toModel": r.Rerouted, "reason": "highRiskCyberActivity"}))
	}
	if r.Reasoning != "" {
		item := object{"type": "reasoning", "id": fmt.Sprint("rs_", s.thread.Next)}
		s.startItem(item)
		s.completeItem(item)
		s.rawItem(r.reasoning(fmt.Sprint(item["id"])))
	}
	for i, message := range r.utterances() {
		s.say(fmt.Sprintf("msg_%d_%d%s", s.thread.Next, i, s.thread.Mark), message)
	}
	if r.Refusal != "" { // Codex begins the message, and then cannot read it
		s.startItem(object{"type": "agentMessage", "id": "refusal", "text": "", "phase": nil})
	}
	pending := s.call(r.Calls)

	if r.Failure == Hang {
		return s.interrupted(*s.await(pending, make(chan time.Time)))
	}
	if r.Failure != StreamCut {
		s.finishResponse(r.Usage)
	}
	interrupt := s.await(pending, nil)
	s.recordResults()
	s.reportUsage()
	s.notify("account/rateLimits/updated", object{"rateLimits": object{}})
	switch {
	case interrupt != nil:
		return s.interrupted(*interrupt)
	case r.Failure == StreamCut:
		s.retry("stream disconnected before completion")
	case len(r.Calls) == 0:
		s.endTurn(s.describeTurn("completed"))
		return true
	}
	return false
}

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

// await takes replies until the timer fires or, without a timer, until none is
// pending. It returns the turn/interrupt request that cut the wait short, if any.
func (s *appServer) await(pending map[string]object, timer <-chan time.Time) *incoming {
	for timer != nil || len(pending) > 0 {
		m, ok := s.receive(timer)
		if !ok {
			break
		}
		if m.Method == "turn/interrupt" {
			return &m
		}
		if item := pending[string(m.ID)]; item != nil && m.Method == "" {
			var result object
			check(json.Unmarshal(m.Result, &result))
			maps.Copy(item, result)
			item["status"] = "completed"
			s.completeItem(item)
			delete(pending, string(m.ID))
		}
	}
	return nil
}

// finishResponse counts a round. Codex reports the counts only after its calls.
func (s *appServer) finishResponse(u Usage) {
	params := object{"responseId": fmt.Sprint("resp_", s.thread.Next), "usage": nil}
	if u != (Usage{}) {
		params["usage"] = u.breakdown()
		s.thread.Total, s.thread.Last = s.thread.Total.plus(u), u
		s.record("token_usage_record", object{"usage": object{
			"input_tokens": u.Input, "cached_input_tokens": u.Cached, "cache_write_input_tokens": u.CacheWrite,
			"output_tokens": u.Output, "reasoning_output_tokens": u.Reasoning, "total_tokens": u.Input + u.Output,
		}})
		s.save()
	}
	if s.raw {
		s.notify("rawResponse/completed", s.inTurn(params))
	}
}

func (s *appServer) interrupted(request incoming) (over bool) {
	s.recordResults()
	s.respond(request, object{})
	s.endTurn(s.describeTurn("interrupted"))
	return true
}

func (s *appServer) endTurn(turn object) {
	s.remember(func(t *pastTurn) { t.Status, t.Error = fmt.Sprint(turn["status"]), must(json.Marshal(turn["error"])) })
	s.setStatus(object{"type": "idle"})
	s.notify("turn/completed", object{"threadId": s.threadID, "turn": turn})
}

func (s *appServer) describeTurn(status string) object {
	return object{"id": s.turnID, "items": []object{}, "status": status, "error": nil}
}

func (s *appServer) setStatus(status object) {
	s.notify("thread/status/changed", object{"threadId": s.threadID, "status": status})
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
