package rounds_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

const luna, sol = "gpt-5.6-luna", "gpt-5.6-sol"

type place struct {
	City string `json:"city"`
}

// lunaPlays is a script in which every other model does well.
func lunaPlays(rounds ...fake.Round) fake.Script {
	return fake.Script{Rounds: rig.Happy.Rounds, ByModel: map[string][]fake.Round{luna: rounds}}
}

func lunaThen(fallbacks ...string) terra.ToolRun {
	run := rig.Report
	run.Model = luna
	run.Fallbacks = fallbacks
	return run
}

func TestBuiltInPrices(t *testing.T) {
	t.Parallel()
	short := fake.Usage{Input: 272_000, Cached: 100_000, CacheWrite: 72_000, Output: 10_000}
	long := fake.Usage{Input: 3_000_000, Cached: 1_000_000, CacheWrite: 1_000_000, Output: 1_000_000}
	for model, want := range map[string][2]string{
		sol: {"100", "4880"}, terra.DefaultModel: {"52", "2740"}, luna: {"5.2", "274"}, "gpt-5.5": {"121", "6600"},
	} {
		for i, usage := range []fake.Usage{short, long} {
			r := rig.OnFake(t, rig.Rounds(rig.Using(rig.GoodCall, usage)))
			run := rig.Report
			r.OneRound = true
			run.Model = model
			testenv.Equal(t, "bill", summary(r.MustRun(run).Bills...), model+" ok complete "+want[i])
		}
	}
}

func TestARunChoosesItsModelAndEffort(t *testing.T) {
	t.Parallel()
	rig.AloneAndPooled(t, rig.OnCodex, func(t *testing.T, on rig.Backend) {
		r := on(t, lunaPlays(rig.BadCall, rig.BadCall))
		r.OneRound = true
		r.ReasoningEffort = "low"
		got := testenv.Must(terra.Extract[place](t.Context(), r.Client(), terra.Extraction{
			Model: luna, ReasoningEffort: "high", Fallbacks: []string{"gpt-5.5"}, Attempts: 2,
		}))
		testenv.Equal(t, "bills", summary(got.Bills...), "gpt-5.6-luna invalid_arguments complete 0.0478; gpt-5.5 ok complete 0.56")
		r.MustRun(lunaThen("gpt-5.5")) // in a pool, on the same two processes
		var sent []string
		for i := range r.Provider.Requests() {
			sent = append(sent, r.Prompt(i).Model, r.Prompt(i).Reasoning.Effort)
		}
		testenv.Equal(t, "requests", fmt.Sprint(sent), "[gpt-5.6-luna high gpt-5.6-luna high gpt-5.5 high gpt-5.6-luna low gpt-5.5 low]")
	})
}

func TestFallbacks(t *testing.T) {
	t.Parallel()
	type rounds = []fake.Round
	const rescued = "; gpt-5.6-sol ok complete 0.548"
	for name, c := range map[string]struct {
		luna           rounds
		maxCents       string
		outcome, bills string
	}{
		"are not needed":      {luna: rig.Happy.Rounds, outcome: oslo, bills: "ok complete 0.0285"},
		"when overloaded":     {luna: rounds{{Failure: fake.Overloaded}}, outcome: oslo, bills: "provider_unavailable complete 0" + rescued},
		"when retired":        {luna: rounds{{Failure: fake.Retired}}, outcome: oslo, bills: "model_not_served complete 0" + rescued},
		"when invalid":        {luna: rounds{rig.BadCall}, outcome: oslo, bills: "invalid_arguments complete 0.0239" + rescued},
		"when in prose":       {luna: rounds{rig.Done}, outcome: oslo, bills: "no_call complete 0.0046" + rescued},
		"not at a limit":      {luna: rounds{{Failure: fake.UsageLimit}}, outcome: "usage_limit", bills: "usage_limit complete 0"},
		"not after an answer": {luna: rounds{rig.GoodCall, {Failure: fake.Overloaded}}, outcome: "provider_unavailable", bills: "provider_unavailable complete 0.0239"},

		"not once the cap is spent": {luna: rounds{rig.Done}, maxCents: "0.0046", outcome: "over_cap", bills: "no_call complete 0.0046"},
		// Sol's first round costs 0.458, which is within the cap but not within the rest of it.
		"get the rest of the cap": {luna: rounds{rig.Done}, maxCents: "0.46", outcome: "over_cap", bills: "no_call complete 0.0046; gpt-5.6-sol over_cap complete 0.458"},
	} {
		t.Run(name, func(t *testing.T) {
			rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
				r := on(t, lunaPlays(c.luna...))
				run := lunaThen(sol, terra.DefaultModel)
				if r.Provider != nil { // the fake shows the same without a pool
					r.Share(terra.PoolConfig{})
				}
				run.MaxCents = decimal.RequireFromString(cmp.Or(c.maxCents, "0"))
				run.Labels = map[string]string{"tenant": "acme"}
				result, err := r.Client().Run(t.Context(), run)
				testenv.Equal(t, "outcome", outcome(result, err), c.outcome)
				bills := result.Bills
				last := &result.Bill
				if e, ok := errors.AsType[*terra.Error](err); ok {
					bills = e.Bills
					last = e.Bill
				}
				clear(last.Usage) // Bills has copies
				testenv.Equal(t, "bills", summary(bills...), luna+" "+c.bills)
				testenv.Equal(t, "the last bill", last.ID, bills[len(bills)-1].ID)
				testenv.Equal(t, "the ledger", summary(r.Ledger.Events()...), summary(bills...))
				testenv.Equal(t, "the tenant's cents", rig.Cents(r.Ledger.TotalsBy("tenant")["acme"]), rig.Cents(r.Ledger.Totals()))
			})
		})
	}
}

