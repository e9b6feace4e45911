package ledger_test

import (
	"fmt"
	"io"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/ledger/internal/storetest"
)

// recordEach records a bill of acme's every so often, up to the present.
func recordEach(l *ledger.Ledger, every time.Duration, bills int) {
	for n := range bills {
		e := bill(0)
		e.ID = ""
		e.Time = time.Now().Add(-time.Duration(bills-1-n) * every)
		l.Record(e)
	}
}

func heap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestMemory(t *testing.T) {
	testenv.Bubble(t, "has exact statements past the window, and refuses what it cannot know", func(t *testing.T) {
		l := ledger.New(ledger.WithWindow(3))
		today := time.Now()
		after(24*time.Hour - time.Minute)
		recordEach(l, time.Minute, 2*24*60)
		s := testenv.Must(l.Statement(t.Context(), ledger.Query{From: today, ByDay: true, Zone: "Asia/Kathmandu"}))
		testenv.Equal(t, "the days", fmt.Sprint(s.Lines[0].Cents, s.Lines[1].Cents), "109.5 34.5")

		_, err := l.Statement(t.Context(), ledger.Query{From: today.Add(time.Minute)})
		is(t, err, ledger.ErrNoStore)
		is(t, ledger.WriteCSV(io.Discard, l.Entries(t.Context(), ledger.Query{From: today})), ledger.ErrNoStore)
		is(t, ledger.WriteCSV(io.Discard, l.Entries(t.Context(), ledger.Query{From: time.Now().Add(-2 * time.Minute)})), nil)
	})
	testenv.Bubble(t, "keeps totals and the present budgets exact past the oldest sum of a quarter", func(t *testing.T) {
		after(19 * 24 * time.Hour) // it is 20 January, at midnight in UTC
		l := ledger.New(ledger.WithWindow(0))
		recordEach(l, 15*time.Minute, 12_000)
		for _, period := range []ledger.Period{ledger.Forever, ledger.Daily, ledger.Monthly} {
			is(t, l.PutBudget(t.Context(), ledger.Budget{Label: "tenant", Period: period, Zone: "Asia/Tokyo"}), nil)
		}
		b := testenv.Must(l.Balances(t.Context(), acme))
		testenv.Equal(t, "spent", fmt.Sprint(b[0].Spent, b[1].Spent, b[2].Spent), "1200 3.7 186.1")
		testenv.Equal(t, "the total", cents(l.Totals()), "1200")
		_, err := l.Statement(t.Context(), ledger.Query{ByDay: true})
		is(t, err, ledger.ErrNoStore)
	})
	t.Run("stops growing", func(t *testing.T) {
		l := ledger.New()
		recordEach(l, time.Hour, 12_000)
		before := heap()
		recordEach(l, time.Hour, 20_000)
		if grown := heap() - before; grown > 1<<20 {
			t.Errorf("20,000 more bills took %d more bytes", grown)
		}
		runtime.KeepAlive(l)
	})
	t.Run("keeps no sums for budgets beside a store", func(t *testing.T) {
		p := onSQLite.Books(t).Start(ledger.WithWindow(0))
		e := ledger.Event{Labels: map[string]string{}, Usage: bill(0).Usage}
		for n := range 20 {
			e.Labels[fmt.Sprint(n)] = "x"
		}
		is(t, p.Shutdown(soon(t)), nil) // so that nothing is spent on storing them
		before := heap()
		for n := range 500 {
			e.Time = time.Now().Add(time.Duration(-n) * 15 * time.Minute)
			p.Record(e)
		}
		if grown := heap() - before; grown > 3<<19 {
			t.Errorf("500 bills took %d bytes", grown)
		}
	})
	testenv.Bubble(t, "does no work for the runs that wait for other tenants' budgets", func(t *testing.T) {
		l := ledger.New()
		is(t, l.PutBudget(t.Context(), ledger.Budget{Label: "tenant", Cents: storetest.D("1")}), nil)
		work := func() float64 { return testing.AllocsPerRun(20, func() { is(t, admit(l, acme), nil) }) }
		alone := work()

		var runs sync.WaitGroup
		for n := range 200 {
			runs.Go(func() {
				entry := testenv.Must(l.Begin(t.Context(), ledger.Event{Labels: storetest.Tenant(fmt.Sprint(n % 20))}, ledger.Admission{}))
				time.Sleep(time.Second)
				entry.Withdraw(t.Context())
			})
		}
		after(0)
		if beside := work(); beside > 2*alone {
			t.Errorf("a run allocates %v times alone, and %v times beside those that wait", alone, beside)
		}
		runs.Wait()
	})
	testenv.Bubble(t, "calls alerts", func(t *testing.T) {
		alerts := make(chan ledger.Balance, 9)
		l := ledger.New(ledger.WithAlerts(func(b ledger.Balance) { alerts <- b }))
		is(t, l.PutBudget(t.Context(), ledger.Budget{Label: "tenant", Cents: storetest.D("1"), Period: ledger.Daily, AlertAt: 20}), nil)
		record(l, 0, 5)
		after(24 * time.Hour)
		record(l, 5, 10)
		is(t, l.Shutdown(t.Context()), nil)
		testenv.Equal(t, "alerts in two days", len(alerts), 2)
	})
}

// BenchmarkRun is the ledger's part in a run without a store, with 5,000 others in flight.
func BenchmarkRun(b *testing.B) {
	for _, name := range []string{"no label", "label", "budget", "budget and Reserve"} {
		b.Run(name, func(b *testing.B) {
			l := ledger.New()
			bill := storetest.Whole()
			bill.ID = ""
			bill.Time = time.Time{}
			bill.Metadata = nil
			bill.Outcome = ledger.OutcomeOK
			admission := ledger.Admission{Estimate: storetest.D("1.2"), Reserves: name == "budget and Reserve"}
			ceiling := ledger.Ceiling{Least: storetest.D("0.1"), Enough: storetest.D("5"), Most: storetest.D("150")}
			if name == "no label" {
				bill.Labels = nil
			} else if name != "label" {
				l.SetBudget("tenant", "acme", storetest.D("1000000000"))
			}
			first := ledger.Event{Labels: bill.Labels}
			for range 5000 {
				testenv.Must(l.Begin(b.Context(), first, admission))
			}
			b.ReportAllocs()
			for b.Loop() {
				entry := testenv.Must(l.Begin(b.Context(), first, admission))
				if admission.Reserves {
					testenv.Must(entry.Reserve(b.Context(), first, ceiling))
				}
				entry.Report(bill)
				entry.Close(b.Context(), bill)
			}
		})
	}
}

// BenchmarkLongLine has 5,000 runs wait for a budget that admits few at a time.
func BenchmarkLongLine(b *testing.B) {
	for b.Loop() {
		l := ledger.New()
		testenv.Must(0, l.PutBudget(b.Context(), ledger.Budget{Label: "tenant", Cents: storetest.D("1000"), Hold: storetest.D("250")}))
		var runs sync.WaitGroup
		for range 5000 {
			runs.Go(func() {
				entry := testenv.Must(l.Begin(b.Context(), ledger.Event{Labels: acme}, ledger.Admission{}))
				time.Sleep(100 * time.Microsecond)
				entry.Close(b.Context(), bill(0))
			})
		}
		runs.Wait()
	}
}
