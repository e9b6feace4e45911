package terra

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"

	"github.com/codex-terra/terra/internal/guard"
	"github.com/codex-terra/terra/internal/tally"
	"github.com/codex-terra/terra/ledger"
)

// An Observer is called as a run or a turn begins. It returns the context for
// the run, derived from ctx, and a function that is called once when it ends.
// That function may be nil, and its bill is nil if the turn never started. Both
// are called for concurrent runs at once, and the call waits for them. A panic in
// either is logged, and changes nothing else.
type Observer func(ctx context.Context, op Operation) (context.Context, func(bill *ledger.Event, err error))

// Operation describes a run to an [Observer]. It has no input text.
type Operation struct {
	Name   string // as on the bill: "run tool" or "run turn"
	Model  string
	Labels map[string]string // read only

	// Metadata becomes the bill's. It is never nil, and the observer may add to
	// it before it returns.
	Metadata map[string]string
}

// observe tells the logger and the observer of a run's beginning, and returns
// the function that tells them of its end. Only that function waits for the
// logger, so call it last.
func (c *Client) observe(ctx context.Context, p *plan) (context.Context, func(*ledger.Event, error)) {
	p.labels, p.metadata = maps.Clone(p.labels), maps.Clone(p.metadata)
	tallied := tally.Begin(ctx, c.config.Ledger, &p.metadata)
	p.Callers = new(guard.Group)
	p.Log = p.Callers.Logger(c.config.Logger)
	log := p.Log.With("operation", p.Operation, "model", p.Thread.Model)
	// The panic's value stays out of the log: the observer has seen the error's text.
	guarded := func(f func()) {
		if guard.Do(f) != nil {
			log.ErrorContext(ctx, "terra: the Observer panicked")
		}
	}
	var observed func(*ledger.Event, error)
	if c.config.Observer != nil {
		if p.metadata == nil {
			p.metadata = map[string]string{}
		}
		guarded(func() {
			derived, end := c.config.Observer(ctx, Operation{p.Operation, p.Thread.Model, p.labels, p.metadata})
			if observed = end; derived != nil {
				ctx = derived
			}
		})
	}
	log.DebugContext(ctx, "terra: run begins")

	return ctx, func(bill *ledger.Event, err error) {
		tallied(copyBill(bill))
		// The error's text stays out: it can quote the model and the provider.
		level, attrs := slog.LevelInfo, []slog.Attr{slog.String("outcome", ledger.OutcomeOK)}
		if e, ok := errors.AsType[*Error](err); ok {
			level, attrs[0] = slog.LevelWarn, slog.String("outcome", string(e.Reason))
		}
		if bill != nil {
			attrs = append(attrs, slog.String("run", bill.ID), slog.Duration("duration", bill.Duration),
				slog.Int("rounds", len(bill.Rounds)), slog.String("completeness", string(bill.Completeness)))
			if cents, known := bill.Usage.Cents(); known {
				attrs = append(attrs, slog.String("cents", cents.String()))
			}
		}
		log.LogAttrs(ctx, level, "terra: run ended", attrs...)
		if observed != nil {
			guarded(func() { observed(copyBill(bill), err) })
		}
		p.Callers.Wait()
	}
}

// copyBill returns a bill that shares nothing with the given one, or nil for nil.
func copyBill(bill *ledger.Event) *ledger.Event {
	if bill == nil {
		return nil
	}
	e := *bill
	e.Usage, e.Labels, e.Metadata, e.Rounds = maps.Clone(e.Usage), maps.Clone(e.Labels), maps.Clone(e.Metadata), slices.Clone(e.Rounds)
	return &e
}
