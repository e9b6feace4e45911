package ledger

import (
	"cmp"
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// Statement is the closed entries of a [Query], added up.
type Statement struct {
	Query Query
	Lines []Line // one for each group that has entries, by label values, model and day
	Total Line
}

// Line is the sum of one group of entries.
type Line struct {
	// These name the group, as far as the query asks for them.
	Labels map[string]string
	Model  string
	Day    string // as in 2026-12-25

	// Runs counts all entries. The others count those among them that may have cost
	// more than Cents includes.
	Runs, Partial, Unknown, Unpriced int64

	Usage Usage
	Cents decimal.Decimal // the exact price of Usage

	// EstimatedCents is the sum of the bills' estimates. Budgets count it beside Cents.
	EstimatedCents decimal.Decimal
}

// Statement adds up the closed entries that q selects, as of one moment. It holds
// up no run, and its memory grows with the number of lines alone.
//
// Without a store, a bill that has left the window of [Ledger.Events] is kept only in
// the sum of its labels, model and quarter of an hour. Past 10,000 such sums, the oldest
// are merged across time. A query that would split a sum fails with [ErrNoStore].
func (l *Ledger) Statement(ctx context.Context, q Query) (Statement, error) {
	return statement(ctx, q, l.view)
}

// Totals returns the exact sum of this process's bills. Without a store, that includes
// those of [Ledger.Consume].
func (l *Ledger) Totals() Usage {
	s, _ := statement(context.Background(), Query{}, l.memory.View) // it splits no sum
	return s.Total.Usage
}

// TotalsBy is [Ledger.Totals] for each value of a label, other than the empty one. The
// ledger keeps a sum for each set of labels for ever, so a value that is new on every
// run belongs in [Event.Metadata] instead.
func (l *Ledger) TotalsBy(label string) map[string]Usage {
	s, _ := statement(context.Background(), Query{GroupBy: []string{label}}, l.memory.View) // it splits no sum
	totals := map[string]Usage{}
	for _, line := range s.Lines {
		totals[line.Labels[label]] = line.Usage
	}
	delete(totals, "")
	return totals
}

func statement(ctx context.Context, q Query, view func(context.Context, func(books.Tx) error) error) (Statement, error) {
	zone, err := q.check()
	if err != nil {
		return Statement{}, err
	}
	g := grouper{Query: q, zone: zone, groups: map[string]*group{}}
	if err := view(ctx, func(tx books.Tx) error { return tx.Summaries(q.selection(), g.add) }); err != nil {
		return Statement{}, err
	}

	s := Statement{Query: q}
	var total group
	for _, group := range slices.SortedFunc(maps.Values(g.groups), func(a, b *group) int {
		return cmp.Or(slices.Compare(a.values, b.values), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Day, b.Day))
	}) {
		s.Lines = append(s.Lines, group.line())
		total.sum.Add(&group.sum)
	}
	s.Total = total.line()
	return s, nil
}

// Behind returns the query for the entries that make up one of s.Lines.
func (s Statement) Behind(line Line) Query {
	q := Query{From: s.Query.From, To: s.Query.To, Labels: map[string]string{}, Models: s.Query.Models, Zone: s.Query.Zone}
	maps.Copy(q.Labels, s.Query.Labels)
	maps.Copy(q.Labels, line.Labels)
	if s.Query.ByModel {
		q.Models = []string{line.Model}
	}
	date, dateErr := time.Parse(time.DateOnly, line.Day)
	if zone, err := loadZone(q.Zone); err == nil && dateErr == nil {
		from := midnight(date, zone)
		to := midnight(date.AddDate(0, 0, 1), zone)
		if from.After(q.From) {
			q.From = from
		}
		if q.To.IsZero() || to.Before(q.To) {
			q.To = to
		}
	}
	return q
}

// A grouper sorts summaries into the groups of a query.
type grouper struct {
	Query
	zone   *time.Location
	groups map[string]*group
	key    []byte // reused
}

// A group is a line in the making.
type group struct {
	Line
	values []string // of the labels, in the order of GroupBy
	sum    books.Summary
}

func (g *grouper) add(s *books.Summary) error {
	g.key = g.key[:0]
	for _, name := range g.GroupBy {
		value := s.Labels[name]
		g.key = append(binary.AppendUvarint(g.key, uint64(len(value))), value...)
	}
	if g.ByDay {
		day := g.day(s.First)
		if s.Runs > 1 && g.day(s.Last) != day {
			return ErrNoStore
		}
		g.key = binary.AppendVarint(g.key, day)
	}
	if g.ByModel {
		g.key = append(g.key, s.Model...)
	}
	found := g.groups[string(g.key)]
	if found == nil {
		found = g.newGroup(s)
		g.groups[string(g.key)] = found
	}
	found.sum.Add(s)
	return nil
}

func (g *grouper) day(t time.Time) int64 {
	t = t.In(g.zone)
	return int64(t.Year()*1000 + t.YearDay())
}

func (g *grouper) newGroup(s *books.Summary) *group {
	n := &group{Line: Line{Labels: map[string]string{}}}
	for _, name := range g.GroupBy {
		n.Labels[name] = s.Labels[name]
		n.values = append(n.values, s.Labels[name])
	}
	if g.ByDay {
		n.Day = s.First.In(g.zone).Format(time.DateOnly)
	}
	if g.ByModel {
		n.Model = s.Model
	}
	return n
}

func (g *group) line() Line {
	line := Line{
		Labels: g.Labels, Model: g.Model, Day: g.Day,
		Runs: g.sum.Runs, Partial: g.sum.Partial, Unknown: g.sum.Unknown, Unpriced: g.sum.Unpriced,
		Usage: Usage{}, EstimatedCents: g.sum.Estimated.Decimal(),
	}
	for _, u := range g.sum.Usage {
		line.Usage[u.Key] = UsageValue{Units: u.Units.Decimal(), PriceCents: u.Cents.Decimal(), Unpriced: u.Unpriced}
	}
	line.Cents, _ = line.Usage.Cents()
	return line
}
