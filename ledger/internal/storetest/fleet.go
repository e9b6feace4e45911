package storetest

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

// fleetClaims need several processes, or a store that fails.
var fleetClaims = []claim{
	{"a bill is whole in the books when Close returns", func(b *Books) {
		p := b.Start()
		p.Pay(Whole())
		p.Kill()
		next := b.Start()
		testenv.Equal(b, "entries", fmt.Sprint(next.All(ledger.Query{})), fmt.Sprint([]ledger.Event{Whole()}))
		b.wantHealth(next, ledger.Health{Unpublished: 1})
	}},
	{"a dead process's entries are closed with the rounds that they have", func(b *Books) {
		p := b.Start(shortLease)
		p.Put(holding("100", "1"))
		first := after(2)
		first.Time = At("1999-01-02T03:04:05Z")
		first.Metadata = map[string]string{"job": "7"}
		p.Begin(first).Report(first)
		p.Begin(Bill("b", "0"))
		testenv.Equal(b, "in flight", p.Balance(Acme), "spent 0 held 5 left 95")
		p.Kill()

		next := b.Start()
		Eventually(b, "entries", next.Summary, "a abandoned partial 4, b abandoned unknown 0")
		e := next.All(ledger.Query{})[0]
		testenv.Equal(b, "what it keeps", fmt.Sprint(e.Time, e.Labels, e.Metadata, e.Rounds), fmt.Sprint(first.Time, Acme, first.Metadata, first.Rounds))
		// Each is thought to have lost a round: one like its others, or else its estimate.
		testenv.Equal(b, "afterwards", next.Balance(Acme), "spent 7 held 0 left 93")
		testenv.Equal(b, "the statement", next.money(ledger.Query{Labels: Acme}), "4 and 3 estimated")
		testenv.Equal(b, "open", next.Health().Open, 0)
	}},
	{"a slow owner ends with one entry and its whole cost", func(b *Books) {
		slow := b.Start(shortLease)
		other := b.Start()
		slow.Put(holding("100", "1"))
		entry := slow.Begin(after(0))
		unspent := slow.Begin(Bill("b", "0"))
		slow.Store.Set(Down)
		Eventually(b, "entries", other.Summary, "a abandoned unknown 0, b abandoned unknown 0")
		slow.Store.Set(Works)

		entry.Report(after(1))
		unspent.Withdraw(b.Context())
		testenv.Equal(b, "it is open again", slow.Summary(), "b withdrawn complete 0")
		testenv.Equal(b, "its hold", slow.Balance(Acme), "spent 0 held 2 left 98")
		entry.Close(b.Context(), after(3))
		testenv.Equal(b, "at the end", other.Summary(), "a ok complete 6, b withdrawn complete 0")
		testenv.Equal(b, "by label", len(other.All(ledger.Query{Labels: Acme})), 2)
		testenv.Equal(b, "the statement", testenv.Must(other.Statement(b.Context(), ledger.Query{})).Total.Cents.String(), "6")
		testenv.Equal(b, "the budget", other.Balance(Acme), "spent 6 held 0 left 94")
		b.wantHealth(other, ledger.Health{Unpublished: 2})
	}},
	{"a store that is down refuses new runs, and gets the bill of one in flight later", func(b *Books) {
		p := b.Start()
		other := b.Start()
		entry := p.Begin(after(0))
		p.Store.Set(Down)
		err := p.Try(Acme, time.Time{})
		Is(b, err, ledger.ErrUnavailable)
		Says(b, err, "the store is down")
		entry.Close(Within(b, 50*time.Millisecond), after(1))
		health, err := p.Check(b.Context())
		Is(b, err, ledger.ErrUnavailable)
		testenv.Equal(b, "health", health, ledger.Health{Unstored: 1})
		testenv.Equal(b, "what it can still read", p.Summary(), "")

		p.Store.Set(Works)
		Eventually(b, "entries", other.Summary, "a ok complete 2")
		Is(b, p.Try(Acme, time.Time{}), nil)
	}},
	{"Shutdown hands back what the store did not take", func(b *Books) {
		p := b.Start()
		entry := p.Begin(after(0))
		unspent := p.Begin(Bill("b", "0"))
		p.Store.Set(Down)
		entry.Close(Within(b, 0), after(1))
		unspent.Withdraw(Within(b, 0))
		p.Record(Bill("c", "3"))
		report, ok := errors.AsType[*ledger.UndeliveredError](p.Shutdown(Within(b, 50*time.Millisecond)))
		if !ok {
			b.Fatal("Shutdown has nothing to report")
		}
		Is(b, report, context.DeadlineExceeded)

		next := b.Start()
		for _, e := range report.Events {
			next.Record(e)
		}
		testenv.Equal(b, "entries", next.Summary(), "a ok complete 2, c ok complete 3")
	}},
	{"a commit that only seems to fail doubles no bill and leaves no entry open", func(b *Books) {
		p := b.Start()
		p.Put(ample)
		entry := p.Begin(after(0))
		p.Store.Set(LosesAcks)
		entry.Close(Within(b, 50*time.Millisecond), after(1))
		Is(b, p.Try(Acme, time.Time{}), ledger.ErrUnavailable)
		p.Store.Set(Works)
		Is(b, p.Flush(b.Context()), nil)
		testenv.Equal(b, "entries", p.Summary(), "a ok complete 2")
		testenv.Equal(b, "the budget", p.Balance(Acme), "spent 2 held 0 left 98")
	}},
	{"each ID counts once, in whichever process", func(b *Books) {
		var writers sync.WaitGroup
		for range 3 {
			p := b.Start()
			writers.Go(func() {
				for n := range 600 {
					p.Record(Bill(strconv.Itoa(n/2), "0.1"))
				}
				Is(b, p.Shutdown(b.Context()), nil)
			})
		}
		writers.Wait()
		p := b.Start()
		p.Put(ample)
		testenv.Equal(b, "entries", len(p.All(ledger.Query{})), 300)
		testenv.Equal(b, "by label", len(p.All(ledger.Query{Labels: Acme})), 300)
		testenv.Equal(b, "the budget", p.Balance(Acme), "spent 30 held 0 left 70")
	}},
	{"a spent budget refuses from the first moment after a restart", func(b *Books) {
		p := b.Start()
		p.Pay(Bill("earlier", "0.2"))
		p.Put(ledger.Budget{Label: "tenant", Value: "acme", Cents: D("0.3")})
		p.Pay(Bill("last", "0.1"))
		p.Kill()
		next := b.Start()
		for range 60 {
			Is(b, next.Try(Acme, now), ledger.ErrOverBudget)
		}
		Says(b, next.Try(map[string]string{"team": "x", "tenant": "acme"}, now), `tenant "acme" has used 0.3 of 0.3 cents`)
		Is(b, next.Try(map[string]string{"tenant": "other", "team": "acme"}, now), nil)
		Is(b, next.Try(nil, now), nil)
	}},
	{"the fleet is told once that a share of a budget is passed", func(b *Books) {
		var told atomic.Value
		told.Store("")
		alerts := ledger.WithAlerts(func(at ledger.Balance) {
			time.Sleep(10 * time.Millisecond)
			told.Store(fmt.Sprintf("%s[%s %v]", told.Load(), at.Value, at.Spent))
		})
		pay := func(tenant, cents string) {
			p := b.Start(alerts)
			e := Bill("", cents)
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
	{"a dead process's request counts at its estimate, within what was held for it", func(b *Books) {
		p := b.Start(shortLease)
		p.Put(ample)
		roomy := ceiling("1", "20", "150")
		testenv.Must(p.begin(Bill("a", "0"), reserving).Reserve(b.Context(), after(1), roomy))
		testenv.Must(p.begin(Bill("first", "0"), reserving).Reserve(b.Context(), Bill("", "0"), roomy))
		testenv.Must(p.begin(Bill("short", "0"), reserving).Reserve(b.Context(), Bill("", "0"), ceiling("0.1", "0.5", "0.5")))
		p.begin(Bill("unsent", "0"), reserving)
		p.Kill()
		next := b.Start()
		Eventually(b, "the statement", func() string { return next.money(ledger.Query{}) }, "2 and 3.5 estimated")
		testenv.Equal(b, "the budget", next.Balance(Acme), "spent 5.5 held 0 left 94.5")
	}},
	{"an abandoned entry is replaced exactly, though a default budget was set meanwhile", func(b *Books) {
		p := b.Start()
		bill := Bill("a", "2")
		bill.Outcome = ledger.OutcomeAbandoned
		p.Record(bill)
		Is(b, p.Flush(b.Context()), nil)
		p.Put(ledger.Budget{Label: "team", Cents: D("10")})
		p.Record(Bill("a", "3"))
		testenv.Equal(b, "the budget", p.Balance(nil), "spent 3 held 0 left 7")
	}},
	{"while the store is down, a run goes on only within its hold", func(b *Books) {
		p := b.Start()
		p.Put(holding("100", "3"))
		entry := p.Begin(after(0))
		p.Store.Set(Down)
		Is(b, entry.Continue(b.Context(), after(1)), nil)
		Is(b, entry.Continue(b.Context(), after(2)), ledger.ErrUnavailable)
		p.Store.Set(Works)
		testenv.Equal(b, "its rounds are stored afterwards", p.Balance(Acme), "spent 0 held 4 left 96")
	}},
}

// startAtOnce needs the real clock: SQLite waits for a lock on it while it connects,
// which would stop a bubble's clock for the holder.
func startAtOnce(b *Books) {
	var starts sync.WaitGroup
	for range 4 {
		starts.Go(func() {
			store, err := b.Kind.Open(b.Context(), b.Where)
			if Is(b, err, nil); err == nil {
				Is(b, store.Close(), nil)
			}
		})
	}
	starts.Wait()
	b.Start().Pay(after(1))
}
