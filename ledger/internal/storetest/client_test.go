package storetest_test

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
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/ledger/internal/storetest"
)

// withBooks gives the rig a ledger with a store, and returns a run of acme's.
func withBooks(t *testing.T, r *rig.Rig) (*storetest.Process, terra.ToolRun) {
	kind, _ := kindOf(t, "sqlite")
	p, run := kind.Books(t).Start(), rig.Report
	r.Ledger, run.Labels = p.Ledger, storetest.Acme
	return p, run
}

func TestClient(t *testing.T) {
	t.Run("has the bill stored when it returns", func(t *testing.T) {
		rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
			r := on(t, rig.Happy)
			p, run := withBooks(t, r)
			bill := r.MustRun(run).Bill
			p.Store.Set(storetest.Down)
			bill.Time = bill.Time.UTC()
			testenv.Equal(t, "entries", fmt.Sprint(p.All(ledger.Query{})), fmt.Sprint([]ledger.Event{bill}))
		})
	})
	t.Run("stores each round as it is reported, and a cancelled run's bill", func(t *testing.T) {
		rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
			r := on(t, rig.Rounds(rig.GoodCall, rig.Hang))
			p, run := withBooks(t, r)
			p.Put(ledger.Budget{Label: "tenant", Cents: storetest.D("1"), Hold: storetest.D("0.001")})
			ctx := rig.CancelWhen(t, func() bool { return strings.Contains(p.Standing(storetest.Acme), "held "+rig.CallCents) })
			_, err := r.Client().Run(ctx, run)
			e := rig.WantError(t, err, terra.Canceled, terra.ReasonCanceled)
			testenv.Equal(t, "entries", p.Summary(), e.Bill.ID+" canceled partial "+rig.CallCents)
		})
	})
	t.Run("takes back the entry of a run that started no turn", func(t *testing.T) {
		r := rig.OnFake(t, rig.Faulty(rig.Happy, fake.Fault{At: "thread/start", Action: fake.Crash}))
		p, run := withBooks(t, r)
		_, err := r.Client().Run(t.Context(), run)
		testenv.Equal(t, "failed", err != nil, true)
		testenv.Equal(t, "health", p.Health(), ledger.Health{})
	})
	t.Run("holds an estimate from the input, and keeps it if the usage stays unknown", func(t *testing.T) {
		photo := sample.PNG(sample.Quarters(8, 8))
		// 100,000 tokens are 20 cents in each round, an image is 0.6, and the output is 1.2.
		for want, change := range map[string]func(*rig.Rig, *terra.ToolRun){
			"41.2": func(*rig.Rig, *terra.ToolRun) {},
			"21.2": func(r *rig.Rig, _ *terra.ToolRun) { r.OneRound = true },
			"43.6": func(_ *rig.Rig, run *terra.ToolRun) { run.Images = [][]byte{photo, photo} },
		} {
			r := rig.OnFake(t, rig.Rounds(rig.Failing(fake.Round{}, fake.ServerError)))
			p, run := withBooks(t, r)
			p.Put(ledger.Budget{Label: "tenant", Cents: storetest.D("100")})
			run.Input = strings.Repeat("abc", 100_000)
			change(r, &run)
			_, err := r.Client().Run(t.Context(), run)
			testenv.Equal(t, "failed", err != nil, true)
			testenv.Equal(t, "spent", testenv.Must(p.Balances(t.Context(), run.Labels))[0].Spent.Truncate(1).String(), want)
		}
	})
	t.Run("stores how Codex was logged in", func(t *testing.T) {
		rig.Everywhere(t, func(t *testing.T, on rig.Backend) {
			for login, want := range map[fake.Login]ledger.Login{fake.ChatGPT: ledger.LoginSubscription, fake.APIKey: ledger.LoginAPIKey} {
				t.Run(string(want), func(t *testing.T) {
					r := on(t, fake.Script{Rounds: rig.Happy.Rounds, Login: login})
					p, run := withBooks(t, r)
					r.MustRun(run)
					testenv.Equal(t, "login", p.All(ledger.Query{})[0].Login, want)
				})
			}
		})
	})
}

func TestClientIsRefused(t *testing.T) {
	r := rig.OnFake(t, rig.Happy)
	p, run := withBooks(t, r)
	refused := func(kind terra.Kind, reason terra.Reason) *terra.Error {
		t.Helper()
		_, err := r.Client().Run(t.Context(), run)
		r.WantNothingStarted()
		return rig.WantError(t, err, kind, reason)
	}

	p.Put(ledger.Budget{Label: "tenant", Period: ledger.Monthly})
	e := refused(terra.Unavailable, terra.ReasonOverBudget)
	refusal, _ := errors.AsType[*ledger.BudgetError](e)
	testenv.Equal(t, "it resets with the budget", e.ResetsAt.Day() == 1 && e.ResetsAt.Equal(refusal.ResetsAt), true)

	for _, err := range r.Client().Turn(t.Context(), terra.TurnRequest{Input: "Hello.", Model: "unpriced", Labels: run.Labels}) {
		rig.WantError(t, err, terra.Unavailable, terra.ReasonUnpricedModel)
	}

	p.Store.Set(storetest.Down)
	storetest.Is(t, refused(terra.Unavailable, terra.ReasonLedgerUnavailable), ledger.ErrUnavailable)
	p.Store.Set(storetest.Works)

	p.Put(ledger.Budget{Label: "tenant", Period: ledger.Monthly, Cents: storetest.D("1")})
	p.Begin(storetest.Bill("", "0"))
	r.Timeout = time.Second
	e = refused(terra.Timeout, terra.ReasonTimeout)
	storetest.Is(t, e, context.DeadlineExceeded)
	storetest.Says(t, e, "holds 1 of 1 cents")
}

func TestClientOnAStoreThatFails(t *testing.T) {
	// The store fails while the provider is at work on the second round.
	during := func(t *testing.T, fault storetest.Fault, last fake.Round, then func()) (*rig.Rig, *storetest.Process, terra.ToolRun) {
		r := rig.OnFake(t, rig.Rounds(rig.GoodCall, last))
		p, run := withBooks(t, r)
		p.Put(ledger.Budget{Label: "tenant", Cents: storetest.D("1"), Hold: storetest.D("0.001")})
		rig.When(t, func() bool { return strings.Contains(p.Standing(storetest.Acme), "held "+rig.CallCents) }, func() {
			p.Store.Set(fault)
			then()
		})
		return r, p, run
	}
	t.Run("returns the answer, and Shutdown the bill", func(t *testing.T) {
		slow := rig.Done
		slow.Delay = time.Second
		r, p, run := during(t, storetest.Down, slow, func() {})
		r.Timeout = 5 * time.Second
		bill := r.MustRun(run).Bill
		report, ok := errors.AsType[*ledger.UndeliveredError](p.Shutdown(storetest.Within(t, 0)))
		testenv.Equal(t, "handed back", ok && len(report.Events) == 1 && report.Events[0].ID == bill.ID, true)
	})
	t.Run("returns soon after a cancel, though the store hangs", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		canceled := make(chan time.Time, 1)
		r, _, run := during(t, storetest.Hangs, rig.Hang, func() { canceled <- time.Now(); cancel() })
		_, err := r.Client().Run(ctx, run)
		took := time.Since(<-canceled)
		testenv.Equal(t, "billed", rig.Cents(rig.WantError(t, err, terra.Canceled, terra.ReasonCanceled).Usage), rig.CallCents)
		// The store alone would take 10 seconds. The margin is for a busy machine.
		if t.Log("returned after", took); took > 2*time.Second {
			t.Errorf("returned after %v", took)
		}
	})
}
