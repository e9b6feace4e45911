package ledger

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/guard"
	"github.com/codex-terra/terra/ledger/internal/books"
)

const (
	maxEnds  = 256                   // in one transaction
	heldPoll = 50 * time.Millisecond // how often a waiting run looks for holds that other processes have settled
)

// The keeper is the goroutine that writes a ledger's entries. Whatever has gathered
// while one transaction ran goes into the next, so many runs share a commit.
type keeper struct {
	*Ledger
	owner string
	woken chan struct{}
	stop  context.CancelFunc

	// Guarded by mu. Each stays until a transaction has dealt with it.
	asks    []*ask
	reports map[string]*change // the latest of each open entry
	ends    []*change
	unfit   []queued // bills that no store could give back

	admitting bool // a transaction may be opening entries
	stopped   bool
}

// An ask is a run that wants an entry or, without an event, a reader that wants the
// books up to date.
type ask struct {
	event    *Event
	estimate decimal.Decimal
	unpriced bool
	budgets  []Budget // those of SetBudget

	// Guarded by mu.
	verdict
	answered bool
	gone     bool // nobody waits for the answer
}

// A change is a report on an entry, or its end.
type change struct {
	event     Event
	estimate  decimal.Decimal
	withdrawn bool
	imported  bool // from Consume, so it is not published again

	// Guarded by mu.
	place   int
	settled bool // it is stored, or never will be
}

func withdrawal(id string) *change { return &change{event: Event{ID: id}, withdrawn: true} }

func (l *Ledger) startKeeper() {
	ctx, stop := context.WithCancel(context.Background())
	l.keeper = &keeper{Ledger: l, owner: watermill.NewUUID(), woken: make(chan struct{}, 1), stop: stop, reports: map[string]*change{}}
	if len(l.outlets) > 0 {
		l.outbox = &outbox{Ledger: l, woken: make(chan struct{}, 1)}
		for _, o := range l.outlets {
			l.outbox.publishers = append(l.outbox.publishers, o.pub)
		}
		l.outlets = nil
		go l.outbox.run(ctx)
	}
	go l.keeper.run(ctx)
}

func (k *keeper) wake() { signal(k.woken) }

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// ask waits for the verdict on a.
func (k *keeper) ask(ctx context.Context, a *ask) error {
	k.lock()
	defer k.mu.Unlock()
	if !k.stopped {
		k.asks = append(k.asks, a)
		k.wake()
	}
	k.await(ctx, func() bool { return a.answered || k.stopped })
	a.gone = !a.answered
	switch b := a.heldBy; {
	case a.answered:
		return a.refusal
	case k.closing && k.stopped:
		return ErrShutdown
	case k.stopped:
		return storeError(ctx, books.ErrClosed)
	case b != nil:
		return fmt.Errorf("%w while runs in flight held the rest of a budget: %s %q has used %s and holds %s of %s cents",
			ctx.Err(), b.Budget.Label, b.Value, books.Format(b.Spent), books.Format(b.Held), books.Format(b.Budget.Cents))
	}
	return fmt.Errorf("%w while waiting for the store", ctx.Err())
}

// unstored returns the bills that are not known to be in the store. The caller
// holds mu.
func (k *keeper) unstored() []queued {
	bills := slices.Clone(k.unfit)
	for _, c := range k.ends {
		if !c.withdrawn {
			bills = append(bills, queued{c.event, c.place})
		}
	}
	return bills
}

func (k *keeper) run(ctx context.Context) {
	defer func() {
		k.stop()
		k.lock()
		defer k.mu.Unlock()
		k.stopped = true
		k.changed.Broadcast()
	}()
	renewals := time.NewTicker(k.lease / 4)
	defer renewals.Stop()
	pauses, failing := newBackOff(), false
	for renew := true; ; {
		b := k.gather(renew)
		err := k.update(ctx, b.write)
		waiting := k.finish(b, err)

		var again <-chan time.Time
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			if !failing {
				k.report(slog.LevelError, "ledger: the store failed; runs are refused and bills wait", "error", err)
			}
			again = time.After(pauses.NextBackOff())
		case failing:
			k.report(slog.LevelInfo, "ledger: the store works again")
			pauses.Reset()
		}
		if failing, renew = err != nil, err != nil; waiting {
			again = time.After(heldPoll)
		}
		select {
		case <-renewals.C:
			renew = true
		case <-k.woken:
		case <-again:
		case <-k.store.Closed():
			return
		case <-ctx.Done():
			return
		}
	}
}

// gather returns the work for one transaction.
func (k *keeper) gather(renew bool) *batch {
	k.lock()
	defer k.mu.Unlock()
	b := &batch{keeper: k, renew: renew, sweep: renew, reports: slices.Collect(maps.Values(k.reports))}
	b.ends = slices.Clone(k.ends[:min(len(k.ends), maxEnds)])
	k.asks = slices.DeleteFunc(k.asks, func(a *ask) bool { return a.gone })
	if len(b.ends) < len(k.ends) {
		return b // no run is judged before what was spent is in the books
	}
	b.asks, k.admitting = slices.Clone(k.asks), len(k.asks) > 0
	for _, a := range b.asks {
		b.sweep = b.sweep || a.event == nil || a.heldBy != nil
	}
	return b
}

// finish tells everyone what came of a transaction, and reports whether some runs
// still wait.
func (k *keeper) finish(b *batch, err error) (waiting bool) {
	k.lock()
	defer k.mu.Unlock()
	defer k.changed.Broadcast()
	k.admitting = false
	// After a failed commit an entry may be open all the same.
	for i, v := range b.verdicts {
		if a := b.asks[i]; a.event != nil && v == (verdict{}) && (a.gone || err != nil) {
			k.ends = append(k.ends, withdrawal(a.event.ID))
		}
	}
	if err != nil {
		for _, a := range k.asks {
			a.refusal, a.answered = err, true
		}
		k.asks = nil
		return false
	}

	for i, a := range b.asks {
		a.verdict, a.answered = b.verdicts[i], b.verdicts[i].heldBy == nil
	}
	k.asks = slices.DeleteFunc(k.asks, func(a *ask) bool { return a.answered })
	for _, c := range b.reports {
		if k.reports[c.event.ID] == c {
			delete(k.reports, c.event.ID)
		}
	}
	for _, c := range b.ends {
		c.settled = true
	}
	if k.ends = slices.Delete(k.ends, 0, len(b.ends)); len(k.ends) > 0 {
		k.wake()
	}
	k.announce(b)
	return len(k.asks) > 0
}

// announce passes on what a transaction has committed. The caller holds mu.
func (l *Ledger) announce(b *batch) {
	if l.outbox != nil && b.closed {
		signal(l.outbox.woken)
	}
	for _, balance := range b.alerts {
		l.alerting++
		go func() {
			if err := guard.Do(func() { l.alert(balance) }); err != nil {
				l.report(slog.LevelError, "ledger: an alert failed", "error", err)
			}
			l.lock()
			defer l.mu.Unlock()
			l.alerting--
			l.changed.Broadcast()
		}()
	}
}
