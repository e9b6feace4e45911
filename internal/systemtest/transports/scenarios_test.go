// Package transports_test holds Codex, OpenAI and Ollama to the same expectations.
package transports_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// usage costs 0.08 cents. It has no cached or reasoning tokens, which Ollama does not count.
var usage = fake.Usage{Input: 100, Output: 50}

var (
	good   = rig.Using(rig.GoodCall, usage)
	bad    = rig.Using(rig.BadCall, usage)
	prose  = rig.Using(rig.Done, usage)
	noWait = map[string]string{"Retry-After": "0"}
)

type rounds = []fake.Round

// A scenario is a run with two attempts, and what must come of it.
type scenario struct {
	rounds   rounds
	cancelAt int    // the run is canceled once the provider has so many requests
	needs    string // the oldest Codex on which it holds

	reason terra.Reason // empty for success
	cents  string       // the exact ones; empty for unknown
	lost   bool         // the bill has a lost request, and so an estimate
}

var scenarios = map[string]scenario{
	"a valid answer":       {rounds: rounds{good}, cents: "0.08"},
	"a repair":             {rounds: rounds{bad, good}, cents: "0.16"},
	"a repair of bad JSON": {rounds: rounds{rig.Using(fake.Call("report", `{"city":`), usage), good}, cents: "0.16"},
	"no valid answer":      {rounds: rounds{bad, bad, good}, reason: terra.ReasonInvalidArguments, cents: "0.16"},
	"prose":                {rounds: rounds{prose, prose}, reason: terra.ReasonNoCall, cents: "0.16"},
	"a cut answer":         {rounds: rounds{rig.Failing(good, fake.Incomplete)}, reason: terra.ReasonOutputCut, cents: "0.08", needs: rig.ReportsCutAnswers},
	"no usage":             {rounds: rounds{rig.Using(good, fake.Usage{})}, reason: terra.ReasonMissingUsage, lost: true},
	"negative usage":       {rounds: rounds{rig.Using(good, fake.Usage{Input: -5, Output: 1})}, reason: terra.ReasonInvalidUsage, lost: true},

	"a rate limit that passes": {rounds: rounds{{Failure: fake.RateLimit, Error: fake.Error{Header: noWait}, Times: 2}, good}, cents: "0.08", needs: rig.RetriesRateLimits},
	"a 500 that passes":        {rounds: rounds{{Failure: fake.ServerError, Times: 2}, good}, cents: "0.08"},
	"a rate limit":             {rounds: rounds{{Failure: fake.RateLimit, Error: fake.Error{Header: noWait}}}, reason: terra.ReasonRateLimit, cents: "0"},
	"a 500":                    {rounds: rounds{{Failure: fake.ServerError}}, reason: terra.ReasonProviderUnavailable, cents: "0"},
	"an overload":              {rounds: rounds{{Failure: fake.Overloaded}}, reason: terra.ReasonProviderUnavailable, cents: "0"},
	"a 401":                    {rounds: rounds{{Failure: fake.Unauthorized}}, reason: terra.ReasonUnauthorized, cents: "0"},
	"a 400":                    {rounds: rounds{{Error: fake.Error{Status: 400, Message: "No."}}}, reason: terra.ReasonTurnFailed, cents: "0"},
	"the usage limit":          {rounds: rounds{{Failure: fake.UsageLimit}}, reason: terra.ReasonUsageLimit, cents: "0"},
	"a retired model":          {rounds: rounds{{Failure: fake.Retired}}, reason: terra.ReasonModelNotServed, cents: "0"},
	"a full context":           {rounds: rounds{{Failure: fake.ContextExceeded}}, reason: terra.ReasonContextExceeded, cents: "0"},
	"too large for a proxy":    {rounds: rounds{{Error: fake.Error{Status: 413}}}, reason: terra.ReasonContextExceeded, cents: "0"},
	"a refused repair":         {rounds: rounds{bad, {Failure: fake.UsageLimit}}, reason: terra.ReasonUsageLimit, cents: "0.08"},

	"streams that break":   {rounds: rounds{rig.Failing(good, fake.EarlyBreak)}, reason: terra.ReasonProviderUnavailable, lost: true},
	"a cancel":             {rounds: rounds{rig.Hang}, cancelAt: 1, reason: terra.ReasonCanceled, lost: true},
	"a cancel in a repair": {rounds: rounds{bad, rig.Hang}, cancelAt: 2, reason: terra.ReasonCanceled, cents: "0.08", lost: true},
}

func TestScenarios(t *testing.T) {
	t.Parallel()
	script := fake.Script{ByInput: map[string]rounds{}}
	for name, s := range scenarios {
		script.ByInput[input(name)] = s.rounds
	}
	rig.OnEveryTransport(t, func(t *testing.T, on rig.Backend) {
		shared := on(t, script)
		transport := path.Base(t.Name())
		for name, s := range scenarios {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				r := forTest(t, shared)
				r.Needs(s.needs)
				if s.reason == terra.ReasonUnauthorized {
					r = on(t, script) // a pool replaces its processes after a 401
				}
				s.run(t, r, input(name))
				testenv.Equal(t, "the bill's provider", r.Bill().Provider, transport)
			})
		}
	})
}

// input is the text by which the provider knows a case.
func input(name string) string { return "(" + name + ")" }

// forTest returns a rig with a ledger of its own, on the provider and pool of shared.
func forTest(t *testing.T, shared *rig.Rig) *rig.Rig {
	r := *shared
	r.TB = t
	r.Ledger = ledger.New()
	return &r
}

// exchanges returns the provider's record of one case.
func exchanges(r *rig.Rig, input string) (found []fake.Exchange) {
	for _, exchange := range r.Provider.Exchanges() {
		if bytes.Contains(exchange.Body, []byte(input)) {
			found = append(found, exchange)
		}
	}
	return found
}

func reason(err error) terra.Reason {
	if e, ok := errors.AsType[*terra.Error](err); ok {
		return e.Reason
	}
	return ""
}

func (s scenario) run(t *testing.T, r *rig.Rig, input string) {
	ctx := t.Context()
	if s.cancelAt > 0 {
		ctx = rig.CancelWhen(t, func() bool { return len(exchanges(r, input)) == s.cancelAt })
	}
	r.OneRound = true
	run := rig.Report
	run.Input = input
	run.Attempts = 2
	result, err := r.Client().Run(ctx, run)
	if reason(err) != s.reason {
		t.Errorf("error: %v, want %q", err, s.reason)
	}
	if err == nil {
		testenv.Equal(t, "arguments", string(result.Arguments), `{"city":"Oslo"}`)
	}

	bill := r.Bill()
	testenv.Equal(t, "outcome", bill.Outcome, cmp.Or(string(s.reason), ledger.OutcomeOK))
	testenv.Equal(t, "cents", rig.Cents(bill.Usage), s.cents)
	testenv.Equal(t, "the bill is complete", bill.Completeness == ledger.Complete, !s.lost)
	testenv.Equal(t, "the bill has an estimate", bill.EstimatedCents.IsPositive(), s.lost)
	accepted := 0
	for _, exchange := range exchanges(r, input) {
		if exchange.Outcome != fake.Refused {
			accepted++
		}
	}
	testenv.Equal(t, fmt.Sprintf("%d billed and %d lost requests", len(bill.Rounds), bill.LostRequests), len(bill.Rounds)+bill.LostRequests, accepted)
}
