package storetest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/ledger/internal/books"
	"github.com/codex-terra/terra/ledger/internal/memory"
)

// SharedMemory returns the memory back end as a kind of store, so that the claims about
// several processes can be tried on it too.
func SharedMemory() Kind {
	var latest *memory.Books
	return Kind{
		New: func(testing.TB) string {
			latest = memory.New(1000)
			return ""
		},
		Open: func(context.Context, string) (Store, error) {
			return &memoryStore{Books: latest, closed: make(chan struct{})}, nil
		},
		Bubble:   true,
		Volatile: true,
	}
}

type memoryStore struct {
	*memory.Books
	closed  chan struct{}
	closing sync.Once
}

func (s *memoryStore) Backend() books.Backend  { return s }
func (s *memoryStore) Closed() <-chan struct{} { return s.closed }

func (s *memoryStore) Close() error {
	s.closing.Do(func() { close(s.closed) })
	return nil
}

// Fault is what is wrong with a [Flaky] store's writes.
type Fault int32

// The faults.
const (
	Works     Fault = iota
	Down            // they fail at once
	Hangs           // they wait for their context
	LosesAcks       // they are committed, but seem to fail
)

// Flaky is a real store that can be given a fault.
type Flaky struct {
	Store
	fault  atomic.Int32
	Writes atomic.Int64 // how many were attempted

	// Before, if set, is called once, at the start of the next write.
	Before atomic.Pointer[func()]
}

// Set changes the fault.
func (f *Flaky) Set(fault Fault) { f.fault.Store(int32(fault)) }

// Backend implements ledger.Store.
func (f *Flaky) Backend() books.Backend { return flakyBackend{f.Store.Backend(), f} }

type flakyBackend struct {
	inner books.Backend
	*Flaky
}

func (b flakyBackend) Closed() <-chan struct{} { return b.inner.Closed() }

func (b flakyBackend) View(ctx context.Context, read func(books.Tx) error) error {
	return b.inner.View(ctx, read)
}

func (b flakyBackend) Update(ctx context.Context, write func(books.Tx) error) error {
	b.Writes.Add(1)
	if before := b.Before.Swap(nil); before != nil {
		(*before)()
	}
	switch Fault(b.fault.Load()) {
	case Down:
		return errors.New("the store is down")
	case Hangs:
		select {
		case <-ctx.Done():
		case <-b.Closed():
		}
		return context.DeadlineExceeded
	case LosesAcks:
		return errors.Join(b.inner.Update(ctx, write), errors.New("the connection broke"))
	}
	return b.inner.Update(ctx, write)
}

// Broker is a publisher that keeps what it takes, and a subscriber that replays it.
type Broker struct {
	// Refuses, if set, is asked about each event.
	Refuses func(ledger.Event) bool
	Down    atomic.Bool
	Tries   atomic.Int64

	mu     sync.Mutex
	events []ledger.Event
}

// Publish implements message.Publisher.
func (b *Broker) Publish(_ string, messages ...*message.Message) error {
	b.Tries.Add(1)
	e := testenv.Must(ledger.Decode(messages[0]))
	if b.Down.Load() || b.Refuses != nil && b.Refuses(e) {
		return errors.New("the broker says no")
	}
	b.Add(e)
	return nil
}

// Add puts events in the stream.
func (b *Broker) Add(events ...ledger.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.events = append(b.events, events...)
}

// Events returns the stream.
func (b *Broker) Events() []ledger.Event {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.events)
}

// Summary describes each event in the stream, in order.
func (b *Broker) Summary() string {
	var all []string
	for _, e := range b.Events() {
		all = append(all, summary(e))
	}
	return strings.Join(all, ", ")
}

// Subscribe implements message.Subscriber.
func (b *Broker) Subscribe(context.Context, string) (<-chan *message.Message, error) {
	events := b.Events()
	out := make(chan *message.Message, len(events))
	defer close(out)
	for _, e := range events {
		out <- testenv.Must(ledger.Encode(e))
	}
	return out, nil
}

// Close must not be called: the broker is the caller's.
func (b *Broker) Close() error { panic("the ledger closed its caller's broker") }
