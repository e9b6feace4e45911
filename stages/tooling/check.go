package tooling

import (
	"context"
	"slices"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/internal/stack"
	"github.com/codex-terra/terra/pipeline"
)

// A repair is all that the model learns of a rejection: it never sees a success flag.
const (
	repairCall    = "The call was rejected and does not count. Call the tool again with these corrected:"
	repairMessage = "That answer was rejected and does not count. Give the whole answer again, with these corrected:"
)

// validate fills in a call's violations of s, which may be nil. It reports whether it could.
func (t *tooling) validate(ctx context.Context, s *schema.Schema, call *pipeline.Call) bool {
	if s == nil {
		return true
	}
	stack.GrowDeep()
	violations, err := s.Validate(ctx, call.Arguments)
	if err != nil {
		t.failed = true // the context has ended, which the final stage reports
		return false
	}
	call.Violations = violations
	return true
}

// check puts a result that has passed its schema to the policy's further test. It
// reports whether the run goes on.
func (t *tooling) check(ctx context.Context, call *pipeline.Call) bool {
	if len(call.Violations) > 0 || t.Check == nil {
		return true
	}
	var violations []schema.Violation // not the call's own: Check may outlast the stage
	err := t.Callers.Do(ctx, func() { violations = t.Check(call.Arguments) })
	if err != nil {
		t.fail(call, fault.Internal, "decoding the arguments did not return: %v", err) // an ended context comes first
		return false
	}
	call.Violations = violations
	if slices.ContainsFunc(violations, func(v schema.Violation) bool { return v.Keyword == schema.Panicked }) {
		t.fail(call, fault.Internal, "a method of the caller's type panicked; see Error.Violations")
	}
	return !t.failed
}

// counter counts calls. Each is told of by an announcement, by the call itself or by
// both, in either order.
type counter struct {
	calls    int
	unpaired map[string]int // announcements less calls, by call ID
}

// countCall fails the run at the first call beyond MaxCalls. side is +1 for an
// announcement, and -1 for the call itself.
func (t *tooling) countCall(id string, side int) {
	if t.MaxCalls == 0 {
		return
	}
	c := &t.counter
	if c.unpaired == nil {
		c.unpaired = map[string]int{}
	}
	c.unpaired[id] += side
	isNew := c.unpaired[id]*side > 0
	if isNew {
		c.calls++
	}
	if isNew && c.calls > t.MaxCalls {
		t.fail(nil, fault.TooManyCalls, "the model made more than the %d calls that Agent.MaxCalls allows", t.MaxCalls)
	}
}
