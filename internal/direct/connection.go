package direct

import (
	"context"
	"errors"
	"time"

	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/internal/stack"
	"github.com/codex-terra/terra/pipeline"
)

// The connection's messages for its dialect. Those of a request are in post.go.
type (
	// added is an item of the caller's that the conversation has taken.
	added history.Item
	// stopped says that no request follows. failure is nil if that was asked for.
	stopped struct{ failure *pipeline.Failure }
)

// errNotSent is the error of Send, whose cause has gone into the frames.
var errNotSent = errors.New("the request was not sent")

// A connection makes a run's requests, one at a time, on a goroutine of its own.
type connection struct {
	transport *Transport
	policy    *pipeline.Policy
	account   pipeline.Account
	talk      *conversation

	// The final stage watches the run's context, and ends the connection. So a response
	// that is nearly over can still be billed exactly.
	run    context.Context
	ctx    context.Context // has the values of run, and ends at Kill
	cancel context.CancelFunc

	frames   chan []pipeline.Msg
	requests chan *request
	latest   *request // the writer's own
}

func connect(ctx context.Context, t *Transport, p *pipeline.Policy, account pipeline.Account, talk *conversation) *connection {
	c := &connection{
		transport: t, policy: p, account: account, talk: talk, run: ctx,
		frames: make(chan []pipeline.Msg, 1), requests: make(chan *request),
	}
	c.ctx, c.cancel = context.WithCancel(context.WithoutCancel(ctx))
	c.emit(pipeline.Begin{})
	go c.serve()
	return c
}

func (c *connection) serve() {
	defer close(c.frames)
	stack.Grow()
	for q := range c.requests {
		c.post(q)
	}
	c.emit(stopped{})
}

func (c *connection) emit(batch ...pipeline.Msg) { c.frames <- batch }

func (c *connection) Peer() string                  { return c.transport.Server.Name }
func (c *connection) Frames() <-chan []pipeline.Msg { return c.frames }

func (c *connection) Encode(command pipeline.Command) pipeline.Packet {
	return pipeline.Packet{Command: command}
}

func (c *connection) Send(packet pipeline.Packet) error {
	switch command := packet.Command.(type) {
	case pipeline.StartTurn:
		if command.Repair != "" {
			c.talk.addRepair(history.Item{Kind: history.User, Text: command.Repair})
		}
		return c.request(resend{})
	case pipeline.Reply:
		result := history.Item{Kind: history.Result, CallID: command.Call.ID, Text: command.Text, Failed: !command.Success}
		isLast := c.talk.addResult(result)
		c.emit(added(result))
		if isLast {
			return c.request(resend{})
		}
	case resend:
		return c.request(command)
	case pipeline.Interrupt:
		c.latest.release()
		c.emit(stopped{})
	}
	return nil
}

// request returns nil once the next request is sure to be posted.
func (c *connection) request(try resend) error {
	c.latest.release()
	q, failure := c.newRequest(try)
	if failure != nil {
		c.emit(stopped{failure})
		return errNotSent
	}
	c.latest = q
	c.requests <- q
	return nil
}

func (c *connection) newRequest(try resend) (*request, *pipeline.Failure) {
	t := c.transport
	if failure := t.Prepare(c.ctx, c.policy); failure != nil {
		return nil, failure
	}
	sleep(c.ctx, try.delay)

	prompt, inputBound := c.talk.prompt(c.policy, t.ImageTokens(c.policy.Model))
	allowance, failure := c.account.Reserve(c.ctx, pipeline.Need{InputTokens: inputBound, MoreThan: try.moreThan})
	if failure != nil {
		return nil, failure
	}
	// The pace comes last, since a rate limit can begin while the run waits for money.
	deadline, _ := c.run.Deadline()
	if failure := t.pace.wait(c.ctx, deadline); failure != nil {
		return nil, failure
	}
	if c.run.Err() != nil || c.ctx.Err() != nil {
		return nil, pipeline.Expired(c.run, "before a request")
	}
	prompt.OutputLimit = allowance.OutputTokens
	q := &request{prompt: prompt, allowance: allowance, inputBound: inputBound, began: time.Now()}
	q.ctx, q.cancel = context.WithCancel(c.ctx)
	return q, nil
}

func (c *connection) CloseInput() {
	c.latest.release()
	close(c.requests)
}

func (c *connection) Kill()                   { c.cancel() }
func (c *connection) CloseOutput()            {}
func (c *connection) Exited() <-chan struct{} { return nil }

func (c *connection) Close() (stderr string, exit error) {
	c.cancel()
	return "", nil
}
