package client_test

import (
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"pgregory.net/rapid"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

const otherPrices = `{"name":"ours","date":"2027-01-01","models":{
	"gpt-5.5":{"standard":{"input":"100","cache_write":"100","cached":"0.5","output":"1000"}}}}`

func TestAnotherModel(t *testing.T) {
	t.Parallel()
	t.Run("is priced by the caller's table", func(t *testing.T) {
		rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
			r := on(t, rig.Happy)
			r.Model = "gpt-5.5"
			r.Prices = rig.Decode[*terra.PriceTable](t, []byte(otherPrices))
			client := r.Client()
			clear(r.Prices.Models) // the client has its own copy
			result, err := client.Run(t.Context(), rig.Report)
			testenv.Equal(t, "bill", fmt.Sprintln(err, result.Bill.Source, result.Bill.PriceTable, rig.Cents(result.Usage)), "<nil> gpt-5.5 ours@2027-01-01 0.1456\n")
		})
	})
	t.Run("without a price has units and no cents", func(t *testing.T) {
		r := rig.OnFake(t, rig.Happy)
		r.Model = "gpt-5.4"
		bill := r.MustRun(rig.Report).Bill
		input := bill.Usage[ledger.InputTokens]
		testenv.Equal(t, "bill", fmt.Sprintf("%v %v %q %q", input.Units, input.Unpriced, bill.PriceTable, rig.Cents(bill.Usage)), `900 true "" ""`)
	})
}

func TestIncompletePricesAreRefused(t *testing.T) {
	t.Parallel()
	for cause, edit := range map[string][2]string{
		"Date":                {"2027-01-01", "1 January"},
		"Name":                {`"ours"`, `""`},
		"no entry":            {"gpt-5.5", "gpt-5.4"},
		"Standard.CacheWrite": {`"cache_write":"100",`, ""},
		"Standard.Cached":     {"0.5", "-0.5"},
		"Standard.Output":     {`"1000"`, `"1e999"`},
		"Long.Input":          {`"standard"`, `"long_above":10,"standard"`},
		"LongAbove":           {`"standard"`, `"long":{"input":1},"standard"`},
	} {
		t.Run(cause, func(t *testing.T) {
			r := rig.OnFake(t, rig.Happy)
			r.Model = "gpt-5.5"
			r.Prices = rig.Decode[*terra.PriceTable](t, []byte(strings.Replace(otherPrices, edit[0], edit[1], 1)))
			_, err := terra.New(r.Config)
			rig.Contains(t, "the error", rig.WantError(t, err, terra.InvalidInput, terra.ReasonInvalidConfig).Error(), cause)
		})
	}
}

func TestDefaultPricesCannotBeChangedInPlace(t *testing.T) {
	t.Parallel()
	clear(terra.DefaultPrices().Models)
	testenv.Equal(t, "cents", rig.Cents(rig.OnFake(t, rig.Happy).MustRun(rig.Report).Usage), rig.HappyCents)
}

func anyUsage(t *rapid.T) fake.Usage {
	var u fake.Usage
	u.Input = rapid.OneOf(rapid.Int64Range(1, 5000), rapid.Int64Range(271_999, 272_002), rapid.Int64Range(1, 1<<48)).Draw(t, "input")
	u.Cached = rapid.Int64Range(0, u.Input).Draw(t, "cached")
	u.CacheWrite = rapid.Int64Range(0, u.Input-u.Cached).Draw(t, "cache write")
	u.Output = rapid.Int64Range(0, 1<<48).Draw(t, "output")
	u.Reasoning = rapid.Int64Range(0, u.Output).Draw(t, "reasoning")
	return u
}

// reckon prices rounds without the library's arithmetic or its table.
func reckon(rounds []fake.Usage) map[string][2]*big.Rat {
	sums := map[string][2]*big.Rat{}
	add := func(key string, tokens, rate int64) {
		if sums[key][0] == nil {
			sums[key] = [2]*big.Rat{new(big.Rat), new(big.Rat)}
		}
		units := sums[key][0]
		price := sums[key][1]
		units.Add(units, big.NewRat(tokens, 1))
		price.Add(price, new(big.Rat).Mul(big.NewRat(tokens, 1), big.NewRat(rate, 1_000_000)))
	}
	for _, u := range rounds {
		rates := [4]int64{200, 250, 20, 1200}
		if u.Input > 272_000 {
			rates = [4]int64{400, 500, 40, 1800}
		}
		add("input tokens", u.Input-u.Cached-u.CacheWrite, rates[0])
		add("input tokens", u.CacheWrite, rates[1])
		add("cached input tokens", u.Cached, rates[2])
		add("output tokens", u.Output-u.Reasoning, rates[3])
		add("reasoning tokens", u.Reasoning, rates[3])
	}
	return sums
}

// It changes a global, so it does not run in parallel.
func TestAnyRoundsArePricedExactly(t *testing.T) {
	defer func(precision int) { decimal.DivisionPrecision = precision }(decimal.DivisionPrecision)
	decimal.DivisionPrecision = 1 // as a host might
	rapid.Check(t, func(rt *rapid.T) {
		usages := rapid.SliceOfN(rapid.Custom(anyUsage), 1, 12).Draw(rt, "rounds")
		var script fake.Script
		for _, u := range usages {
			script.Rounds = append(script.Rounds, rig.Using(rig.ClockCall, u))
		}
		script.Rounds[len(usages)-1].Calls = nil

		got := rig.OnFake(t, script).MustTurn(rig.WithTools, nil).Usage
		want := reckon(usages)
		for key, value := range want {
			if len(got) != len(want) || got[key].Units.Rat().Cmp(value[0]) != 0 || got[key].PriceCents.Rat().Cmp(value[1]) != 0 {
				rt.Fatalf("%s: %v, want %s", key, got, value)
			}
		}
	})
}
