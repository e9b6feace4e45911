package usage

import (
	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/ledger"
)

// Rates are prices in cents for a million tokens.
type Rates struct {
	Input, CacheWrite, Cached, Output decimal.Decimal
}

// A Tariff returns a model's rates for a whole round with so many input tokens.
// A nil Tariff stands for a model without a price.
type Tariff func(inputTokens int64) Rates

// Prices returns the tariff of a model.
type Prices func(model string) Tariff

// Price returns the usage of one round.
func (t Tariff) Price(c ledger.Counts) ledger.Usage {
	var rates Rates
	if t != nil {
		rates = t(c.Input)
	}
	value := func(tokens int64, cents decimal.Decimal) ledger.UsageValue {
		return ledger.UsageValue{Units: decimal.NewFromInt(tokens), PriceCents: cents, Unpriced: t == nil}
	}
	uncached := c.Input - c.Cached
	uncachedCents := centsOf(uncached-c.CacheWrite, rates.Input).Add(centsOf(c.CacheWrite, rates.CacheWrite))
	plain := c.Output - c.Reasoning
	return ledger.Usage{
		ledger.InputTokens:       value(uncached, uncachedCents),
		ledger.CachedInputTokens: value(c.Cached, centsOf(c.Cached, rates.Cached)),
		ledger.OutputTokens:      value(plain, centsOf(plain, rates.Output)),
		ledger.ReasoningTokens:   value(c.Reasoning, centsOf(c.Reasoning, rates.Output)),
	}
}

// Cents returns the price of one round, which is zero for a nil tariff.
func (t Tariff) Cents(c ledger.Counts) decimal.Decimal {
	if t == nil {
		return decimal.Zero
	}
	rates := t(c.Input)
	cents := centsOf(c.Input-c.Cached-c.CacheWrite, rates.Input).Add(centsOf(c.Output, rates.Output))
	if c.Cached == 0 && c.CacheWrite == 0 { // as in every estimate
		return cents
	}
	return cents.Add(centsOf(c.Cached, rates.Cached)).Add(centsOf(c.CacheWrite, rates.CacheWrite))
}

func centsOf(tokens int64, rate decimal.Decimal) decimal.Decimal {
	return decimal.New(tokens, -6).Mul(rate) // Div rounds, by a global setting
}
