// Package ledger keeps the bills of Terra runs and publishes them on a
// Watermill topic.
//
// A [Ledger] holds exact totals, overall and by label, and a window of recent
// events. It delivers each event, in order, to its in-memory subscribers and to
// the publisher given with [WithPublisher]. Recording never waits for either.
// [Ledger.Consume] adds the events of other processes.
//
// All that ends with the process, unless the ledger has a [Store]. Then each run has
// a durable entry from before it spends anything, a [Budget] holds for all processes
// that share the store, and [Ledger.Statement] and [Ledger.Entries] report on any
// period.
package ledger

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// Ledger is a record of accounting events. Its zero value is what [New] returns
// without options. All its methods are safe for concurrent use. Only those with a
// context block, and Admit if there is a store.
type Ledger struct {
	// Set by New. The last three are nil without a store.
	window, backlogLimit int
	lease                time.Duration
	log                  *slog.Logger
	alert                func(Balance)
	store                books.Backend
	keeper               *keeper
	outbox               *outbox // nil without a publisher too

	subscriptions sync.WaitGroup
	stuckLogs     atomic.Int64

	mu       sync.Mutex // guards all below, and the queue of every outlet
	changed  sync.Cond  // signalled when anything happens that someone may wait for
	recent   []Event
	totals   Usage
	byLabel  map[string]map[string]Usage // a Usage in here is replaced, never changed
	budgets  map[label]decimal.Decimal
	outlets  []*outlet
	recorded int  // how many events were, which gives each its place
	running  int  // runs admitted and not yet done
	alerting int  // calls of alert that have not returned
	closing  bool // Shutdown was called

	// seen holds the IDs in recent or, once Consume has begun, every ID. Its values
	// are nil but for the abandoned events, which can still be replaced.
	seen      map[string]*Event
	consuming bool
	forgotten bool // an ID has left seen
}

type label struct{ name, value string }

// An Option configures a [Ledger].
type Option func(*Ledger)

// WithWindow sets how many recent events [Ledger.Events] returns. The default
// is 1,000.
func WithWindow(events int) Option {
	return func(l *Ledger) { l.window = max(0, events) }
}

// WithBacklogLimit sets how many events may wait for one subscriber, publisher
// or store before new runs are refused. The default is 100,000.
func WithBacklogLimit(events int) Option {
	return func(l *Ledger) { l.backlogLimit = max(0, events) }
}

// WithPublisher forwards every recorded event to [Topic] on pub, in order and
// at least once. A publish that fails or panics is retried, with backoff, until it
// succeeds or Shutdown gives up. An event that has failed for a few seconds can be
// overtaken, so that one which the broker will never take holds up no other. The
// ledger never closes pub.
//
// With a store, the events are its closed entries, whichever process closed them and
// whenever. Each goes to the publishers of one of the processes, in no fixed order.
func WithPublisher(pub message.Publisher) Option {
	return func(l *Ledger) { l.outlets = append(l.outlets, newOutlet(context.Background(), pub)) }
}

// WithLogger sets where failures of the store, failed publishes and skipped
// messages are reported. By default they are not.
func WithLogger(log *slog.Logger) Option {
	return func(l *Ledger) {
		if log != nil {
			l.log = log
		}
	}
}

// New returns an empty ledger. Without a store it starts no goroutine: such a
// ledger has some only while it has subscribers or a backlog.
func New(options ...Option) *Ledger {
	l := new(Ledger)
	l.lock()
	defer l.mu.Unlock()
	for _, option := range options {
		option(l)
	}
	if l.store != nil {
		l.startKeeper()
	} else if l.alert != nil {
		l.report(slog.LevelWarn, "ledger: WithAlerts does nothing without WithStore")
	}
	return l
}

// lock locks mu, and gives a zero Ledger its defaults.
func (l *Ledger) lock() {
	l.mu.Lock()
	if l.totals == nil {
		l.window, l.backlogLimit, l.lease = 1000, 100_000, time.Minute
		l.totals, l.byLabel = Usage{}, map[string]map[string]Usage{}
		l.budgets, l.seen = map[label]decimal.Decimal{}, map[string]*Event{}
		l.changed.L = &l.mu
	}
}

// await waits until done reports true or ctx ends. The caller holds mu, and so does
// done.
func (l *Ledger) await(ctx context.Context, done func() bool) {
	defer context.AfterFunc(ctx, func() {
		l.lock()
		defer l.mu.Unlock()
		l.changed.Broadcast()
	})()
	for !done() && ctx.Err() == nil {
		l.changed.Wait()
	}
}

// Record counts a copy of e and queues it for delivery, and for the store if there
// is one; [Ledger.Flush] waits for that. It fills in an empty ID, Time or
// Completeness, and replaces a Time outside the years 0 to 9999, which could never
// be published. An event whose ID is still in the window of recent events, or is in
// the store, is a repeat and is ignored.
func (l *Ledger) Record(e Event) { l.record(&change{event: e.filled()}) }

func (l *Ledger) record(c *change) {
	var unfit error
	if l.store != nil && !c.withdrawn {
		if c.event, unfit = c.event.storable(); unfit != nil {
			l.report(slog.LevelError, "ledger: a bill is kept in memory only", "error", unfit)
		}
	}

	l.lock()
	defer l.mu.Unlock()
	l.recorded++
	c.place = l.recorded
	if !c.withdrawn && l.count(c.event) {
		for _, o := range l.outlets {
			l.enqueue(o, queued{c.event, c.place})
		}
	}
	k := l.keeper
	if k == nil {
		return
	}
	delete(k.reports, c.event.ID)
	if unfit != nil {
		// The entry, if there is one, stays open until another process closes it.
		k.unfit, c.settled = append(k.unfit, queued{c.event, c.place}), true
		return
	}
	k.ends = append(k.ends, c)
	k.wake()
}
