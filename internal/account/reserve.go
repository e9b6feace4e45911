package account

import (
	"cmp"
	"context"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/usage"
)

// The limits on a request's output, in tokens, that make up its [ledger.Ceiling].
const (
	leastOutput  = 16 // OpenAI takes no lower limit
	enoughOutput = 16_000
	mostOutput   = 128_000
)

// Reserve implements [pipeline.Account].
func (a *Account) Reserve(ctx context.Context, need pipeline.Need) (pipeline.Allowance, *pipeline.Failure) {
	unlimited := pipeline.Allowance{OutputTokens: a.policy.MaxOutputTokens}
	if a.Tariff == nil || !a.Limited() {
		return unlimited, nil
	}
	rates := a.Tariff(need.InputTokens)
	if rates.Output.IsZero() { // a local model
		return unlimited, nil
	}
	input := decimal.NewFromInt(need.InputTokens).Mul(dearestInput(a.Tariff, need.InputTokens)).Shift(-6)
	outputRate := decimal.Max(rates.Output, a.Tariff(0).Output)
	most := cmp.Or(a.policy.MaxOutputTokens, mostOutput)
	costWith := func(output int64) decimal.Decimal {
		return input.Add(decimal.NewFromInt(min(output, most)).Mul(outputRate).Shift(-6))
	}
	ceiling := ledger.Ceiling{Least: costWith(leastOutput), Enough: costWith(enoughOutput), Most: costWith(most)}
	if need.MoreThan > 0 {
		ceiling.Least = costWith(need.MoreThan + need.MoreThan/4) // a few tokens more would be cut again
		ceiling.Enough = ceiling.Most
	}

	granted, short, failure := a.hold(ctx, ceiling)
	if failure != nil || short == nil {
		return pipeline.Allowance{OutputTokens: most}, failure
	}
	tokens, _ := granted.Sub(input).Shift(6).QuoRem(outputRate, 0)
	return pipeline.Allowance{OutputTokens: tokens.IntPart(), Short: short}, nil
}

// dearestInput returns the highest rate that a request of at most so many tokens can pay
// for its input. It may turn out to be short, and a table's long rates may be the lower.
func dearestInput(tariff usage.Tariff, inputTokens int64) decimal.Decimal {
	long := tariff(inputTokens)
	short := tariff(0)
	return decimal.Max(long.Input, long.CacheWrite, long.Cached, short.Input, short.CacheWrite, short.Cached)
}

// hold lowers a ceiling to what each cap and budget grants. If one has lowered it, short
// is the failure that names it.
func (a *Account) hold(ctx context.Context, c ledger.Ceiling) (granted decimal.Decimal, short, failure *pipeline.Failure) {
	bill := a.soFar()
	lower := func(cents decimal.Decimal, reason fault.Reason, limit string) {
		if cents.LessThan(c.Most) {
			c.Most = cents
			c.Enough = decimal.Min(c.Enough, cents)
			short = pipeline.Failf(reason, "%s leaves %s cents, which is too little for the answer", limit, cents)
		}
	}
	if !a.MaxCents.IsZero() {
		lower(a.MaxCents.Sub(Spent(bill)), fault.OverCap, "MaxCents")
		if c.Most.LessThan(c.Least) {
			return granted, nil, pipeline.Failf(fault.OverCap, "MaxCents leaves %s cents, and the next request needs %s", c.Most, c.Least)
		}
	}
	holdCaps := func() *pipeline.Failure {
		for _, shared := range a.Caps {
			cents, err := a.capEntries[shared].Reserve(ctx, shared.billOf(bill), c)
			if err != nil {
				return shared.refusal(ctx, err)
			}
			lower(cents, fault.OverCap, "the cap")
		}
		return nil
	}

	// What was held for the last request must keep nobody waiting while this one waits.
	if len(a.Caps) > 0 {
		_, _ = a.entry.Reserve(ctx, bill, ledger.Ceiling{}) // a zero ceiling cannot fail
	}
	a.freeCaps(ctx)
	if failure := holdCaps(); failure != nil {
		return granted, nil, failure
	}
	a.yielded = false
	cents, err := a.entry.Reserve(ctx, bill, c)
	if err != nil {
		return granted, nil, refusal(ctx, err)
	}
	lower(cents, fault.OverBudget, "the budget")
	if a.yielded {
		if failure := holdCaps(); failure != nil {
			return granted, nil, failure
		}
	}
	return c.Most, short, nil
}

// freeCaps gives back what was reserved under the caps.
func (a *Account) freeCaps(ctx context.Context) {
	for shared, entry := range a.capEntries {
		_, _ = entry.Reserve(ctx, shared.billOf(a.soFar()), ledger.Ceiling{}) // a zero ceiling cannot fail
	}
}
