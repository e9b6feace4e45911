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
}

// Statement adds up the closed entries that q selects, as of one moment. It holds
// up no run, and its memory grows with the number of lines alone.
func (l *Ledger) Statement(ctx context.Context, q Query) (Statement, error) {
	zone, err := q.check()
	if err != nil {
		return Statement{}, err
	}
	g := grouper{Query: q, zone: zone, filter: q.filter(), groups: map[string]*group{}}
	if err := l.view(ctx, func(tx *books.Tx) error { return tx.Digests(q.span(), g.add) }); err != nil {
		return Statement{}, err
	}

	s := Statement{Query: q, Total: g.total.line()}
	for _, group := range slices.SortedFunc(maps.Values(g.groups), func(a, b *group) int {
		return cmp.Or(slices.Compare(a.values, b.values), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Day, b.Day))
	}) {
		s.Lines = append(s.Lines, group.line())
	}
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
		from, to := midnight(date, zone), midnight(date.AddDate(0, 0, 1), zone)
		if from.After(q.From) {
			q.From = from
		}
		if q.To.IsZero() || to.Before(q.To) {
			q.To = to
		}
	}
	return q
}

// A grouper sorts digests into the groups of a query.
type grouper struct {
	Query
	zone   *time.Location
	filter filter
	groups map[string]*group
	total  group

	digest digest // these two are reused
	key    []byte
}

func (g *grouper) add(stored []byte) error {
	d := &g.digest
	if err := d.read(stored); err != nil || !g.filter.takes(d) {
		return err
	}
	g.key = g.key[:0]
	for _, name := range g.GroupBy {
		value := d.label(name)
		g.key = append(binary.AppendUvarint(g.key, uint64(len(value))), value...)
	}
	if g.ByDay {
		began := time.Unix(d.time, 0).In(g.zone)
		g.key = binary.AppendVarint(g.key, int64(began.Year()*1000+began.YearDay()))
	}
	if g.ByModel {
		g.key = append(g.key, d.model...)
	}
	found := g.groups[string(g.key)]
	if found == nil {
		found = g.newGroup(d)
		g.groups[string(g.key)] = found
	}
	found.add(d)
	g.total.add(d)
	return nil
}

func (g *grouper) newGroup(d *digest) *group {
	n := &group{Line: Line{Labels: map[string]string{}}}
	for _, name := range g.GroupBy {
		n.Labels[name] = string(d.label(name))
		n.values = append(n.values, n.Labels[name])
	}
	if g.ByDay {
		n.Day = time.Unix(d.time, 0).In(g.zone).Format(time.DateOnly)
	}
	if g.ByModel {
		n.Model = string(d.model)
	}
	return n
}

// A group is a line in the making.
type group struct {
	Line
	values []string // of the labels, in the order of GroupBy
	usage  []digestValue
}

func (g *group) add(d *digest) {
	g.Runs++
	g.Partial += min(1, d.flags&flagPartial)
	g.Unknown += min(1, d.flags&flagUnknown)
	g.Unpriced += min(1, d.flags&flagUnpriced)
	for _, v := range d.usage {
		i := 0
		for i < len(g.usage) && g.usage[i].key != v.key {
			i++
		}
		if i == len(g.usage) {
			g.usage = append(g.usage, digestValue{key: v.key})
		}
		sum := &g.usage[i]
		sum.units.add(v.units)
		sum.cents.add(v.cents)
		sum.unpriced = sum.unpriced || v.unpriced
	}
}

// line finishes the group.
func (g *group) line() Line {
	g.Usage = Usage{}
	for _, v := range g.usage {
		g.Usage[v.key] = UsageValue{Units: v.units.decimal(), PriceCents: v.cents.decimal(), Unpriced: v.unpriced}
	}
	g.Cents, _ = g.Usage.Cents()
	g.usage = nil
	return g.Line
}
