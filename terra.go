package terra

import (
	"context"
	"time"

	"github.com/ThreeDotsLabs/watermill"

	"github.com/codex-terra/terra/internal/account"
	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/codex/launch"
	"github.com/codex-terra/terra/internal/direct"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/internal/timeout"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/scope"
	"github.com/codex-terra/terra/stages/tooling"
	"github.com/codex-terra/terra/stages/usage"
)

// Client makes runs. It is safe for concurrent use, and needs no closing.
type Client struct {
	config    Config
	provider  string // on the bill
	transport pipeline.Transport
	codex     *codex.Transport        // the transport, if it is Codex
	direct    *direct.Transport       // and if it is not
	tariffs   map[string]usage.Tariff // of config.Prices
	schemas   schema.Cache
}

// run takes one run through its whole life. The stream is nil if nobody listens.
func (c *Client) run(ctx context.Context, p *plan, stream *pipeline.Stream) (out pipeline.Outcome) {
	ctx, finish := c.observe(ctx, p)
	defer func() { finish(out) }()

	// Check.
	if failure := c.prepare(ctx, p); failure != nil {
		return pipeline.Outcome{Failure: failure}
	}

	// Admit.
	bill := c.newBill(p)
	p.Log = p.Log.With("run", bill.ID)
	ctx, books, failure := account.Open(ctx, &p.Policy, bill, c.terms(p))
	if failure != nil {
		return pipeline.Outcome{Failure: failure}
	}
	defer books.Release()

	// Connect, and run the chain. The connection has the reader stage, and the final stage bills.
	return pipeline.Run(ctx, c.transport, &p.Policy, books, func(conn pipeline.Connection, dialect pipeline.Dialect) pipeline.Chain {
		return pipeline.Chain{
			Connection: conn,
			Stages: []pipeline.Stage{
				scope.New(&p.Policy, dialect),
				tooling.New(ctx, &p.Policy),
				usage.New(&p.Policy, c.tariff, books.Limited()),
			},
			Stream:  stream,
			Account: books,
			Event:   bill,
		}
	})
}

// newBill returns what is known of a run's bill before it starts.
func (c *Client) newBill(p *plan) ledger.Event {
	return ledger.Event{
		ID:         watermill.NewUUID(),
		Provider:   c.provider,
		Source:     p.Model,
		Operation:  p.Operation,
		Mode:       p.mode(),
		Time:       time.Now(),
		Labels:     p.labels,
		Metadata:   p.metadata,
		PriceTable: c.tableFor(p.Model),
	}
}

func (c *Client) terms(p *plan) account.Terms {
	terms := account.Terms{Ledger: c.config.Ledger, MaxCents: p.maxCents, Tariff: c.tariff(p.Model), Reserves: c.direct != nil}
	for _, shared := range p.caps {
		terms.Caps = append(terms.Caps, shared.cap)
	}
	return terms
}

// New returns a client. It checks config and does no I/O, so a missing Codex
// or a wrong key shows only in the first call; [Open] and [Client.Check] find
// out sooner.
func New(config Config) (*Client, error) {
	if err := config.prepare(); err != nil {
		return nil, err
	}
	c := &Client{config: config, tariffs: config.Prices.tariffs()}
	if config.Provider == nil {
		c.useCodex()
		return c, nil
	}
	transport, problem := config.Provider.transport()
	if problem != "" {
		return nil, newError(ReasonInvalidConfig, "Config.Provider: %s", problem)
	}
	c.config.Provider = nil // a printed client would show its key
	c.provider = transport.Name
	c.transport = transport
	c.direct = transport
	return c, nil
}

func (c *Client) useCodex() {
	config := &c.config
	c.provider = "codex"
	c.codex = &codex.Transport{
		Launcher: launch.Launcher{
			Executable: config.Executable,
			Dir:        config.WorkingDirectory,
			Home:       config.CodexHome,
			Env:        config.Env,
			Effort:     config.ReasoningEffort,
			Catalog:    config.ModelCatalog,
		},
		Schemas:               &c.schemas,
		Log:                   config.Logger,
		AllowInstructionFiles: config.AllowInstructionFiles,
	}
	if config.Pool != nil {
		c.codex.Pool = config.Pool.hosts
	}
	c.transport = c.codex
}

// Open is [New], followed by a check that Codex is logged in with ChatGPT. Any
// other login, an API key included, is an error of kind [Authentication]. An
// expired login passes, and fails the first turn.
//
// With a Provider, it checks at no cost that the server answers and takes the key. With
// OpenAI's own server or with Ollama, the model must be there too.
func Open(ctx context.Context, config Config) (*Client, error) {
	c, err := New(config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := timeout.With(ctx, config.Timeout)
	defer cancel()
	var failure *pipeline.Failure
	if c.direct != nil {
		_, failure = c.direct.Probe(ctx, c.config.Model)
	} else {
		failure = c.codex.Launcher.CheckLogin(ctx)
	}
	if failure != nil {
		return nil, errorOf(failure)
	}
	return c, nil
}
