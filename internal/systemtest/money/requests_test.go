package money_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

// large costs 21.2 cents.
var large = fake.Usage{Input: 100_000, Output: 1000}

func TestRefusedRequestsCostAKnownZero(t *testing.T) {
	t.Parallel()
	rig.OnEveryTransport(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(fake.Round{Failure: fake.RateLimit, Error: fake.Error{Header: noWait}}))
		giveBudget(r, "5", "0")
		for range 6 {
			_, err := r.Client().Run(t.Context(), runFor(acme))
			bill := rig.WantError(t, err, terra.Protocol, terra.ReasonRateLimit).Bill
			testenv.Equal(t, "the bill", rig.Cents(bill.Usage)+" "+string(bill.Completeness), "0 complete")
		}
		testenv.Equal(t, "spent", spent(r, acme).String(), "0")
	})
}

func TestAGatewaysTimeoutIsALostRequest(t *testing.T) {
	t.Parallel()
	rig.OnEveryTransport(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(fake.Round{Error: fake.Error{Status: 504, Header: noWait}}))
		_, err := r.Client().Run(t.Context(), rig.Report)
		bill := rig.WantError(t, err, terra.Protocol, terra.ReasonProviderUnavailable).Bill
		testenv.Equal(t, "completeness", bill.Completeness, ledger.Unknown)
		testenv.Equal(t, "the bill has an estimate", bill.EstimatedCents.IsPositive(), true)
	})
}

func TestALostRequestCountsThoughItsRetrySucceeds(t *testing.T) {
	t.Parallel()
	for name, failure := range map[string]fake.Failure{"a filter": fake.ContentFilter, "an early break": fake.EarlyBreak} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
				r := on(t, rig.Rounds(fake.Round{Failure: failure, Usage: large, Times: 1}, rig.GoodCall, rig.Done))
				giveBudget(r, "100", "0")
				run := runFor(acme)
				run.Input = prose(100_000)
				_, _ = r.Client().Run(t.Context(), run) // the bill is the same with or without an answer
				bill := r.Bill()
				testenv.Equal(t, "completeness", bill.Completeness != ledger.Complete, true)
				testenv.Equal(t, "lost requests", bill.LostRequests, 1)
				wantBetween(t, "the estimate", bill.EstimatedCents, "15", "45")
				wantBetween(t, "spent", spent(r, acme), "15", "45")
			})
		})
	}
}

func TestACapStopsCodexsRetries(t *testing.T) {
	t.Parallel()
	rig.AloneAndPooled(t, rig.OnCodex, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(fake.Round{Failure: fake.EarlyBreak, Usage: large}))
		giveBudget(r, "30", "0")
		run := runFor(acme)
		run.Input = prose(100_000)
		run.MaxCents = cents("25")
		_, err := r.Client().Run(t.Context(), run)
		rig.WantError(t, err, terra.Unavailable, terra.ReasonOverCap)
		_, err = r.Client().Run(t.Context(), run)
		rig.WantError(t, err, terra.Unavailable, terra.ReasonOverBudget)
		wantRetriesStopped(r)
	})
}

func TestABudgetStopsCodexsRetries(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Rounds(fake.Round{Failure: fake.EarlyBreak, Usage: large}))
	giveBudget(r, "30", "0")
	run := runFor(acme)
	run.Input = prose(100_000)
	_, err := r.Client().Run(t.Context(), run)
	rig.WantError(t, err, terra.Unavailable, terra.ReasonOverBudget)
	wantRetriesStopped(r)
}

// Two requests reach the limit. Codex would make six, and on a busy machine it can
// send the third before it reads the interruption.
func wantRetriesStopped(r *rig.Rig) {
	r.TB.Helper()
	requests := len(r.Provider.Requests())
	if lost := r.Bill().LostRequests; requests > 3 || lost < requests {
		r.TB.Errorf("the provider got %d requests, and the bill has %d lost ones", requests, lost)
	}
}

