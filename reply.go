package terra

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"github.com/codex-terra/terra/internal/agent"
	"github.com/codex-terra/terra/internal/timeout"
	"github.com/codex-terra/terra/pipeline"
)

// reply takes a plan that has only what a typed answer adds.
func (a Agent) reply(ctx context.Context, c Conversation, m Message, show func(TurnEvent), p plan) (Reply, error) {
	if e := a.check(c, m); e != nil {
		return Reply{Conversation: c}, e
	}
	ctx, cancel := timeout.With(ctx, a.Client.config.Timeout)
	defer cancel()

	// The provider may refuse a part of the request that the turn can do without. That
	// costs nothing, and each such part is left out only once.
	hadReasoning := true
	for {
		reply, out, e := a.play(ctx, c, m, show, p)
		switch {
		case e == nil || out.Event == nil || !isFree(out.Event):
			return reply, e.orNil()
		case agent.RejectsReasoning(out.Failure) && hadReasoning:
			hadReasoning = false
		case rejectsStrict(out.Failure) && !p.notStrict:
			p.notStrict = true
		default:
			return reply, e
		}
		c = reply.Conversation
		m = Message{}
	}
}

// play makes one run, and answers its calls.
func (a Agent) play(ctx context.Context, c Conversation, m Message, show func(TurnEvent), p plan) (Reply, pipeline.Outcome, *Error) {
	names := agent.NewNames(a.toolNames())
	h := c.history
	h.Items = agent.Rename(h.Items, names.ForModel)
	p.Kind = pipeline.TurnRun
	p.Model = cmp.Or(a.Model, a.Client.config.Model)
	p.History = &h
	p.Input = m.Text
	p.MaxCalls = cmp.Or(a.MaxCalls, DefaultMaxCalls)
	p.Attempts = a.Attempts
	p.images = m.Images
	p.instructions = a.Instructions
	p.maxCents = a.MaxCents
	p.labels = a.Labels
	p.metadata = a.Metadata

	turn := &agent.Turn{Policy: &p.Policy, Functions: map[string]agent.Function{}}
	for _, f := range a.Tools {
		f.tool.Name = names.ForModel(f.tool.Name)
		p.tools = append(p.tools, f.tool)
		turn.Functions[f.tool.Name] = f.run
	}
	if show != nil {
		turn.Show = func(m pipeline.Msg) { show(agentEvent(m, names)) }
	}

	live := a.Client.start(ctx, &p, true)
	added := turn.Serve(live.stream)
	<-live.ended
	p.Callers.Wait() // for what the functions have logged
	out := live.stream.Outcome()
	if out.Event == nil {
		return Reply{Conversation: c}, out, live.err
	}

	// The stored items keep their names, whatever the model has been shown.
	after := c.history
	after.ID = h.ID
	after = after.With(h.Items[len(after.Items):]...).With(agent.Rename(added, names.ForCaller)...)
	after.Unfinished = out.Failure != nil || turn.Suspended()
	reply := Reply{Text: agent.Text(added), Bill: *out.Event}
	if out.Failure != nil {
		after = agent.Recover(after, out.Failure)
	}
	reply.Conversation = Conversation{after}
	for _, failure := range turn.Failures {
		reply.Failures = append(reply.Failures, functionResult(failure, names))
	}
	return reply, out, live.err
}

func (a Agent) toolNames() []string {
	names := make([]string, len(a.Tools))
	for i, f := range a.Tools {
		names[i] = f.tool.Name
	}
	return names
}

func (a Agent) check(c Conversation, m Message) *Error {
	if problem := a.problem(c, m); problem != "" {
		return newError(ReasonInvalidRequest, "%s", problem)
	}
	for _, f := range a.Tools {
		if f.err != nil {
			return new(*f.err)
		}
	}
	return nil
}

func (a Agent) problem(c Conversation, m Message) string {
	pending := c.history.Pending()
	switch {
	case a.Client == nil:
		return "Agent.Client is required"
	case a.MaxCalls < 0:
		return "Agent.MaxCalls must not be negative"
	case len(pending) > 0:
		return fmt.Sprintf("the call %.80q of %.80q is pending: give it a result with Conversation.Resolve", pending[0].CallID, pending[0].Name)
	case m.Text == "" && len(m.Images) == 0 && !c.history.Unfinished:
		return "the message is empty, and the conversation has no unfinished turn"
	}
	return ""
}

func agentEvent(m pipeline.Msg, names agent.Names) TurnEvent {
	switch m := m.(type) {
	case agent.Started:
		return newFunctionCall(m.ID, names.ForCaller(m.Name), m.Arguments)
	case agent.Finished:
		return functionResult(m, names)
	case pipeline.Bill:
		return Cost{Rounds: len(m.Rounds), Usage: maps.Clone(m.SoFar.Usage)}
	}
	return textEvent(m)
}

func functionResult(f agent.Finished, names agent.Names) FunctionResult {
	return FunctionResult{ID: f.ID, Name: names.ForCaller(f.Name), Text: f.Text, Failed: f.Failed, Suspended: f.Suspended, Err: f.Err}
}
