package client_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

func TestACutOffRoundIsBilled(t *testing.T) {
	t.Parallel()
	cut := rig.Using(rig.Failing(rig.Done, fake.Incomplete), fake.Usage{Input: 1000, Output: 128_000})
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(cut))
		r.Needs(rig.ReportsCutAnswers)
		_, runErr := r.Client().Run(t.Context(), rig.Report)
		_, turnErr := r.Turn(rig.WithTools, nil)
		for _, err := range []error{runErr, turnErr} {
			e, _ := errors.AsType[*terra.Error](err)
			testenv.Equal(t, "cents", rig.Cents(e.Usage), "153.8")
		}
	})
}

func TestARepairSurvivesAFirstRoundWithoutUsage(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		run := rig.Report
		run.Attempts = 2
		bill := on(t, rig.Rounds(rig.Using(rig.BadCall, fake.Usage{}), rig.GoodCall, rig.Done)).MustRun(run).Bill
		testenv.Equal(t, "bill", rig.Cents(bill.Usage)+" "+string(bill.Completeness), rig.HappyCents+" partial")
	})
}

func TestAnErrorMarksValidArguments(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		for valid, script := range map[bool]fake.Script{
			true:  rig.Rounds(rig.GoodCall, fake.Round{Failure: fake.RateLimit}),
			false: rig.Rounds(rig.GoodCall, rig.BadCall, rig.Done),
		} {
			_, err := on(t, script).Client().Run(t.Context(), rig.Report)
			e, _ := errors.AsType[*terra.Error](err)
			testenv.Equal(t, "valid", e.ArgumentsValid, valid)
			testenv.Equal(t, "they are the first call's", string(e.Arguments) == `{"city":"Oslo"}`, valid)
		}
	})
}

func TestAResumedTurnWithoutUsageHasTheThreadsTotal(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(rig.Done, rig.Using(rig.Done, fake.Usage{})))
		first := r.MustTurn(rig.WithTools, nil)
		second := r.MustTurn(terra.TurnRequest{ThreadID: first.ThreadID}, nil)
		testenv.Equal(t, "total", second.Total, ledger.Counts(rig.Done.Usage))
		testenv.Equal(t, "usage", len(second.Usage), 0)
	})
}

func TestUsageAndBillAreSeparateCopies(t *testing.T) {
	t.Parallel()
	r := rig.OnFake(t, rig.Happy)
	r.Observer = func(ctx context.Context, _ terra.Operation) (context.Context, func(*ledger.Event, error)) {
		return ctx, func(bill *ledger.Event, _ error) { clear(bill.Usage) }
	}
	result := r.MustRun(rig.Report)
	clear(result.Usage)
	testenv.Equal(t, "the run's bill", rig.Cents(result.Bill.Usage), rig.HappyCents)

	_, err := rig.OnFake(t, rig.Rounds(rig.Done)).Client().Run(t.Context(), rig.Report)
	e := rig.WantError(t, err, terra.Protocol, terra.ReasonNoCall)
	clear(e.Usage)
	testenv.Equal(t, "the error's bill", rig.Cents(e.Bill.Usage), rig.DoneCents)
}

func TestMaxCents(t *testing.T) {
	t.Parallel()
	cents := decimal.RequireFromString
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		t.Run("stops a turn after the round that passes it", func(t *testing.T) {
			r := on(t, rig.Rounds(slices.Repeat([]fake.Round{rig.ClockCall}, 200)...))
			request := rig.WithTools
			request.MaxCents = cents("1")
			got, err := r.Turn(request, nil)
			testenv.Equal(t, "cents", rig.Cents(rig.WantError(t, err, terra.Unavailable, terra.ReasonOverCap).Usage), "1.195")
			testenv.Equal(t, "calls that were run", len(got.Calls), 4)
			if r.Provider != nil {
				testenv.Equal(t, "requests", len(r.Provider.Requests()), 5)
			}
		})
		t.Run("buys no repair", func(t *testing.T) {
			r := on(t, rig.Rounds(rig.BadCall, rig.GoodCall, rig.Done))
			run := rig.Report
			run.Attempts = 2
			run.MaxCents = cents("0.2")
			_, err := r.Client().Run(t.Context(), run)
			testenv.Equal(t, "cents", rig.Cents(rig.WantError(t, err, terra.Unavailable, terra.ReasonOverCap).Usage), rig.CallCents)
		})
		t.Run("lets a last round pass it", func(t *testing.T) {
			run := rig.Report
			run.MaxCents = cents(rig.CallCents)
			testenv.Equal(t, "cents", rig.Cents(on(t, rig.Happy).MustRun(run).Usage), rig.HappyCents)
		})
		t.Run("stops a resumed turn", func(t *testing.T) {
			r := on(t, rig.Rounds(rig.Done, rig.ClockCall, rig.Hang))
			_, err := r.Turn(terra.TurnRequest{ThreadID: r.MustTurn(rig.WithTools, nil).ThreadID, MaxCents: cents("0.1")}, nil)
			testenv.Equal(t, "cents", rig.Cents(rig.WantError(t, err, terra.Unavailable, terra.ReasonOverCap).Usage), rig.CallCents)
		})
	})
	t.Run("is refused if it cannot be kept", func(t *testing.T) {
		r := rig.OnFake(t, rig.Happy)
		_, err := r.Turn(terra.TurnRequest{MaxCents: cents("-1")}, nil)
		rig.WantError(t, err, terra.InvalidInput, terra.ReasonInvalidRequest)
		_, err = r.Turn(terra.TurnRequest{MaxCents: cents("1"), Model: "unpriced"}, nil)
		rig.WantError(t, err, terra.Unavailable, terra.ReasonUnpricedModel)
		r.WantNothingStarted()
	})
}

func TestRespondAfterTheTimeoutGivesTheTurnsError(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(rig.ClockCall, rig.Done))
		ctx, expire := rig.Expirable(t)
		var err error
		_ = r.AtFirstCall(ctx, func(call *terra.ToolCall) bool {
			expire()
			rig.WaitUntil(t, func() bool { return len(r.Ledger.Events()) == 1 })
			err = call.Respond(terra.ToolResult{})
			return true
		})
		testenv.Equal(t, "the bill", rig.Cents(rig.WantError(t, err, terra.Timeout, terra.ReasonTimeout).Bill.Usage), rig.CallCents)
	})
}
