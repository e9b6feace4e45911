package terra

import (
	"context"
	"errors"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/ledger"
)

// storeGrace is how long after a run's context has ended its bill may still wait
// for the store. A cancelled call returns within 500 ms.
const storeGrace = 400 * time.Millisecond

// An entry is an admitted run's place in the ledger. It is a flow.Entry.
type entry struct {
	*ledger.Entry
	ctx context.Context // ends storeGrace after the run's

	// release takes the entry back, unless it was closed.
	release func()
}

func (e entry) Close(bill ledger.Event) { e.Entry.Close(e.ctx, bill) }

// admit opens a run's entry, if the ledger lets the run start.
func (c *Client) admit(ctx context.Context, p *plan, event ledger.Event) (entry, error) {
	opened, err := c.config.Ledger.Begin(ctx, event, p.estimate())
	if err != nil {
		return entry{}, admissionError(ctx, err)
	}
	patient, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(storeGrace, giveUp) })
	return entry{opened, patient, func() {
		opened.Withdraw(patient)
		stop()
		giveUp()
	}}, nil
}

// The guesses behind an estimate. They err on the high side for English text.
const (
	bytesPerToken = 3
	imageTokens   = 3000 // of the largest that the model is shown
	outputTokens  = 1000 // in all rounds together
	roundsPerRun  = 2
)

// estimate returns what a run is expected to use, for a budget without a Hold. It
// cannot see the earlier turns of a resumed thread.
func (p *plan) estimate() ledger.Usage {
	size := p.historySize + len(p.Input) + len(p.Thread.BaseInstructions) + len(p.Thread.DeveloperInstructions)
	for _, tool := range p.Thread.Tools {
		size += len(tool.Description) + len(tool.InputSchema)
	}
	prompt, rounds := int64((size+len(p.OutputSchema))/bytesPerToken+len(p.ImageURLs)*imageTokens), int64(roundsPerRun)
	if p.OneRound {
		rounds = 1
	}
	input := ledger.UsageValue{Units: decimal.NewFromInt(rounds * prompt), Unpriced: p.tariff == nil}
	output := ledger.UsageValue{Units: decimal.NewFromInt(outputTokens), Unpriced: p.tariff == nil}
	if p.tariff != nil {
		rates := p.tariff(prompt)
		input.PriceCents, output.PriceCents = input.Units.Mul(rates.Input).Shift(-6), output.Units.Mul(rates.Output).Shift(-6)
	}
	return ledger.Usage{ledger.InputTokens: input, ledger.OutputTokens: output}
}

func admissionError(ctx context.Context, err error) *Error {
	var reason Reason
	switch {
	case errors.Is(err, ledger.ErrOverBudget):
		reason = ReasonOverBudget
	case errors.Is(err, ledger.ErrUnpriced):
		reason = ReasonUnpricedModel
	case errors.Is(err, ledger.ErrBacklog):
		reason = ReasonLedgerBacklog
	case errors.Is(err, ledger.ErrShutdown):
		reason = ReasonLedgerClosed
	case errors.Is(err, ctx.Err()):
		e := contextError(ctx)
		e.message += ": " + err.Error()
		return e
	default:
		reason = ReasonLedgerUnavailable
	}
	e := wrap(reason, err, "the ledger refused the run")
	if refusal, ok := errors.AsType[*ledger.BudgetError](err); ok {
		e.ResetsAt = refusal.ResetsAt
	}
	return e
}
