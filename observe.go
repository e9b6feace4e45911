package terra

import (
	"context"
	"log/slog"
	"maps"
	"slices"

	"github.com/codex-terra/terra/internal/guard"
	"github.com/codex-terra/terra/internal/tally"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

// An Observer is called as a run or a turn begins. It returns the context for
// the run, derived from ctx, and a function that is called once when it ends.
// That function may be nil, and its bill is nil if the turn never started. Both
// are called for concurrent runs at once, and the call waits for them. A panic in
// either is logged, and changes nothing else.
type Observer func(ctx context.Context, op Operation) (context.Context, func(bill *ledger.Event, err error))

// Operation describes a run to an [Observer]. It has no input text.
type Operation struct {
	Name     string // as on the bill: "run tool" or "run turn"
	Provider string // as on the bill, such as "codex"
	Model    string
	Labels   map[string]string // read only

	// Metadata becomes the bill's. It is never nil, and the observer may add to
	// it before it returns.
	Metadata map[string]string
}

// observe tells the logger and the observer of a run's beginning, and returns
// the function that tells them of its end. Only that function waits for the
// logger, so call it last.
func (c *Client) observe(ctx context.Context, p *plan) (context.Context, func(pipeline.Outcome)) {
	p.labels = maps.Clone(p.labels)
	p.metadata = maps.Clone(p.metadata)
	tallied := tally.Begin(ctx, c.config.Ledger, &p.metadata)
	p.Callers = new(guard.Group)
	p.Log = p.Callers.Logger(c.config.Logger)
	log := p.Log.With("operation", p.Operation, "model", p.Model)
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
			var derived context.Context
			derived, observed = c.config.Observer(ctx, Operation{
				Name: p.Operation, Provider: c.provider, Model: p.Model, Labels: p.labels, Metadata: p.metadata,
			})
			if derived != nil {
				ctx = derived
			}
		})
	}
	log.DebugContext(ctx, "terra: run begins")

	return ctx, func(out pipeline.Outcome) {
		bill := out.Event
		e := outcomeError(out, p.Kind)
		if tallied != nil {
			tallied(copyBill(bill))
		}
		logEnd(ctx, log, bill, e)
		if observed != nil {
			guarded(func() { observed(copyBill(bill), e.orNil()) })
		}
		p.Callers.Wait()
	}
}

// logEnd leaves out the error's text, which can quote the model and the provider.
func logEnd(ctx context.Context, log *slog.Logger, bill *ledger.Event, e *Error) {
	level := slog.LevelInfo
	outcome := ledger.OutcomeOK
	if e != nil {
		level = slog.LevelWarn
		outcome = string(e.Reason)
	}
	if !log.Enabled(ctx, level) {
		return
	}
	attrs := []slog.Attr{slog.String("outcome", outcome)}
	if bill != nil {
		attrs = append(attrs, slog.String("run", bill.ID), slog.Duration("duration", bill.Duration),
			slog.Int("rounds", len(bill.Rounds)), slog.String("completeness", string(bill.Completeness)))
		if cents, known := bill.Usage.Cents(); known {
			attrs = append(attrs, slog.String("cents", cents.String()))
		}
	}
	log.LogAttrs(ctx, level, "terra: run ended", attrs...)
}

// copyBill returns a bill that shares nothing with the given one, or nil for nil.
func copyBill(bill *ledger.Event) *ledger.Event {
	if bill == nil {
		return nil
	}
	e := *bill
	e.Usage = maps.Clone(e.Usage)
	e.Labels = maps.Clone(e.Labels)
	e.Metadata = maps.Clone(e.Metadata)
	e.Rounds = slices.Clone(e.Rounds)
	return &e
}
