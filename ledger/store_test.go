package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/ledger/internal/storetest"
	"github.com/codex-terra/terra/ledger/sqlite"
)

var onSQLite = storetest.Kind{
	New:    func(tb testing.TB) string { return filepath.Join(tb.TempDir(), "books.db") },
	Open:   func(ctx context.Context, path string) (storetest.Store, error) { return sqlite.Open(ctx, path) },
	Bubble: true,
}

func TestConformance(t *testing.T) {
	for name, kind := range map[string]storetest.Kind{
		"no store":      {Bubble: true, Volatile: true},
		"shared memory": storetest.SharedMemory(),
		"SQLite":        onSQLite,
	} {
		t.Run(name, func(t *testing.T) { storetest.Run(t, kind) })
	}
}

// onBooks runs a test on new books, and on a bubble's clock.
func onBooks(t *testing.T, name string, test func(*testing.T, *storetest.Books)) {
	testenv.Bubble(t, name, func(t *testing.T) { test(t, onSQLite.Books(t)) })
}

// took leaves out the few milliseconds that one process may wait for another's lock.
func took(f func()) time.Duration {
	began := time.Now()
	f()
	return time.Since(began).Truncate(100 * time.Millisecond)
}

func TestLeases(t *testing.T) {
	onBooks(t, "last as long as the process, and then a minute", func(t *testing.T, books *storetest.Books) {
		p := books.Start()
		other := books.Start()
		p.Begin(bill(0))
		after(5 * time.Second) // between the renewals
		for range 20 {
			after(15 * time.Second)
			testenv.Equal(t, "while it lives", other.Summary(), "")
		}
		p.Kill()
		after(54 * time.Second)
		testenv.Equal(t, "just before", other.Summary(), "")
		after(2 * time.Second)
		testenv.Equal(t, "a minute after the last renewal", other.Summary(), "0 abandoned unknown 0")
	})
	onBooks(t, "are swept though nobody asks", func(t *testing.T, books *storetest.Books) {
		b := new(storetest.Broker)
		p := books.Start(ledger.WithLease(0))
		books.Start(ledger.WithPublisher(b))
		p.Begin(bill(0))
		p.Kill()
		after(16 * time.Second)
		testenv.Equal(t, "the stream", b.Summary(), "0 abandoned unknown 0")
	})
	onBooks(t, "outlast an outage that kept the whole fleet from renewing them", func(t *testing.T, books *storetest.Books) {
		p := books.Start()
		first := books.Start()
		p.Put(ledger.Budget{Label: "tenant", Cents: storetest.D("200")})
		p.Begin(bill(0))
		dead := books.Start()
		dead.Begin(bill(1))
		dead.Kill()
		p.Store.Set(storetest.Down)
		first.Store.Set(storetest.Down)
		after(5 * time.Minute)
		first.Store.Set(storetest.Works)
		after(5 * time.Second)
		testenv.Equal(t, "for the first that is back", first.Summary(), "")
		p.Store.Set(storetest.Works)
		after(time.Minute)
		testenv.Equal(t, "a lease later", first.Summary(), "1 abandoned unknown 0")
	})
	onBooks(t, "free a dead process's hold for a run that waits", func(t *testing.T, books *storetest.Books) {
		p := books.Start(ledger.WithLease(time.Second))
		p.Put(ledger.Budget{Label: "tenant", Cents: storetest.D("2")})
		p.Begin(bill(0)).Report(bill(0))
		after(0)
		p.Kill()
		other := books.Start()
		testenv.Equal(t, "it waited", took(func() { is(t, other.Try(acme, time.Time{}), nil) }), time.Second)
	})
}

