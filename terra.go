package terra

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ThreeDotsLabs/watermill"

	"github.com/codex-terra/terra/internal/agent"
	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/scope"
	"github.com/codex-terra/terra/stages/tooling"
	"github.com/codex-terra/terra/stages/usage"
)

// Client runs Codex: a process for each call, or a thread in its [Pool]. It is safe
// for concurrent use, and needs no closing.
type Client struct {
	config   Config
	launcher codex.Launcher
	schemas  schema.Cache
	warned   sync.Map // the types that Extract has met, and warned of if need be

	preflight preflight
	oldCodex  atomic.Bool // see agent.Turn
}

// execute takes a billable plan through its whole life.
func (c *Client) execute(ctx context.Context, p *plan) (out pipeline.Outcome, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	ctx, finish := c.observe(ctx, p)
	defer func() { finish(out.Event, err) }()

	if err := c.prepare(ctx, p); err != nil {
		return out, err
	}
	event := ledger.Event{
		ID: watermill.NewUUID(), Source: p.Thread.Model, Operation: p.Operation, Mode: p.mode,
		Time: time.Now(), Labels: p.labels, Metadata: p.metadata,
	}
	p.tariff, event.PriceTable = c.config.Prices.tariff(p.Thread.Model)
	if err := p.checkCap(); err != nil {
		return out, err
	}
	p.Log = p.Log.With("run", event.ID)

	entry, err := c.admit(ctx, p, event)
	if err != nil {
		return out, err
	}
	defer entry.release()
	if p.conduct == nil {
		return c.chain(ctx, p, event, entry)
	}
	return p.conduct(ctx, func(ctx context.Context, stream *pipeline.Stream, extras agent.Extras) (pipeline.Outcome, error) {
		p.stream, p.extras = stream, extras
		return c.chain(ctx, p, event, entry)
	})
}

// chainOnce runs a checked plan: a line to Codex, and the stages that read it.
func (c *Client) chainOnce(ctx context.Context, p *plan, event ledger.Event, entry flow.Entry) (pipeline.Outcome, error) {
	line, server, err := c.connect(ctx, p)
	if err != nil {
		return pipeline.Outcome{}, err
	}
	p.Tolerant = p.Tolerant || c.config.AllowUnknownEvents
	out := pipeline.Chain{
		Line: p.extras.File.Follow(line), // begins with the reader
		Stages: append([]pipeline.Stage{
			scope.For(&p.Policy, server),
			tooling.For(ctx, &p.Policy),
			usage.For(&p.Policy, p.tariff),
		}, p.extras.Stages...),
		Stream: p.stream,
		Entry:  entry,
		Event:  event,
	}.Run(ctx)

	if out.Failure != nil {
		return out, outcomeError(out, p.Kind)
	}
	return out, nil
}

// New returns a client. It checks config and does no I/O, so a missing or
// logged-out Codex shows only in the first call; [Open] and [Client.Check] find
// out sooner.
func New(config Config) (*Client, error) {
	if err := config.prepare(); err != nil {
		return nil, err
	}
	return &Client{config: config, launcher: codex.Launcher{
		Executable: config.Executable,
		Dir:        config.WorkingDirectory,
		Home:       config.CodexHome,
		Env:        config.Env,
		Effort:     config.ReasoningEffort,
		Catalog:    config.ModelCatalog,
	}}, nil
}

// Open is [New], followed by a check that Codex is logged in with ChatGPT. Any
// other login, an API key included, is an error of kind [Authentication]. An
// expired login passes, and fails the first turn.
func Open(ctx context.Context, config Config) (*Client, error) {
	c, err := New(config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, config.Timeout)
	defer cancel()
	if err := c.checkLogin(ctx); err != nil {
		return nil, err
	}
	return c, nil
}
