package terra

import (
	"context"
	"reflect"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/typed"
	"github.com/codex-terra/terra/ledger"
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
	// Attempts is how many answers the model gets in [ReplyAs], as in [ToolRun].
	Attempts int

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
	// Failures are the calls whose functions returned an error or panicked. Each has its Err.
	Failures []FunctionResult
}

// Reply answers a message, and runs the functions that the model calls on the way.
// Config.Timeout covers all of it.
//
// If it fails or is canceled, the returned conversation has the message and every
// result so far, unless no turn started. To try again, pass that conversation and the
// same message: the model goes on from there, and does not get the message twice.
func (a Agent) Reply(ctx context.Context, c Conversation, m Message) (Reply, error) {
	return a.reply(ctx, c, m, nil, plan{})
}

// Stream is [Agent.Reply], and calls show with each [MessageStart], [TextDelta],
// [MessageEnd], [Retry], [FunctionCall], [FunctionResult] and [Cost]. Later releases
// may add more. To stop the turn, cancel ctx.
//
// The calls of show are made one at a time, and end before Stream returns. While one
// blocks, no function starts. After a panic, which is logged, there are no more.
func (a Agent) Stream(ctx context.Context, c Conversation, m Message, show func(TurnEvent)) (Reply, error) {
	return a.reply(ctx, c, m, show, plan{})
}

// ReplyAs is [Agent.Reply] with an answer of type T, which is checked and repaired as in
// [Extract]. If no attempt is valid, it fails with [ReasonInvalidArguments], and leaves the
// turn unfinished. If the turn is suspended, the value is zero.
func ReplyAs[T any](ctx context.Context, a Agent, c Conversation, m Message) (T, Reply, error) {
	var value, zero T
	shape, err := typed.ShapeOf(reflect.TypeFor[T]())
	if err != nil {
		return zero, Reply{Conversation: c}, newError(ReasonInvalidSchema, "the answer's type: %v", err)
	}
	p := plan{answer: shape.Schema}
	p.decodeInto(decoder(shape, &value))
	reply, err := a.reply(ctx, c, m, nil, p)
	if err != nil || reply.Conversation.history.Unfinished {
		return zero, reply, err
	}
	return value, reply, nil
}
