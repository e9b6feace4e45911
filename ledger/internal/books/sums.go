package books

import (
	"fmt"
	"time"

	"github.com/shopspring/decimal"
)

// Each value of a label has a kept sum for all time, for each day of UTC and for
// each quarter of an hour. Every time zone's midnight is on a quarter, so a month
// anywhere is at most 31 days and 100 quarters or so, however many entries it has.
const (
	allTime = 0
	day     = 24 * time.Hour
	quarter = 15 * time.Minute
)

// Sum is what some entries count for under a budget.
type Sum struct {
	Cents     decimal.Decimal
	Unknown   int64           // how many of them have no known usage
	Estimates decimal.Decimal // what those were expected to cost
}

func (s Sum) add(t Sum) Sum {
	return Sum{s.Cents.Add(t.Cents), s.Unknown + t.Unknown, s.Estimates.Add(t.Estimates)}
}

func seconds(span time.Duration) int64 { return int64(span / time.Second) }

func (tx *Tx) addToSums(entries []Closed, sign int64) error {
	type bucket struct {
		label       string
		span, start int64
	}
	sums, factor := map[bucket]Sum{}, decimal.NewFromInt(sign)
	for _, e := range entries {
		sum := Sum{Cents: e.Cents.Mul(factor)}
		if e.Unknown {
			sum.Unknown, sum.Estimates = sign, e.Estimate.Mul(factor)
		}
		for _, label := range e.Labels {
			for _, b := range []bucket{
				{label, allTime, 0},
				{label, seconds(day), e.Time.Truncate(day).Unix()},
				{label, seconds(quarter), e.Time.Truncate(quarter).Unix()},
			} {
				sums[b] = sums[b].add(sum)
			}
		}
	}
	var rows [][]any
	for b, sum := range sums {
		rows = append(rows, []any{b.label, b.span, b.start, Format(sum.Cents), sum.Unknown, Format(sum.Estimates)})
	}
	plus := func(column string) string {
		return column + " = " + fmt.Sprintf(tx.dialect.Add, "terra_sums."+column, "excluded."+column)
	}
	return tx.insert(`INSERT INTO terra_sums (label, span, start, cents, unknowns, estimates) VALUES ...
		ON CONFLICT (label, span, start) DO UPDATE SET unknowns = terra_sums.unknowns + excluded.unknowns, `+
		plus("cents")+", "+plus("estimates"), rows)
}

// Sum adds up a label's entries in a period that begins and ends on a quarter of
// an hour, or all of them if from is zero.
func (tx *Tx) Sum(label string, from, to time.Time) (total Sum, err error) {
	const buckets = `SELECT cents, unknowns, estimates FROM terra_sums WHERE label = ? AND span = ? AND start >= ? AND start < ?`
	query, args := buckets, []any{label, allTime, 0, 1}
	if !from.IsZero() {
		firstDay, endOfDays := from.Add(day-quarter).Truncate(day), to.Truncate(day)
		if firstDay.After(endOfDays) {
			firstDay, endOfDays = to, to
		}
		query += " UNION ALL " + buckets + " UNION ALL " + buckets
		args = []any{
			label, seconds(quarter), from.Unix(), firstDay.Unix(),
			label, seconds(day), firstDay.Unix(), endOfDays.Unix(),
			label, seconds(quarter), endOfDays.Unix(), to.Unix(),
		}
	}
	var s Sum
	err = tx.each(query, args, []any{amount{&s.Cents}, &s.Unknown, amount{&s.Estimates}},
		func() error { total = total.add(s); return nil })
	return total, err
}
