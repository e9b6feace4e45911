package sqlbooks

import (
	"time"

	"github.com/codex-terra/terra/ledger/internal/books"
)

func (tx *tx) Find(ids []string) (map[string]books.Closed, error) {
	columns := func(e *books.Closed) []any { return []any{&e.ID, money{&e.Estimated}, &e.Abandoned, bill{&e.Bill}} }
	rows, err := collectAmong(tx, columns, `SELECT id, estimate, abandoned, event FROM terra_entries WHERE id IN (...)`, keys(ids))
	idOf := map[string]string{}
	for _, id := range ids {
		idOf[key(id)] = id
	}
	found := map[string]books.Closed{}
	for _, row := range rows {
		found[idOf[row.ID]] = row
	}
	return found, err
}

func (tx *tx) Add(entries []books.Closed) error {
	var rows, digests, labels, outbox [][]any
	due := time.Now().UnixNano() - int64(len(entries))
	for i, e := range entries {
		event, err := e.Bill.MarshalJSON()
		if err != nil {
			return err
		}
		id := key(e.ID)
		began := e.Time.UnixMicro()
		rows = append(rows, []any{id, began, books.Format(e.Estimated), books.Format(e.Cents), e.Abandoned, string(event)})
		digests = append(digests, []any{began, id, digestOf(&e.Summary), moneyIf(!e.Estimated.IsZero(), e.Estimated)})
		for _, account := range e.Accounts {
			labels = append(labels, []any{accountKey(account), began, id, moneyIf(e.Succeeded, e.Cents)})
		}
		if e.Publish {
			outbox = append(outbox, []any{id, due + int64(i)})
		}
	}
	for table, rows := range map[string][][]any{
		"terra_entries (id, began, estimate, cents, abandoned, event)": rows,
		"terra_digests (began, id, digest, estimated)":                 digests,
		"terra_labels (label, began, id, price)":                       labels,
		"terra_outbox (id, due)":                                       outbox,
	} {
		if err := tx.insert("INSERT INTO "+table+" VALUES ...", rows...); err != nil {
			return err
		}
	}
	return tx.addToSums(entries)
}

func (tx *tx) Remove(e books.Closed) error {
	id := key(e.ID)
	began := e.Time.UnixMicro()
	// A default budget that was set after the entry closed gives it an account that it is not in.
	var accounts []books.Account
	for _, account := range e.Accounts {
		n, err := tx.exec(`DELETE FROM terra_labels WHERE label = ? AND began = ? AND id = ?`, accountKey(account), began, id)
		if err != nil {
			return err
		}
		if n > 0 {
			accounts = append(accounts, account)
		}
	}
	if _, err := tx.exec(`DELETE FROM terra_digests WHERE began = ? AND id = ?`, began, id); err != nil {
		return err
	}
	for _, table := range []string{"terra_entries", "terra_outbox"} {
		if _, err := tx.exec("DELETE FROM "+table+" WHERE id = ?", id); err != nil {
			return err
		}
	}
	return tx.addToSums([]books.Closed{{Time: e.Time, Accounts: accounts, Cents: e.Cents.Neg(), Estimated: e.Estimated.Neg()}})
}
