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
	// ErrNoStore is the error of a report that needs more than memory has kept.
	ErrNoStore = books.ErrNeedsAll
	// ErrUnavailable is wrapped by every error that comes from the store.
	ErrUnavailable = errors.New("the ledger's store is unavailable")
)

// storeTimeout is the longest that a transaction, or the wait for a bill to be
// stored, may take.
const storeTimeout = 10 * time.Second

// HasOutbox reports whether the ledger has both a store and a publisher, so that
// its bills are published even if the process dies.
func (l *Ledger) HasOutbox() bool { return l.outbox != nil }

// Health is what [Ledger.Check] finds.
type Health struct {
	Open        int // runs in flight, in all processes that share the store
	Unstored    int // bills of this process that wait for the store
	Unpublished int // bills that no publisher has taken yet
	Refused     int // those of them that a publisher has turned down
}

// Check counts what is outstanding. It also makes a write in the store, and returns
// the error of that along with what this process knows.
func (l *Ledger) Check(ctx context.Context) (h Health, err error) {
	err = l.update(ctx, books.Tx.Probe)
	if err == nil {
		err = l.view(ctx, func(tx books.Tx) (err error) {
			h.Open, h.Unpublished, h.Refused, err = tx.Counts()
			return err
		})
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	h.Unstored = len(l.unstored())
	for _, p := range l.publishers {
		if !p.isSubscription {
			h.Unpublished = max(h.Unpublished, p.backlog())
			h.Refused = max(h.Refused, len(p.queue.refused))
		}
	}
	return h, err
}

func (l *Ledger) update(ctx context.Context, write func(books.Tx) error) error {
	bounded, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return storeError(ctx, l.books.Update(bounded, write))
}

// view reads the books, after what this process has recorded is in them and
// abandoned entries are closed. A store that takes no writes can still be read.
func (l *Ledger) view(ctx context.Context, read func(books.Tx) error) error {
	_ = l.submit(ctx, &request{})
	return storeError(ctx, l.books.View(ctx, read))
}

// storeError blames the store for err, unless the caller's context has ended. The
// store's error is not wrapped: its own timeouts must not pass for the caller's.
func storeError(ctx context.Context, err error) error {
	switch {
	case err == nil || errors.Is(err, ErrNoStore):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return fmt.Errorf("%w: %s", ErrUnavailable, err.Error())
}
