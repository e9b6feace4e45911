package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// Store is where books outlive the process. Packages ledger/sqlite and
// ledger/postgres have the two that there are.
type Store interface {
	// Backend is for this package, not for callers.
	Backend() books.Backend
}

var (
	// ErrNoStore is the error of a method that needs [WithStore].
	ErrNoStore = errors.New("ledger: there is no store")
	// ErrUnavailable is wrapped by every error that comes from the store.
	ErrUnavailable = errors.New("the ledger's store is unavailable")
)

// patience is the longest that a transaction, or the wait for a bill to be
// stored, may take.
const patience = 10 * time.Second

// WithStore keeps the books in store. Every run then has an entry there from before
// it spends anything, and the ledger has a goroutine until [Ledger.Shutdown] or until
// the store is closed. The ledger never closes it.
func WithStore(store Store) Option {
	return func(l *Ledger) { l.store = store.Backend() }
}

// WithLease sets how long after a process was last heard of its open entries are
// closed by others. The default is a minute, and the least is 100 ms. It should be
// well above the differences between the fleet's clocks.
func WithLease(lease time.Duration) Option {
	return func(l *Ledger) { l.lease = max(100*time.Millisecond, lease) }
}

// WithAlerts has alert called when a bill takes a stored budget to its AlertAt. That
// happens once for each value, period and amount, in the process that stored the
// bill, so give every process the option. The calls have goroutines of their own,
// which Shutdown waits for. A process that dies just then loses the alert.
func WithAlerts(alert func(Balance)) Option {
	return func(l *Ledger) { l.alert = alert }
}

// HasOutbox reports whether the ledger has both a store and a publisher, so that
// its bills are published even if the process dies.
func (l *Ledger) HasOutbox() bool { return l.outbox != nil }

// Health is what [Ledger.Check] finds.
type Health struct {
	Open        int // runs in flight, in all processes that share the store
	Unstored    int // bills of this process that wait for the store
	Unpublished int // bills that no publisher has taken yet
	Refused     int // those of them that the publisher has turned down
}

// Check counts what is outstanding. With a store, it also makes a write there, and
// returns the error of that along with what this process knows.
func (l *Ledger) Check(ctx context.Context) (h Health, err error) {
	if l.store != nil {
		if err = l.update(ctx, (*books.Tx).Probe); err == nil {
			err = l.view(ctx, func(tx *books.Tx) (err error) {
				h.Open, h.Unpublished, h.Refused, err = tx.Counts()
				return err
			})
		}
	}
	l.lock()
	defer l.mu.Unlock()
	if l.store != nil {
		h.Unstored = len(l.keeper.unstored())
		return h, err
	}
	h.Open = l.running
	for _, o := range l.outlets {
		if !o.subscription {
			h.Unpublished, h.Refused = max(h.Unpublished, o.owes()), max(h.Refused, len(o.refused))
		}
	}
	return h, nil
}

func (l *Ledger) update(ctx context.Context, write func(*books.Tx) error) error {
	if l.store == nil {
		return ErrNoStore
	}
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return storeError(ctx, l.store.Update(bounded, write))
}

// view reads the books, after what this process has recorded is in them and
// abandoned entries are closed. A store that takes no writes can still be read.
func (l *Ledger) view(ctx context.Context, read func(*books.Tx) error) error {
	if l.store == nil {
		return ErrNoStore
	}
	_ = l.keeper.ask(ctx, &ask{})
	return storeError(ctx, l.store.View(ctx, read))
}

// storeError blames the store for err, unless the caller's context has ended. The
// store's error is not wrapped: its own timeouts must not pass for the caller's.
func storeError(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return fmt.Errorf("%w: %s", ErrUnavailable, err.Error())
}
