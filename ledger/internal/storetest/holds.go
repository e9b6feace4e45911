package storetest

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

func holding(cents, hold string) ledger.Budget {
	return ledger.Budget{Label: "tenant", Cents: D(cents), Hold: D(hold)}
}

// begin opens an entry for a run that has cost nothing yet.
func (p *Process) begin(e ledger.Event, admission ledger.Admission) *ledger.Entry {
	p.tb.Helper()
	e.Usage = nil
	entry, err := p.Ledger.Begin(Within(p.tb, time.Minute), e, admission)
	if err != nil {
		p.tb.Fatalf("Begin: %v", err)
	}
	return entry
}

// waits checks that a run of acme's is neither admitted nor refused.
func (p *Process) waits(admission ledger.Admission) {
	p.tb.Helper()
	_, err := p.Ledger.Begin(Within(p.tb, 200*time.Millisecond), ledger.Event{Labels: Acme}, admission)
	Is(p.tb, err, context.DeadlineExceeded)
}

// rush starts 64 runs of acme's at once in four processes. Each that is admitted calls
// run, and has the price that run returns.
func (b *Books) rush(admission ledger.Admission, run func(*ledger.Entry) (cents string)) {
	fleet := []*Process{b.Start(), b.Start(), b.Start(), b.Start()}
	var runs sync.WaitGroup
	for n := range 64 {
		runs.Go(func() {
			entry, err := fleet[n%4].Ledger.Begin(b.Context(), ledger.Event{Labels: Acme}, admission)
			if err != nil {
				Is(b, err, ledger.ErrOverBudget)
				return
			}
			entry.Close(b.Context(), Bill("", run(entry)))
		})
	}
	runs.Wait()
}

func costs(cents string) func(*ledger.Entry) string {
	return func(*ledger.Entry) string {
		time.Sleep(20 * time.Millisecond)
		return cents
	}
}