func TestAFailingStore(t *testing.T) {
	onBooks(t, "is retried without a hot loop, and logged once", func(t *testing.T, books *storetest.Books) {
		log := new(logbook)
		p := books.Start(logTo(log))
		entry := p.Begin(bill(0))
		p.Store.Set(storetest.Down)
		testenv.Equal(t, "Close waited", took(func() { entry.Close(t.Context(), bill(0)) }), 10*time.Second)
		is(t, p.Flush(soon(t), "another"), nil)
		is(t, p.Flush(storetest.Within(t, 10*time.Minute), "0"), context.DeadlineExceeded)
		if writes := p.Store.Writes.Load(); writes > 300 {
			t.Errorf("%d writes in ten minutes", writes)
		}
		p.Store.Set(storetest.Works)
		is(t, p.Flush(storetest.Within(t, 3*time.Second)), nil)
		after(time.Minute)
		testenv.Equal(t, "the log", [2]int{log.count("the store failed"), log.count("works again")}, [2]int{1, 1})
	})
	onBooks(t, "that hangs is unavailable, which is not the caller's timeout", func(t *testing.T, books *storetest.Books) {
		p := books.Start()
		after(0)
		p.Store.Set(storetest.Hangs)
		var err error
		testenv.Equal(t, "Begin waited", took(func() { err = p.Try(acme, time.Time{}) }), 10*time.Second)
		is(t, err, ledger.ErrUnavailable)
		testenv.Equal(t, "a timeout", errors.Is(err, context.DeadlineExceeded), false)

		_, err = p.Ledger.Begin(storetest.Within(t, time.Second), bill(0), ledger.Admission{})
		is(t, err, context.DeadlineExceeded)
		storetest.Says(t, err, "waiting for the store")
		is(t, p.PutBudget(storetest.Within(t, time.Second), ledger.Budget{Label: "tenant"}), context.DeadlineExceeded)
	})
	onBooks(t, "has a backlog with a limit", func(t *testing.T, books *storetest.Books) {
		p := books.Start(ledger.WithBacklogLimit(2))
		p.Store.Set(storetest.Down)
		record(p.Ledger, 0, 2)
		is(t, admit(p.Ledger, nil), ledger.ErrUnavailable)
		record(p.Ledger, 2, 3)
		is(t, admit(p.Ledger, nil), ledger.ErrBacklog)
	})
	onBooks(t, "admits no run before the whole backlog is stored", func(t *testing.T, books *storetest.Books) {
		p := books.Start()
		p.Put(ledger.Budget{Label: "tenant", Cents: storetest.D("60")})
		after(0)
		resume := make(chan struct{})
		p.Store.Before.Store(new(func() { <-resume }))
		record(p.Ledger, 0, 600)
		time.AfterFunc(time.Second, func() { close(resume) })
		testenv.Equal(t, "it waited", took(func() { is(t, admit(p.Ledger, acme), ledger.ErrOverBudget) }), time.Second)
	})
	onBooks(t, "that is slow leaves no entry of a run that gave up", func(t *testing.T, books *storetest.Books) {
		p := books.Start()
		after(0)
		p.Store.Before.Store(new(func() { time.Sleep(2 * time.Second) }))
		_, err := p.Ledger.Begin(storetest.Within(t, time.Second), bill(0), ledger.Admission{})
		is(t, err, context.DeadlineExceeded)
		is(t, p.Shutdown(soon(t)), nil)
		testenv.Equal(t, "health", books.Start().Health(), ledger.Health{})
	})
	onBooks(t, "that was closed too early refuses runs, and its bills are handed back", func(t *testing.T, books *storetest.Books) {
		p := books.Start()
		entry := p.Begin(bill(0))
		p.Kill()
		after(0)
		storetest.Says(t, admit(p.Ledger, nil), "unavailable: the store is closed")
		testenv.Equal(t, "Close waited", took(func() { entry.Close(t.Context(), bill(0)) }), 0)
		is(t, p.Flush(soon(t)), ledger.ErrShutdown)
		report := giveUp(t, p.Ledger)
		testenv.Equal(t, "handed back", ids(report.Events), "[0]")
		storetest.Says(t, report, "1 events undelivered and 0 runs")
	})
}

func TestEntries(t *testing.T) {
	onBooks(t, "keep their ID and time, whatever the bill says", func(t *testing.T, books *storetest.Books) {
		p := books.Start()
		entry := p.Begin(bill(0))
		began := time.Now()
		after(time.Second)
		entry.Close(t.Context(), bill(1))
		e := p.All(ledger.Query{})[0]
		testenv.Equal(t, "the entry", e.ID == "0" && e.Time.Equal(began), true)
	})
	onBooks(t, "reach the in-memory subscribers too", func(t *testing.T, books *storetest.Books) {
		p := books.Start()
		got := drain(subscribe(t.Context(), p.Ledger), 0)
		p.Pay(bill(0))
		is(t, p.Try(acme, time.Time{}), nil)
		is(t, p.Shutdown(soon(t)), nil)
		testenv.Equal(t, "events", ids(<-got), "[0]")
		is(t, admit(p.Ledger, nil), ledger.ErrShutdown)
	})
	onBooks(t, "that no store could give back hold up no other, and are handed back", func(t *testing.T, books *storetest.Books) {
		log := new(logbook)
		huge := storetest.Bill("huge", "1e70")
		p := books.Start(logTo(log))
		_, err := p.Ledger.Begin(soon(t), huge, ledger.Admission{})
		storetest.Says(t, err, "cannot be stored")
		entry := p.Begin(huge)
		entry.Report(huge)
		testenv.Equal(t, "Close waited", took(func() { entry.Close(t.Context(), huge) }), 0)
		p.Pay(bill(1))
		testenv.Equal(t, "entries", p.Summary(), "1  complete 0.1")
		is(t, p.Flush(soon(t), "huge"), ledger.ErrRefused)
		testenv.Equal(t, "handed back", ids(giveUp(t, p.Ledger).Events), "[huge]")
		testenv.Equal(t, "reports", log.count("in memory only"), 1)
	})
	onBooks(t, "that were abandoned give way only to more", func(t *testing.T, books *storetest.Books) {
		abandoned := func(rounds int, cents string) ledger.Event {
			e := storetest.Bill("a", cents)
			e.Outcome = ledger.OutcomeAbandoned
			e.Rounds = make([]ledger.Counts, rounds)
			return e
		}
		p := books.Start()
		p.Store.Set(storetest.Down) // so that one transaction has them all
		for _, e := range []ledger.Event{abandoned(1, "1"), abandoned(2, "2"), abandoned(2, "7"), abandoned(1, "9")} {
			p.Record(e)
		}
		after(0)
		p.Store.Set(storetest.Works)
		testenv.Equal(t, "in the store", p.Summary(), "a abandoned complete 2")
		testenv.Equal(t, "in memory", cents(p.Totals()), "2")
	})
}

