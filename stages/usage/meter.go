package usage

import (
	"slices"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

// meter adds up the requests that have ended. A copy is independent of the original.
type meter struct {
	policy *pipeline.Policy
	prices Prices
	tariff Tariff // of the model that is answering
	asked  Tariff // of the model that was asked for
	served string

	rounds    []ledger.Counts
	usage     ledger.Usage
	lost      int
	estimated decimal.Decimal
	inDoubt   bool // a further request is unlikely, but cannot be ruled out

	// These are in tokens, for the estimate of a request that is lost.
	context int64 // the input and the output of the latest round, in this turn or before
	results int64 // of tools, that no round has counted yet
	reading int64 // those of them that the request under way has
}

func newMeter(p *pipeline.Policy, prices Prices) meter {
	tariff := prices(p.Model)
	return meter{policy: p, prices: prices, tariff: tariff, asked: tariff}
}

func (m *meter) serve(model string) {
	m.served = model
	m.tariff = m.prices(model)
}

// add takes a request that was reported.
func (m *meter) add(c ledger.Counts) {
	m.rounds = append(slices.Clip(m.rounds), c)
	m.context = c.Input + c.Output
	m.results -= m.reading
	m.reading = 0
	if m.usage == nil {
		m.usage = m.tariff.Price(c)
	} else {
		m.usage = m.usage.Add(m.tariff.Price(c))
	}
	// Caps and budgets must not take a model without a price for a free one.
	if m.tariff == nil && m.asked != nil {
		m.estimated = m.estimated.Add(m.asked.Cents(c))
	}
}

// lose takes a request that was lost. Its estimate stays within what was held for it.
func (m *meter) lose(q request) {
	guess := Guess(m.policy)
	if m.policy.Resumed() && len(m.rounds) == 0 {
		guess.Input += m.context
	}
	// Each request has all that the one before had, its output and the results of its calls.
	guess.Input = max(guess.Input, m.context) + m.results
	guess.Output = max(guess.Output, int64(max(q.outputBytes, q.itemBytes))/bytesPerToken)
	if q.most.InputTokens > 0 {
		guess.Input = min(guess.Input, q.most.InputTokens)
	}
	if q.most.OutputTokens > 0 {
		guess.Output = min(guess.Output, q.most.OutputTokens)
	}
	m.estimate(guess)
}

// loseWarmUp takes a request that has the instructions and the tools, and no output.
func (m *meter) loseWarmUp() {
	m.estimate(ledger.Counts{Input: int64(promptBytes(m.policy)) / bytesPerToken})
}

func (m *meter) estimate(c ledger.Counts) {
	m.lost++
	m.estimated = m.estimated.Add(m.asked.Cents(c))
}

func (m *meter) forgetRounds() {
	m.rounds = nil
	m.usage = nil
}

func (m *meter) cost() pipeline.Cost {
	cost := pipeline.Cost{Usage: m.usage, LostRequests: m.lost, EstimatedCents: m.estimated}
	switch {
	case m.lost > 0 && len(m.rounds) == 0:
		cost.Completeness = ledger.Unknown
	case m.lost > 0:
		cost.Completeness = ledger.Partial
	case len(m.rounds) == 0:
		cost.Completeness = ledger.Complete
		cost.Usage = nothing
	default:
		cost.Completeness = ledger.Complete
	}
	if m.inDoubt && m.lost == 0 {
		cost.Completeness = ledger.Partial
	}
	return cost
}

// nothing is a known zero. An empty usage would mean an unknown one.
var nothing = ledger.Usage{ledger.InputTokens: {}, ledger.CachedInputTokens: {}, ledger.OutputTokens: {}, ledger.ReasoningTokens: {}}
