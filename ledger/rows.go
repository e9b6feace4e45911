package ledger

import (
	"fmt"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// This file converts between events and what a back end keeps.

// storable returns a copy of e with its blanks filled in, as the books would give it back.
func (l *Ledger) storable(e Event) (*Event, error) {
	bill := e.filled()
	if l.writer == nil {
		return bill, nil
	}
	var back Event
	data, err := bill.MarshalJSON()
	if err == nil {
		err = back.UnmarshalJSON(data)
	}
	if err != nil {
		return bill, fmt.Errorf("ledger: event %s cannot be stored: %w", bill.ID, err)
	}
	return &back, nil
}

func (r *budgetReader) openEntry(run run) books.Open {
	cost := run.bill.cost()
	return books.Open{
		ID: run.bill.ID, Time: run.bill.Time, Accounts: r.accounts(run.bill.Labels), Bill: run.bill,
		Cost: cost, Hold: run.hold(cost), Unreported: run.unreported(cost), IsParent: run.awaitsChild(),
	}
}

func (r *budgetReader) closedEntry(e *Event) books.Closed {
	cents, _ := e.Usage.Cents()
	s := books.Summary{
		Labels: e.Labels, Model: e.Source, First: e.Time, Last: e.Time, Runs: 1,
		Usage: make([]books.Usage, 0, len(e.Usage)), Estimated: books.AmountOf(e.EstimatedCents),
	}
	switch e.Completeness {
	case Partial:
		s.Partial = 1
	case Unknown:
		s.Unknown = 1
	}
	for key, v := range e.Usage {
		s.Usage = append(s.Usage, books.Usage{Key: key, Unpriced: v.Unpriced, Units: books.AmountOf(v.Units), Cents: books.AmountOf(v.PriceCents)})
		if v.Unpriced {
			s.Unpriced = 1
		}
	}
	return books.Closed{
		ID: e.ID, Time: e.Time, Accounts: r.accounts(e.Labels), Bill: e, Summary: s,
		Cents: cents, Estimated: e.EstimatedCents, Succeeded: e.Outcome == OutcomeOK, Abandoned: e.Outcome == OutcomeAbandoned,
	}
}

// eventOf returns a copy of an entry's bill.
func eventOf(entry books.Closed) (e Event, err error) {
	if bill, ok := entry.Bill.(*Event); ok {
		return bill.clone(), nil
	}
	data, err := entry.Bill.MarshalJSON()
	if err == nil {
		err = e.UnmarshalJSON(data)
	}
	// In books that were upgraded, older bills have their estimates beside them.
	if e.Completeness == Unknown && e.EstimatedCents.IsZero() && !entry.Estimated.IsZero() {
		e.EstimatedCents = entry.Estimated
	}
	return e, err
}
