// Package ledger keeps the bills of Terra runs and publishes them on a
// Watermill topic.
//
// A [Ledger] holds exact totals, overall and by label, and a window of recent
// events. It delivers each event, in order, to its in-memory subscribers and to
// the publisher given with [WithPublisher]. Recording never waits for either.
// [Ledger.Consume] adds the events of other processes.
package ledger

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/shopspring/decimal"
)

// Ledger is a record of accounting events. Create one with [New]. All its
// methods are safe for concurrent use, and only Consume and Shutdown block.
type Ledger struct {
	window, backlogLimit int
	log                  *slog.Logger

	subscriptions sync.WaitGroup

	mu      sync.Mutex // guards all below, and the queue of every outlet
	changed sync.Cond  // signalled when a run or a pump ends
	recent  []Event
	totals  Usage
	byLabel map[string]map[string]Usage
	budgets map[label]decimal.Decimal
	outlets []*outlet
	running int  // runs admitted and not yet done
	closing bool // Shutdown was called

	// seen holds the IDs in recent or, once Consume has begun, every ID.
	seen      map[string]struct{}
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

// WithBacklogLimit sets how many events may wait for one subscriber or
// publisher before new runs are refused. The default is 100,000.
func WithBacklogLimit(events int) Option {
	return func(l *Ledger) { l.backlogLimit = max(0, events) }
}

// WithPublisher forwards every recorded event to [Topic] on pub, in order and
// at least once. A failed publish is retried, with backoff, until it succeeds
// or Shutdown gives up. The ledger never closes pub.
func WithPublisher(pub message.Publisher) Option {
	return func(l *Ledger) { l.outlets = append(l.outlets, newOutlet(context.Background(), pub)) }
}

// WithLogger sets where failed publishes and skipped messages are reported. By
// default they are not.
func WithLogger(log *slog.Logger) Option {
	return func(l *Ledger) {
		if log != nil {
			l.log = log
		}
	}
}

// New returns an empty ledger. It starts no goroutine: a ledger has some only
// while it has subscribers or a backlog.
func New(options ...Option) *Ledger {
	l := &Ledger{
		window:       1000,
		backlogLimit: 100_000,
		log:          slog.New(slog.DiscardHandler),
		totals:       Usage{},
		byLabel:      map[string]map[string]Usage{},
		budgets:      map[label]decimal.Decimal{},
		seen:         map[string]struct{}{},
	}
	l.changed.L = &l.mu
	for _, option := range options {
		option(l)
	}
	return l
}

// Record counts a copy of e and queues it for delivery. It fills in an empty
// ID, Time or Completeness, and replaces a Time outside the years 0 to 9999, which
// could never be published. An event whose ID is still in the window of recent
// events is a repeat, and is ignored.
func (l *Ledger) Record(e Event) {
	e = e.clone()
	if e.ID == "" {
		e.ID = watermill.NewUUID()
	}
	if e.Time.IsZero() || !encodable(e.Time) {
		e.Time = time.Now()
	}
	if e.Completeness == "" {
		e.Completeness = Complete
		if len(e.Usage) == 0 {
			e.Completeness = Unknown
		}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.count(e) {
		for _, o := range l.outlets {
			l.enqueue(o, e)
		}
	}
}

// count adds e to the totals and the window, unless it is a repeat.
func (l *Ledger) count(e Event) bool {
	if _, repeat := l.seen[e.ID]; repeat {
		return false
	}
	l.seen[e.ID] = struct{}{}
	l.totals = l.totals.Add(e.Usage)
	for name, value := range e.Labels {
		if l.byLabel[name] == nil {
			l.byLabel[name] = map[string]Usage{}
		}
		l.byLabel[name][value] = l.byLabel[name][value].Add(e.Usage)
	}
	l.recent = append(l.recent, e)
	if len(l.recent) > l.window {
		if !l.consuming {
			delete(l.seen, l.recent[0].ID)
			l.forgotten = true
		}
		l.recent = dropFirst(l.recent)
	}
	return true
}

// dropFirst removes the head of a queue and lets it be collected.
func dropFirst(events []Event) []Event {
	events[0] = Event{}
	if len(events) == 1 {
		return nil
	}
	return events[1:]
}

// Events returns copies of the most recent events, oldest first.
func (l *Ledger) Events() []Event {
	l.mu.Lock()
	events := slices.Clone(l.recent)
	l.mu.Unlock()
	for i, e := range events {
		events[i] = e.clone()
	}
	return events
}

// Totals returns the exact sum of every event that the ledger has counted.
func (l *Ledger) Totals() Usage {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.totals)
}

// TotalsBy returns the exact totals for each value of a label. Events without
// the label are left out. The ledger keeps one total for each value for ever,
// so a value that is new on every run belongs in [Event.Metadata] instead.
func (l *Ledger) TotalsBy(label string) map[string]Usage {
	l.mu.Lock()
	defer l.mu.Unlock()
	totals := make(map[string]Usage, len(l.byLabel[label]))
	for value, usage := range l.byLabel[label] {
		totals[value] = maps.Clone(usage)
	}
	return totals
}
