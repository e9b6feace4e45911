package terra

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/guard"
	"github.com/codex-terra/terra/internal/rollout"
	"github.com/codex-terra/terra/internal/schema"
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

	MaxCents         decimal.Decimal   // as in [ToolRun]; a resumed thread may have begun one more round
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
		ctx, cancel := context.WithCancel(ctx)
		t := &liveTurn{ctx: ctx, client: c, stream: pipeline.NewStream(), ended: make(chan struct{})}
		t.log = t.callers.Logger(c.config.Logger)
		go func() {
			defer close(t.ended)
			defer t.stream.Close()
			t.out, t.err = c.execute(ctx, request.plan(t.stream))
		}()
		defer func() {
			t.told.Store(true)
			cancel()
			<-t.ended
			t.callers.Wait()
		}()

		for m := range t.stream.All() {
			if event := t.event(m); event != nil && !yield(event, nil) {
				return
			}
		}
		t.told.Store(true)
		if out := t.out; t.err != nil {
			yield(nil, t.err)
		} else {
			yield(Completed{
				ThreadID: out.Scope.ThreadID, TurnID: out.Scope.TurnID, Answer: out.Answer,
				Usage: out.Bill.Usage, Bill: *out.Event, Total: out.Bill.Total, Last: out.Bill.Last,
			}, nil)
		}
	}
}

// A liveTurn is a turn, as its loop and its calls see it.
type liveTurn struct {
	ctx     context.Context
	client  *Client
	head    rollout.Head // of a resumed thread
	stream  *pipeline.Stream
	log     *slog.Logger
	callers guard.Group
	told    atomic.Bool // the loop has had the turn's end, or has been left

	ended chan struct{} // closed once out and err are set
	out   pipeline.Outcome
	err   error
}

func (r TurnRequest) plan(stream *pipeline.Stream) *plan {
	return &plan{
		Policy: flow.Policy{
			Kind: flow.Turn, Input: r.Input, MaxCents: r.MaxCents,
			Thread: codex.Thread{Model: r.Model, ResumeID: r.ThreadID, Ephemeral: r.Ephemeral, BaseInstructions: turnInstructions},
		},
		images:       r.Images,
		instructions: r.Instructions,
		tools:        r.Tools,
		labels:       r.Labels,
		metadata:     r.Metadata,
		stream:       stream,
	}
}

func (t *liveTurn) event(m pipeline.Msg) TurnEvent {
	switch m := m.(type) {
	case *pipeline.Call:
		return t.newToolCall(t.rechecked(m))
	case flow.Stored:
		t.recall(m.Path)
	}
	return shownEvent(m)
}

// recall reads the tools and instructions of a resumed thread, which Codex does not tell.
func (t *liveTurn) recall(path string) {
	var err error
	base := cmp.Or(t.client.config.BaseInstructions, turnInstructions)
	if t.head, err = rollout.ReadHead(path); err != nil {
		t.log.WarnContext(t.ctx, "terra: cannot read the thread's tools, so the arguments of its calls are not checked", "error", err)
	} else if !strings.HasPrefix(t.head.Instructions.Text+"\n\n", base+"\n\n") {
		t.log.WarnContext(t.ctx, "terra: Config.BaseInstructions has changed, but a resumed thread keeps its first instructions")
	}
}

// rechecked returns a call of a resumed thread with its violations, and any other as it is.
func (t *liveTurn) rechecked(call *pipeline.Call) *pipeline.Call {
	at := slices.IndexFunc(t.head.Tools, func(tool codex.Tool) bool { return tool.Name == call.Name })
	if at < 0 {
		return call
	}
	checked := *call
	var err error
	checked.Violations, err = t.client.schemas.Recheck(t.ctx, t.head.Instructions.Text, call.Name, t.head.Tools[at].InputSchema, call.Arguments)
	if err != nil {
		checked.Violations = []schema.Violation{{Message: "the arguments could not be checked: " + err.Error()}}
	}
	return &checked
}
