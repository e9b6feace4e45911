package terra

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/agent"
	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

// DefaultMaxCalls is the limit of an [Agent] without MaxCalls.
const DefaultMaxCalls = 32

// Agent is an assistant. It has no state: each reply takes a [Conversation] and
// returns the next, under the instructions and tools that the agent has now. It is
// safe for concurrent use; copy it to set Labels for one user.
type Agent struct {
	Client       *Client // required
	Model        string  // empty means Config.Model
	Instructions string  // as in [ToolRun]
	Tools        []Function

	// MaxCalls limits the calls of one reply. Calls of unknown tools and calls with
	// invalid arguments count. One more is not run, and fails the reply with
	// [ReasonTooManyCalls]. Zero means [DefaultMaxCalls].
	MaxCalls int
	// MaxCents caps the cost of one reply, as in [ToolRun].
	MaxCents decimal.Decimal

	Labels, Metadata map[string]string // as in [ToolRun]
}

// Message is what a user says. An empty one asks for the rest of an unfinished turn.
type Message struct {
	Text   string   // like Input in [ToolRun]
	Images [][]byte // as in [ToolRun]
}

// Reply is how far a turn got. It comes with errors too.
type Reply struct {
	// Text is the answer, after any partial answers, and without commentary.
	Text string
	// Conversation is the one to store, whatever the error. If it has pending calls,
	// the turn is suspended.
	Conversation Conversation
	// Bill is the recorded event, for this reply alone. It is zero if no turn started.
	Bill ledger.Event
}

// Reply answers a message, and runs the functions that the model calls on the way.
// Config.Timeout covers all of it.
//
// If it fails or is canceled, the returned conversation has the message and every
// result so far, unless no turn started. To try again, pass that conversation and the
// same message: the model goes on from there, and does not get the message twice.
func (a Agent) Reply(ctx context.Context, c Conversation, m Message) (Reply, error) {
	return a.reply(ctx, c, m, nil, nil)
}

// Stream is [Agent.Reply], and calls show with each [MessageStart], [TextDelta],
// [MessageEnd], [Retry], [FunctionCall], [FunctionResult] and [Cost]. Later releases
// may add more. To stop the turn, cancel ctx.
//
// The calls of show are made one at a time, and end before Stream returns. While one
// blocks, no function starts. After a panic, which is logged, there are no more.
func (a Agent) Stream(ctx context.Context, c Conversation, m Message, show func(TurnEvent)) (Reply, error) {
	return a.reply(ctx, c, m, show, nil)
}

// ReplyAs is [Agent.Reply] with an answer of type T, which the provider is held to. A T
// that its strict mode cannot express, such as one with a map, is refused with
// [ReasonInvalidSchema]. An answer that T's rules reject fails with
// [ReasonInvalidArguments], and leaves the turn unfinished. If the turn is suspended,
// the value is zero.
func ReplyAs[T any](ctx context.Context, a Agent, c Conversation, m Message) (T, Reply, error) {
	var value, zero T
	answer, err := agent.AnswerInto(&value)
	if err != nil {
		return zero, Reply{Conversation: c}, newError(ReasonInvalidSchema, "the answer's type: %v", err)
	}
	reply, err := a.reply(ctx, c, m, nil, answer)
	if err != nil {
		return zero, reply, err
	}
	return value, reply, nil
}

func (a Agent) reply(ctx context.Context, c Conversation, m Message, show func(TurnEvent), answer *agent.Answer) (Reply, error) {
	reply, goesOn := Reply{Conversation: c}, m.Text == "" && len(m.Images) == 0
	if problem := a.problem(c, goesOn); problem != "" {
		return reply, newError(ReasonInvalidRequest, "%s", problem)
	}
	p := &plan{
		Policy: flow.Policy{
			Kind: flow.Turn, Input: m.Text, MaxCalls: cmp.Or(a.MaxCalls, DefaultMaxCalls), MaxCents: a.MaxCents,
			Thread: codex.Thread{Model: cmp.Or(a.Model, a.Client.config.Model), BaseInstructions: turnInstructions},
		},
		images: m.Images, instructions: a.Instructions, labels: a.Labels, metadata: a.Metadata, historySize: c.history.Size(),
	}
	turn := &agent.Turn{
		Policy: &p.Policy, Functions: map[string]agent.Function{}, Answer: answer, OldCodex: &a.Client.oldCodex, InUse: threadInUse,
	}
	for _, f := range a.Tools {
		if f.err != nil {
			return reply, new(*f.err)
		}
		p.tools, turn.Functions[f.tool.Name] = append(p.tools, f.tool), f.run
	}
	if show != nil {
		turn.Show = func(m flow.Msg) { show(shownEvent(m)) }
	}

	p.conduct = func(ctx context.Context, chain agent.Chain) (pipeline.Outcome, error) {
		h := c.history
		if !goesOn {
			h = h.Ask(p.Input, p.ImageURLs)
		}
		after, out, err := turn.Play(ctx, h, chain)
		if err == nil && out.Failure != nil {
			err = outcomeError(out, p.Kind)
		}
		if out.Event != nil {
			reply = Reply{agent.Text(after.Items[len(h.Items):]), Conversation{after}, *out.Event}
		}
		return out, err
	}
	_, err := a.Client.execute(ctx, p)
	return reply, err
}

func threadInUse(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Reason == ReasonThreadInUse
}

func (a Agent) problem(c Conversation, goesOn bool) string {
	switch pending := c.history.Pending(); {
	case a.Client == nil:
		return "Agent.Client is required"
	case a.MaxCalls < 0:
		return "Agent.MaxCalls must not be negative"
	case len(pending) > 0:
		return fmt.Sprintf("the call %.80q of %.80q is pending: give it a result with Conversation.Resolve", pending[0].CallID, pending[0].Name)
	case goesOn && !c.history.Unfinished:
		return "the message is empty, and the conversation has no unfinished turn"
	}
	return ""
}
