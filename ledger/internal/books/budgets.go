package books

import (
	"time"

	"github.com/shopspring/decimal"
)

// Budget is a stored budget. The ledger's type of that name has the meanings.
type Budget struct {
	Label, Value string
	Cents, Hold  decimal.Decimal
	Period, Zone string
	AlertAt      int
}

// PutBudget adds b, or replaces the budget with its label, value and period.
func (tx *Tx) PutBudget(b Budget) error {
	if _, err := tx.DeleteBudget(b.Label, b.Value, b.Period); err != nil {
		return err
	}
	return tx.insert(`INSERT INTO terra_budgets (label, period, name, value, cents, hold, zone, alert_at) VALUES ...`, [][]any{{
		LabelKey(b.Label, b.Value), b.Period, []byte(b.Label), []byte(b.Value), Format(b.Cents), Format(b.Hold), b.Zone, b.AlertAt,
	}})
}

// DeleteBudget reports whether there was such a budget.
func (tx *Tx) DeleteBudget(name, value, period string) (bool, error) {
	n, err := tx.exec(`DELETE FROM terra_budgets WHERE label = ? AND period = ?`, LabelKey(name, value), period)
	return n > 0, err
}

const selectBudgets = `SELECT name, value, cents, hold, period, zone, alert_at FROM terra_budgets`

func (b *Budget) columns() []any {
	return []any{&b.Label, &b.Value, amount{&b.Cents}, amount{&b.Hold}, &b.Period, &b.Zone, &b.AlertAt}
}

// Budgets returns all budgets, by label, value and period.
func (tx *Tx) Budgets() (all []Budget, err error) {
	var b Budget
	err = tx.each(selectBudgets+` ORDER BY name, value, period`, nil, b.columns(), func() error { all = append(all, b); return nil })
	return all, err
}

// BudgetsOf returns the budgets that have one of the label keys.
func (tx *Tx) BudgetsOf(labels []string) (all []Budget, err error) {
	var b Budget
	err = tx.eachAmong(selectBudgets+` WHERE label IN (...)`, labels, b.columns(), func() error { all = append(all, b); return nil })
	return all, err
}

// Alert notes that a label's spending in a period has reached cents, and reports
// whether that is news.
func (tx *Tx) Alert(label, period string, resets time.Time, cents decimal.Decimal) (bool, error) {
	n, err := tx.exec(`INSERT INTO terra_alerts (label, period, resets, cents) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING`,
		label, period, resets.Unix(), Format(cents))
	return n > 0, err
}
