package storetest

import (
	"context"
	"time"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

var reserving = ledger.Admission{Estimate: D("1"), Reserves: true}

func ceiling(least, enough, most string) ledger.Ceiling {
	return ledger.Ceiling{Least: D(least), Enough: D(enough), Most: D(most)}
}

var reserveClaims = []claim{
	{"64 runs that use all that they may never pass a budget, and leave little of it", func(b *Books) {
		p := b.Start()
		p.Put(holding("50", "0"))
		b.rush(reserving, func(entry *ledger.Entry) string {
			spent := D("0")
			for range 2 {
				granted, err := entry.Reserve(b.Context(), Bill("", spent.String()), ceiling("0.25", "1", "40"))
				if err != nil {
					Is(b, err, ledger.ErrOverBudget)
					break
				}
				time.Sleep(10 * time.Millisecond)
				spent = spent.Add(granted)
			}
			return spent.String()
		})
		spent := testenv.Must(p.Statement(b.Context(), ledger.Query{})).Total.Cents
		if spent.GreaterThan(D("50")) || spent.LessThan(D("49.75")) {
			b.Errorf("spent %v of 50", spent)
		}
	}},
	{"a request gets the most, a 32nd, enough, or the rest, as the tightest budget allows", func(b *Books) {
		p := b.Start()
		p.Put(ledger.Budget{Label: "tenant", Cents: D("1e6"), Period: ledger.Daily})
		p.Put(ample)
		entry := p.begin(after(0), reserving)
		testenv.Equal(b, "at first", p.Balance(Acme), "spent 0 held 0 left 100, spent 0 held 0 left 1000000")
		for _, c := range [][2]string{{"2002", "40"}, {"322", "10"}, {"22", "4"}, {"6", "4"}, {"5", "3"}, {"3", "1"}} {
			p.Put(holding(c[0], "0"))
			granted := testenv.Must(entry.Reserve(b.Context(), after(1), ceiling("1", "4", "40")))
			testenv.Equal(b, "of "+c[0], granted.String(), c[1])
		}
		_, err := entry.Reserve(b.Context(), after(1), ceiling("1.5", "4", "40"))
		Says(b, err, "has used 2 of 3 cents, which leaves too little")
	}},
	{"a request that would be cut short waits until another has ended", func(b *Books) {
		p := b.Start()
		other := b.Start()
		p.Put(holding("10", "0"))
		first := p.begin(after(0), reserving)
		second := other.begin(Bill("b", "0"), reserving)
		testenv.Must(first.Reserve(b.Context(), after(0), ceiling("1", "8", "8")))
		_, err := second.Reserve(Within(b, 200*time.Millisecond), Bill("b", "0"), ceiling("1", "8", "8"))
		Is(b, err, context.DeadlineExceeded)
		first.Report(after(0))
		testenv.Equal(b, "in mid-request", p.Balance(Acme), "spent 0 held 8 left 2")
		time.AfterFunc(50*time.Millisecond, func() { first.Report(after(1)) })
		testenv.Equal(b, "granted", testenv.Must(second.Reserve(b.Context(), Bill("b", "0"), ceiling("1", "8", "8"))).String(), "8")
	}},
	{"a nested request takes what is unspent, though its parent's forecast holds all of it", func(b *Books) {
		p := b.Start()
		p.Put(holding("10", "0"))
		parent := p.Begin(after(0))
		parent.Report(after(1))
		child := p.begin(Bill("b", "0"), ledger.Admission{Reserves: true, Parent: parent})
		testenv.Equal(b, "granted", testenv.Must(child.Reserve(b.Context(), Bill("b", "0"), ceiling("1", "9", "9"))).String(), "8")
	}},
	{"a nested request waits for a request of its parent's, which ends by itself", func(b *Books) {
		p := b.Start()
		p.Put(holding("10", "0"))
		parent := p.begin(after(0), reserving)
		testenv.Must(parent.Reserve(b.Context(), after(0), ceiling("1", "8", "8")))
		child := p.begin(Bill("b", "0"), ledger.Admission{Reserves: true, Parent: parent})
		_, err := child.Reserve(Within(b, 200*time.Millisecond), Bill("b", "0"), ceiling("3", "8", "8"))
		Is(b, err, context.DeadlineExceeded)
		parent.Report(after(1))
		testenv.Equal(b, "granted", testenv.Must(child.Reserve(b.Context(), Bill("b", "0"), ceiling("3", "8", "8"))).String(), "8")
	}},
	{"without a budget, a request gets the most", func(b *Books) {
		entry := b.Start().begin(after(0), reserving)
		testenv.Equal(b, "it is budgeted", entry.Budgeted(), false)
		testenv.Equal(b, "granted", testenv.Must(entry.Reserve(Within(b, 0), after(0), ceiling("1", "4", "40"))).String(), "40")
		Is(b, entry.Continue(Within(b, 0), after(1)), nil)
	}},
}
