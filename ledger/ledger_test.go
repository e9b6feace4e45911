package ledger_test

import (
	"sync"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

func TestTotals(t *testing.T) {
	t.Run("are exact under concurrent use, past the window", func(t *testing.T) {
		l := ledger.New()
		var recorders sync.WaitGroup
		for i := range 8 {
			recorders.Go(func() {
				record(l, i*1001, (i+1)*1001)
				l.Events()
				l.TotalsBy("tenant")
			})
		}
		recorders.Wait()
		testenv.Equal(t, "cents", cents(l.Totals()), "800.8")
		testenv.Equal(t, "units", l.Totals()[ledger.InputTokens].Units.String(), "4004000")
		testenv.Equal(t, "acme's cents", cents(l.TotalsBy("tenant")["acme"]), "800.8")
		testenv.Equal(t, "events", len(l.Events()), 1000)
	})
	t.Run("are kept for each value of each label", func(t *testing.T) {
		l := ledger.New()
		for price, labels := range map[string]map[string]string{
			"1e18":  {"tenant": "a", "team": "x"},
			"1e-18": {"tenant": "a"},
			"2":     {"tenant": "b", "team": "x"},
			"40":    nil,
		} {
			l.Record(ledger.Event{Labels: labels, Usage: ledger.Usage{ledger.OutputTokens: value(1, price)}})
		}
		tenants := l.TotalsBy("tenant")
		testenv.Equal(t, "tenants", len(tenants), 2)
		testenv.Equal(t, "tenant a", cents(tenants["a"]), "1000000000000000000.000000000000000001")
		testenv.Equal(t, "tenant b", cents(tenants["b"]), "2")
		testenv.Equal(t, "team x", cents(l.TotalsBy("team")["x"]), "1000000000000000002")
		testenv.Equal(t, "all", cents(l.Totals()), "1000000000000000042.000000000000000001")
	})
	t.Run("say when they are only a lower bound", func(t *testing.T) {
		l := ledger.New()
		known := func() bool { _, known := l.Totals().Cents(); return known }
		testenv.Equal(t, "known, with no usage", known(), false)
		l.Record(bill(0))
		testenv.Equal(t, "known, with priced usage", known(), true)
		l.Record(ledger.Event{Usage: ledger.Usage{ledger.InputTokens: {Units: decimal.NewFromInt(1), Unpriced: true}}})
		testenv.Equal(t, "known, with unpriced usage", known(), false)
		testenv.Equal(t, "cents", cents(l.Totals()), "0.1")
	})
}

func TestRecord(t *testing.T) {
	t.Run("keeps a window of recent events, oldest first", func(t *testing.T) {
		for _, window := range []int{0, 3} {
			l := ledger.New(ledger.WithWindow(window))
			record(l, 0, 10)
			testenv.Equal(t, "events", ids(l.Events()), numbers(10-window, 10))
			testenv.Equal(t, "cents", cents(l.Totals()), "1")
		}
	})
	t.Run("ignores a repeat within the window", func(t *testing.T) {
		l := ledger.New()
		record(l, 0, 3)
		record(l, 0, 3)
		testenv.Equal(t, "cents", cents(l.Totals()), "0.3")
	})
	testenv.Bubble(t, "fills in what is missing", func(t *testing.T) {
		l := ledger.New()
		l.Record(ledger.Event{})
		l.Record(ledger.Event{Usage: bill(0).Usage})
		for i, want := range []ledger.Completeness{ledger.Unknown, ledger.Complete} {
			e := l.Events()[i]
			testenv.Equal(t, "completeness", e.Completeness, want)
			testenv.Equal(t, "has an ID and the time", e.ID != "" && e.Time.Equal(time.Now()), true)
		}
	})
	t.Run("shares no memory with its callers", func(t *testing.T) {
		l := ledger.New()
		e := goldenEvent()
		e.Labels = map[string]string{"tenant": "acme"}
		l.Record(e)
		for _, mine := range []ledger.Event{e, l.Events()[0], {Usage: l.Totals()}, {Usage: l.TotalsBy("tenant")["acme"]}} {
			clear(mine.Usage)
			clear(mine.Labels)
			clear(mine.Metadata)
			clear(mine.Rounds)
		}
		testenv.Equal(t, "event", string(testenv.Must(ledger.Encode(l.Events()[0])).Payload), golden())
		testenv.Equal(t, "cents", cents(l.Totals()), "0.0263")
		testenv.Equal(t, "acme's cents", cents(l.TotalsBy("tenant")["acme"]), "0.0263")
	})
}

func TestBudgets(t *testing.T) {
	budgeted := func() *ledger.Ledger {
		l := ledger.New()
		l.SetBudget("tenant", "acme", decimal.New(3, -1))
		return l
	}
	t.Run("refuse one label value once it has reached the limit", func(t *testing.T) {
		l := budgeted()
		record(l, 0, 2)
		is(t, admit(l, acme), nil)
		record(l, 2, 3)
		is(t, admit(l, acme), ledger.ErrOverBudget)
		is(t, admit(l, map[string]string{"team": "x", "tenant": "acme"}), ledger.ErrOverBudget)
		is(t, admit(l, map[string]string{"tenant": "other", "team": "acme"}), nil)
		is(t, admit(l, nil), nil)
	})
	t.Run("count earlier spending, and can be raised or removed", func(t *testing.T) {
		l := ledger.New()
		record(l, 0, 10)
		l.SetBudget("tenant", "acme", decimal.NewFromInt(1))
		is(t, admit(l, acme), ledger.ErrOverBudget)
		l.SetBudget("tenant", "acme", decimal.NewFromInt(2))
		is(t, admit(l, acme), nil)
		record(l, 10, 20)
		testenv.Must(l.DeleteBudget(t.Context(), "tenant", "acme", ledger.Forever))
		is(t, admit(l, acme), nil)
	})
}
