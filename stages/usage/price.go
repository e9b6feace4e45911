package usage

import (
	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/ledger"
)

// Rates are prices in cents for a million tokens.
type Rates struct {
	Input, CacheWrite, Cached, Output decimal.Decimal
}

// A Tariff returns the rates for a whole round with so many input tokens.
type Tariff func(inputTokens int64) Rates

// price returns the usage of one round. A nil tariff leaves it unpriced.
func (t Tariff) price(c ledger.Counts) ledger.Usage {
	var r Rates
	if t != nil {
		r = t(c.Input)
	}
	cost := func(tokens int64, rate decimal.Decimal) decimal.Decimal {
		return decimal.NewFromInt(tokens).Mul(rate).Shift(-6) // Div rounds, by a global setting
	}
	value := func(tokens int64, cents decimal.Decimal) ledger.UsageValue {
		return ledger.UsageValue{Units: decimal.NewFromInt(tokens), PriceCents: cents, Unpriced: t == nil}
	}
	uncached, plain := c.Input-c.Cached, c.Output-c.Reasoning
	return ledger.Usage{
		ledger.InputTokens:       value(uncached, cost(uncached-c.CacheWrite, r.Input).Add(cost(c.CacheWrite, r.CacheWrite))),
		ledger.CachedInputTokens: value(c.Cached, cost(c.Cached, r.Cached)),
		ledger.OutputTokens:      value(plain, cost(plain, r.Output)),
		ledger.ReasoningTokens:   value(c.Reasoning, cost(c.Reasoning, r.Output)),
	}
}
