package terra

import (
	"context"
	"encoding/json"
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
	// do about them is the caller's choice. On a resumed thread Terra does not
	// have the schemas, and nothing is checked.
	Violations []Violation

	respond func(ToolResult) error
}

// ToolResult is the answer to a [ToolCall].
type ToolResult struct {
	Success bool // for Codex's records; the model sees only Text

	// Text must be valid UTF-8. Codex cuts it above 864,000 bytes, which Terra
	// logs. With the arguments, it must fit one line of 8 MiB as JSON.
	Text string
}

// Respond answers the call. It does not wait for Codex, and may be called from
// the loop body or from any goroutine. A second answer is an error, and so is
// one after the turn has ended. If the result itself is refused, the call can
// still be answered.
func (c *ToolCall) Respond(result ToolResult) error {
	if c.respond == nil {
		return newError(ReasonInvalidRequest, "this call did not come from a turn")
	}
	return c.respond(result)
}

func (c *Client) newToolCall(ctx context.Context, call *pipeline.Call, stream *pipeline.Stream) *ToolCall {
	var answered atomic.Bool
	respond := func(result ToolResult) error {
		line, err := tooling.Reply(call, result.Success, result.Text)
		switch {
		case err != nil:
			return newError(ReasonInvalidRequest, "%v", err)
		case answered.Swap(true):
			return newError(ReasonInvalidRequest, "the call has been answered already")
		case ctx.Err() != nil || !stream.Reply(line):
			return newError(ReasonTurnOver, "the turn ended before the call was answered")
		case len(result.Text) > codex.ResultCutBytes:
			c.config.Logger.WarnContext(ctx, "terra: Codex will cut a tool result",
				"tool", call.Name, "bytes", len(result.Text), "limit", codex.ResultCutBytes)
		}
		return nil
	}
	return &ToolCall{
		ID: call.ID, Name: call.Name, Arguments: call.Arguments,
		Violations: publicViolations(call.Violations), respond: respond,
	}
}
