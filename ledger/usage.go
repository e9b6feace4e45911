package ledger

import (
	"fmt"
	"maps"
	"regexp"

	"github.com/go-json-experiment/json"
	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// The keys of a [Usage]. They are disjoint: every token is under exactly one.
const (
	InputTokens       = "input tokens"        // uncached input, cache writes included
	CachedInputTokens = "cached input tokens" // input read from the prompt cache
	OutputTokens      = "output tokens"       // output other than reasoning
	ReasoningTokens   = "reasoning tokens"    // reasoning output
)

// Usage is what was consumed, by key. A run's usage has all four keys or none;
// an empty Usage means unknown, not zero.
type Usage map[string]UsageValue

// UsageValue is an exact count and its exact price. Compare the decimals with
// their Equal method. A negative price is a credit, which lowers totals and what
// budgets count as spent.
type UsageValue struct {
	Units, PriceCents decimal.Decimal

	// Unpriced reports that some or all of Units belong to a model without a
	// price. PriceCents then covers only the others.
	Unpriced bool
}

// Add returns the sum of u and v, and changes neither.
func (u Usage) Add(v Usage) Usage {
	sum := make(Usage, max(len(u), len(v)))
	maps.Copy(sum, u)
	for key, b := range v {
		a := sum[key]
		sum[key] = UsageValue{
			Units:      a.Units.Add(b.Units),
			PriceCents: a.PriceCents.Add(b.PriceCents),
			Unpriced:   a.Unpriced || b.Unpriced,
		}
	}
	return sum
}

// Cents returns the price of all keys together. The second result is false if
// u is empty or partly unpriced, which makes the first only a lower bound.
func (u Usage) Cents() (cents decimal.Decimal, known bool) {
	var sum books.Amount
	known = len(u) > 0
	for _, v := range u {
		sum.Add(books.AmountOf(v.PriceCents))
		known = known && !v.Unpriced
	}
	return sum.Decimal(), known
}

// Counts are token counts as the provider reports them. Unlike the keys of a
// [Usage] they overlap: Input includes Cached and CacheWrite, and Output
// includes Reasoning.
type Counts struct {
	Input      int64 `json:"input"`
	Cached     int64 `json:"cached"`
	CacheWrite int64 `json:"cache_write"`
	Output     int64 `json:"output"`
	Reasoning  int64 `json:"reasoning"`
}

type usageValueJSON struct {
	Units      string  `json:"units"`
	PriceCents *string `json:"price_cents"`
	Unpriced   bool    `json:"unpriced,omitzero"`
}

// MarshalJSON writes the decimals as plain strings, whatever the decimal
// package's global settings are. A price that is wholly unknown is null.
func (v UsageValue) MarshalJSON() ([]byte, error) {
	out := usageValueJSON{Units: books.Format(v.Units), Unpriced: v.Unpriced}
	if !v.Unpriced || !v.PriceCents.IsZero() {
		out.PriceCents = new(books.Format(v.PriceCents))
	}
	return json.Marshal(out)
}

// UnmarshalJSON reads what [UsageValue.MarshalJSON] writes.
func (v *UsageValue) UnmarshalJSON(data []byte) (err error) {
	var in usageValueJSON
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	*v = UsageValue{Unpriced: in.Unpriced || in.PriceCents == nil}
	v.Units, err = parseDecimal(in.Units)
	if err != nil || in.PriceCents == nil {
		return err
	}
	v.PriceCents, err = parseDecimal(*in.PriceCents)
	return err
}

// plainDecimal admits no exponent: adding 1e999999999 to a total would take
// all the memory there is.
var plainDecimal = regexp.MustCompile(`^-?[0-9]{1,64}(\.[0-9]{1,64})?$`)

func parseDecimal(s string) (decimal.Decimal, error) {
	if !plainDecimal.MatchString(s) {
		return decimal.Decimal{}, fmt.Errorf("%.40q is not a plain decimal", s)
	}
	return books.Parse(s)
}