// Luna's rounds cost 0.0239 each, and Sol's 0.458.
func TestOneCapCoversRepairsAndFallbacks(t *testing.T) {
	t.Parallel()
	const lunas = "gpt-5.6-luna invalid_arguments complete 0.0478"
	script := lunaPlays(rig.BadCall, rig.BadCall)
	script.Rounds = []fake.Round{rig.BadCall, rig.GoodCall}
	for mode, run := range ways {
		t.Run(mode, func(t *testing.T) {
			rig.AloneAndPooled(t, rig.OnFake, func(t *testing.T, on rig.Backend) {
				r := on(t, script)
				for maxCents, want := range map[string]string{
					"0.02":   "over_cap: gpt-5.6-luna over_cap complete 0.0239",
					"0.0478": "over_cap: " + lunas,
					"0.5":    "over_cap: " + lunas + "; gpt-5.6-sol over_cap complete 0.458",
					"0.51":   oslo + ": " + lunas + "; gpt-5.6-sol ok complete 0.916",
				} {
					r.OneRound = true
					r.Ledger = ledger.New()
					run.Model = luna
					run.Fallbacks = []string{sol}
					run.Attempts = 2
					run.MaxCents = decimal.RequireFromString(maxCents)
					got := outcome(r.Client().Run(t.Context(), run))
					testenv.Equal(t, "under "+maxCents, got+": "+summary(r.Ledger.Events()...), want)
				}
			})
		})
	}
}

// The pool has room for one model at a time, so each fallback waits for the other's runs.
func TestEachWithAPoolOneRoundAndFallbacks(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		script := fake.Script{ByModel: lunaPlays(rig.BadCall).ByModel, ByInput: map[string][]fake.Round{}}
		jobs := strings.Fields("Oslo Rome Lima Baku Bern Riga")
		for _, city := range jobs {
			script.ByInput[city] = []fake.Round{fake.Call("record", `{"city":"`+city+`"}`)}
		}
		r := on(t, script).Share(terra.PoolConfig{Processes: 1})
		r.OneRound = true
		client := r.Client()
		done := 0
		extract := func(ctx context.Context, city string) (terra.Extracted[place], error) {
			return terra.Extract[place](ctx, client, terra.Extraction{Input: city, Model: luna, Fallbacks: []string{sol}})
		}
		for got := range terra.Each(t.Context(), slices.Values(jobs), 3, extract) {
			done++
			testenv.Equal(t, "the result", fmt.Sprint(got.Result.Value.City, got.Err), got.Job+"<nil>")
			testenv.Equal(t, "bills", summary(got.Result.Bills...), "gpt-5.6-luna invalid_arguments complete 0.0239; gpt-5.6-sol ok complete 0.458")
		}
		testenv.Equal(t, "jobs and cents", fmt.Sprint(done, " ", rig.Cents(r.Ledger.Totals())), "6 2.8914")
	})
}

func TestTheLastTrysErrorHasEveryBill(t *testing.T) {
	t.Parallel()
	r := rig.OnFake(t, fake.Script{Rounds: []fake.Round{rig.BadCall}, ByModel: lunaPlays(rig.Done).ByModel})
	_, err := r.Client().Run(t.Context(), lunaThen(sol, "gpt-5.4"))
	e := rig.WantError(t, err, terra.Protocol, terra.ReasonInvalidArguments)
	testenv.Equal(t, "bills", summary(e.Bills...),
		"gpt-5.6-luna no_call complete 0.0046; gpt-5.6-sol invalid_arguments complete 0.458; gpt-5.4 invalid_arguments complete")
}

func TestEachTryIsAdmittedAndObservedUnderOneDeadline(t *testing.T) {
	t.Parallel()
	r := rig.OnFake(t, lunaPlays(rig.Done))
	var deadlines []time.Time
	r.Observer = func(ctx context.Context, _ terra.Operation) (context.Context, func(*ledger.Event, error)) {
		deadline, _ := ctx.Deadline()
		deadlines = append(deadlines, deadline)
		return ctx, func(*ledger.Event, error) { _ = r.Ledger.Shutdown(t.Context()) }
	}
	_, err := r.Client().Run(t.Context(), lunaThen(sol))
	e := rig.WantError(t, err, terra.Unavailable, terra.ReasonLedgerClosed)
	testenv.Equal(t, "bills", summary(e.Bills...), "gpt-5.6-luna no_call complete 0.0046")
	testenv.Equal(t, "one deadline", len(deadlines) == 2 && deadlines[0].Equal(deadlines[1]), true)
}

func TestBadChoicesAreRefusedBeforeAnythingStarts(t *testing.T) {
	t.Parallel()
	r := rig.OnFake(t, rig.Happy)
	for cause, change := range map[string]func(*terra.ToolRun){
		"Model":             func(run *terra.ToolRun) { run.Model = "gpt 5" },
		"ReasoningEffort":   func(run *terra.ToolRun) { run.ReasoningEffort = `low"` },
		"each of Fallbacks": func(run *terra.ToolRun) { run.Fallbacks = []string{sol, ""} },
		"8 models":          func(run *terra.ToolRun) { run.Fallbacks = slices.Repeat([]string{sol}, 9) },
		"has no price": func(run *terra.ToolRun) {
			run.Fallbacks = []string{"gpt-5.4"}
			run.MaxCents = decimal.NewFromInt(1)
		},
	} {
		run := rig.Report
		change(&run)
		_, err := r.Client().Run(t.Context(), run)
		rig.Contains(t, "the error", fmt.Sprint(err), cause)
	}
	r.WantNothingStarted()
}
