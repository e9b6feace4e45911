package ledger

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/ThreeDotsLabs/watermill"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// holdPoll is how often a waiting run looks for holds that other processes have freed.
const holdPoll = 50 * time.Millisecond

// The writer is the goroutine that takes a ledger's pending work to its store, and
// renews its lease there.
type writer struct {
	ledger *Ledger
	owner  string
	woken  chan struct{}
	stop   context.CancelFunc
	busy   bool // a transaction is in progress; guarded by ledger.mu

	failedAt time.Time // of the latest transaction that failed
}

func (l *Ledger) startWriter() {
	ctx, stop := context.WithCancel(context.Background())
	l.writer = &writer{ledger: l, owner: watermill.NewUUID(), woken: make(chan struct{}, 1), stop: stop}
	if len(l.brokers) > 0 {
		l.outbox = l.newPublisher(ctx, l.brokers...)
		l.outbox.start()
	}
	go l.writer.run(ctx)
}

func (w *writer) run(ctx context.Context) {
	l := w.ledger
	defer l.locked(func() {
		w.stop()
		l.stopped = true
		l.write()
		l.changed.Broadcast()
	})
	renewals := time.NewTicker(l.lease / 4)
	defer renewals.Stop()
	pauses := newBackOff()
	renew := true
	failing := false
	for {
		blocked, err := w.transact(ctx, renew)
		var again <-chan time.Time
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			w.failedAt = time.Now()
			if !failing {
				l.report(slog.LevelError, "ledger: the store failed; runs are refused and bills wait", "error", err)
			}
			again = time.After(pauses.NextBackOff())
		case failing:
			l.report(slog.LevelInfo, "ledger: the store works again")
			pauses.Reset()
		}
		if blocked {
			again = time.After(holdPoll)
		}
		failing = err != nil
		renew = failing
		select {
		case <-renewals.C:
			renew = true
		case <-w.woken:
		case <-again:
		case <-l.books.Closed():
			return
		case <-ctx.Done():
			return
		}
	}
}

// transact writes one batch, and reports whether some runs are left waiting.
func (w *writer) transact(ctx context.Context, renew bool) (blocked bool, err error) {
	l := w.ledger
	var b *batch
	l.locked(func() {
		b = l.gather()
		w.busy = true
	})
	// A reader, or a run that is blocked, must not wait for a dead process's holds.
	sweep := renew || slices.ContainsFunc(b.requests, func(r *request) bool {
		return r.entry == nil || r.blockedBy.Load() != nil
	})
	err = l.update(ctx, func(tx books.Tx) (err error) {
		b.lease = books.Lease{Owner: w.owner, Until: time.Now().Add(l.lease)}
		if renew {
			err = tx.Renew(b.lease)
		}
		if sweep && err == nil {
			b.abandoned, err = w.expired(tx)
		}
		if err != nil {
			return err
		}
		return b.write(tx)
	})

	l.mu.Lock()
	defer l.mu.Unlock()
	w.busy = false
	if l.finish(b, err) {
		signal(w.woken)
	}
	if l.outbox != nil && len(b.closed) > 0 {
		signal(l.outbox.woken)
	}
	return len(l.lines) > 0, err
}

// expired returns the bills of the runs whose processes are no longer heard of.
func (w *writer) expired(tx books.Tx) (endings []*ending, err error) {
	// An outage has kept the others from renewing too. They get some time to come back.
	if time.Since(w.failedAt) < w.ledger.lease/2 {
		return nil, nil
	}
	entries, err := tx.Expired(w.owner, time.Now())
	for _, open := range entries {
		bill, err := eventOf(books.Closed{Bill: open.Bill})
		if err != nil {
			continue // it is left for the release that wrote it
		}
		bill.Outcome = OutcomeAbandoned
		bill.Completeness = Partial
		if len(bill.Usage) == 0 {
			bill.Completeness = Unknown
		}
		bill.EstimatedCents = bill.EstimatedCents.Add(open.Unreported)
		endings = append(endings, &ending{bill: &bill})
	}
	return endings, err
}
