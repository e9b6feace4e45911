package storetest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

var now time.Time // as the time of a run

// payAt makes a run of acme's at a time.
func (p *Process) payAt(at, cents string) {
	p.tb.Helper()
	e := Bill(at, cents)
	e.Time = At(at)
	p.Record(e)
}

// refusalAt describes the refusal of a run of acme's, if there is one.
func (p *Process) refusalAt(at string) string {
	err := p.Ask(Acme, At(at))
	if e, ok := errors.AsType[*ledger.BudgetError](err); ok {
		return fmt.Sprint(e.Spent, " until ", e.ResetsAt.Format(time.RFC3339))
	}
	Is(p.tb, err, nil)
	return ""
}

var budgetClaims = []claim{
	{"a spent budget refuses from the first moment after a restart", func(b *Books) {
		p := b.Start()
		p.Pay(Bill("earlier", "0.2"))
		p.Put(ledger.Budget{Label: "tenant", Value: "acme", Cents: D("0.3")})
		p.Pay(Bill("last", "0.1"))
		p.Kill()
		next := b.Start()
		for range 60 {
			Is(b, next.Ask(Acme, now), ledger.ErrOverBudget)
		}
		Says(b, next.Ask(map[string]string{"team": "x", "tenant": "acme"}, now), `tenant "acme" has used 0.3 of 0.3 cents`)
		Is(b, next.Ask(map[string]string{"tenant": "other", "team": "acme"}, now), nil)
		Is(b, next.Ask(nil, now), nil)
	}},
	{"budgets are listed, replaced and deleted", func(b *Books) {
		p := b.Start()
		monthly := ledger.Budget{Label: "tenant", Value: "acme", Cents: D("5.5"), Hold: D("0.25"), Period: ledger.Monthly, Zone: "Asia/Tokyo", AlertAt: 80}
		p.Put(ledger.Budget{Label: "tenant", Value: "acme", Period: ledger.Monthly})
		Is(b, p.Ask(Acme, now), ledger.ErrOverBudget)
		p.Put(monthly)
		p.Put(ample)
		Is(b, p.Ask(Acme, now), nil)
		testenv.Equal(b, "budgets", fmt.Sprint(testenv.Must(p.Budgets(b.Context()))), fmt.Sprint([]ledger.Budget{ample, monthly}))
		for _, want := range []bool{true, false} {
			testenv.Equal(b, "found", testenv.Must(p.DeleteBudget(b.Context(), "tenant", "acme", ledger.Monthly)), want)
		}
		testenv.Equal(b, "what is left", p.Standing(Acme), "spent 0 held 0 left 100")
	}},
	{"a default gives each value a budget, unless it has its own for that period", func(b *Books) {
		p := b.Start()
		p.Put(ledger.Budget{Label: "tenant", Cents: D("1")})
		p.Pay(Bill("a", "1"))
		Says(b, p.Ask(Acme, now), `tenant "acme"`)
		Is(b, p.Ask(Tenant("other"), now), nil)
		p.Put(ledger.Budget{Label: "tenant", Value: "acme", Cents: D("9"), Period: ledger.Daily})
		Is(b, p.Ask(Acme, now), ledger.ErrOverBudget)
		p.Put(ledger.Budget{Label: "tenant", Value: "acme", Cents: D("2")})
		Is(b, p.Ask(Acme, now), nil)
	}},
	{"a month ends at midnight in its zone", func(b *Books) {
		p := b.Start()
		p.Put(ledger.Budget{Label: "tenant", Cents: D("7"), Period: ledger.Monthly, Zone: "Asia/Kathmandu"})
		p.payAt("2026-01-31T23:59:59.999999+05:45", "100")
		p.payAt("2026-02-01T00:00:00+05:45", "1")
		p.payAt("2026-02-01T00:00:00Z", "2")
		testenv.Equal(b, "in February", p.refusalAt("2026-02-20T00:00:00Z"), "")
		p.payAt("2026-02-28T23:59:59.999999+05:45", "4")
		p.payAt("2026-03-01T00:00:00+05:45", "0.5")
		testenv.Equal(b, "at its end", p.refusalAt("2026-02-28T23:59:59+05:45"), "7 until 2026-03-01T00:00:00+05:45")
		testenv.Equal(b, "in March", p.refusalAt("2026-03-01T00:00:00+05:45"), "")
		Says(b, p.Ask(Acme, At("2026-01-05T00:00:00Z")), "100 of 7 cents; this monthly budget resets at 2026-02-01T00:00:00+05:45")
	}},
	{"a day has 23 or 25 hours when the clocks change", func(b *Books) {
		p := b.Start()
		p.Put(ledger.Budget{Label: "tenant", Cents: D("3"), Period: ledger.Daily, Zone: "America/New_York"})
		p.payAt("2026-03-08T00:00:00-05:00", "1")
		p.payAt("2026-03-08T23:59:59-04:00", "2")
		p.payAt("2026-03-09T00:00:00-04:00", "0.5")
		testenv.Equal(b, "the short day", p.refusalAt("2026-03-08T12:00:00Z"), "3 until 2026-03-09T00:00:00-04:00")
		testenv.Equal(b, "the next", p.refusalAt("2026-03-09T00:00:00-04:00"), "")
		p.payAt("2026-11-01T00:00:00-04:00", "1")
		p.payAt("2026-11-01T23:30:00-05:00", "2")
		testenv.Equal(b, "the long day", p.refusalAt("2026-11-01T23:59:59-05:00"), "3 until 2026-11-02T00:00:00-05:00")
		testenv.Equal(b, "the next", p.refusalAt("2026-11-02T00:00:00-05:00"), "")

		// This day lies within one of UTC's.
		p.Put(ledger.Budget{Label: "tenant", Cents: D("3"), Period: ledger.Daily, Zone: "Europe/London"})
		p.payAt("2026-03-29T22:59:00Z", "3")
		p.payAt("2026-03-29T23:00:00Z", "0.5")
		testenv.Equal(b, "in London", p.refusalAt("2026-03-29T00:00:00Z"), "3 until 2026-03-30T00:00:00+01:00")
	}},
	{"of several spent budgets, the refusal names the last to reset", func(b *Books) {
		p := b.Start()
		p.payAt("2026-05-05T12:00:00Z", "1")
		for _, step := range [][2]string{{"daily", "2026-05-06T00:00:00Z"}, {"monthly", "2026-06-01T00:00:00Z"}, {"", "0001-01-01T00:00:00Z"}} {
			p.Put(ledger.Budget{Label: "tenant", Cents: D("1"), Period: ledger.Period(step[0])})
			testenv.Equal(b, "refusal", p.refusalAt("2026-05-05T13:00:00Z"), "1 until "+step[1])
		}
	}},
	{"a run that only holds keep out waits for them", func(b *Books) {
		p, other := b.Start(), b.Start()
		p.Put(ledger.Budget{Label: "tenant", Cents: D("10"), Hold: D("10")})
		first := p.Begin(after(0))
		_, err := other.Ledger.Begin(Within(b, time.Second), after(0), nil)
		Is(b, err, context.DeadlineExceeded)
		Says(b, err, `tenant "acme" has used 0 and holds 10 of 10 cents`)
		Is(b, other.Ask(Tenant("other"), now), nil)

		time.AfterFunc(100*time.Millisecond, func() { first.Close(b.Context(), after(1)) })
		began := time.Now()
		second := other.Begin(Bill("b", "0"))
		testenv.Equal(b, "it went in soon", time.Since(began) < 10*time.Second, true)
		time.AfterFunc(100*time.Millisecond, func() { second.Close(b.Context(), Bill("b", "8")) })
		Is(b, p.Ask(Acme, now), ledger.ErrOverBudget)
	}},
	{"a hold belongs to the period in which its run began", func(b *Books) {
		p := b.Start()
		p.Put(ledger.Budget{Label: "tenant", Cents: D("1"), Period: ledger.Daily})
		p.Begin(ledger.Event{Labels: Acme, Time: At("2026-05-05T00:00:00Z")})
		testenv.Equal(b, "the day before", p.refusalAt("2026-05-04T23:59:59Z"), "")
		testenv.Equal(b, "the day after", p.refusalAt("2026-05-06T00:00:00Z"), "")
		_, err := p.Ledger.Begin(Within(b, 200*time.Millisecond), ledger.Event{Labels: Acme, Time: At("2026-05-05T12:00:00Z")}, nil)
		Is(b, err, context.DeadlineExceeded)
	}},
	{"of 64 runs at once, a budget worth 20 pays for 20", func(b *Books) {
		fleet := []*Process{b.Start(), b.Start(), b.Start(), b.Start()}
		fleet[0].Put(ledger.Budget{Label: "tenant", Cents: D("2"), Hold: D("0.1")})
		var runs sync.WaitGroup
		for n := range 64 {
			runs.Go(func() {
				entry, err := fleet[n%4].Ledger.Begin(b.Context(), ledger.Event{Labels: Acme}, nil)
				if err != nil {
					Is(b, err, ledger.ErrOverBudget)
					return
				}
				time.Sleep(50 * time.Millisecond)
				entry.Close(b.Context(), Bill("", "0.1"))
			})
		}
		runs.Wait()
		testenv.Equal(b, "paid for", len(fleet[0].All(ledger.Query{})), 20)
	}},
	{"unknown usage counts for its hold, or else for its estimate", func(b *Books) {
		p := b.Start()
		for range 40 {
			p.Pay(ledger.Event{Labels: Acme, Outcome: "timeout"})
		}
		p.Put(ample)
		testenv.Equal(b, "by estimate", p.Standing(Acme), "spent 40 held 0 left 60")
		p.Put(ledger.Budget{Label: "tenant", Cents: D("100"), Hold: D("3")})
		testenv.Equal(b, "by hold", p.Standing(Acme), "spent 120 held 0 left 0")
		Is(b, p.Ask(Acme, now), ledger.ErrOverBudget)
	}},
	{"a negative price is a credit", func(b *Books) {
		p, stream := b.Start(), new(Broker)
		p.Put(ample)
		p.Pay(Bill("a", "100"))
		stream.Add(Bill("credit", "-5"))
		stream.events[0].Time = time.Now()
		Is(b, p.Consume(b.Context(), stream), nil)
		testenv.Equal(b, "the budget", p.Standing(Acme), "spent 95 held 0 left 5")
	}},
	{"a model without a price is refused under a stored budget only", func(b *Books) {
		p, unpriced := b.Start(), ledger.Usage{ledger.InputTokens: {Units: D("1"), Unpriced: true}}
		p.SetBudget("tenant", "acme", D("1"))
		testenv.Must(p.Ledger.Begin(b.Context(), Bill("a", "0"), unpriced)).Withdraw(b.Context())
		p.Put(ample)
		_, err := p.Ledger.Begin(b.Context(), Bill("b", "0"), unpriced)
		Is(b, err, ledger.ErrUnpriced)
		Says(b, err, `"m" cannot run under the budget of tenant "acme"`)
	}},
	{"SetBudget and Admit go by what the store has", func(b *Books) {
		p, other := b.Start(), b.Start()
		p.SetBudget("tenant", "acme", D("2"))
		done := testenv.Must(p.Admit(Acme))
		p.Record(Bill("a", "2"))
		done()
		_, err := p.Admit(Acme)
		Is(b, err, ledger.ErrOverBudget)
		other.Pay(Bill("credit", "-1"))
		Is(b, p.Ask(Acme, now), nil)
		testenv.Equal(b, "open", p.Health().Open, 0)
	}},
	{"the fleet is told once that a share of a budget is passed", func(b *Books) {
		var told atomic.Value
		told.Store("")
		alerts := ledger.WithAlerts(func(at ledger.Balance) {
			time.Sleep(10 * time.Millisecond)
			told.Store(fmt.Sprintf("%s[%s %v]", told.Load(), at.Value, at.Spent))
		})
		pay := func(tenant, cents string) {
			p, e := b.Start(alerts), Bill("", cents)
			e.Labels = map[string]string{"tenant": tenant, "team": "x"}
			p.Pay(e)
			Is(b, p.Shutdown(b.Context()), nil)
		}
		p := b.Start()
		p.Put(ledger.Budget{Label: "team", Cents: D("1000")})
		p.Put(ledger.Budget{Label: "tenant", Cents: D("10"), AlertAt: 80})
		pay("acme", "7.9")
		pay("acme", "0.1")
		pay("acme", "1")
		pay("other", "9")
		p.Put(ledger.Budget{Label: "tenant", Cents: D("20"), AlertAt: 80})
		pay("acme", "8")
		testenv.Equal(b, "alerts", told.Load(), any("[acme 8][other 9][acme 17]"))
	}},
}
