// Package flow is the plumbing that the stages share and that package pipeline
// does not export: the policy of a run, its line to Codex, and further messages.
package flow

import (
	"log/slog"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/guard"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/internal/strict"
)

// Kind is a kind of run. A stage asks for a trait, never for a kind by name, so a
// new kind is a new value here.
type Kind struct {
	Operation string // on the bill

	Until Step // how far the handshake goes

	// OneCall: the run's result is one valid call, which the chain answers by
	// itself, and usage that does not reconcile fails the run.
	OneCall bool
	// OneRound: no round follows that call. See [Policy.Form].
	OneRound bool
	// Streams: a consumer gets the text, and answers the calls.
	Streams bool
	// Tolerant: an unknown notification is logged, whatever the caller configured.
	Tolerant bool
}

// Step is a point in the handshake.
type Step int

// The steps at which a handshake can end.
const (
	TurnStarted Step = iota
	ThreadOpen
	Greeted // the part that a process needs only once
)

// The kinds of run.
var (
	Tool     = Kind{Operation: "run tool", OneCall: true}
	OneRound = Kind{Operation: Tool.Operation, OneCall: true, OneRound: true}
	Turn     = Kind{Operation: "run turn", Streams: true, Tolerant: true}
	Probe    = Kind{Until: ThreadOpen}
	Greeting = Kind{Until: Greeted, Tolerant: true} // readies a process for sharing
)

// Policy is all that the stages are told of a run. They do not change it.
type Policy struct {
	Kind

	Thread    codex.Thread
	Input     string
	ImageURLs []string // follow Input; from codex.ImageURLs
	Effort    string   // empty: the process's

	// OutputSchema, if set, is what the provider holds the final message to.
	OutputSchema []byte
	// Form, if set, is the one schema of Schemas as OutputSchema has it. Then no tool
	// is offered, the final message stands for the call, and a repair is a further turn.
	Form *strict.Form

	// Schemas has the tools by name. It is nil for a resumed thread, whose tools
	// only Codex knows.
	Schemas map[string]*schema.Schema
	// Attempts is how many calls the model gets to make its one valid call.
	Attempts int
	// MaxCalls, if set, is how many calls a stage of the run allows, hidden ones included.
	MaxCalls int
	// Check, if set, is a further test of arguments that have passed the schema.
	Check func(arguments []byte) []schema.Violation

	// MaxCents, unless zero, stops the run after the round that passes it.
	MaxCents decimal.Decimal

	Log     *slog.Logger
	Callers *guard.Group // runs Check and Log's handler, which are the caller's code
}

// FirstTurn returns the turn that has the run's input and images.
func (p *Policy) FirstTurn() codex.Turn {
	turn := p.Turn(p.Input)
	turn.ImageURLs, turn.GoesOn = p.ImageURLs, p.Thread.File != ""
	return turn
}

// Turn returns a later turn of the run.
func (p *Policy) Turn(input string) codex.Turn {
	return codex.Turn{Input: input, Effort: p.Effort, OutputSchema: p.OutputSchema}
}

// MayTurnAgain reports whether a repair can start a further turn.
func (p *Policy) MayTurnAgain() bool { return p.Form != nil && p.Attempts > 1 }

// Resumed reports whether the thread is one of the Codex home, with turns and counts
// from before. One that Terra has written to a file starts at zero, like a new one.
func (p *Policy) Resumed() bool { return p.Thread.ResumeID != "" && p.Thread.File == "" }
