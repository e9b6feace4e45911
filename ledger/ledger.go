// Package ledger keeps the bills of Terra runs, holds runs to budgets, and publishes
// each bill on a Watermill topic.
//
// Each run has an entry in the books from before it spends anything. A [Budget] limits
// what the runs with one label may cost, and [Ledger.Statement] adds the bills up.
// Recording a bill never waits for a subscriber or a publisher.
//
// The books are in memory, and end with the process, unless the ledger has a [Store].
// All the processes that share a store share its entries and budgets.
package ledger

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/codex-terra/terra/ledger/internal/books"
	"github.com/codex-terra/terra/ledger/internal/memory"
)

// Ledger is a record of bills. Create one with [New]. Its methods are safe for
// concurrent use.
type Ledger struct {
	// Set by New.
	window, backlogLimit int
	lease                time.Duration
	log                  *slog.Logger
	alert                func(Balance)
	brokers              []message.Publisher

	books  books.Backend // the store's, or else memory
	memory *memory.Books // this process's bills
	writer *writer       // nil without a store
	outbox *publisher    // of the store's entries; nil without a store or without brokers

	subscriptions sync.WaitGroup
	stuckLogs     atomic.Int64

	mu         sync.Mutex // guards all below, and the state of entries and publishers
	changed    sync.Cond  // signalled when anything happens that someone may wait for
	pending               // what is still to be written
	publishers []*publisher
	running    int  // runs admitted and not yet ended
	awaiting   int  // those of them that wait for their caller
	alerting   int  // calls of alert that have not returned
	closing    bool // Shutdown was called
}

// An Option configures a [Ledger].
type Option func(*Ledger)

// WithStore keeps the books in store. The ledger then has a goroutine until
// [Ledger.Shutdown], or until the store is closed. The ledger never closes it.
func WithStore(store Store) Option {
	return func(l *Ledger) { l.books = store.Backend() }
}

// WithLease sets how long after a process was last heard of its open entries are
// closed by others. The default is a minute, and the least is 100 ms. It should be
// well above the differences between the fleet's clocks.
func WithLease(lease time.Duration) Option {
	return func(l *Ledger) { l.lease = max(100*time.Millisecond, lease) }
}

// WithAlerts has alert called when a bill takes a budget to its AlertAt. That
// happens once for each value, period and amount, in the process that stored the
// bill, so give every process the option. The calls have goroutines of their own,
// which Shutdown waits for. A process that dies just then loses the alert.
func WithAlerts(alert func(Balance)) Option {
	return func(l *Ledger) { l.alert = alert }
}

// WithWindow sets how many recent bills are kept whole in memory. The default is 1,000.
func WithWindow(events int) Option {
	return func(l *Ledger) { l.window = max(0, events) }
}

// WithBacklogLimit sets how many bills may wait for one subscriber, publisher
// or store before new runs are refused. The default is 100,000.
func WithBacklogLimit(events int) Option {
	return func(l *Ledger) { l.backlogLimit = max(0, events) }
}

// WithPublisher sends every bill to [Topic] on pub, at least once. A publish that
// fails or panics is retried until it succeeds or Shutdown gives up. The ledger never
// closes pub.
//
// Without a store the bills go in order, unless publishing has failed for a few
// seconds. Then later bills are tried too, so that one which the broker will never
// take holds up no other. With a store, each closed entry goes to the publishers of
// one of the processes, in no fixed order.
func WithPublisher(pub message.Publisher) Option {
	return func(l *Ledger) { l.brokers = append(l.brokers, pub) }
}

// WithLogger sets where failures of the store, failed publishes and skipped
// messages are reported. By default they are not.
func WithLogger(log *slog.Logger) Option {
	return func(l *Ledger) { l.log = log }
}

// New returns a ledger. Without a store, it has goroutines only while it has
// subscribers or unpublished bills, and needs no Shutdown if it has neither.
func New(options ...Option) *Ledger {
	l := &Ledger{window: 1000, backlogLimit: 100_000, lease: time.Minute}
	l.changed.L = &l.mu
	l.lines = map[line]waiters{}
	for _, option := range options {
		option(l)
	}
	l.memory = memory.New(l.window)
	if l.books != nil {
		l.startWriter()
		return l
	}
	l.books = l.memory
	for _, broker := range l.brokers {
		l.addPublisher(context.Background(), broker)
	}
	return l
}

// await waits until done reports true or ctx ends. The caller holds mu, and so does
// done.
func (l *Ledger) await(ctx context.Context, done func() bool) {
	defer context.AfterFunc(ctx, func() { l.locked(l.changed.Broadcast) })()
	for !done() && ctx.Err() == nil {
		l.changed.Wait()
	}
}

func (l *Ledger) locked(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}
