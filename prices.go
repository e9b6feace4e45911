package terra

import (
	"fmt"
	"maps"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/stages/usage"
)

// PriceTable prices models. It can be read from JSON with encoding/json. Each
// event names the table that priced it, as "Name@Date".
type PriceTable struct {
	Name   string                `json:"name"`
	Date   string                `json:"date"` // as in 2026-12-25
	Models map[string]ModelPrice `json:"models"`
}

// ModelPrice is the price of one model.
type ModelPrice struct {
	Standard Rates `json:"standard"`

	// A round with more than LongAbove input tokens is priced wholly at Long.
	// A model with one price leaves both zero.
	LongAbove int64 `json:"long_above,omitzero"`
	Long      Rates `json:"long,omitzero"`
}

// Rates are prices in cents for a million tokens. All four must be positive, so
// that a forgotten one cannot pass as free.
type Rates struct {
	Input      decimal.Decimal `json:"input"`
	CacheWrite decimal.Decimal `json:"cache_write"`
	Cached     decimal.Decimal `json:"cached"`
	Output     decimal.Decimal `json:"output"` // reasoning included
}

var defaultPrices = &PriceTable{
	Name: "terra",
	Date: "2026-12-25",
	Models: map[string]ModelPrice{
		"gpt-5.6-sol":   listPrice(400, 500, 40, 2000),
		"gpt-5.6-terra": listPrice(200, 250, 20, 1200),
		"gpt-5.6-luna":  listPrice(20, 25, 2, 120),
		"gpt-5.5":       listPrice(500, 500, 50, 3000),
	},
}

// listPrice adds OpenAI's rates for a long round: twice for input, and half as
// much again for output.
func listPrice(input, cacheWrite, cached, output int64) ModelPrice {
	d := decimal.NewFromInt
	return ModelPrice{
		Standard:  Rates{d(input), d(cacheWrite), d(cached), d(output)},
		LongAbove: 272_000,
		Long:      Rates{d(2 * input), d(2 * cacheWrite), d(2 * cached), d(output * 3 / 2)},
	}
}

// DefaultPrices returns a new copy of the built-in table, which has the API
// prices of gpt-5.6-sol, gpt-5.6-terra, gpt-5.6-luna and gpt-5.5. Rename a copy
// that you change.
func DefaultPrices() *PriceTable { return defaultPrices.clone() }

func (t *PriceTable) clone() *PriceTable {
	return &PriceTable{t.Name, t.Date, maps.Clone(t.Models)}
}

// problem says what is missing from t, if anything.
func (t *PriceTable) problem(needed string) string {
	if _, err := time.Parse(time.DateOnly, t.Date); err != nil || !isIdentifier(t.Name) {
		return "Prices needs a Date such as 2026-12-25, and a Name that is " + identifierRule
	}
	if _, ok := t.Models[needed]; !ok {
		return fmt.Sprintf("Prices has no entry for %q, the client's Model", needed)
	}
	for model, price := range t.Models {
		tier, rate := "Standard", price.Standard.missing()
		if rate == "" && (price.LongAbove != 0 || !price.Long.isZero()) {
			tier, rate = "Long", price.Long.missing()
			if price.LongAbove <= 0 {
				return fmt.Sprintf("Prices: %q has Long rates, so LongAbove must be positive", model)
			}
		}
		if rate != "" {
			return fmt.Sprintf("Prices: %s.%s of %q must be %s", tier, rate, model, priceRule)
		}
	}
	return ""
}

func (r Rates) isZero() bool {
	return r.Input.IsZero() && r.CacheWrite.IsZero() && r.Cached.IsZero() && r.Output.IsZero()
}

// missing names the first rate that is not usable.
func (r Rates) missing() string {
	names := [...]string{"Input", "CacheWrite", "Cached", "Output"}
	for i, rate := range [...]decimal.Decimal{r.Input, r.CacheWrite, r.Cached, r.Output} {
		if !isPrice(rate) {
			return names[i]
		}
	}
	return ""
}

// tariff returns a model's prices and the table's name, or neither.
func (t *PriceTable) tariff(model string) (usage.Tariff, string) {
	price, ok := t.Models[model]
	if !ok {
		return nil, ""
	}
	return func(inputTokens int64) usage.Rates {
		if price.LongAbove > 0 && inputTokens > price.LongAbove {
			return usage.Rates(price.Long)
		}
		return usage.Rates(price.Standard)
	}, t.Name + "@" + t.Date
}