var holdClaims = []claim{
	{"a run waits while others hold the rest of its budget", func(b *Books) {
		p := b.Start()
		other := b.Start()
		p.Put(ledger.Budget{Label: "tenant", Cents: D("10"), Hold: D("10")})
		first := p.Begin(after(0))
		_, err := other.Ledger.Begin(Within(b, time.Second), after(0), ledger.Admission{})
		Is(b, err, context.DeadlineExceeded)
		Says(b, err, `tenant "acme" has used 0 and holds 10 of 10 cents`)
		Is(b, other.Try(Tenant("other"), now), nil)

		time.AfterFunc(100*time.Millisecond, func() { first.Close(b.Context(), after(1)) })
		began := time.Now()
		second := other.Begin(Bill("b", "0"))
		testenv.Equal(b, "it went in soon", time.Since(began) < 10*time.Second, true)
		time.AfterFunc(100*time.Millisecond, func() { second.Close(b.Context(), Bill("b", "8")) })
		Is(b, p.Try(Acme, now), ledger.ErrOverBudget)
	}},
	{"a hold belongs to the period in which its run began", func(b *Books) {
		p := b.Start()
		p.Put(ledger.Budget{Label: "tenant", Cents: D("1"), Period: ledger.Daily})
		p.Begin(ledger.Event{Labels: Acme, Time: At("2026-05-05T00:00:00Z")})
		testenv.Equal(b, "the day before", p.refusalAt("2026-05-04T23:59:59Z"), "")
		testenv.Equal(b, "the day after", p.refusalAt("2026-05-06T00:00:00Z"), "")
		_, err := p.Ledger.Begin(Within(b, 200*time.Millisecond), ledger.Event{Labels: Acme, Time: At("2026-05-05T12:00:00Z")}, ledger.Admission{})
		Is(b, err, context.DeadlineExceeded)
	}},
	{"of 64 runs at once, a budget worth 20 pays for 20", func(b *Books) {
		p := b.Start()
		p.Put(holding("2", "0.1"))
		b.rush(ledger.Admission{}, costs("0.1"))
		testenv.Equal(b, "paid for", len(p.All(ledger.Query{})), 20)
	}},
	{"the default hold lets runs that cost four times their estimate pass a budget by less than one", func(b *Books) {
		p := b.Start()
		p.Put(holding("20", "0"))
		b.rush(ledger.Admission{Estimate: D("1.2")}, costs("4.8"))
		testenv.Equal(b, "the budget", p.Balance(Acme), "spent 24 held 0 left 0")
	}},
	{"SetBudget worth one run pays for one, though the runs have no estimate", func(b *Books) {
		p := b.Start()
		p.SetBudget("tenant", "acme", D("0.5"))
		b.rush(ledger.Admission{}, costs("0.5"))
		testenv.Equal(b, "paid for", len(p.All(ledger.Query{})), 1)
	}},
	{"the default hold is careful, and then the dearest of the recent runs that succeeded", func(b *Books) {
		p := b.Start()
		p.Put(holding("1000", "0"))
		hold := func(estimate string) string {
			defer p.begin(Bill("", "0"), ledger.Admission{Estimate: D(estimate)}).Withdraw(b.Context())
			return testenv.Must(p.Balances(b.Context(), Acme))[0].Held.String()
		}
		testenv.Equal(b, "at first", hold("1"), "128")
		testenv.Equal(b, "for a long input", hold("50"), "1000")
		failed := Bill("", "0.5")
		failed.Outcome = "canceled"
		p.Pay(failed)
		testenv.Equal(b, "after a failure", hold("1"), "128")
		time.Sleep(time.Millisecond)
		p.Pay(Bill("", "7"))
		for range 15 {
			time.Sleep(time.Millisecond)
			p.Pay(Bill("", "2"))
		}
		testenv.Equal(b, "after a dear run", hold("1"), "7")
		p.Pay(Bill("", "2"))
		testenv.Equal(b, "16 runs later", hold("1"), "2")
		testenv.Equal(b, "for a longer input", hold("3"), "3")
	}},
	{"a run that waits starts when its budget is raised", func(b *Books) {
		p := b.Start()
		p.Put(holding("5", "5"))
		p.Begin(Bill("", "0"))
		time.AfterFunc(50*time.Millisecond, func() { p.Put(holding("6", "5")) })
		Is(b, p.Try(Acme, now), nil)
	}},
	{"a run that waits starts when the hold is freed, whatever labels the holder's bill has", func(b *Books) {
		p := b.Start()
		p.Put(holding("5", "5"))
		first := p.Begin(Bill("", "0"))
		time.AfterFunc(50*time.Millisecond, func() { first.Close(b.Context(), ledger.Event{Labels: Tenant("other"), Usage: Costing("1")}) })
		Is(b, p.Try(Acme, now), nil)
	}},
	{"a whole line starts when the one hold before it is freed, though its front has given up", func(b *Books) {
		p := b.Start()
		p.Put(holding("100", "0"))
		first := p.Begin(Bill("", "0"))
		var line sync.WaitGroup
		for range 20 {
			line.Go(func() { p.waits(ledger.Admission{}) })
		}
		time.Sleep(100 * time.Millisecond)
		var started sync.WaitGroup
		for range 40 {
			started.Go(func() { p.Begin(Bill("", "0")) })
		}
		line.Wait()
		first.Close(b.Context(), Bill("", "1"))
		started.Wait()
		testenv.Equal(b, "the budget", p.Balance(Acme), "spent 1 held 40 left 59")
	}},
	{"a run that gave up waiting holds nothing", func(b *Books) {
		p := b.Start()
		p.Put(holding("5", "5"))
		first := p.Begin(Bill("", "0"))
		p.waits(ledger.Admission{})
		first.Withdraw(b.Context())
		testenv.Equal(b, "the budget", p.Balance(Acme), "spent 0 held 0 left 5")
	}},
	{"a spent budget stops a run between rounds, counting what all runs in flight have cost", func(b *Books) {
		p := b.Start()
		other := b.Start()
		p.Put(holding("9", "4"))
		entry := p.Begin(after(0))
		neighbour := other.Begin(Bill("b", "0"))
		testenv.Equal(b, "it is budgeted", entry.Budgeted(), true)
		Is(b, entry.Continue(b.Context(), after(3)), nil) // holds do not stop it
		lost := Bill("b", "1")
		lost.EstimatedCents = D("2")
		Is(b, neighbour.Continue(b.Context(), lost), ledger.ErrOverBudget)
		err := entry.Continue(b.Context(), after(3))
		Says(b, err, `tenant "acme" has used 9 of 9 cents`)
		refusal, _ := errors.AsType[*ledger.BudgetError](err)
		testenv.Equal(b, "held", refusal.Held.String(), "1")
		Is(b, p.Try(Acme, now), ledger.ErrOverBudget)
	}},
	{"nested runs wait for no parent, though parents hold the whole budget", func(b *Books) {
		p := b.Start()
		p.Put(holding("100", "25"))
		var parents []*ledger.Entry
		for range 4 {
			parents = append(parents, p.Begin(Bill("", "0")))
		}
		p.Record(Bill("", "30")) // so that any three parents hold all that is left
		var chats sync.WaitGroup
		for _, parent := range parents {
			chats.Go(func() {
				for range 2 {
					child := p.begin(Bill("", "0"), ledger.Admission{Parent: parent})
					child.Close(b.Context(), Bill("", "1"))
				}
				parent.Withdraw(b.Context())
			})
		}
		chats.Wait()
		testenv.Equal(b, "the budget", p.Balance(Acme), "spent 38 held 0 left 62")
	}},
	{"a parent's hold keeps out other runs, and a nested run's keeps out its siblings", func(b *Books) {
		p := b.Start()
		p.Put(holding("10", "10"))
		nested := ledger.Admission{Parent: p.Begin(Bill("", "0"))}
		child := p.begin(Bill("", "0"), nested)
		p.waits(nested)
		p.begin(Bill("", "0"), ledger.Admission{Parent: child}).Withdraw(b.Context())
		child.Withdraw(b.Context())
		p.waits(ledger.Admission{})
	}},
}
