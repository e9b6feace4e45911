package pipeline

import (
	"maps"
	"slices"
	"time"

	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/ledger"
)

// billing keeps a run's entry in the books up to date.
type billing struct {
	entry flow.Entry
	event ledger.Event
}

// report passes the bill on if its rounds have changed.
func (b *billing) report(out Outcome) {
	if !slices.Equal(out.Bill.Rounds, b.event.Rounds) {
		b.update(out)
		b.entry.Report(b.event)
	}
}

// close is the only place where a run is billed.
func (b *billing) close(out Outcome) *ledger.Event {
	b.update(out)
	b.event.Outcome = ledger.OutcomeOK
	if out.Failure != nil {
		b.event.Outcome = string(out.Failure.Reason)
	}
	b.entry.Close(b.event)
	return new(b.event)
}

func (b *billing) update(out Outcome) {
	e, bill := &b.event, out.Bill
	e.Duration = time.Since(e.Time)
	e.ThreadID, e.TurnID = out.Scope.ThreadID, out.Scope.TurnID
	e.Login = out.Scope.Found.Login
	e.Usage, e.Rounds = maps.Clone(bill.Usage), bill.Rounds // the caller gets both maps
	switch {
	case len(bill.Rounds) == 0:
		e.Completeness = ledger.Unknown
	case bill.Complete && !out.Scope.Found.WarmUp:
		e.Completeness = ledger.Complete
	default:
		e.Completeness = ledger.Partial
	}
}

// recorder is the entry of a run that was not admitted through one.
type recorder struct{ ledger *ledger.Ledger }

func (recorder) Report(ledger.Event)    {}
func (r recorder) Close(e ledger.Event) { r.ledger.Record(e) }
