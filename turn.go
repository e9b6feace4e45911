package terra

import (
	"context"
	"encoding/json"
	"iter"
	"maps"
	"sync/atomic"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/timeout"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

const turnInstructions = "You are a helpful assistant. Use the provided functions where they help."

// Tool is a function that the model may call.
type Tool struct {
	// Name matches [A-Za-z0-9_-]{1,64}. Codex reserves "mcp", "mcp__*",
	// "exec_command" and "shell_command". Description must not be empty.
	Name, Description string

	// InputSchema is a JSON Schema object of up to 256 KiB, in draft 2020-12
	// unless its "$schema" says 4, 6, 7 or 2019-09. It can refer only to itself.
	InputSchema json.RawMessage
}

// TurnRequest is one general turn.
type TurnRequest struct {
	Input  string   // as in [ToolRun]
	Images [][]byte // as in [ToolRun]
	Model  string   // required, on a resumed thread too

	// ThreadID resumes a stored thread of this Codex home; empty starts a new one.
	// A thread keeps its first tools and instructions, so ThreadID excludes the
	// next three fields. If its last turn failed with the same input, the model goes
	// on from there. A turn that overflowed the context is taken out of it first.
	ThreadID string

	Tools        []Tool
	Instructions string // as in [ToolRun]
	Ephemeral    bool   // do not store the thread; it cannot be resumed

	MaxCents         decimal.Decimal   // as in [ToolRun]
	Labels, Metadata map[string]string // as in [ToolRun]
}

// TurnEvent is an event of [Client.Turn] or [Agent.Stream]. A turn has
// [ProviderInput], [MessageStart], [TextDelta], [MessageEnd], [Retry], [*ToolCall]
// and [Completed]. Later releases may add more.
type TurnEvent interface{ turnEvent() }

// ProviderInput is a line that was written to Codex, exactly, with its newline.
type ProviderInput struct{ Line string }

// TextDelta is the next piece of an assistant message, commentary included.
type TextDelta struct{ Text string }

// Completed is the last event of a turn that succeeded.
type Completed struct {
	ThreadID, TurnID string
	Answer           string // the last message that is not commentary, if any

	Usage ledger.Usage // of this turn alone; empty means unknown
	Bill  ledger.Event // the recorded event

	// Total and Last are the latest counts that Codex reported: for the whole
	// thread, and for its last round.
	Total, Last ledger.Counts
}

func (ProviderInput) turnEvent() {}
func (TextDelta) turnEvent()     {}
func (*ToolCall) turnEvent()     {}
func (Completed) turnEvent()     {}

// Turn runs one turn, in a process of its own or in the [Pool]. It starts when the loop
// does. The sequence ends with one [Completed] or one error, and can be ranged
// over once.
//
// Leaving the loop early cancels the turn, and returns once Codex has stopped it
// and the bill is recorded. Config.Timeout includes the time spent in the loop
// body; when it passes, the turn is stopped and billed without waiting for the
// body.
func (c *Client) Turn(ctx context.Context, request TurnRequest) iter.Seq2[TurnEvent, error] {
	var used atomic.Bool
	return func(yield func(TurnEvent, error) bool) {
		if used.Swap(true) {
			yield(nil, newError(ReasonInvalidRequest, "a turn can be ranged over only once"))
			return
		}
		ctx, cancel := timeout.With(ctx, c.config.Timeout)
		t := c.start(ctx, request.plan(), false)
		defer func() {
			t.told.Store(true)
			cancel()
			<-t.ended
		}()

		for m := range t.stream.All() {
			if event := t.event(m); event != nil && !yield(event, nil) {
				return
			}
		}
		t.told.Store(true)
		if t.err != nil {
			yield(nil, t.err)
			return
		}
		out := t.stream.Outcome()
		yield(Completed{
			ThreadID: out.Scope.ThreadID, TurnID: out.Scope.TurnID, Answer: out.Answer,
			Usage: maps.Clone(out.Event.Usage), Bill: *out.Event, Total: out.Bill.Total, Last: out.Bill.Last,
		}, nil)
	}
}

func (r TurnRequest) plan() *plan {
	return &plan{
		Policy: pipeline.Policy{
			Kind: pipeline.TurnRun, Model: r.Model, Input: r.Input, ThreadID: r.ThreadID, Stored: !r.Ephemeral,
		},
		images:       r.Images,
		instructions: r.Instructions,
		tools:        r.Tools,
		maxCents:     r.MaxCents,
		labels:       r.Labels,
		metadata:     r.Metadata,
	}
}

// A liveTurn is a run on a goroutine of its own, as its consumer sees it.
type liveTurn struct {
	ctx    context.Context
	stream *pipeline.Stream
	told   atomic.Bool // the loop has had the turn's end, or has been left

	ended chan struct{} // closed once the stream is
	err   *Error        // set before that
}

// start begins a run whose calls the caller answers, one by one or together.
func (c *Client) start(ctx context.Context, p *plan, together bool) *liveTurn {
	t := &liveTurn{ctx: ctx, stream: pipeline.NewStream(together), ended: make(chan struct{})}
	go func() {
		defer close(t.ended)
		out := c.run(ctx, p, t.stream)
		t.err = outcomeError(out, p.Kind)
		t.stream.Close(out)
	}()
	return t
}

func (t *liveTurn) event(m pipeline.Msg) TurnEvent {
	switch m := m.(type) {
	case *pipeline.Call:
		return t.newToolCall(m)
	case pipeline.Packet:
		if m.Line != nil {
			return ProviderInput{Line: string(m.Line)}
		}
	}
	return textEvent(m)
}
