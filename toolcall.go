package terra

import (
	"encoding/json"
	"errors"
	"sync/atomic"

	"github.com/codex-terra/terra/pipeline"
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
	// Success is for the records. The model does not see it, so say in Text what went
	// wrong. If Text is empty, the model is told that the call was refused.
	Success bool

	// Text must be valid UTF-8, and may have 864,000 bytes.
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
		reply, err := pipeline.NewReply(t.ctx, call, result.Success, result.Text, images)
		switch {
		case err != nil && errors.Is(err, t.ctx.Err()):
			return t.tooLate()
		case err != nil:
			return newError(ReasonInvalidRequest, "%v", err)
		case answered.Swap(true):
			return newError(ReasonInvalidRequest, "the call has been answered already")
		case t.ctx.Err() != nil || !t.stream.Reply(reply):
			return t.tooLate()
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
	<-t.ended
	if t.err != nil && !told {
		return t.err
	}
	e := newError(ReasonTurnOver, "the turn ended before the call was answered")
	e.describeRun(t.stream.Outcome())
	return e
}