func TestCanceledRoundsCountAgainstTheBudget(t *testing.T) {
	t.Parallel()
	r := rig.Pooled(rig.OnCodex)(t, rig.Rounds(rig.ClockCall, rig.Hang))
	giveBudget(r, "10", "5")
	// The second round has 4 cents of input.
	agent := clockAgent(r.Client(), acme, func(context.Context) (string, error) { return prose(20_000), nil })
	admitted := 0
	for ; admitted < 16; admitted++ {
		before := len(r.Provider.Requests())
		ctx := rig.CancelWhen(t, func() bool { return len(r.Provider.Requests()) == before+2 })
		_, err := agent.Reply(ctx, terra.Conversation{}, hello)
		if reason(err) == terra.ReasonOverBudget {
			break
		}
		testenv.Equal(t, "lost requests", rig.WantError(t, err, terra.Canceled, terra.ReasonCanceled).Bill.LostRequests, 1)
	}
	if admitted < 2 || admitted > 3 {
		t.Errorf("%d replies were admitted, want the two or three that spend the budget", admitted)
	}
}

func TestInputThatCostsMoreThanTheCapIsNotSent(t *testing.T) {
	t.Parallel()
	rig.OnEveryTransport(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Happy)
		run := rig.Report
		run.Input = prose(245_000)
		run.MaxCents = cents("1")
		_, err := r.Client().Run(t.Context(), run)
		rig.WantError(t, err, terra.Unavailable, terra.ReasonOverCap)
		testenv.Equal(t, "requests", len(r.Provider.Requests()), 0)
		testenv.Equal(t, "bills", len(r.Ledger.Events()), 0)
	})
}

func TestAnotherModelIsPricedAsServed(t *testing.T) {
	t.Parallel()
	round := rig.GoodCall
	round.Rerouted = "gpt-5.6-sol"
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(round, rig.Done))
		_, err := r.Client().Run(t.Context(), rig.Report)
		bill := rig.WantError(t, err, terra.Protocol, terra.ReasonRerouted).Bill
		testenv.Equal(t, "cents", rig.Cents(bill.Usage), "0.458")
	})
}

func TestASharedCapStopsRunsThatTimeOut(t *testing.T) {
	t.Parallel()
	rig.OnEveryTransport(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(rig.Hang))
		run := rig.Report
		run.Cap = terra.NewCap(cents("2"))
		for sent := range 5 {
			ctx, expire := rig.Expirable(t)
			rig.When(t, func() bool { return len(r.Provider.Requests()) > sent }, expire)
			_, err := r.Client().Run(ctx, run)
			if reason(err) == terra.ReasonOverCap && sent > 0 {
				return
			}
			rig.WantError(t, err, terra.Timeout, terra.ReasonTimeout)
		}
		t.Errorf("five lost requests have left %v cents of the cap", run.Cap.Left())
	})
}

func TestAnOutageSpendsNoBudget(t *testing.T) {
	t.Parallel()
	wait := fake.Error{Header: map[string]string{"Retry-After": "60"}}
	r := rig.OnCodex(t, rig.Rounds(fake.Round{Failure: fake.RateLimit, Error: wait}))
	r.Needs(rig.RetriesRateLimits)
	giveBudget(r, "5", "0")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := terra.Agent{Client: r.Client(), Labels: acme}.Stream(ctx, terra.Conversation{}, hello, func(e terra.TurnEvent) {
		if _, ok := e.(terra.Retry); ok {
			cancel()
		}
	})
	failure, _ := errors.AsType[*terra.Error](err)
	testenv.Equal(t, "the bill", rig.Cents(failure.Bill.Usage)+" "+string(failure.Bill.Completeness), "0 partial")
	testenv.Equal(t, "spent", spent(r, acme).String(), "0")
}

func TestAPolicyErrorIsLostOnlyInAStream(t *testing.T) {
	t.Parallel()
	for status, lost := range map[int]int{400: 0, 0: 1} {
		flagged := fake.Round{Error: fake.Error{Status: status, Code: "cyber_policy", Message: "Flagged."}}
		for _, script := range []fake.Script{rig.Rounds(flagged), rig.Rounds(rig.ClockCall, flagged)} {
			r := rig.OnCodex(t, script)
			_, err := clockAgent(r.Client(), acme, noon).Reply(t.Context(), terra.Conversation{}, hello)
			failure, _ := errors.AsType[*terra.Error](err)
			testenv.Equal(t, fmt.Sprint("lost requests at the status ", status), failure.Bill.LostRequests, lost)
		}
	}
}

