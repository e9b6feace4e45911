package terra

import (
	"context"
	"time"

	"github.com/ThreeDotsLabs/watermill"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/reader"
	"github.com/codex-terra/terra/stages/scope"
	"github.com/codex-terra/terra/stages/tooling"
	"github.com/codex-terra/terra/stages/usage"
)

// Client runs Codex, one process for each call. It is safe for concurrent use,
// its calls do not wait for one another, and it needs no closing.
type Client struct {
	config   Config
	launcher codex.Launcher
	schemas  schema.Cache
}

// chain runs a checked plan: one process, and the stages that read it.
func (c *Client) chain(ctx context.Context, p *plan) (pipeline.Outcome, error) {
	if err := ctx.Err(); err != nil {
		return pipeline.Outcome{}, contextError(ctx)
	}
	event := ledger.Event{
		ID: watermill.NewUUID(), Source: p.thread.Model, Operation: p.operation,
		Time: time.Now(), Labels: p.labels, Metadata: p.metadata,
	}
	var tariff usage.Tariff
	tariff, event.PriceTable = c.config.Prices.tariff(p.thread.Model)

	server, err := c.launcher.Start(p.thread.Model)
	if err != nil {
		return pipeline.Outcome{}, wrap(ReasonStartFailed, err, "could not start Codex")
	}
	log := c.config.Logger.With("run", event.ID)
	out := pipeline.Chain{
		Process: server,
		Stages: []pipeline.Stage{
			reader.New(),
			scope.New(scope.Config{
				Dir: server.Dir, Thread: p.thread, Input: p.input, Probe: p.operation == opCheck, Log: log,
				Text: p.stream != nil, AllowUnknown: c.config.AllowUnknownEvents || p.operation == opTurn,
			}),
			tooling.New(ctx, tooling.Config{Tools: p.schemas, Attempts: p.attempts, Check: p.check}),
			usage.New(usage.Config{Tariff: tariff, Strict: p.operation == opTool, Resumed: p.thread.ResumeID != ""}),
		},
		Stream: p.stream,
		Ledger: c.config.Ledger,
		Event:  event,
	}.Run(ctx)

	if out.Failure != nil {
		return out, outcomeError(out, p.operation)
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

// execute takes a billable plan through its whole life.
func (c *Client) execute(ctx context.Context, p *plan) (out pipeline.Outcome, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	ctx, finish := c.observe(ctx, p)
	defer func() { finish(out.Event, err) }()

	if err := c.prepare(ctx, p); err != nil {
		return out, err
	}
	done, err := c.config.Ledger.Admit(p.labels)
	if err != nil {
		return out, admissionError(err)
	}
	defer done()
	return c.chain(ctx, p)
}
