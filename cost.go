package terra

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/account"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/usage"
)

// Total is what the runs of one call cost together.
type Total struct {
	Cents          decimal.Decimal // of the requests that were reported
	EstimatedCents decimal.Decimal // of those that were lost
	Exact          bool            // Cents is the whole cost: nothing was lost, and every model has a price
}

func totalOf(bills []ledger.Event) Total {
	total := Total{Exact: true}
	for _, bill := range bills {
		cents, known := bill.Usage.Cents()
		total.Cents = total.Cents.Add(cents)
		total.EstimatedCents = total.EstimatedCents.Add(bill.EstimatedCents)
		total.Exact = total.Exact && known && bill.Completeness == ledger.Complete
	}
	return total
}

// isFree reports whether every request of a run was refused.
func isFree(bill *ledger.Event) bool { return len(bill.Rounds) == 0 && bill.LostRequests == 0 }

// Cap is an amount that many runs share, such as those of a batch. It works as a budget
// of the ledger does, but needs no label and lives only in memory. A run that it does
// not cover fails with [ReasonOverCap]. Codex cannot limit output, so there a run
// starts only if the cap covers it, judged by its size and by the runs so far.
// It is safe for concurrent use.
type Cap struct {
	cap *account.Cap // nil if the amount is at fault
}

// NewCap returns a cap of so many cents. A run refuses one that is not positive.
func NewCap(cents decimal.Decimal) *Cap {
	if !isPrice(cents) {
		return &Cap{}
	}
	return &Cap{account.NewCap(cents)}
}

// Left returns the cents that the runs which have ended leave of the cap.
func (c *Cap) Left() decimal.Decimal {
	if c.cap == nil {
		return decimal.Zero
	}
	return c.cap.Left()
}

// Estimate is the range in which an extraction's cost is expected to lie, in cents.
type Estimate struct {
	// Least is for the fewest tokens that the input can have, and a short answer.
	Least decimal.Decimal
	// Most is for every attempt on every fallback, each with 3,000 tokens of reasoning and
	// answer. It is no limit: a long answer costs more.
	Most decimal.Decimal
}

// The tokens behind an [Estimate].
const (
	shortAnswerTokens = 20
	longAnswerTokens  = 3000
	smallImageTokens  = 85
)

// Estimate checks an extraction as [Extract] would, and says what it may cost. It starts
// nothing and spends nothing. For a Go type, set e.Schema to what [SchemaOf] returns.
func (c *Client) Estimate(ctx context.Context, e Extraction) (Estimate, error) {
	if e.Document != nil {
		return c.estimateDocument(ctx, e)
	}
	p := e.plan(e.Schema)
	p.Model = cmp.Or(p.Model, c.config.Model)
	p.Log = slog.New(slog.DiscardHandler)
	if failure := c.prepare(ctx, &p); failure != nil {
		return Estimate{}, errorOf(failure)
	}
	var estimate Estimate
	for i, model := range append([]string{p.Model}, e.Fallbacks...) {
		tariff := c.tariff(model)
		if tariff == nil {
			return Estimate{}, newError(ReasonUnpricedModel, "the model %.80q has no price", model)
		}
		if i == 0 {
			least := usage.Least(&p.Policy).Input + int64(len(p.Images))*smallImageTokens
			estimate.Least = tariff.Cents(ledger.Counts{Input: least, Output: shortAnswerTokens})
		}
		estimate.Most = estimate.Most.Add(mostOn(&p.Policy, tariff))
	}
	return estimate, nil
}

func mostOn(p *pipeline.Policy, tariff usage.Tariff) (cents decimal.Decimal) {
	round := ledger.Counts{Input: usage.Guess(p).Input, Output: longAnswerTokens}
	for range p.Attempts {
		cents = cents.Add(tariff.Cents(round))
		round.Input += round.Output
	}
	if p.OneRound {
		return cents
	}
	round.Output = shortAnswerTokens
	return cents.Add(tariff.Cents(round))
}