func TestALongAnswerThatIsLostCountsByItsSize(t *testing.T) {
	t.Parallel()
	cut := fake.Round{Messages: []fake.Message{{Text: strings.Repeat("x", 150_000)}}, Failure: fake.StreamCut}
	r := rig.OnCodex(t, rig.Rounds(cut, rig.GoodCall))
	r.OneRound = true
	_, _ = r.Client().Run(t.Context(), runFor(acme))
	if estimate := r.Ledger.Events()[0].EstimatedCents; estimate.LessThan(cents("15")) {
		t.Errorf("the estimate is %s cents", estimate)
	}
}

func TestAHistoryThatCostsMoreThanTheCapIsNotSent(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Rounds(rig.Done, rig.Done))
	agent := terra.Agent{Client: r.Client()}
	first, err := agent.Reply(t.Context(), terra.Conversation{}, terra.Message{Text: strings.Repeat("word ", 100_000)})
	testenv.Equal(t, "the first error", err, nil)
	agent.MaxCents = cents("1")
	_, err = agent.Reply(t.Context(), first.Conversation, hello)
	rig.WantError(t, err, terra.Unavailable, terra.ReasonOverCap)
	testenv.Equal(t, "requests", len(r.Provider.Requests()), 1)
}

func TestOneLongInputDoesNotCloseACap(t *testing.T) {
	t.Parallel()
	dear := rig.Using(rig.GoodCall, fake.Usage{Input: 260_000, Output: 5})
	long := prose(245_000)
	r := rig.OnCodex(t, fake.Script{Rounds: rig.Happy.Rounds, ByInput: map[string][]fake.Round{long: {dear, rig.Done}}})
	run := rig.Report
	run.Cap = terra.NewCap(cents("100"))
	for _, run.Input = range []string{long, "short"} {
		_, err := r.Client().Run(t.Context(), run)
		testenv.Equal(t, "the error", err, nil)
	}
	testenv.Equal(t, "less than half is left", run.Cap.Left().LessThan(cents("50")), true)
}

func TestACapStartsNoRunThatWouldPassIt(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Rounds(rig.Using(rig.GoodCall, fake.Usage{Input: 30_000, Output: 5}), rig.Done))
	run := rig.Report
	run.Cap = terra.NewCap(cents("10"))
	_, err := r.Client().Run(t.Context(), run)
	testenv.Equal(t, "the first error", err, nil)
	_, err = r.Client().Run(t.Context(), run)
	rig.WantError(t, err, terra.Unavailable, terra.ReasonOverCap)
	testenv.Equal(t, "bills", len(r.Ledger.Events()), 1)
}

// Codex tells of a retry only if it has read the response's headers before the run ends.
// Nothing shows when it has, so each try gives it longer.
func TestARequestThatHangsAfterARefusalHasAnEstimate(t *testing.T) {
	t.Parallel()
	rig.OnEveryTransport(t, func(t *testing.T, on rig.Backend) {
		for pause := 50 * time.Millisecond; pause < 10*time.Second; pause *= 4 {
			r := on(t, rig.Rounds(times(1, mishaps["429, retry"]), rig.Hang))
			r.Needs(rig.RetriesRateLimits)
			ctx, expire := rig.Expirable(t)
			rig.When(t, func() bool { return len(r.Provider.Requests()) == 2 }, func() { time.AfterFunc(pause, expire) })
			_, err := r.Client().Run(ctx, rig.Report)
			bill := rig.WantError(t, err, terra.Timeout, terra.ReasonTimeout).Bill
			testenv.Equal(t, "the bill is complete", bill.Completeness == ledger.Complete, false)
			if bill.LostRequests == 1 && bill.EstimatedCents.IsPositive() {
				return
			}
		}
		t.Error("no try counted the request as lost")
	})
}
