package agent

import (
	"context"
	"fmt"
	"strings"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/guard"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/tooling"
)

// Function is the caller's code for a tool. Its arguments have passed the schema.
type Function func(ctx context.Context, callID string, arguments []byte) Result

// Result is what came of a call.
type Result struct {
	Text              string
	Failed, Suspended bool
}

// Failf returns a failed result. Its text says so, because the model sees no more.
func Failf(format string, args ...any) Result {
	return Result{Text: "Error: " + fmt.Sprintf(format, args...), Failed: true}
}

// Invalid returns the result of a call whose arguments its function does not take.
func Invalid(violations []schema.Violation) Result {
	var list strings.Builder
	for _, v := range violations {
		fmt.Fprintf(&list, "\n- at %q: %s", v.Pointer, v.Message)
	}
	return Failf("the arguments are invalid, so nothing was done. Correct them and call again:%s", &list)
}

type call struct {
	*pipeline.Call
	result Result
}

// run may be called from any goroutine.
func (t *Turn) run(ctx context.Context, c *pipeline.Call) (result Result) {
	if len(c.Violations) > 0 {
		return Invalid(c.Violations)
	}
	// The function gets a copy, since it may keep or change its arguments.
	arguments := append([]byte(nil), c.Arguments...)
	if err := guard.Do(func() { result = t.Functions[c.Name](ctx, c.ID, arguments) }); err != nil {
		t.Policy.Log.ErrorContext(ctx, "terra: a function panicked", "tool", c.Name, "stack", stackOf(err))
		return Failf("the tool broke down. It may or may not have done its work.")
	}
	if result.Failed && ctx.Err() != nil {
		result.Text += "\nThe turn was stopped during this call, which may or may not have done its work."
	}
	result.Text = strings.ToValidUTF8(result.Text, "\uFFFD")
	return result
}

// stackOf leaves out a panic's value, which can quote the conversation.
func stackOf(panicked error) string {
	report := panicked.Error()
	return report[strings.LastIndex(report, "\ngoroutine ")+1:]
}

// answer passes a result on. If Codex takes no more, it stays in the conversation
// all the same.
func (t *Turn) answer(ctx context.Context, c *call, stream *pipeline.Stream) {
	line, err := tooling.Reply(c.Call, !c.result.Failed, c.result.Text)
	if err != nil {
		t.Policy.Log.WarnContext(ctx, "terra: a tool result is too large to send", "tool", c.Name, "bytes", len(c.result.Text))
		c.result = Failf("the tool ran, but its result of %d bytes is too large to show.", len(c.result.Text))
		line, _ = tooling.Reply(c.Call, false, c.result.Text)
	}
	if len(c.result.Text) > codex.ResultCutBytes {
		t.Policy.Log.WarnContext(ctx, "terra: Codex will cut a tool result", "tool", c.Name, "bytes", len(c.result.Text), "limit", codex.ResultCutBytes)
	}
	if c.result.Suspended {
		stream.Pause()
	}
	t.show(ctx, Finished{c.Call, c.result})
	if !c.result.Suspended && ctx.Err() == nil {
		stream.Reply(line)
	}
}
