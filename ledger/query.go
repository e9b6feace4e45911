package ledger

import (
	"context"
	"errors"
	"fmt"
	"iter"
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

func (q Query) selection() books.Query {
	return books.Query{From: q.From, To: q.To, Labels: q.Labels, Models: q.Models}
}

// Entries streams the closed entries that q selects, oldest first. An error is the
// last thing that it yields. The loop's body may be slow and may use the ledger,
// since no connection is held meanwhile; an entry that closes during the loop may
// or may not be seen.
//
// Without a store it fails with [ErrNoStore] if q selects a bill that has left the
// window of [Ledger.Events].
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
		page   []books.Closed
		cursor books.Cursor
	)
	selection := q.selection()
	next := func(tx books.Tx) (err error) {
		page, err = tx.Page(selection, &cursor)
		return err
	}
	err := l.view(ctx, next)
	for err == nil && len(page) > 0 {
		for _, entry := range page {
			e, err := eventOf(entry)
			if err != nil {
				return fmt.Errorf("ledger: read an entry: %w", err)
			}
			if selection.Matches(e.Labels, e.Source) && !yield(e, nil) {
				return nil
			}
		}
		err = storeError(ctx, l.books.View(ctx, next))
	}
	return err
}

// Events returns copies of this process's latest bills, in the order in which they were
// recorded. See [WithWindow].
func (l *Ledger) Events() (events []Event) {
	for _, entry := range l.memory.Window() {
		e, _ := eventOf(*entry) // only a stored bill can be unreadable
		events = append(events, e)
	}
	return events
}
