package ledger

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// Query selects closed entries, and says how a statement groups them. Its zero
// value selects all, as one group. An entry that lacks a label counts as having
// the empty value.
type Query struct {
	// The entries began at or after From and before To, to the microsecond. A zero
	// time sets no bound.
	From, To time.Time
	Labels   map[string]string // the entries have all of these
	Models   []string          // and one of these, unless there are none

	GroupBy        []string // names of labels
	ByModel, ByDay bool
	Zone           string // where the days are counted, such as "Europe/Paris"; empty is UTC
}

func (q Query) check() (*time.Location, error) {
	if !q.To.IsZero() && q.To.Before(q.From) {
		return nil, errors.New("ledger: the query's To is before its From")
	}
	zone, err := loadZone(q.Zone)
	if err != nil {
		return nil, fmt.Errorf("ledger: the query's %w", err)
	}
	return zone, nil
}

// span returns what the store's indexes can select of q. A filter does the rest.
func (q Query) span() books.Range {
	r := books.Range{From: q.From, To: q.To}
	for _, name := range slices.Sorted(maps.Keys(q.Labels)) {
		if value := q.Labels[name]; value != "" {
			r.Label = books.LabelKey(name, value)
		}
	}
	return r
}

type filter struct {
	labels []label
	models []string
}

func (q Query) filter() filter {
	f := filter{models: q.Models}
	for name, value := range q.Labels {
		f.labels = append(f.labels, label{name, value})
	}
	return f
}

func (f filter) takes(d *digest) bool {
	for _, want := range f.labels {
		if string(d.label(want.name)) != want.value {
			return false
		}
	}
	return len(f.models) == 0 || slices.Contains(f.models, string(d.model))
}

// Entries streams the closed entries that q selects, oldest first. An error is the
// last thing that it yields. The loop's body may be slow and may use the ledger,
// since no connection is held meanwhile; an entry that closes during the loop may
// or may not be seen.
func (l *Ledger) Entries(ctx context.Context, q Query) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		if err := l.entries(ctx, q, yield); err != nil {
			yield(Event{}, err)
		}
	}
}

func (l *Ledger) entries(ctx context.Context, q Query, yield func(Event, error) bool) error {
	if _, err := q.check(); err != nil {
		return err
	}
	var (
		page [][]byte
		d    digest
	)
	span, filter := q.span(), q.filter()
	next := func(tx *books.Tx) (err error) {
		page, err = tx.Page(&span)
		return err
	}
	err := l.view(ctx, next)
	for ; err == nil && len(page) > 0; err = storeError(ctx, l.store.View(ctx, next)) {
		for _, stored := range page {
			var e Event
			if err := e.UnmarshalJSON(stored); err != nil {
				return fmt.Errorf("ledger: read an entry: %w", err)
			}
			if d.read(e.digest()) == nil && filter.takes(&d) && !yield(e, nil) {
				return nil
			}
		}
	}
	return err
}
