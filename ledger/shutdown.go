package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// ErrRefused is wrapped by [Ledger.Flush] for a bill that is turned down while
// others are taken. The ledger keeps it, and Shutdown hands it back.
var ErrRefused = errors.New("the bill was refused")

// Flush waits until the recorded bills with these IDs, or all if none is given,
// would outlive the process: until they are in the store or, without one, until
// every publisher has taken them. The error wraps [ErrRefused], [ErrShutdown] or
// the context's.
func (l *Ledger) Flush(ctx context.Context, ids ...string) error {
	wanted := func(e queued) bool { return len(ids) == 0 || slices.Contains(ids, e.ID) }
	var waiting, refused, stopped bool
	l.lock()
	defer l.mu.Unlock()
	l.await(ctx, func() bool {
		waiting, refused, stopped = false, false, false
		if k := l.keeper; k != nil {
			waiting = slices.ContainsFunc(k.ends, func(c *change) bool { return wanted(queued{Event: c.event}) })
			refused, stopped = slices.ContainsFunc(k.unfit, wanted), k.stopped
		}
		for _, o := range l.outlets {
			if !o.subscription {
				waiting = waiting || slices.ContainsFunc(o.queue, wanted)
				refused = refused || slices.ContainsFunc(o.refused, wanted)
				stopped = stopped || o.ctx.Err() != nil
			}
		}
		return !waiting || stopped
	})
	switch {
	case waiting && stopped:
		return fmt.Errorf("ledger: flush: %w", ErrShutdown)
	case waiting:
		return fmt.Errorf("ledger: flush: %w", ctx.Err())
	case refused:
		return fmt.Errorf("ledger: flush: %w", ErrRefused)
	}
	return nil
}

// UndeliveredError is what [Ledger.Shutdown] returns when it had to give up.
type UndeliveredError struct {
	// Events are those that the store, a subscriber or a publisher has not
	// confirmed, oldest first. They may have arrived all the same; their IDs make it
	// safe to record or send them again.
	Events []Event
	// Running is the number of admitted runs that had not yet ended.
	Running int

	cause error
}

func (e *UndeliveredError) Error() string {
	return fmt.Sprintf("ledger: shut down with %d events undelivered and %d runs in flight: %v",
		len(e.Events), e.Running, e.cause)
}

// Unwrap returns the context's error, or [ErrShutdown] for events that were
// refused, left over from an earlier Shutdown or recorded after it.
func (e *UndeliveredError) Unwrap() error { return e.cause }

// Shutdown refuses new runs, waits for those in flight, stores and delivers the
// backlog and then closes all subscriptions. If ctx ends first it closes them anyway
// and returns an [*UndeliveredError]. It cannot interrupt a forwarding publisher's
// Publish; close that publisher to end such a call.
//
// With a store, it publishes for as long as the broker takes entries. The rest are
// safe in the store for the next process, and are no error.
//
// It is safe to call again. Totals, events and the store stay readable, and Record
// still counts, but nothing more is stored or delivered.
func (l *Ledger) Shutdown(ctx context.Context) error {
	defer l.subscriptions.Wait()
	l.lock()
	defer l.mu.Unlock()
	l.closing = true
	l.await(ctx, func() bool { return l.running == 0 })
	for _, o := range l.outlets {
		signal(o.woken)
	}
	if l.keeper != nil {
		l.stopKeeper(ctx)
	}
	l.await(ctx, func() bool {
		return !slices.ContainsFunc(l.outlets, func(o *outlet) bool { return o.pumping && o.ctx.Err() == nil })
	})

	err := &UndeliveredError{Events: l.undelivered(), Running: l.running, cause: ErrShutdown}
	for _, o := range l.outlets {
		o.stop()
	}
	l.changed.Broadcast()
	if len(err.Events) == 0 && l.running == 0 {
		return nil
	}
	if ctx.Err() != nil {
		err.cause = ctx.Err()
	}
	return err
}

// stopKeeper lets the store's goroutines finish. The caller holds mu.
func (l *Ledger) stopKeeper(ctx context.Context) {
	k, o := l.keeper, l.outbox
	l.await(ctx, func() bool { return k.stopped || len(k.ends) == 0 && !k.admitting })
	if o != nil {
		o.draining = true
		signal(o.woken)
		l.await(ctx, func() bool { return o.ended })
	}
	k.stop()
	l.await(ctx, func() bool { return k.stopped && l.alerting == 0 })
}

// undelivered returns a copy of each event that anyone is still owed.
func (l *Ledger) undelivered() (events []Event) {
	var backlogs [][]queued
	if l.keeper != nil {
		backlogs = append(backlogs, l.keeper.unstored())
	}
	for _, o := range l.outlets {
		if o.owes() > 0 {
			backlogs = append(backlogs, o.refused, o.queue)
		}
	}
	all := slices.Concat(backlogs...)
	slices.SortFunc(all, func(a, b queued) int { return a.place - b.place })
	for _, e := range slices.CompactFunc(all, func(a, b queued) bool { return a.place == b.place }) {
		events = append(events, e.clone())
	}
	return events
}
