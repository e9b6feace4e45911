// Package fakeserver is a kit for testing code that uses Terra, without Codex,
// Node or a network.
//
// [New] gives a scripted app-server. It is the current binary, run again: when
// this package finds its variable in the environment, it serves during
// initialization and exits, so no TestMain is needed. Import it only in tests
// and demonstrations.
//
// [NewProvider] plays the same [Script] as a model provider on loopback. It serves
// the real Codex, clients of OpenAI's Responses API, and clients of Ollama.
package fakeserver

import (
	"strings"
	"time"
)

// Script is what the model, and Codex, will do.
type Script struct {
	// Rounds are the model's responses, one for each provider request. Every new
	// thread starts at the first, and a resumed one goes on where it stopped. A
	// turn ends with a round that has no call; running out of rounds fails it.
	//
	// A terra.Conversation carries its place with it, to any [Server] or [Provider]
	// whose script has the same rounds up to there. Under another, it starts at the first.
	Rounds []Round

	// ByInput replaces Rounds for a thread whose first input contains a key. The
	// longest such key wins.
	ByInput map[string][]Round

	// ByModel replaces both for a thread on the model that a key names.
	ByModel map[string][]Round

	// Login is what "codex login status" reports.
	Login Login

	// CustomProvider gives Codex a model provider of the home's own, named "scripted",
	// which retries a failed request once. Without it Codex has its built-in provider
	// and its own retries, as most users do. The real one waits six seconds or more
	// for those, unless the round has a Retry-After header.
	CustomProvider bool

	// LimitReached makes the account report, when it is asked, that a usage limit
	// is used up until ResetsAt. A round fails only by its own [UsageLimit].
	LimitReached bool

	// Ollama describes the model to a client of Ollama's API.
	Ollama OllamaModel

	// Unrecorded keeps a [Provider] from recording requests, so that its memory does
	// not grow in a benchmark.
	Unrecorded bool

	// Faults and NoRawEvents change Codex's own behaviour, so a [Provider]
	// ignores them.
	Faults      []Fault
	NoRawEvents bool // leave out the unofficial rawResponse notifications
}

// Round is one response of the model. Where a run asks for its answer as a message
// and offers no tool, as with terra.Config.OneRound, a round's one call is played as
// that message, whatever its name.
type Round struct {
	Reasoning      string   // if set, the encrypted reasoning that the response begins with
	PartialAnswers []string // messages of that phase, before the others

	Messages []Message
	Calls    []ToolCall // made together, after the messages
	Refusal  string     // if set, the model declines with this text, which Codex drops
	Usage    Usage      // zero: the provider reports none

	Delay    time.Duration // before the response
	Failure  Failure
	Rerouted string // the other model that answers, if any

	// Error is a failure that [Failure] has no name for.
	Error Error `json:",omitzero"`

	// Times is how many requests a failing round answers. The request after those
	// gets the next round. If Times is zero, a round that is cut or hangs answers one
	// request, and any other failing round answers them all.
	Times int `json:",omitzero"`

	// UseAllOutput makes the round use as many output tokens as the request allows.
	// Without it, a round whose Usage is over the request's limit ends as [Incomplete].
	UseAllOutput bool `json:",omitzero"`
}

// Message is an assistant message. It is streamed a word at a time.
type Message struct {
	Text       string
	Commentary bool
}

// ToolCall is a call that the model makes. As in Codex, one with an unknown
// name, or with arguments that are not JSON, never reaches the client.
type ToolCall struct {
	Name, Arguments string
}

// Usage is the token counts of a round. Input includes Cached and CacheWrite,
// and Output includes Reasoning. Nothing checks them.
type Usage struct {
	Input, Cached, CacheWrite, Output, Reasoning int64
}

// Call returns a round with one call. It costs 0.239 cents at the default prices.
func Call(name, arguments string) Round {
	return Round{Calls: []ToolCall{{name, arguments}}, Usage: Usage{1000, 200, 300, 50, 20}}
}

// Say returns a round with one message. It costs 0.046 cents at the default prices.
func Say(text string) Round {
	return Round{Messages: []Message{{Text: text}}, Usage: Usage{1100, 1000, 0, 5, 0}}
}

// Login is a state of Codex's login.
type Login int

// The logins. The zero value is the one that Terra wants.
const (
	ChatGPT Login = iota
	APIKey
	LoggedOut
)

// rounds returns the rounds of a thread with this model and first input.
func (s Script) rounds(model, input string) []Round {
	if rounds, ok := s.ByModel[model]; ok {
		return rounds
	}
	best := ""
	rounds := s.Rounds
	for key, candidate := range s.ByInput {
		if strings.Contains(input, key) && (len(key) > len(best) || len(key) == len(best) && key <= best) {
			best = key
			rounds = candidate
		}
	}
	return rounds
}

// An utterance is a message of any phase.
type utterance struct{ text, phase string }

func (r Round) utterances() (all []utterance) {
	for _, text := range r.PartialAnswers {
		all = append(all, utterance{text, "partial_answer"})
	}
	for _, m := range r.Messages {
		phase := "final_answer"
		if m.Commentary {
			phase = "commentary"
		}
		all = append(all, utterance{m.Text, phase})
	}
	return all
}

// object is a JSON object. The kit spells out its wire forms by hand and shares
// no types with the client, so that a misspelt name cannot agree with itself.
type object = map[string]any

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic("fakeserver: " + err.Error())
	}
}
