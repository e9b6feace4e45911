package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/codex-terra/terra/internal/guard"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/pipeline"
)

// Function is the caller's code for a tool. Its arguments have passed the schema.
type Function func(ctx context.Context, callID string, arguments []byte) Result

// Result is what came of a call.
type Result struct {
	Text      string // for the model
	Failed    bool
	Suspended bool
	Err       error // for the caller; the model never sees it
}

// Failf returns a failed result. Its text says so, because the model sees no more.
func Failf(format string, args ...any) Result {
	return Result{Text: "Error: " + fmt.Sprintf(format, args...), Failed: true}
}

// Broke returns the result of a call that err has ended.
func Broke(err error, text string) Result {
	result := Failf("%s", text)
	result.Err = err
	return result
}

// Invalid returns the result of a call whose arguments its function does not take.
func Invalid(violations []schema.Violation) Result {
	return Failf("the arguments are invalid, so nothing was done. Correct them and call again:%s", schema.List(violations, ""))
}

type call struct {
	*pipeline.Call
	result Result
}

func (t *Turn) start(ctx context.Context, request *pipeline.Call) {
	t.show(ctx, Started{request})
	c := &call{Call: request}
	t.calls = append(t.calls, c)
	t.running++
	t.goroutines.Go(func() {
		c.result = t.run(ctx, request)
		t.finished <- c
	})
}

// run may be called from any goroutine.
func (t *Turn) run(ctx context.Context, c *pipeline.Call) (result Result) {
	function := t.Functions[c.Name]
	if function == nil {
		return Failf("there is no such tool, so nothing was done.")
	}
	if len(c.Violations) > 0 {
		return Invalid(c.Violations)
	}
	// The function gets a copy, since it may keep or change its arguments.
	err := guard.Do(func() { result = function(ctx, c.ID, slices.Clone(c.Arguments)) })
	if err != nil {
		t.Policy.Log.ErrorContext(ctx, "terra: a function panicked", "tool", c.Name, "stack", stackOf(err))
		return Broke(err, "the tool broke down. It may or may not have done its work.")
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

// answer passes a result on. If the run takes no more, the result stays in the
// conversation all the same.
func (t *Turn) answer(ctx context.Context, c *call) {
	t.running--
	reply, err := pipeline.NewReply(ctx, c.Call, !c.result.Failed, c.result.Text, nil)
	if err != nil {
		t.Policy.Log.WarnContext(ctx, "terra: a tool result is too large to send", "tool", c.Name, "bytes", len(c.result.Text))
		c.result = Broke(err, fmt.Sprintf("the tool ran, but its result of %d bytes is too large to show.", len(c.result.Text)))
		reply = pipeline.Reply{Call: c.Call, Text: c.result.Text}
	}
	if c.result.Suspended {
		t.stream.Pause()
	}
	finished := Finished{c.Call, c.result}
	if c.result.Err != nil {
		t.Failures = append(t.Failures, finished)
	}
	t.show(ctx, finished)
	if !c.result.Suspended && ctx.Err() == nil {
		t.stream.Reply(reply)
	}
}
