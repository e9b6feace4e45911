package ledger

import (
	"context"
	"time"

	"github.com/shopspring/decimal"
)

// Entry is the place in the books of a run in flight. It must be ended by Close or
// Withdraw, which Shutdown waits for. After that its methods do nothing. They are
// safe for concurrent use.
type Entry struct {
	ledger   *Ledger
	id       string
	time     time.Time
	estimate decimal.Decimal
	ended    bool // guarded by ledger.mu
}

// Begin admits a run and opens its entry. A Terra client calls it before each run;
// other code needs it only to bill work of its own.
//
// The event is what is known so far, which is the bill if the process dies. Its ID
// must be new, or empty to have one made, and a zero Time is now.
// The estimate is what the run is expected to use; see [Budget.Hold].
//
// With a store, the entry is durable when Begin returns, and Begin waits for as long
// as only holds keep the run out. The error wraps [ErrOverBudget], [ErrUnpriced],
// [ErrUnavailable], [ErrBacklog], [ErrShutdown] or the context's.
func (l *Ledger) Begin(ctx context.Context, e Event, estimate Usage) (*Entry, error) {
	a := &ask{event: new(e.filled()), unpriced: estimate.unpriced()}
	a.estimate, _ = estimate.Cents()
	var err error
	if a.budgets, err = l.enter(e.Labels); err != nil {
		return nil, err
	}
	if l.store != nil {
		if *a.event, err = a.event.storable(); err == nil {
			err = l.keeper.ask(ctx, a)
		}
		if err != nil {
			l.leave()
			return nil, err
		}
	}
	return &Entry{ledger: l, id: a.event.ID, time: a.event.Time, estimate: a.estimate}, nil
}

// change returns a copy of e, under the entry's ID, for the store.
func (en *Entry) change(e Event) *change {
	e.ID = en.id
	if e.Time.IsZero() {
		e.Time = en.time
	}
	return &change{event: e.filled(), estimate: en.estimate}
}

// Report notes the whole bill so far, for the case that the process dies. It does
// not wait for the store.
func (en *Entry) Report(e Event) {
	l := en.ledger
	if l.store == nil {
		return
	}
	c := en.change(e)
	var err error
	if c.event, err = c.event.storable(); err != nil {
		return // Close tells of it
	}
	l.lock()
	defer l.mu.Unlock()
	if !en.ended {
		l.keeper.reports[en.id] = c
		l.keeper.wake()
	}
}

// Close records e, under the entry's ID, as the run's bill.
//
// With a store it waits until the bill is durable, ctx ends or 10 seconds have passed.
// A bill that is not stored by then is retried until it is, or is handed back by
// Shutdown; [Ledger.Flush] tells which.
func (en *Entry) Close(ctx context.Context, e Event) { en.end(ctx, en.change(e)) }

// Withdraw takes back the entry of a run that spent nothing. It waits as Close does.
func (en *Entry) Withdraw(ctx context.Context) { en.end(ctx, withdrawal(en.id)) }

func (en *Entry) end(ctx context.Context, c *change) {
	l := en.ledger
	l.lock()
	again := en.ended
	en.ended = true
	l.mu.Unlock()
	if again {
		return
	}
	l.record(c)
	l.leave()
	if l.store == nil {
		return
	}

	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	l.lock()
	defer l.mu.Unlock()
	l.await(ctx, func() bool { return c.settled || l.keeper.stopped })
}
