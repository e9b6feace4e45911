package terra

import (
	"encoding/json"
	"errors"
	"maps"
	"sync/atomic"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/tooling"
)

// ToolCall is the model's call of a [Tool]. It needs one [ToolCall.Respond];
// until then the next call is not yielded, and the model waits.
type ToolCall struct {
	ID, Name  string
	Arguments json.RawMessage

	// Violations are the ways in which Arguments break the tool's schema; what to
	// do about them is the caller's choice.
	Violations []Violation

	respond func(ToolResult, [][]byte) error
}

// ToolResult is the answer to a [ToolCall].
type ToolResult struct {
	Success bool // for Codex's records; the model does not see it

	// Text must be valid UTF-8. Codex cuts it above 864,000 bytes, which Terra
	// logs. With the arguments, it must fit one line of 8 MiB as JSON.
	Text string
}

// Respond answers the call. It does not wait for Codex, and may be called from
// the loop body or from any goroutine. A second answer is an error. If the result
// itself is refused, the call can still be answered.
//
// If the turn has failed meanwhile, Respond waits for its bill and returns the
// turn's own error, so a loop may leave with that. Once the loop has had that
// error or has ended, the reason is [ReasonTurnOver].
func (c *ToolCall) Respond(result ToolResult) error { return c.RespondWithImages(result) }

// RespondWithImages is [ToolCall.Respond] with images after the text. They are
// checked and scaled as those of a [ToolRun] are, before it returns.
func (c *ToolCall) RespondWithImages(result ToolResult, images ...[]byte) error {
	if c.respond == nil {
		return newError(ReasonInvalidRequest, "this call did not come from a turn")
	}
	return c.respond(result, images)
}

func (t *liveTurn) newToolCall(call *pipeline.Call) *ToolCall {
	var answered atomic.Bool
	respond := func(result ToolResult, images [][]byte) error {
		line, err := tooling.ReplyWithImages(t.ctx, call, result.Success, result.Text, images)
		switch {
		case err != nil && errors.Is(err, t.ctx.Err()):
			return t.tooLate()
		case err != nil:
			return newError(ReasonInvalidRequest, "%v", err)
		case answered.Swap(true):
			return newError(ReasonInvalidRequest, "the call has been answered already")
		case t.ctx.Err() != nil || !t.stream.Reply(line):
			return t.tooLate()
		case len(result.Text) > codex.ResultCutBytes:
			t.log.WarnContext(t.ctx, "terra: Codex will cut a tool result",
				"tool", call.Name, "bytes", len(result.Text), "limit", codex.ResultCutBytes)
		}
		return nil
	}
	return &ToolCall{
		ID: call.ID, Name: call.Name, Arguments: call.Arguments,
		Violations: publicViolations(call.Violations), respond: respond,
	}
}

// tooLate is the error for a result that the turn no longer takes.
func (t *liveTurn) tooLate() error {
	told := t.told.Load()
	if <-t.ended; t.err != nil && !told {
		return t.err
	}
	e := newError(ReasonTurnOver, "the turn ended before the call was answered")
	e.ThreadID, e.TurnID = t.out.Scope.ThreadID, t.out.Scope.TurnID
	e.Usage, e.Bill = maps.Clone(t.out.Bill.Usage), copyBill(t.out.Event)
	return e
}
