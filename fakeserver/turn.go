package fakeserver

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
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
	s.retries = retries{}
	for over := false; !over; {
		over = s.play(s.nextRound().under(p.OutputSchema, len(s.thread.Tools)))
	}
}

// nextRound returns the round for one more provider request.
func (s *appServer) nextRound() Round {
	at := place{rounds: s.rounds, next: s.thread.Next, requests: s.thread.Requests}
	round := at.take()
	s.thread.Next = at.next
	s.thread.Requests = at.requests
	if s.file != "" {
		s.thread.Mark = mark(s.rounds, at.next)
	}
	s.save()
	return round
}

// play plays one round, and reports whether it ended the turn.
func (s *appServer) play(r Round) (over bool) {
	if r.Delay > 0 {
		if interrupt := s.await(nil, time.After(r.Delay)); interrupt != nil {
			return s.interrupted(*interrupt)
		}
	}
	if !r.hasOutput() {
		return s.failRound(r) || s.backOff()
	}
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
		interrupt := s.await(pending, make(chan time.Time))
		s.reportLimits(object{})
		return s.interrupted(*interrupt)
	}
	if r.Failure != StreamCut {
		s.finishResponse(r.Usage)
	}
	interrupt := s.await(pending, nil)
	s.recordResults()
	s.reportUsage()
	s.reportLimits(object{})
	switch {
	case interrupt != nil:
		return s.interrupted(*interrupt)
	case r.Failure == StreamCut:
		return s.failRound(r) || s.backOff()
	case len(r.Calls) == 0:
		s.endTurn(s.describeTurn("completed"))
		return true
	}
	s.retries = retries{}
	return false
}

// backOffTime is shorter than Codex's, and lets a client interrupt the retries.
const backOffTime = 100 * time.Millisecond

// backOff waits after the notice of a retry, and reports whether the client ended the turn.
func (s *appServer) backOff() (over bool) {
	if s.retries.silent > 0 {
		return false
	}
	interrupt := s.await(nil, time.After(backOffTime))
	return interrupt != nil && s.interrupted(*interrupt)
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
		s.thread.Total = s.thread.Total.plus(u)
		s.thread.Last = u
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
	s.remember(func(t *pastTurn) {
		t.Status = fmt.Sprint(turn["status"])
		t.Error = must(json.Marshal(turn["error"]))
	})
	s.setStatus(object{"type": "idle"})
	s.notify("turn/completed", object{"threadId": s.threadID, "turn": turn})
}

func (s *appServer) describeTurn(status string) object {
	return object{"id": s.turnID, "items": []object{}, "status": status, "error": nil}
}

func (s *appServer) setStatus(status object) {
	s.notify("thread/status/changed", object{"threadId": s.threadID, "status": status})
}
