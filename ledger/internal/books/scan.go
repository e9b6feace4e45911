package books

import (
	"database/sql"
	"math"
	"time"
)

// Range selects closed entries. Its zero value selects all.
type Range struct {
	From, To time.Time
	Label    string // a key

	// The entries up to this one are left out. Page advances it.
	lastBegan int64
	lastKey   string
}

// index returns the table that lists r's entries by time, as "i", and the
// condition on it.
func (r *Range) index() (table, where string, args []any) {
	from, to := int64(math.MinInt64), int64(math.MaxInt64)
	if !r.From.IsZero() {
		from = r.From.UnixMicro()
	}
	if !r.To.IsZero() {
		to = r.To.UnixMicro()
	}
	table, where, args = "terra_digests i", " WHERE i.began >= ? AND i.began < ?", []any{from, to}
	if r.lastKey != "" {
		where, args = " WHERE (i.began, i.id) > (?, ?) AND i.began < ?", []any{r.lastBegan, r.lastKey, to}
	}
	if r.Label != "" {
		table, where, args = "terra_labels i", where+" AND i.label = ?", append(args, r.Label)
	}
	return table, where, args
}

// Digests visits the digest of each entry in r, in no order and as of one moment.
// A digest is valid until visit returns.
func (tx *Tx) Digests(r Range, visit func([]byte) error) error {
	table, where, args := r.index()
	if r.Label != "" {
		table += " JOIN terra_digests d ON d.began = i.began AND d.id = i.id"
	}
	var digest sql.RawBytes
	return tx.each("SELECT digest FROM "+table+where, args, []any{&digest}, func() error { return visit(digest) })
}

// Page returns the next events of r, oldest first, or none at its end.
func (tx *Tx) Page(r *Range) (events [][]byte, err error) {
	table, where, args := r.index()
	var event []byte
	err = tx.each("SELECT i.began, i.id, (SELECT event FROM terra_entries e WHERE e.id = i.id) FROM "+table+where+" ORDER BY i.began, i.id LIMIT 256",
		args, []any{&r.lastBegan, &r.lastKey, &event}, func() error { events = append(events, event); return nil })
	return events, err
}
