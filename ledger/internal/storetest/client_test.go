package storetest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/ledger/internal/storetest"
)

// withBooks gives the rig a ledger with a store, and returns a run of acme's.
func withBooks(t *testing.T, r *rig.Rig) (*storetest.Process, terra.ToolRun) {
	kind, _ := kindOf(t, "sqlite")
	p := kind.Books(t).Start()
	run := rig.Report
	r.Ledger = p.Ledger
	run.Labels = storetest.Acme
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
			ctx := rig.CancelWhen(t, func() bool { return strings.Contains(p.Balance(storetest.Acme), "held "+rig.CallCents) })
			_, err := r.Client().Run(ctx, run)
			e := rig.WantError(t, err, terra.Canceled, terra.ReasonCanceled)
			// The bill is complete if the cancel came before Codex had the reply to its call.
			testenv.Equal(t, "entries", p.Summary(), fmt.Sprint(e.Bill.ID, " canceled ", e.Bill.Completeness, " ", rig.CallCents))
		})
	})
	t.Run("takes back the entry of a run that started no turn", func(t *testing.T) {
		r := rig.OnFake(t, rig.Faulty(rig.Happy, fake.Fault{At: "thread/start", Action: fake.Crash}))
		p, run := withBooks(t, r)
		_, err := r.Client().Run(t.Context(), run)
		testenv.Equal(t, "failed", err != nil, true)
		testenv.Equal(t, "health", p.Health(), ledger.Health{})
	})
	t.Run("counts nothing for refused requests, and an estimate for lost ones", func(t *testing.T) {
		for failure, free := range map[fake.Failure]bool{fake.RateLimit: true, fake.EarlyBreak: false} {
			r := rig.OnFake(t, rig.Rounds(fake.Round{Failure: failure, Times: 100}))
			p, run := withBooks(t, r)
			p.Put(ledger.Budget{Label: "tenant", Cents: storetest.D("100")})
			_, err := r.Client().Run(t.Context(), run)
			e, _ := errors.AsType[*terra.Error](err)
			spent := testenv.Must(p.Balances(t.Context(), run.Labels))[0].Spent
			total := testenv.Must(p.Statement(t.Context(), ledger.Query{})).Total
			testenv.Equal(t, "it was free", spent.IsZero(), free)
			testenv.Equal(t, "the bill and the statement", fmt.Sprint(e.Bill.EstimatedCents, total.EstimatedCents), fmt.Sprint(spent, spent))
		}
	})
	t.Run("runs what the tools of four chats start, though the chats hold the whole budget", func(t *testing.T) {
		r := rig.OnFake(t, fake.Script{
			Rounds:  rig.Happy.Rounds,
			ByInput: map[string][]fake.Round{"Hello": {fake.Call("look", `{}`), rig.Done}},
		})
		p, run := withBooks(t, r)
		p.Put(ledger.Budget{Label: "tenant", Cents: storetest.D("100"), Hold: storetest.D("25")})
		client := r.Client()
		var admitted, chats sync.WaitGroup
		admitted.Add(4)
		look := terra.Func("look", "Look it up.", func(ctx context.Context, _ struct{}) (string, error) {
			admitted.Done()
			admitted.Wait()
			_, err := client.Run(ctx, run)
			storetest.Is(t, err, nil)
			return "Oslo", nil
		})
		agent := terra.Agent{Client: client, Tools: []terra.Function{look}, Labels: run.Labels}
		for range 4 {
			chats.Go(func() {
				_, err := agent.Reply(t.Context(), terra.Conversation{}, terra.Message{Text: "Hello"})
				storetest.Is(t, err, nil)
			})
		}
		chats.Wait()
		testenv.Equal(t, "the budget", p.Balance(run.Labels), "spent 2.28 held 0 left 97.72")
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
		rig.When(t, func() bool { return strings.Contains(p.Balance(storetest.Acme), "held "+rig.CallCents) }, func() {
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
