package sqlbooks

import (
	"database/sql"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/ledger/internal/books"
)

const byTime = "terra_digests i"

// micros returns the bounds of a period as the column began has them. A zero time is no bound.
func micros(from, to time.Time) (first, end int64) {
	first = math.MinInt64
	if !from.IsZero() {
		first = from.UnixMicro()
	}
	end = math.MaxInt64
	if !to.IsZero() {
		end = to.UnixMicro()
	}
	return first, end
}

// index returns a table, as "i", and a condition that list by time the entries which
// q may select.
func index(q books.Query, after books.Cursor) (table, where string, args []any) {
	from, to := micros(q.From, q.To)
	where = " WHERE i.began >= ? AND i.began < ?"
	args = []any{from, to}
	if after.Key != "" {
		where = " WHERE (i.began, i.id) > (?, ?) AND i.began < ?"
		args = []any{after.Began, after.Key, to}
	}
	for _, name := range slices.Sorted(maps.Keys(q.Labels)) {
		if value := q.Labels[name]; value != "" {
			label := accountKey(books.Account{Label: name, Value: value})
			return "terra_labels i", where + " AND i.label = ?", append(args, label)
		}
	}
	return byTime, where, args
}

func (tx *tx) Summaries(q books.Query, visit func(*books.Summary) error) error {
	table, where, args := index(q, books.Cursor{})
	if table != byTime {
		table += " JOIN terra_digests d ON d.began = i.began AND d.id = i.id"
	}
	var (
		digest    sql.RawBytes
		estimated decimal.Decimal
	)
	s := &books.Summary{Labels: map[string]string{}}
	return tx.each("SELECT digest, estimated FROM "+table+where, args, []any{&digest, money{&estimated}}, func() error {
		if err := readDigest(digest, s); err != nil || !q.Matches(s.Labels, s.Model) {
			return err
		}
		s.Estimated = books.AmountOf(estimated)
		return visit(s)
	})
}

func (tx *tx) Page(q books.Query, after *books.Cursor) ([]books.Closed, error) {
	table, where, args := index(q, *after)
	columns := func(e *books.Closed) []any {
		return []any{&after.Began, &after.Key, money{&e.Estimated}, bill{&e.Bill}}
	}
	return collect(tx, columns, `SELECT p.began, id, estimate, event
		FROM (SELECT i.began, i.id FROM `+table+where+` ORDER BY i.began, i.id LIMIT 256) p
		JOIN terra_entries USING (id) ORDER BY p.began, id`, args...)
}
