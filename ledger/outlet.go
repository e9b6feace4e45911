package ledger

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
)

const (
	// suspectAfter is how often an event fails before another is tried, to see
	// whether the fault is the event's or the broker's.
	suspectAfter = 8
	// refusedPause is the time between attempts at the events that were set aside.
	refusedPause = time.Minute
)

// An outlet is one destination with its own backlog, so that a stuck subscriber
// holds up neither the broker nor another subscriber.
type outlet struct {
	pub  message.Publisher
	ctx  context.Context // ends when the outlet is to publish no more
	stop context.CancelFunc

	subscription bool // the destination is an in-memory subscriber

	// An event leaves only when Publish has returned nil. Only the pump removes any.
	queue   []queued
	refused []queued // those that failed while others went through
	pumping bool
	woken   chan struct{}
}

// queued is an event in a backlog, with its place among all that were recorded.
type queued struct {
	Event
	place int
}

func newOutlet(ctx context.Context, pub message.Publisher) *outlet {
	o := &outlet{pub: pub, woken: make(chan struct{}, 1)}
	o.ctx, o.stop = context.WithCancel(ctx)
	return o
}

// owes counts the events that o has not delivered. A subscription that has ended is
// owed none, though it takes a moment to leave the ledger's outlets.
func (o *outlet) owes() int {
	if o.subscription && o.ctx.Err() != nil {
		return 0
	}
	return len(o.refused) + len(o.queue)
}

// enqueue adds e to o's backlog. The caller holds l.mu.
func (l *Ledger) enqueue(o *outlet, e queued) {
	o.queue = append(o.queue, e)
	signal(o.woken)
	if !o.pumping && o.ctx.Err() == nil {
		o.pumping = true
		go (&pump{Ledger: l, outlet: o}).run()
	}
}

// A pump publishes an outlet's backlog, and ends when that is empty or the outlet is
// stopped. It holds mu except while it publishes or waits.
type pump struct {
	*Ledger
	*outlet
	probes  int // how far the rotation has come
	waited  int // how many chances to go on with it were let pass
	probed  int // the length of the queue when its newest was
	retryAt time.Time
}

func (p *pump) run() {
	p.lock()
	defer p.mu.Unlock()
	pauses, failures := newBackOff(), 0
	for p.owes() > 0 && p.ctx.Err() == nil {
		switch {
		case len(p.refused) > 0 && !time.Now().Before(p.retryAt):
			p.retryRefused()
		case len(p.queue) == 0:
			if p.closing && p.running == 0 {
				p.retryRefused()
				if len(p.queue) == 0 {
					p.stop()
				}
			} else {
				p.unlocked(p.idle)
			}
		case p.try(&p.queue, 0), failures >= suspectAfter && p.probe():
			pauses.Reset()
			failures, p.probed, p.probes = 0, 0, 0
		default:
			failures++
			p.unlocked(func() { pause(p.ctx, pauses) })
		}
	}
	p.pumping = false
	p.changed.Broadcast()
}

func (p *pump) unlocked(f func()) {
	p.mu.Unlock()
	defer p.mu.Lock()
	f()
}

func (p *pump) idle() {
	select {
	case <-p.woken:
	case <-p.ctx.Done():
	case <-time.After(time.Until(p.retryAt)):
	}
}

// try publishes one event of a list, and removes it if that worked.
func (p *pump) try(list *[]queued, i int) (delivered bool) {
	e := (*list)[i]
	p.unlocked(func() {
		err := send(p.pub, e.Event)
		// A gochannel also returns nil when it is closed in mid-publish.
		if delivered = errors.Join(err, p.ctx.Err()) == nil; err != nil && p.ctx.Err() == nil {
			p.report(slog.LevelWarn, "ledger: publish failed, trying again", "event", e.ID, "error", err)
		}
	})
	if delivered {
		*list = drop(*list, i)
		p.changed.Broadcast()
	}
	return delivered
}

// probe tries one event out of turn: the newest if that is untried, or else the others
// in rotation, less and less often. If the broker takes it, the older ones that fail
// again are set aside.
func (p *pump) probe() bool {
	last := len(p.queue) - 1
	if last == 0 {
		return false
	}
	i := last
	if p.probed == len(p.queue) {
		if p.waited++; p.waited < p.probes {
			return false
		}
		p.probes, p.waited = p.probes+1, 0
		i = last - p.probes%last
	}
	p.probed = len(p.queue)
	if !p.try(&p.queue, i) {
		return false
	}
	for ; i > 0 && p.ctx.Err() == nil; i-- {
		if e := p.queue[0]; !p.try(&p.queue, 0) {
			p.queue, p.refused, p.retryAt = drop(p.queue, 0), append(p.refused, e), time.Now().Add(refusedPause)
			p.changed.Broadcast()
			p.unlocked(func() {
				p.report(slog.LevelError, "ledger: the publisher takes other bills but not this one, which is kept", "event", e.ID)
			})
		}
	}
	return true
}

func (p *pump) retryRefused() {
	for i := 0; i < len(p.refused) && p.ctx.Err() == nil; {
		if !p.try(&p.refused, i) {
			i++
		}
	}
	p.retryAt = time.Now().Add(refusedPause)
}

// drop removes an event from a queue and lets it be collected. That takes constant
// time at the head.
func drop[E Event | queued](events []E, i int) []E {
	if i > 0 {
		return slices.Delete(events, i, i+1)
	}
	clear(events[:1])
	if len(events) == 1 {
		return nil
	}
	return events[1:]
}
