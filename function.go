package terra

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	"github.com/codex-terra/terra/internal/agent"
	"github.com/codex-terra/terra/internal/typed"
)

// ErrSuspend is what a [Function] returns, wrapped or not, to leave its call for
// later. The turn stops, and the call is in [Conversation.Pending] until
// [Conversation.Resolve] gives it a result.
var ErrSuspend = errors.New("terra: the call is suspended")

// ModelError is an error whose text is meant for the model, such as "there is no such
// order". A [Function] may return it wrapped: the model gets this text alone.
type ModelError string

func (e ModelError) Error() string { return string(e) }

// Function is a tool of an [Agent], with the code that answers it. Make one with
// [Func] or [RawFunc].
//
// The code runs only on arguments that satisfy the schema; the model is told what is
// wrong with any others. Calls that the model makes together run concurrently.
//
// After an error or a panic, the model is told only that the tool failed, and the caller
// finds the error in [Reply.Failures]. To tell the model more, return a [ModelError].
//
// The context has the values of the turn's, those of the [Observer] included, and
// ends if the turn is canceled, times out or breaks down. [Agent.Reply] waits for
// every function that it has started, so that no result is lost.
type Function struct {
	tool Tool
	run  agent.Function
	err  *Error // why it cannot be offered
}

// Func returns a function whose schema is [SchemaOf] In. A result of type string
// goes to the model as it is, and any other as JSON. If In has no schema,
// [Agent.Reply] says why, with [ReasonInvalidSchema].
func Func[In, Out any](name, description string, run func(context.Context, In) (Out, error)) Function {
	shape, err := typed.ShapeOf(reflect.TypeFor[In]())
	switch {
	case err != nil:
		return Function{err: newError(ReasonInvalidSchema, "the schema of tool %.80q: %v", name, err)}
	case run == nil:
		return RawFunc(Tool{Name: name}, nil)
	}
	return Function{tool: Tool{name, description, shape.Schema}, run: func(ctx context.Context, id string, arguments []byte) agent.Result {
		var in In
		if violations := shape.Decode(arguments, &in); len(violations) > 0 {
			return agent.Invalid(violations)
		}
		return resultOf(run(context.WithValue(ctx, callIDKey{}, id), in))
	}}
}

// RawFunc returns a function for a tool whose schema is at hand as JSON, such as one
// that an MCP server lists. The tool may have any name, and needs no description. A
// name that providers refuse, such as "kb.search", is shown to the model as "kb_search".
func RawFunc(tool Tool, run func(ctx context.Context, arguments json.RawMessage) (string, error)) Function {
	if run == nil {
		return Function{err: newError(ReasonInvalidRequest, "tool %.80q: its function is nil", tool.Name)}
	}
	tool.Description = cmp.Or(tool.Description, tool.Name)
	return Function{tool: tool, run: func(ctx context.Context, id string, arguments []byte) agent.Result {
		return resultOf(run(context.WithValue(ctx, callIDKey{}, id), arguments))
	}}
}

func resultOf[Out any](out Out, err error) agent.Result {
	if errors.Is(err, ErrSuspend) {
		return agent.Result{Suspended: true}
	}
	if told, ok := errors.AsType[ModelError](err); ok {
		return agent.Broke(err, string(told))
	}
	if err != nil {
		return agent.Broke(err, "the tool failed.")
	}
	if text, ok := any(out).(string); ok {
		return agent.Result{Text: text}
	}
	var text strings.Builder
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(&out); err != nil {
		return agent.Broke(err, "the tool ran, but its result cannot be shown.")
	}
	return agent.Result{Text: strings.TrimSuffix(text.String(), "\n")}
}

type callIDKey struct{}

// CallID returns the ID of the call that a [Function] is answering, from its context.
// It can serve as an idempotency key, or tie an approval to a suspended call.
func CallID(ctx context.Context) string {
	id, _ := ctx.Value(callIDKey{}).(string)
	return id
}
