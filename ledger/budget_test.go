package ledger_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/ledger/internal/storetest"
)

func TestInvalidBudgets(t *testing.T) {
	p := onSQLite.Books(t).Start()
	d := storetest.D
	for says, budgets := range map[string][]ledger.Budget{
		"needs a Label": {{}, {Label: "\xff"}, {Label: "l", Value: "\xff"}},
		"Cents and Hold": {
			{Label: "l", Cents: d("-1")}, {Label: "l", Hold: d("-1")},
			{Label: "l", Cents: d("1e64")}, {Label: "l", Cents: decimal.New(1, 1e9)}, {Label: "l", Hold: decimal.New(1, -1e9)},
		},
		`Period "Monthly"`: {{Label: "l", Period: "Monthly"}},
		"AlertAt":          {{Label: "l", AlertAt: -1}, {Label: "l", AlertAt: 101}},
		"time zone":        {{Label: "l", Zone: "Paris"}, {Label: "l", Zone: "Local"}, {Label: "l", Zone: "+02:00"}},
	} {
		for _, b := range budgets {
			storetest.Says(t, p.PutBudget(t.Context(), b), says)
		}
	}
	testenv.Equal(t, "stored", len(testenv.Must(p.Budgets(soon(t)))), 0)
	p.Put(ledger.Budget{Label: "l", Cents: d(strings.Repeat("9", 64)), Hold: d("1e-64")})
}

func TestWhenABudgetResets(t *testing.T) {
	p := onSQLite.Books(t).Start()
	for _, c := range []struct {
		period           ledger.Period
		zone, at, resets string
	}{
		{ledger.Daily, "America/Havana", "2026-03-07T12:00:00-05:00", "2026-03-08T01:00:00-04:00"},   // a day without 00:00
		{ledger.Monthly, "America/Havana", "2026-10-31T12:00:00-04:00", "2026-11-01T00:00:00-04:00"}, // a day with two
		{ledger.Daily, "America/Santiago", "2026-04-04T23:30:00-03:00", "2026-04-05T00:00:00-04:00"}, // 23:00 comes twice
		{ledger.Daily, "Pacific/Apia", "2011-12-29T12:00:00-10:00", "2011-12-31T00:00:00+14:00"},     // there was no 30th
		{ledger.Monthly, "", "2028-02-29T23:59:59Z", "2028-03-01T00:00:00Z"},
		{ledger.Monthly, "Pacific/Kiritimati", "2026-12-31T10:00:00Z", "2027-02-01T00:00:00+14:00"},
	} {
		p.Put(ledger.Budget{Label: "case", Value: c.at, Period: c.period, Zone: c.zone})
		refusal, _ := errors.AsType[*ledger.BudgetError](p.Try(map[string]string{"case": c.at}, storetest.At(c.at)))
		testenv.Equal(t, c.zone+" at "+c.at, refusal.ResetsAt.Format(time.RFC3339), c.resets)
	}
}
