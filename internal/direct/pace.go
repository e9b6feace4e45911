package direct

import (
	"context"
	"sync"
	"time"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/pipeline"
)

// The bounds of the gap between two requests, once a provider has limited their rate.
const (
	leastGap = 10 * time.Millisecond
	mostGap  = time.Second
	noGap    = time.Millisecond // a gap that shrinks below this is dropped
)

// A pace makes all of a client's runs wait for a rate limit, and then lets them go one
// by one, since all at once they would be refused again. Each further limit doubles the
// gap between them, and each accepted request shortens it. The zero value is ready.
type pace struct {
	mu      sync.Mutex
	next    time.Time // no request starts before it
	gap     time.Duration
	slowed  time.Time     // when the gap last grew
	waiting int           // requests
	turn    chan struct{} // held by the first of them; the others queue for it
}

// limited takes a rate limit that has met a request, and lets none start until it is over.
func (p *pace) limited(began, until time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if began.After(p.slowed) { // an earlier request tells nothing new
		p.gap = min(max(leastGap, 2*p.gap), mostGap)
		p.slowed = time.Now()
	}
	if until.After(p.next) {
		p.next = until
	}
}

// accepted takes a request whose output has begun. Its status would not show that, since
// a rate limit can come in the stream.
func (p *pace) accepted() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.gap -= p.gap / 8
	if p.gap < noGap {
		p.gap = 0
	}
}

// wait returns when a request may start, or ctx has ended. It fails at once if the
// limit outlasts the deadline, which may be zero.
func (p *pace) wait(ctx context.Context, deadline time.Time) *pipeline.Failure {
	p.mu.Lock()
	next := p.next
	if p.waiting == 0 && p.start() <= 0 {
		p.mu.Unlock()
		return nil
	}
	if p.turn == nil {
		p.turn = make(chan struct{}, 1)
	}
	p.waiting++
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.waiting--
	}()

	if failure := outlasts(next, deadline); failure != nil {
		return failure
	}
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
		return p.waitFirst(ctx, deadline)
	case <-ctx.Done():
		return nil
	}
}

// waitFirst is wait for the request at the head of the queue.
func (p *pace) waitFirst(ctx context.Context, deadline time.Time) *pipeline.Failure {
	for ctx.Err() == nil {
		p.mu.Lock()
		next := p.next
		delay := p.start()
		p.mu.Unlock()
		if delay <= 0 {
			break
		}
		if failure := outlasts(next, deadline); failure != nil {
			return failure
		}
		sleep(ctx, delay)
	}
	return nil
}

// start counts a request in, or returns how long it must wait. The caller holds mu.
func (p *pace) start() time.Duration {
	now := time.Now()
	delay := p.next.Sub(now)
	if delay <= 0 {
		p.next = now.Add(p.gap)
	}
	return delay
}

func outlasts(next, deadline time.Time) *pipeline.Failure {
	if deadline.IsZero() || next.Before(deadline) {
		return nil
	}
	failure := pipeline.Failf(fault.RateLimit, "the provider's rate limit lasts beyond the run's deadline, so the request was not sent")
	failure.ResetsAt = next
	return failure
}

func sleep(ctx context.Context, delay time.Duration) {
	if delay <= 0 {
		return
	}
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
}
