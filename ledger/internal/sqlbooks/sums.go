package sqlbooks

import (
	"fmt"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/ledger/internal/books"
)

func (tx *tx) addToSums(entries []books.Closed) error {
	type place struct {
		books.Account
		books.Bucket
	}
	sums := map[place]books.Sum{}
	for _, e := range entries {
		for _, account := range e.Accounts {
			for _, bucket := range books.BucketsOf(e.Time) {
				at := place{account, bucket}
				sums[at] = books.Sum{Cents: sums[at].Cents.Add(e.Cents), Estimated: sums[at].Estimated.Add(e.Estimated)}
			}
		}
	}
	var rows [][]any
	for at, sum := range sums {
		rows = append(rows, []any{accountKey(at.Account), at.Span, at.Start, books.Format(sum.Cents), books.Format(sum.Estimated), 0})
	}
	plus := func(column string) string {
		return column + " = " + fmt.Sprintf(tx.Dialect.Add, "terra_sums."+column, "excluded."+column)
	}
	return tx.insert(`INSERT INTO terra_sums (label, span, start, cents, estimates, unknowns) VALUES ...
		ON CONFLICT (label, span, start) DO UPDATE SET `+plus("cents")+", "+plus("estimates"), rows...)
}

func (tx *tx) Sums(accounts []books.Account, from, to time.Time) ([]books.Sum, error) {
	sums := make([]books.Sum, len(accounts))
	byLabel := map[string]*books.Sum{}
	var labels []any
	for i, account := range accounts {
		labels = append(labels, accountKey(account))
		byLabel[accountKey(account)] = &sums[i]
	}
	var (
		label, kind string
		cents, more decimal.Decimal
	)
	add := func() error { //nolint:unparam // each takes this form
		sum := byLabel[label]
		switch kind {
		case "closed":
			sum.Cents = sum.Cents.Add(cents)
			sum.Estimated = sum.Estimated.Add(more)
		case "dearest":
			sum.Dearest = cents
		case "parent":
			sum.HeldByParents = sum.HeldByParents.Add(more)
			fallthrough
		case "open":
			sum.Running = sum.Running.Add(cents)
			sum.Held = sum.Held.Add(more)
		}
		return nil
	}
	for some := range slices.Chunk(labels, listLimit) {
		query, args := sumsQuery(some, from, to)
		if err := tx.each(query, args, []any{&label, &kind, money{&cents}, money{&more}}, add); err != nil {
			return nil, err
		}
	}
	return sums, nil
}

// sumsQuery is one statement, so that a run which closes meanwhile counts exactly once.
func sumsQuery(labels []any, from, to time.Time) (query string, args []any) {
	add := func(part string, partArgs ...any) {
		query += expand(part, "?", len(labels))
		args = slices.Concat(args, partArgs, labels)
	}
	first, end := micros(from, to)
	add(`SELECT label, CASE WHEN parent THEN 'parent' ELSE 'open' END, cents, coalesce(hold, estimate)
		FROM terra_holds JOIN terra_open USING (id) WHERE began >= ? AND began < ? AND label IN (...)`, first, end)
	add(` UNION ALL SELECT label, 'dearest', (
			SELECT price FROM (SELECT price FROM terra_labels l WHERE l.label = s.label ORDER BY began DESC LIMIT ?) recent
			WHERE price IS NOT NULL ORDER BY CAST(price AS NUMERIC) DESC LIMIT 1
		), NULL FROM terra_sums s WHERE span = 0 AND start = 0 AND label IN (...)`, books.Recent)
	for _, stretch := range books.Stretches(from, to) {
		add(` UNION ALL SELECT label, 'closed', cents, estimates FROM terra_sums
			WHERE span = ? AND start >= ? AND start < ? AND label IN (...)`, stretch.Span, stretch.From, stretch.To)
	}
	return query, args
}
