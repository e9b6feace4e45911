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
func (l *Ledger) Flush(ctx context.Context, ids ...string) (err error) {
	wanted := func(bill *Event) bool { return len(ids) == 0 || slices.Contains(ids, bill.ID) }
	l.mu.Lock()
	defer l.mu.Unlock()
	var waiting bool
	l.await(ctx, func() bool {
		waiting, err = l.flushed(wanted)
		return !waiting
	})
	if waiting {
		err = ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("ledger: flush: %w", err)
	}
	return nil
}

// flushed reports whether a wanted bill is still on its way, or why one never will be safe.
func (l *Ledger) flushed(wanted func(*Event) bool) (waiting bool, err error) {
	waiting = slices.ContainsFunc(l.endings, func(end *ending) bool { return wanted(end.bill) })
	refused := slices.ContainsFunc(l.unstorable, wanted)
	stopped := l.stopped
	for _, p := range l.publishers {
		if p.isSubscription {
			continue
		}
		waiting = waiting || slices.ContainsFunc(p.queue.waiting, wanted)
		refused = refused || slices.ContainsFunc(p.queue.refused, wanted)
		stopped = stopped || p.ctx.Err() != nil
	}
	switch {
	case waiting && stopped:
		return false, ErrShutdown
	case refused && !waiting:
		return false, ErrRefused
	}
	return waiting, nil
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
// and returns an [*UndeliveredError]. It cannot interrupt a publisher's Publish; close
// that publisher to end such a call.
//
// With a store, it publishes for as long as the broker takes entries. The rest are
// safe in the store for the next process, and are no error.
//
// It is safe to call again. The books stay readable and Record still counts, but
// nothing more is stored or delivered.
func (l *Ledger) Shutdown(ctx context.Context) error {
	defer l.subscriptions.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closing = true
	l.await(ctx, func() bool { return l.running == 0 })
	if l.writer != nil {
		l.await(ctx, func() bool { return l.stopped || len(l.endings) == 0 && !l.writer.busy })
		if l.outbox != nil {
			l.drain(ctx, l.outbox)
		}
		l.writer.stop()
		l.await(ctx, func() bool { return l.stopped })
	}
	l.drain(ctx, l.publishers...)
	l.await(ctx, func() bool { return l.alerting == 0 })

	err := &UndeliveredError{Events: l.undelivered(), Running: l.running, cause: ErrShutdown}
	for _, p := range l.publishers {
		p.stop()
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

// drain waits until the publishers have done what they can.
func (l *Ledger) drain(ctx context.Context, publishers ...*publisher) {
	publishers = slices.Clone(publishers) // a subscription may leave meanwhile
	for _, p := range publishers {
		p.drain()
	}
	for _, p := range publishers {
		l.await(ctx, func() bool { return !p.running || p.ctx.Err() != nil })
	}
}

// undelivered returns a copy of each bill that anyone is still owed.
func (l *Ledger) undelivered() (events []Event) {
	bills := l.unstored()
	for _, p := range l.publishers {
		if p.backlog() > 0 {
			bills = slices.Concat(bills, p.queue.refused, p.queue.waiting)
		}
	}
	seen := map[*Event]bool{}
	for _, bill := range bills {
		if !seen[bill] {
			seen[bill] = true
			events = append(events, bill.clone())
		}
	}
	slices.SortStableFunc(events, func(a, b Event) int { return a.Time.Compare(b.Time) })
	return events
}
