package storetest

import (
	"fmt"
	"time"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

var goldenBudget = ledger.Budget{Label: "tenant", Cents: D("10"), Period: ledger.Monthly, Zone: "Europe/Paris", AlertAt: 50}

// WriteGolden fills new books as those of each golden file were filled: with closed
// entries, of which one is published, a budget, and the entry of a dead process. A
// release that adds a migration adds such a file, and changes none.
func (b *Books) WriteGolden() {
	published := b.Start(ledger.WithPublisher(new(Broker)))
	published.Put(goldenBudget)
	published.Pay(Whole())
	Is(b, published.Shutdown(b.Context()), nil)
	published.Kill()

	p := b.Start(shortLease)
	odd := Bill("odd", "0.000000000000000001")
	dead := after(4)
	odd.Usage["pages"] = ledger.UsageValue{Units: D("3"), Unpriced: true}
	odd.Time = At("2026-11-30T23:00:00Z")
	dead.Time = At("2026-12-26T00:00:00Z")
	p.Pay(odd)
	p.Pay(ledger.Event{ID: "unknown", Time: At("2026-12-02T00:00:00Z"), Labels: Acme, Outcome: "timeout"})
	p.Begin(dead).Report(dead)
	p.Health()
	p.Kill()
}

// CheckGolden checks that books from [Books.WriteGolden] open whole and go on working.
func (b *Books) CheckGolden(version int) {
	lost := map[int]string{1: "1", 2: "2"}[version] // what that release noted for the dead process's entry
	p := b.Start()
	rest := "a abandoned partial 8, odd ok complete 0.000000000000000001, unknown timeout unknown 0"
	Eventually(b, "entries", p.Summary, summary(Whole())+", "+rest)
	testenv.Equal(b, "an entry", fmt.Sprint(p.All(ledger.Query{Labels: Acme, Models: []string{Whole().Source}})), fmt.Sprint([]ledger.Event{Whole()}))
	testenv.Equal(b, "budgets", fmt.Sprint(testenv.Must(p.Budgets(b.Context()))), fmt.Sprint([]ledger.Budget{goldenBudget}))
	testenv.Equal(b, "health", p.Health(), ledger.Health{Unpublished: 3})

	p.payAt("2026-12-31T22:59:59Z", "1")
	estimated := D(lost).Add(D("1")) // with that of the unknown bill
	exact := D("9.026300000000000001")
	testenv.Equal(b, "money", p.money(ledger.Query{Labels: Acme}), fmt.Sprint(exact, " and ", estimated, " estimated"))
	testenv.Equal(b, "refusal", p.refusalAt("2026-12-10T00:00:00Z"), fmt.Sprint(exact.Add(estimated), " until 2027-01-01T00:00:00+01:00"))
	s := testenv.Must(p.Statement(b.Context(), ledger.Query{To: Whole().Time.Add(time.Hour), GroupBy: []string{"tenant"}, ByModel: true, ByDay: true}))
	testenv.Equal(b, "the first line", describe(s.Lines[0]), "map[tenant:acme]2026-12-02 1 0 1 0 0")
	testenv.Equal(b, "the total", describe(s.Total), "map[] 3 1 1 1 0.026300000000000001")
	testenv.Equal(b, "its usage", fmt.Sprint(s.Total.Usage), "map[cached input tokens:{40 0.0008 false} "+
		"input tokens:{560 0.013500000000000001 false} output tokens:{5 0.006 false} pages:{3 0 true} reasoning tokens:{5 0.006 false}]")
}
