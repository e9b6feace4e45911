package storetest

import (
	"errors"
	"fmt"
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
	err := p.Try(Acme, At(at))
	if e, ok := errors.AsType[*ledger.BudgetError](err); ok {
		return fmt.Sprint(e.Spent, " until ", e.ResetsAt.Format(time.RFC3339))
	}
	Is(p.tb, err, nil)
	return ""
}

var budgetClaims = []claim{
	{"budgets are listed, replaced and deleted", func(b *Books) {
		p := b.Start()
		monthly := ledger.Budget{Label: "tenant", Value: "acme", Cents: D("5.5"), Hold: D("0.25"), Period: ledger.Monthly, Zone: "Asia/Tokyo", AlertAt: 80}
		p.Put(ledger.Budget{Label: "tenant", Value: "acme", Period: ledger.Monthly})
		Is(b, p.Try(Acme, now), ledger.ErrOverBudget)
		p.Put(monthly)
		p.Put(ample)
		Is(b, p.Try(Acme, now), nil)
		testenv.Equal(b, "budgets", fmt.Sprint(testenv.Must(p.Budgets(b.Context()))), fmt.Sprint([]ledger.Budget{ample, monthly}))
		for _, want := range []bool{true, false} {
			testenv.Equal(b, "found", testenv.Must(p.DeleteBudget(b.Context(), "tenant", "acme", ledger.Monthly)), want)
		}
		testenv.Equal(b, "what is left", p.Balance(Acme), "spent 0 held 0 left 100")
	}},
	{"a default gives each value a budget, unless it has its own for that period", func(b *Books) {
		p := b.Start()
		p.Put(ledger.Budget{Label: "tenant", Cents: D("1")})
		p.Pay(Bill("a", "1"))
		Says(b, p.Try(Acme, now), `tenant "acme"`)
		Is(b, p.Try(Tenant("other"), now), nil)
		p.Put(ledger.Budget{Label: "tenant", Value: "acme", Cents: D("9"), Period: ledger.Daily})
		Is(b, p.Try(Acme, now), ledger.ErrOverBudget)
		p.Put(ledger.Budget{Label: "tenant", Value: "acme", Cents: D("2")})
		Is(b, p.Try(Acme, now), nil)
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
		Says(b, p.Try(Acme, At("2026-01-05T00:00:00Z")), "100 of 7 cents; this monthly budget resets at 2026-02-01T00:00:00+05:45")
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
	{"runs with an empty label, or none, share one default budget", func(b *Books) {
		p := b.Start()
		p.Put(ledger.Budget{Label: "tenant", Cents: D("3")})
		for _, labels := range []map[string]string{nil, Tenant(""), {"team": "x"}} {
			bill := Bill("", "1")
			bill.Labels = labels
			p.Pay(bill)
		}
		Says(b, p.Try(nil, now), `tenant "" has used 3 of 3 cents`)
		Is(b, p.Try(Tenant(""), now), ledger.ErrOverBudget)
		Is(b, p.Try(Acme, now), nil)
		testenv.Equal(b, "the statement", p.money(ledger.Query{Labels: Tenant("")}), "3 and 0 estimated")
	}},
	{"a budget counts exact and estimated money, and a statement shows them apart", func(b *Books) {
		p := b.Start()
		p.Put(holding("10", "3"))
		refused := Bill("", "0")
		lost := Bill("", "1.5")
		refused.Outcome = "rate_limit"
		lost.Completeness = ledger.Partial
		lost.LostRequests = 2
		lost.EstimatedCents = D("5.5")
		for range 5 {
			p.Pay(refused)
		}
		testenv.Equal(b, "after refusals", p.Balance(Acme), "spent 0 held 0 left 10")
		p.Pay(lost)
		p.Pay(ledger.Event{Labels: Acme, Outcome: "timeout"}) // it has no estimate, so its hold is one
		Says(b, p.Try(Acme, now), "has used 10 of 10 cents (8.5 estimated)")
		testenv.Equal(b, "the statement", p.money(ledger.Query{Labels: Acme}), "1.5 and 8.5 estimated")
	}},
	{"a model without a price is refused under a budget only", func(b *Books) {
		p := b.Start()
		unpriced := ledger.Admission{Unpriced: true}
		p.begin(Bill("a", "0"), unpriced).Withdraw(b.Context())
		p.Put(ample)
		_, err := p.Ledger.Begin(b.Context(), Bill("b", "0"), unpriced)
		Is(b, err, ledger.ErrUnpriced)
		Says(b, err, `"m" cannot run under the budget of tenant "acme"`)
	}},
	{"a negative price is a credit", func(b *Books) {
		p := b.Start()
		stream := new(Broker)
		p.Put(ample)
		p.Pay(Bill("a", "100"))
		stream.Add(Bill("credit", "-5"))
		stream.events[0].Time = time.Now()
		Is(b, p.Consume(b.Context(), stream), nil)
		testenv.Equal(b, "the budget", p.Balance(Acme), "spent 95 held 0 left 5")
	}},
}
