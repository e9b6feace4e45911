package sqlbooks

import (
	"time"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// Claim returns the entries with their keys for IDs.
func (tx *tx) Claim(until time.Time) ([]books.Closed, error) {
	columns := func(e *books.Closed) []any { return []any{&e.ID, money{&e.Estimated}, bill{&e.Bill}} }
	entries, err := collect(tx, columns, `SELECT id, estimate, event
		FROM (SELECT id, due FROM terra_outbox WHERE due <= ? ORDER BY due LIMIT ?) o JOIN terra_entries USING (id) ORDER BY due`,
		time.Now().UnixNano(), listLimit)
	if err != nil {
		return nil, err
	}
	var ids []any
	for _, e := range entries {
		ids = append(ids, e.ID)
	}
	return entries, tx.execAmong(`UPDATE terra_outbox SET due = ? WHERE id IN (...)`, ids, until.UnixNano())
}

func (tx *tx) Settle(until time.Time, claim []books.Closed, results []error) error {
	var claimed, published, failed []any
	for i, e := range claim {
		claimed = append(claimed, e.ID)
		if i < len(results) && results[i] == nil {
			published = append(published, e.ID)
		} else if i < len(results) {
			failed = append(failed, e.ID)
		}
	}
	if err := tx.execAmong(`DELETE FROM terra_outbox WHERE due = ? AND id IN (...)`, published, until.UnixNano()); err != nil {
		return err
	}
	if err := tx.execAmong(`UPDATE terra_outbox SET refused = 1 WHERE id IN (...)`, failed); err != nil {
		return err
	}
	return tx.execAmong(`UPDATE terra_outbox SET due = ? WHERE due = ? AND id IN (...)`, claimed, time.Now().UnixNano(), until.UnixNano())
}
