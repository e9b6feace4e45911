// Package tooling is the stage that checks tool calls and, for a run that wants
// exactly one, answers them. It is Terra's own plumbing: applications use package
// terra.
package tooling

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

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
	case *pipeline.Failure:
		t.failed = true
	case pipeline.End:
		switch {
		case !m.Completed || !t.OneCall || t.accepted:
		case t.rejected != nil:
			t.failInvalid(t.rejected)
		default:
			t.fail(nil, fault.NoCall, "the model finished without calling the tool")
		}
	}
	t.emit(m)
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
	call := &pipeline.Call{RequestID: f.ID, ID: p.ID, Name: p.Name, Arguments: p.Arguments.in(f.Params)}
	if !t.admit(call, p.Namespace) {
		return
	}
	if s := t.Schemas[call.Name]; s != nil {
		var err error
		if call.Violations, err = s.Validate(ctx, call.Arguments); err != nil {
			t.failed = true // the context has ended, which the final stage reports
			return
		}
	}
	if len(call.Violations) == 0 && t.Check != nil {
		var violations []schema.Violation // not the call's: Check may outlast the stage
		if err := t.Callers.Do(ctx, func() { violations = t.Check(call.Arguments) }); err != nil {
			t.fail(call, fault.Internal, "decoding the arguments did not return: %v", err) // or the context's end is the verdict
			return
		}
		call.Violations = violations
	}
	t.answer(call)
}

// rawItem looks for the calls that never become a request: Codex answers an
// unknown tool or broken JSON by itself, and lets the model try for ever.
func (t *tooling) rawItem(f *pipeline.Frame) {
	var p struct {
		Item struct {
			Type      string `json:"type"`
			ID        string `json:"call_id"`
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
			Arguments span   `json:"arguments"`
		} `json:"item"`
	}
	// Raw events are unofficial. What does not fit is left to the round limits.
	_ = json.Unmarshal(f.Params, &p)
	item := p.Item
	if !strings.HasSuffix(item.Type, "_call") {
		return
	}
	t.emit(flow.Announced{CallID: item.ID})
	if !t.OneCall { // in a general turn the model may correct itself
		return
	}

	call := &pipeline.Call{ID: item.ID, Name: item.Name}
	call.Arguments, _ = jsontext.AppendUnquote(nil, item.Arguments.in(f.Params))
	switch {
	case item.Type != "function_call":
		t.fail(call, fault.WrongTool, "the model made a call of type %.64q", item.Type)
	case t.offered(call.Name, item.Namespace) && codex.Parses(call.Arguments):
		// Its request will follow.
	case t.admit(call, item.Namespace):
		call.Violations = []schema.Violation{{Message: "the arguments are not JSON, or are nested too deep"}}
		t.answer(call)
	}
}

func (t *tooling) offered(name, namespace string) bool {
	return (namespace == "" || namespace == "functions") && (t.Schemas == nil || t.Schemas[name] != nil)
}

// admit reports whether a call is worth validating.
func (t *tooling) admit(call *pipeline.Call, namespace string) bool {
	switch {
	case !t.offered(call.Name, namespace):
		t.fail(call, fault.WrongTool, "the model called %.64q, which it was not offered", call.Name)
	case t.accepted:
		t.fail(call, fault.SeveralCalls, "the model called the tool more than once")
	}
	return !t.failed
}

func (t *tooling) answer(call *pipeline.Call) {
	t.used++
	t.accepted = t.OneCall && len(call.Violations) == 0
	call.Accepted = t.accepted
	t.emit(call)
	switch {
	case !t.OneCall:
	case t.accepted:
		t.emit(reply(call, true, "ok"))
	case t.used >= t.Attempts:
		// The call stays unanswered, since any answer buys another round.
		t.failInvalid(call)
	default:
		t.rejected = call
		if call.RequestID != nil {
			t.emit(reply(call, false, repairRequest(call.Violations)))
		}
	}
}

func (t *tooling) failInvalid(call *pipeline.Call) {
	// The violations' messages quote values, and errors end up in logs.
	first := call.Violations[0]
	detail := first.Message
	if first.Keyword != "" {
		detail = fmt.Sprintf("%q fails at %.200q", first.Keyword, first.Pointer)
	}
	if more := len(call.Violations) - 1; more > 0 {
		detail += fmt.Sprintf(", and %d more", more)
	}
	t.fail(call, fault.InvalidArguments, "invalid arguments: %s", detail)
}

func (t *tooling) fail(call *pipeline.Call, reason fault.Reason, format string, args ...any) {
	t.failed = true
	failure := pipeline.Failf(reason, format, args...)
	failure.Call = call
	t.emit(failure)
}
