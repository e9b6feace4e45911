package pipeline

import (
	"log/slog"

	"github.com/codex-terra/terra/internal/guard"
	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/internal/strict"
)

// Kind is a kind of run. A stage asks for a trait, never for a kind by name.
type Kind struct {
	Operation string // on the bill

	// OneCall: the run's result is one valid call, which the chain answers by
	// itself, and usage that does not reconcile fails the run.
	OneCall bool
	// OneRound: no round follows that call.
	OneRound bool
	// Streams: a consumer gets the text, and answers the calls.
	Streams bool
	// Tolerant: an unknown event is logged, and does not fail the run.
	Tolerant bool
}

// The kinds of run.
var (
	ToolRun = Kind{Operation: "run tool", OneCall: true}
	TurnRun = Kind{Operation: "run turn", Streams: true, Tolerant: true}
)

// Policy is all that a transport and the stages are told of a run. They do not change it.
type Policy struct {
	Kind

	Model, Effort   string
	MaxOutputTokens int64 // of one request; zero means no limit of the caller's

	Instructions string
	Rule         string // how to answer; it goes after Instructions, as a developer's message
	Tools        []Tool

	Input  string
	Images []string // data URLs, which follow Input

	// History, if set, is a conversation to go on with. It has Input and Images already.
	// The transport emits an [Item] for all that the turn adds to it.
	History *history.History
	// ThreadID, if set, is a stored thread to resume, with its own tools and instructions.
	ThreadID string
	// Stored asks the transport to keep a new thread.
	Stored bool

	// Answer, if set, is the schema of the turn's last message, and a repair is then a
	// further turn. Form is that schema as the provider enforces it, or nil if it cannot.
	Answer *schema.Schema
	Form   *strict.Form

	// Attempts is how many tries the model gets at the one call, or at the answer.
	Attempts int
	// Check, if set, is a further test of that result, once it has passed its schema.
	Check func(arguments []byte) []schema.Violation
	// MaxCalls, if set, is how many calls the run allows, hidden ones included.
	MaxCalls int

	Log     *slog.Logger
	Callers *guard.Group // runs Check and Log's handler, which are the caller's code
}

// Tool is a function that the model is offered.
type Tool struct {
	Name, Description string
	Schema            *schema.Schema
}

// Schema returns the schema of a tool, or nil if there is no such tool.
func (p *Policy) Schema(name string) *schema.Schema {
	for _, tool := range p.Tools {
		if tool.Name == name {
			return tool.Schema
		}
	}
	return nil
}

// MayTurnAgain reports whether a repair can start a further turn.
func (p *Policy) MayTurnAgain() bool { return p.Answer != nil && p.Attempts > 1 }

// Resumed reports whether the thread has turns and counts from before.
func (p *Policy) Resumed() bool { return p.ThreadID != "" }
