// Package tooling is the stage that checks tool calls and, for a run that wants
// exactly one, answers them. It is Terra's own plumbing: applications use package
// terra.
package tooling

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/pipeline"
)

// For returns a stage that turns frames about calls into [pipeline.Call] and
// their replies. Validation stops when ctx ends.
func For(ctx context.Context, p *flow.Policy) pipeline.Stage {
	t := &tooling{Policy: p}
	return func(m pipeline.Msg, emit func(pipeline.Msg)) {
		t.emit = emit
		t.step(ctx, m)
	}
}

type tooling struct {
	*flow.Policy
	emit func(pipeline.Msg)

	used     int            // attempts
	rejected *pipeline.Call // the latest invalid call
	accepted bool
	failed   bool // no call is validated or answered any more

	threadID string
	sighted  bool             // raw events come
	due      []*pipeline.Call // announced by those, and not yet requested
	message  message
}

func (t *tooling) step(ctx context.Context, m pipeline.Msg) {
	switch m := m.(type) {
	case *pipeline.Frame:
		switch m.Method {
		case codex.ToolCall:
			t.request(ctx, m)
			return
		case codex.RawItem:
			t.rawItem(m)
			return
		}
	case pipeline.Scope:
		t.threadID = m.ThreadID
	case pipeline.Answer:
		t.message.shown = string(m)
	case pipeline.Retry:
		t.message = message{}
	case *pipeline.Failure:
		t.failed = true
	case pipeline.End:
		if again := t.end(ctx, m.Completed); again {
			return
		}
	}
	t.emit(m)
}

// end judges a turn, and reports whether another follows it.
func (t *tooling) end(ctx context.Context, completed bool) (again bool) {
	switch {
	case t.accepted && t.OneRound && len(t.due) > 0: // the interrupt has overtaken its request
		t.failSeveral(t.due[0])
	case !completed || !t.OneCall || t.accepted || t.failed:
	case t.OneRound && t.message.text() == "" && t.rejected == nil:
		// A refusal is a kind of message that Codex cannot read, and drops.
		t.fail(nil, fault.Refusal, "the model refused, or gave no answer at all")
	case t.Form != nil:
		return t.takeMessage(ctx)
	case t.rejected != nil:
		t.failInvalid(t.rejected)
	default:
		t.fail(nil, fault.NoCall, "the model finished without calling the tool")
	}
	return false
}

func (t *tooling) request(ctx context.Context, f *pipeline.Frame) {
	var p struct {
		ID        string `json:"callId"`
		Namespace string `json:"namespace"`
		Name      string `json:"tool"`
		Arguments span   `json:"arguments"`
	}
	t.emit(pipeline.Output{})
	if err := json.Unmarshal(f.Params, &p); err != nil || p.ID == "" || p.Name == "" || p.Arguments == (span{}) {
		t.fail(nil, fault.MalformedMessage, "malformed %s from Codex", f.Method)
		return
	}
	t.due = slices.DeleteFunc(t.due, func(call *pipeline.Call) bool { return call.ID == p.ID })
	call := &pipeline.Call{RequestID: f.ID, ID: p.ID, Name: p.Name, Arguments: t.Schemas[p.Name].Unwrap(p.Arguments.in(f.Params))}
	if t.admit(call, p.Namespace) && t.validate(ctx, call) {
		t.answer(call)
	}
}

func (t *tooling) offered(name, namespace string) bool {
	return (namespace == "" || namespace == "functions") && t.Form == nil && (t.Schemas == nil || t.Schemas[name] != nil)
}

// admit reports whether a call is worth validating.
func (t *tooling) admit(call *pipeline.Call, namespace string) bool {
	switch {
	case !t.offered(call.Name, namespace):
		t.fail(call, fault.WrongTool, "the model called %.64q, which it was not offered", call.Name)
	case t.accepted:
		t.failSeveral(call)
	}
	return !t.failed
}

// validate fills in a call's violations, and reports whether it could.
func (t *tooling) validate(ctx context.Context, call *pipeline.Call) bool {
	if s := t.Schemas[call.Name]; s != nil {
		var err error
		if call.Violations, err = s.Validate(ctx, call.Arguments); err != nil {
			t.failed = true // the context has ended, which the final stage reports
			return false
		}
	}
	if len(call.Violations) > 0 || t.Check == nil {
		return true
	}
	var violations []schema.Violation // not the call's: Check may outlast the stage
	if err := t.Callers.Do(ctx, func() { violations = t.Check(call.Arguments) }); err != nil {
		t.fail(call, fault.Internal, "decoding the arguments did not return: %v", err) // or the context's end is the verdict
		return false
	}
	call.Violations = violations
	if slices.ContainsFunc(violations, func(v schema.Violation) bool { return v.Keyword == schema.Panicked }) {
		t.fail(call, fault.Internal, "a method of the caller's type panicked; see Error.Violations")
	}
	return !t.failed
}

// count passes a validated call on, as one attempt.
func (t *tooling) count(call *pipeline.Call) {
	t.used++
	t.accepted = t.OneCall && len(call.Violations) == 0
	call.Accepted = t.accepted
	t.emit(call)
}

func (t *tooling) answer(call *pipeline.Call) {
	t.count(call)
	// A call that ends the run stays unanswered, since any answer buys another round.
	switch {
	case !t.OneCall:
	case t.accepted && t.OneRound:
		t.emit(flow.Stop{Blind: !t.sighted})
	case t.accepted:
		t.emit(reply(call, true, "ok"))
	case t.used >= t.Attempts:
		t.failInvalid(call)
	default:
		t.rejected = call
		if call.RequestID != nil {
			t.emit(reply(call, false, repairRequest(repairCall, call.Violations, t.Schemas[call.Name].Root())))
		}
	}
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
