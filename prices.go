package terra

import (
	"fmt"
	"maps"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/ollama"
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
	Date: "2026-12-29",
	Models: map[string]ModelPrice{
		"gpt-6.1-sol":   listPrice("200", "250", "10", "1000"),
		"gpt-6.1-terra": listPrice("100", "125", "5", "500"),
		"gpt-6-sol":     listPrice("200", "250", "20", "1000"),
		"gpt-6-luna":    listPrice("10", "12.5", "1", "50"),
		"gpt-5.6-sol":   listPrice("400", "500", "40", "2000"),
		"gpt-5.6-terra": listPrice("200", "250", "20", "1200"),
		"gpt-5.6-luna":  listPrice("20", "25", "2", "120"),
		"gpt-5.5":       listPrice("500", "500", "50", "3000"),
	},
}

// listPrice adds OpenAI's rates for a long round: twice for input, and half as
// much again for output.
func listPrice(input, cacheWrite, cached, output string) ModelPrice {
	times := func(rate, factor string) decimal.Decimal {
		product := decimal.RequireFromString(rate).Mul(decimal.RequireFromString(factor))
		return decimal.RequireFromString(product.String()) // without trailing zeros
	}
	return ModelPrice{
		Standard:  Rates{times(input, "1"), times(cacheWrite, "1"), times(cached, "1"), times(output, "1")},
		LongAbove: 272_000,
		Long:      Rates{times(input, "2"), times(cacheWrite, "2"), times(cached, "2"), times(output, "1.5")},
	}
}

// DefaultPrices returns a new copy of the built-in table, which has the API
// prices of OpenAI's models from gpt-5.5 to gpt-6.1. Rename a copy that you change.
func DefaultPrices() *PriceTable { return defaultPrices.clone() }

func (t *PriceTable) clone() *PriceTable {
	return &PriceTable{t.Name, t.Date, maps.Clone(t.Models)}
}

// problem says what is missing from t, if anything.
func (t *PriceTable) problem() string {
	if _, err := time.Parse(time.DateOnly, t.Date); err != nil || !isIdentifier(t.Name) {
		return "Prices needs a Date such as 2026-12-25, and a Name that is " + identifierRule
	}
	for model, price := range t.Models {
		if rate := price.Standard.missing(); rate != "" {
			return fmt.Sprintf("Prices: Standard.%s of %q must be %s", rate, model, priceRule)
		}
		if price.LongAbove == 0 && price.Long.isZero() {
			continue
		}
		if price.LongAbove <= 0 {
			return fmt.Sprintf("Prices: %q has Long rates, so LongAbove must be positive", model)
		}
		if rate := price.Long.missing(); rate != "" {
			return fmt.Sprintf("Prices: Long.%s of %q must be %s", rate, model, priceRule)
		}
	}
	return ""
}

const priceRule = "positive and below 10^12, with at most 18 decimals"

// maxDecimals bounds the digits of a price or a cap.
const maxDecimals = 18

func isPrice(d decimal.Decimal) bool {
	return d.IsPositive() && d.Exponent() >= -maxDecimals && d.NumDigits()+int(d.Exponent()) <= 12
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

// localTable stands on the bill of a local model that has no price.
const localTable = "local"

// tariff returns a model's prices, or nil if it has none.
func (c *Client) tariff(model string) usage.Tariff {
	if tariff, ok := c.tariffs[model]; ok {
		return tariff
	}
	if c.isLocal(model) {
		return ModelPrice{}.rates
	}
	return nil
}

// tableFor returns the name of the prices on a model's bill.
func (c *Client) tableFor(model string) string {
	if _, ok := c.tariffs[model]; ok {
		return c.config.Prices.Name + "@" + c.config.Prices.Date
	}
	if c.isLocal(model) {
		return localTable
	}
	return ""
}

func (c *Client) isLocal(model string) bool {
	return c.provider == "ollama" && ollama.IsLocal(model)
}

func (t *PriceTable) tariffs() map[string]usage.Tariff {
	all := make(map[string]usage.Tariff, len(t.Models))
	for model, price := range t.Models {
		all[model] = price.rates
	}
	return all
}

func (p ModelPrice) rates(inputTokens int64) usage.Rates {
	if p.LongAbove > 0 && inputTokens > p.LongAbove {
		return usage.Rates(p.Long)
	}
	return usage.Rates(p.Standard)
}
