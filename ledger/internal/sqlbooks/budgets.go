package sqlbooks

import (
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/ledger/internal/books"
)

func (tx *tx) PutBudget(b books.Budget) error {
	if _, err := tx.DeleteBudget(b.Account, b.Period); err != nil {
		return err
	}
	return tx.insert(`INSERT INTO terra_budgets (label, period, name, value, cents, hold, zone, alert_at) VALUES ...`, []any{
		accountKey(b.Account), b.Period, []byte(b.Label), []byte(b.Value), books.Format(b.Cents), books.Format(b.Hold), b.Zone, b.AlertAt,
	})
}

func (tx *tx) DeleteBudget(account books.Account, period string) (bool, error) {
	n, err := tx.exec(`DELETE FROM terra_budgets WHERE label = ? AND period = ?`, accountKey(account), period)
	return n > 0, err
}

const selectBudgets = `SELECT name, value, cents, hold, period, zone, alert_at FROM terra_budgets`

func budgetColumns(b *books.Budget) []any {
	return []any{&b.Label, &b.Value, money{&b.Cents}, money{&b.Hold}, &b.Period, &b.Zone, &b.AlertAt}
}

func (tx *tx) Budgets() ([]books.Budget, error) { return collect(tx, budgetColumns, selectBudgets) }

func (tx *tx) BudgetsOf(accounts []books.Account) ([]books.Budget, error) {
	labels := []any{""} // so that the query runs even without accounts
	for _, account := range accounts {
		labels = append(labels, accountKey(account))
	}
	return collectAmong(tx, budgetColumns, selectBudgets+tx.Words.Replace(` WHERE value = {empty} OR label IN (...)`), labels)
}

func (tx *tx) Alert(account books.Account, period string, resets time.Time, cents decimal.Decimal) (bool, error) {
	n, err := tx.exec(`INSERT INTO terra_alerts (label, period, resets, cents) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING`,
		accountKey(account), period, resets.Unix(), books.Format(cents))
	return n > 0, err
}
