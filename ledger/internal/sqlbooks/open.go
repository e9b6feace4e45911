package sqlbooks

import (
	"time"

	"github.com/codex-terra/terra/ledger/internal/books"
)

func (tx *tx) PutOpen(entries []books.Open, lease books.Lease) error {
	var rows, holds [][]any
	for _, e := range entries {
		event, err := e.Bill.MarshalJSON()
		if err != nil {
			return err
		}
		rows = append(rows, []any{
			key(e.ID), e.Time.UnixMicro(), lease.Owner, lease.Until.UnixMicro(),
			books.Format(e.Unreported), books.Format(e.Cost), books.Format(e.Hold), e.IsParent, string(event),
		})
		for _, account := range e.Accounts {
			holds = append(holds, []any{key(e.ID), accountKey(account)})
		}
	}
	err := tx.insert(`INSERT INTO terra_open (id, began, owner, lease, estimate, cents, hold, parent, event) VALUES ...
		ON CONFLICT (id) DO UPDATE SET lease = excluded.lease, estimate = excluded.estimate, cents = excluded.cents,
			hold = excluded.hold, parent = excluded.parent, event = excluded.event`, rows...)
	if err != nil {
		return err
	}
	return tx.insert(`INSERT INTO terra_holds (id, label) VALUES ... ON CONFLICT DO NOTHING`, holds...)
}

func (tx *tx) DeleteOpen(ids []string) error {
	if err := tx.execAmong(`DELETE FROM terra_holds WHERE id IN (...)`, keys(ids)); err != nil {
		return err
	}
	return tx.execAmong(`DELETE FROM terra_open WHERE id IN (...)`, keys(ids))
}

func (tx *tx) Renew(lease books.Lease) error {
	_, err := tx.exec(`UPDATE terra_open SET lease = ? WHERE owner = ?`, lease.Until.UnixMicro(), lease.Owner)
	return err
}

func (tx *tx) Expired(owner string, now time.Time) ([]books.Open, error) {
	columns := func(e *books.Open) []any { return []any{money{&e.Unreported}, bill{&e.Bill}} }
	return collect(tx, columns, `SELECT estimate, event FROM terra_open WHERE lease <= ? AND owner <> ?`, now.UnixMicro(), owner)
}

func (tx *tx) Probe() error {
	// No entry has an empty ID.
	if err := tx.insert(`INSERT INTO terra_holds (id, label) VALUES ...`, []any{"", ""}); err != nil {
		return err
	}
	return tx.DeleteOpen([]string{""})
}

func (tx *tx) Counts() (open, unpublished, refused int, err error) {
	err = tx.row(`SELECT (SELECT count(*) FROM terra_open), count(*), coalesce(sum(refused), 0) FROM terra_outbox`,
		&open, &unpublished, &refused)
	return open, unpublished, refused, err
}
