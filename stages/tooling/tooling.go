// Package tooling is the stage that checks tool calls and typed answers. For a run
// that wants exactly one call, it also replies. It is Terra's own plumbing:
// applications use package terra.
package tooling

import (
	"context"
	"slices"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/pipeline"
)

// New returns the stage. It passes each [pipeline.Call] on with its violations.
// Validation stops when ctx ends.
func New(ctx context.Context, p *pipeline.Policy) pipeline.Stage {
	t := &tooling{Policy: p}
	return func(m pipeline.Msg, emit func(pipeline.Msg)) {
		t.emit = emit
		t.step(ctx, m)
	}
}

type tooling struct {
	*pipeline.Policy
	emit func(pipeline.Msg)

	threadID    string
	storedTools pipeline.Tools // of a resumed thread
	counter     counter
	announces   bool             // the transport tells of a call while its response is in progress
	due         []*pipeline.Call // announced, and yet to come
	message     message

	attempts int            // that are used
	rejected *pipeline.Call // the latest invalid call
	accepted bool
	failed   bool // no call is validated or answered any more
}

func (t *tooling) step(ctx context.Context, m pipeline.Msg) {
	switch m := m.(type) {
	case *pipeline.Call:
		t.call(ctx, m)
		return
	case pipeline.Announced:
		t.announced(m)
		return
	case pipeline.End:
		t.end(ctx, m)
		return
	case pipeline.Scope:
		t.threadID = m.ThreadID
	case pipeline.Tools:
		t.storedTools = m
	case pipeline.MessageEnd:
		t.message.id = m.ID
	case pipeline.Answer:
		if !t.message.take(m) {
			return
		}
	case pipeline.RequestFailed:
		t.message = message{}
	case *pipeline.Failure:
		t.failed = true
	}
	t.emit(m)
}

// announced judges a call that the transport answers by itself. It would let the model
// try for ever. Outside a run of one call, the model may correct itself.
func (t *tooling) announced(a pipeline.Announced) {
	t.announces = true
	t.countCall(a.Call.ID, +1)
	t.emit(a)
	if !t.OneCall {
		return
	}
	if a.Hidden && t.admit(a.Call) {
		t.answer(a.Call)
	}
	if !a.Hidden && t.OneRound {
		t.due = append(t.due, a.Call)
	}
}

func (t *tooling) call(ctx context.Context, call *pipeline.Call) {
	t.countCall(call.ID, -1)
	t.due = slices.DeleteFunc(t.due, func(due *pipeline.Call) bool { return due.ID == call.ID })
	s := t.Schema(call.Name)
	if t.Resumed() {
		s = t.storedTools[call.Name]
	}
	call.Arguments = s.Unwrap(call.Arguments)

	if t.OneCall {
		if t.admit(call) && t.validate(ctx, s, call) && t.check(ctx, call) {
			t.answer(call)
		}
	} else if !t.failed && t.validate(ctx, s, call) {
		t.emit(call)
	}
}

// admit reports whether a call can be the run's one call.
func (t *tooling) admit(call *pipeline.Call) bool {
	switch {
	case t.Schema(call.Name) == nil:
		t.fail(call, fault.WrongTool, "the model called %.64q, which it was not offered", call.Name)
	case t.accepted:
		t.failSeveral(call)
	}
	return !t.failed
}

// answer replies to an attempt at the run's one call. A call that ends the run stays
// unanswered, since any reply buys another round.
func (t *tooling) answer(call *pipeline.Call) {
	t.attempt(call)
	switch {
	case t.accepted && t.OneRound:
		t.emit(pipeline.Stop{Blind: !t.announces})
	case t.accepted:
		t.emit(pipeline.Reply{Call: call, Success: true, Text: "ok"})
	case t.attempts >= t.Attempts:
		t.failInvalid(call)
	case call.RequestID != nil:
		t.emit(pipeline.Reply{Call: call, Text: repairCall + schema.List(call.Violations, t.Schema(call.Name).Root())})
	}
}

// attempt passes on a checked try at the run's result.
func (t *tooling) attempt(call *pipeline.Call) {
	t.attempts++
	t.accepted = len(call.Violations) == 0
	if !t.accepted {
		t.rejected = call
	}
	call.Accepted = t.accepted
	t.emit(call)
}

// end judges a turn. A repair takes the place of its end.
func (t *tooling) end(ctx context.Context, end pipeline.End) {
	if t.accepted && len(t.due) > 0 { // the interrupt has overtaken a second call
		t.failSeveral(t.due[0])
	}
	if end.Completed && !t.accepted && !t.failed {
		if repair := t.judgeTurn(ctx); repair != "" {
			t.emit(pipeline.StartTurn{ThreadID: t.threadID, Repair: repair})
			return
		}
	}
	t.emit(end)
}

// judgeTurn takes a turn that has completed without a result so far. It returns the
// input of a further turn, if there is to be one.
func (t *tooling) judgeTurn(ctx context.Context) (repair string) {
	silent := t.message.text == ""
	switch {
	case silent && t.History != nil:
		t.fail(nil, fault.NoAnswer, "the model ended its turn without an answer")
	case silent && t.OneRound && (t.Answer != nil || t.rejected == nil):
		// Codex drops a refusal, which is a kind of message that it cannot read.
		t.fail(nil, fault.Refusal, "the model refused, or gave no answer at all")
	case t.Answer != nil:
		return t.judgeMessage(ctx)
	case t.rejected != nil:
		t.failInvalid(t.rejected)
	case t.OneCall:
		t.fail(nil, fault.NoCall, "the model finished without calling the tool")
	}
	return ""
}

func (t *tooling) failSeveral(call *pipeline.Call) {
	t.fail(call, fault.SeveralCalls, "the model called the tool more than once")
}

func (t *tooling) failInvalid(call *pipeline.Call) {
	t.fail(call, fault.InvalidArguments, "invalid arguments: %s", schema.Summary(call.Violations))
}

func (t *tooling) fail(call *pipeline.Call, reason fault.Reason, format string, args ...any) {
	t.failed = true
	failure := pipeline.Failf(reason, format, args...)
	failure.Call = call
	t.emit(failure)
}