func TestOutbox(t *testing.T) {
	onBooks(t, "publishes its own entries at once, and those of others within a second", func(t *testing.T, books *storetest.Books) {
		b := new(storetest.Broker)
		p := books.Start(ledger.WithPublisher(b))
		other := books.Start()
		testenv.Equal(t, "who has one", [2]bool{p.HasOutbox(), other.HasOutbox()}, [2]bool{true, false})
		for n, payer := range []*storetest.Process{p, other} {
			after(200 * time.Millisecond)
			payer.Pay(bill(n))
		}
		after(200 * time.Millisecond)
		testenv.Equal(t, "at once", ids(b.Events()), "[0]")
		after(time.Second)
		testenv.Equal(t, "a second later", ids(b.Events()), "[0 1]")
	})
	onBooks(t, "logs an outage, and has no hot loop", func(t *testing.T, books *storetest.Books) {
		b := new(storetest.Broker)
		log := new(logbook)
		b.Down.Store(true)
		books.Start(ledger.WithPublisher(b), logTo(log)).Pay(bill(0))
		after(time.Minute)
		if tries := b.Tries.Load(); tries < 10 || tries > 40 || log.count("event 0: the broker says no") != int(tries) {
			t.Errorf("%d tries in a minute, and %d in the log", tries, log.count("says no"))
		}
	})
	onBooks(t, "keeps no claim for so long that a slow broker gets a bill twice", func(t *testing.T, books *storetest.Books) {
		b := &storetest.Broker{Refuses: func(ledger.Event) bool { time.Sleep(10 * time.Second); return false }}
		p := books.Start()
		record(p.Ledger, 0, 20)
		is(t, p.Flush(soon(t)), nil)
		books.Start(ledger.WithPublisher(b))
		books.Start(ledger.WithPublisher(b))
		after(5 * time.Minute)
		testenv.Equal(t, "messages", len(b.Events()), 20)
		testenv.Equal(t, "health", p.Health(), ledger.Health{})
	})
}

func TestAlerts(t *testing.T) {
	onBooks(t, "that panic are logged, and the bill is kept", func(t *testing.T, books *storetest.Books) {
		log := new(logbook)
		p := books.Start(logTo(log), ledger.WithAlerts(func(b ledger.Balance) { panic(fmt.Sprint("at ", b.Spent)) }))
		p.Put(ledger.Budget{Label: "tenant", Cents: storetest.D("0.1"), AlertAt: 100})
		p.Pay(bill(0))
		is(t, p.Shutdown(soon(t)), nil)
		testenv.Equal(t, "reports", log.count("panic: at 0.1"), 1)
		testenv.Equal(t, "entries", ids(p.All(ledger.Query{})), "[0]")
	})
	onBooks(t, "come again in the next period", func(t *testing.T, books *storetest.Books) {
		alerts := make(chan ledger.Balance, 9)
		p := books.Start(ledger.WithLease(24*time.Hour), ledger.WithAlerts(func(b ledger.Balance) { alerts <- b }))
		p.Put(ledger.Budget{Label: "tenant", Cents: storetest.D("1"), Period: ledger.Daily, AlertAt: 10})
		for n := range 4 {
			p.Pay(bill(n))
			after(12 * time.Hour)
		}
		testenv.Equal(t, "alerts in two days", len(alerts), 2)
	})
}
