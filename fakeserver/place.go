package fakeserver

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
)

// A request is what the provider needs to know of one, whatever its API.
type request struct {
	body  []byte
	model string

	thread  string   // Codex's; other clients have none
	input   string   // the user's first message
	outputs []string // the model's earlier messages and arguments, in order

	schema    json.RawMessage // of the answer
	tools     int
	maxOutput int64

	refusal Error // set if the API would not take the request
}

// A place is how far a thread has come in its rounds.
type place struct {
	rounds   []Round
	next     int
	requests int // that the next round has answered
}

var noMoreRounds = Round{Error: Error{Status: http.StatusBadRequest, Message: "the script has no more rounds"}}

// take returns the round for one more request.
func (at *place) take() Round {
	if at.next >= len(at.rounds) {
		return noMoreRounds
	}
	round := at.rounds[at.next]
	at.requests++
	if round.isOver(at.requests) {
		at.moveTo(at.next + 1)
	}
	return round
}

// moveTo never moves back.
func (at *place) moveTo(next int) {
	if next > at.next {
		at.next = next
		at.requests = 0
	}
}

// next returns the round for a request, and the round's mark. The caller holds p.mu.
func (p *Provider) next(q request) (Round, string) {
	if q.thread == "" {
		return p.nextWithoutThread(q)
	}
	at := p.places[q.thread]
	if at == nil {
		at = &place{rounds: p.script.rounds(q.model, q.input)}
		p.places[q.thread] = at
	}
	at.moveTo(position(at.rounds, q.body))
	round := at.take()
	return round, mark(at.rounds, at.next)
}

// nextWithoutThread finds the place from the history in the request. A failed
// request leaves no history, so its place is kept until a request like it succeeds
// or the rounds run out.
func (p *Provider) nextWithoutThread(q request) (Round, string) {
	at := &place{rounds: p.script.rounds(q.model, q.input)}
	if len(q.outputs) > 0 {
		at.moveTo(position(at.rounds, q.body))
		at.moveTo(positionByText(at.rounds, q.outputs))
	}
	if at.next >= len(at.rounds) || !at.rounds[at.next].fails() {
		round := at.take()
		return round, mark(at.rounds, at.next)
	}
	key := fmt.Sprint(q.model, at.next, sha256.Sum256([]byte(q.input)))
	if kept := p.places[key]; kept != nil {
		at = kept
	}
	round := at.take()
	p.places[key] = at
	if !round.fails() || at.next == len(at.rounds) {
		delete(p.places, key)
	}
	return round, mark(at.rounds, at.next)
}

// positionByText returns how many of rounds lie behind a history with these outputs.
func positionByText(rounds []Round, outputs []string) int {
	var texts []string
	var played []int // for each text, the rounds up to and with its own
	for i, round := range rounds {
		if round.fails() {
			continue
		}
		for _, m := range round.utterances() {
			texts = append(texts, canonical(m.text))
			played = append(played, i+1)
		}
		for _, c := range round.Calls {
			texts = append(texts, canonical(c.Arguments))
			played = append(played, i+1)
		}
	}
	position := 0
	for _, output := range outputs {
		if i := slices.Index(texts, canonical(output)); i >= 0 {
			position = played[i]
			texts = texts[i+1:]
			played = played[i+1:]
		}
	}
	return position
}

// canonical makes JSON comparable after a client has parsed and written it again.
func canonical(text string) string {
	var value any
	if json.Unmarshal([]byte(text), &value) != nil {
		return text
	}
	return string(must(json.Marshal(value)))
}
