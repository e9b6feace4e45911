package ledger

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/codex-terra/terra/internal/guard"
	"github.com/codex-terra/terra/ledger/internal/books"
)

// outboxPoll is how often an idle publisher looks for bills that have become due.
const outboxPoll = time.Second

// A publisher sends the bills of one outbox to brokers. The outbox is the store's, or a
// queue in memory. Each subscription has its own, so a stuck one holds up no other.
type publisher struct {
	ledger         *Ledger
	brokers        []message.Publisher
	isSubscription bool
	ctx            context.Context // ends when it is to publish no more
	stop           context.CancelFunc
	woken          chan struct{}

	// Guarded by ledger.mu.
	queue    *queue // nil for the store's outbox
	running  bool
	draining bool // no more bills will come, so end when none can be published
}

func (l *Ledger) newPublisher(ctx context.Context, brokers ...message.Publisher) *publisher {
	p := &publisher{ledger: l, brokers: brokers, woken: make(chan struct{}, 1)}
	p.ctx, p.stop = context.WithCancel(ctx)
	return p
}

// addPublisher has this process's bills sent to broker from now on.
func (l *Ledger) addPublisher(ctx context.Context, broker message.Publisher) *publisher {
	p := l.newPublisher(ctx, broker)
	p.queue = new(queue)
	l.publishers = append(l.publishers, p)
	return p
}

// backlog counts the bills in the queue. A subscription that has ended is owed none,
// though it takes a moment to leave the ledger.
func (p *publisher) backlog() int {
	if p.isSubscription && p.ctx.Err() != nil {
		return 0
	}
	return len(p.queue.waiting) + len(p.queue.refused)
}

func (p *publisher) enqueue(bill *Event) {
	p.queue.waiting = append(p.queue.waiting, bill)
	p.start()
}

func (p *publisher) start() {
	signal(p.woken)
	if !p.running && p.ctx.Err() == nil {
		p.running = true
		go p.run()
	}
}

// drain gives every bill one more try.
func (p *publisher) drain() {
	p.draining = true
	if p.queue != nil {
		p.queue.retryAt = time.Time{}
	}
	signal(p.woken)
}

// run is the one loop that publishes bills.
func (p *publisher) run() {
	pauses := newBackOff()
	for {
		var draining bool
		p.ledger.locked(func() { draining = p.draining })
		published, err := p.publishSome()
		if err != nil && p.ctx.Err() == nil {
			p.ledger.report(slog.LevelWarn, "ledger: publish failed, trying again", "error", err)
		}
		if p.endIfDone(draining && !published) {
			return
		}
		switch {
		case published:
			pauses.Reset()
		case err != nil:
			pause(p.ctx, pauses)
		default:
			select {
			case <-p.woken:
			case <-time.After(outboxPoll):
			case <-p.ctx.Done():
			}
		}
	}
}

// endIfDone reports whether the goroutine is to end. After its last try, a publisher
// leaves the bills that are safe in the store, and those that the broker refuses.
func (p *publisher) endIfDone(wasLastTry bool) bool {
	p.ledger.mu.Lock()
	defer p.ledger.mu.Unlock()
	done := wasLastTry
	if p.queue != nil {
		done = len(p.queue.waiting) == 0 && (len(p.queue.refused) == 0 || wasLastTry)
	}
	p.running = !done && p.ctx.Err() == nil
	p.ledger.changed.Broadcast()
	return !p.running
}

// publishSome tries each bill of one claim once. The error is the last.
func (p *publisher) publishSome() (published bool, err error) {
	began := time.Now()
	until := began.Add(p.ledger.lease)
	var claim []books.Closed
	err = p.withOutbox(func(outbox books.Outbox) (err error) {
		claim, err = outbox.Claim(until)
		return err
	})
	if err != nil || len(claim) == 0 {
		return false, err
	}

	var results []error
	for _, entry := range claim {
		// A gochannel returns nil even if it is closed in mid-publish.
		result := errors.Join(p.send(entry), p.ctx.Err())
		results = append(results, result)
		if result == nil {
			published = true
		} else {
			err = fmt.Errorf("event %s: %w", entry.ID, result)
		}
		// The claim is given back well before another process may take it over.
		if p.ctx.Err() != nil || time.Since(began) > p.ledger.lease/2 {
			break
		}
	}
	// If this fails, the claim runs out and its bills are published again.
	return published, errors.Join(err, p.withOutbox(func(outbox books.Outbox) error {
		return outbox.Settle(until, claim, results)
	}))
}

func (p *publisher) withOutbox(use func(books.Outbox) error) (err error) {
	if p.queue == nil {
		return p.ledger.update(p.ctx, func(tx books.Tx) error { return use(tx.(books.Outbox)) })
	}
	p.ledger.locked(func() { err = use(p.queue) })
	return err
}

func (p *publisher) send(entry books.Closed) error {
	bill, err := eventOf(entry)
	if err != nil {
		return err
	}
	msg, err := Encode(bill)
	if err != nil {
		return err
	}
	var errs []error
	for _, broker := range p.brokers {
		crash := guard.Do(func() { errs = append(errs, broker.Publish(Topic, msg.Copy())) })
		errs = append(errs, crash)
	}
	return errors.Join(errs...)
}
