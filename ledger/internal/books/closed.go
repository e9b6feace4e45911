package books

import (
	"time"

	"github.com/shopspring/decimal"
)

// Closed is a bill in the books.
type Closed struct {
	Key       string
	Time      time.Time
	Labels    []string // keys
	Estimate  decimal.Decimal
	Cents     decimal.Decimal
	Unknown   bool // no usage was reported
	Abandoned bool // its owner may still replace it
	Publish   bool // it goes into the outbox
	Event     []byte
	Digest    []byte
}

// Find returns the Estimate, Abandoned and Event of those keys that are closed.
func (tx *Tx) Find(keys []string) (map[string]Closed, error) {
	var e Closed
	found := map[string]Closed{}
	return found, tx.eachAmong(`SELECT id, estimate, abandoned, event FROM terra_entries WHERE id IN (...)`,
		keys, []any{&e.Key, amount{&e.Estimate}, &e.Abandoned, &e.Event},
		func() error { found[e.Key] = e; return nil })
}

// Add writes entries that are not yet in the books, and adds them to the sums.
// They are published in the order given, from now on.
func (tx *Tx) Add(entries []Closed, now time.Time) error {
	var rows, digests, labels, outbox [][]any
	for i, e := range entries {
		began := e.Time.UnixMicro()
		rows = append(rows, []any{e.Key, began, Format(e.Estimate), Format(e.Cents), e.Abandoned, string(e.Event)})
		digests = append(digests, []any{began, e.Key, e.Digest})
		for _, label := range e.Labels {
			labels = append(labels, []any{label, began, e.Key})
		}
		if e.Publish {
			outbox = append(outbox, []any{e.Key, now.UnixNano() - int64(len(entries)-i)})
		}
	}
	for _, table := range []struct {
		name string
		rows [][]any
	}{
		{"terra_entries (id, began, estimate, cents, abandoned, event)", rows},
		{"terra_digests (began, id, digest)", digests},
		{"terra_labels (label, began, id)", labels},
		{"terra_outbox (id, due)", outbox},
	} {
		if err := tx.insert("INSERT INTO "+table.name+" VALUES ...", table.rows); err != nil {
			return err
		}
	}
	return tx.addToSums(entries, 1)
}

// Remove undoes the [Tx.Add] of an entry.
func (tx *Tx) Remove(e Closed) error {
	began := e.Time.UnixMicro()
	if err := tx.execAmong(`DELETE FROM terra_labels WHERE began = ? AND id = ? AND label IN (...)`, e.Labels, began, e.Key); err != nil {
		return err
	}
	if _, err := tx.exec(`DELETE FROM terra_digests WHERE began = ? AND id = ?`, began, e.Key); err != nil {
		return err
	}
	for _, table := range []string{"terra_entries", "terra_outbox"} {
		if _, err := tx.exec("DELETE FROM "+table+" WHERE id = ?", e.Key); err != nil {
			return err
		}
	}
	return tx.addToSums([]Closed{e}, -1)
}
