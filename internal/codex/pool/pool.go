// Package pool shares Codex processes among runs. Each run gets a lane, which is
// a [wire.Line] like a process of its own, and puts its usual chain on it.
//
// One mutex guards a pool with all its hosts and lanes. Nothing blocks while it is
// held, so no run can hold up another.
package pool

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/pipeline"
)

// abortWait is how long runs get to save their bills when Close gives up on them.
const abortWait = 400 * time.Millisecond

// Limits are those of terra.PoolConfig, all positive.
type Limits struct {
	Processes, Threads, Runs int
	Idle                     time.Duration
}

// Pool is a set of processes and the queue for them.
type Pool struct {
	limits     Limits
	goroutines sync.WaitGroup // of the hosts

	mu      sync.Mutex
	hosts   []*host // those whose process has yet to end
	queue   []*ticket
	closed  bool
	drained chan struct{} // closed once the pool is closed and empty
}

// New returns an empty pool.
func New(limits Limits) *Pool { return &Pool{limits: limits, drained: make(chan struct{})} }

// Stats returns how many processes, runs and waiting runs there are.
func (p *Pool) Stats() (processes, threads, queued int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.hosts), p.runs(), len(p.queue)
}

func (p *Pool) runs() (n int) {
	for _, h := range p.hosts {
		n += h.runs
	}
	return n
}

// unlock brings the pool in line with whatever has changed, and unlocks it.
func (p *Pool) unlock() {
	defer p.mu.Unlock()
	for len(p.queue) > 0 {
		h := p.place(p.queue[0].Request)
		if h == nil {
			break
		}
		h.seat()
		p.queue[0].host <- h
		p.queue = slices.Delete(p.queue, 0, 1)
	}
	for _, h := range p.hosts {
		h.retired = h.retired || p.closed && len(p.queue) == 0
		h.review()
	}
	if p.closed && len(p.hosts) == 0 && len(p.queue) == 0 && p.drained != nil {
		close(p.drained)
		p.drained = nil
	}
}

// after calls f, with the pool locked, once d has passed.
func (p *Pool) after(d time.Duration, f func()) *time.Timer {
	return time.AfterFunc(d, func() {
		p.mu.Lock()
		defer p.unlock()
		f()
	})
}

func closedFailure() *pipeline.Failure { return pipeline.Failf(fault.PoolClosed, "the pool is closed") }

// Close refuses new runs, and waits for the others and then for the processes to
// end. If ctx ends first, it fails those runs, and returns ctx's error.
func (p *Pool) Close(ctx context.Context) error {
	defer p.goroutines.Wait()
	p.mu.Lock()
	p.closed = true
	drained := p.drained
	p.unlock()
	if drained == nil {
		return nil
	}
	select {
	case <-drained:
		return nil
	case <-ctx.Done():
	}

	cut := p.abort()
	defer p.after(abortWait, func() {
		for _, h := range p.hosts {
			h.kill()
		}
	}).Stop()
	<-drained
	if cut {
		return errors.Join(ctx.Err(), context.Cause(ctx))
	}
	return nil
}

// abort fails every run, and reports whether there was one.
func (p *Pool) abort() (cut bool) {
	p.mu.Lock()
	defer p.unlock()
	cut = len(p.queue)+p.runs() > 0
	for _, t := range p.queue {
		t.host <- nil
	}
	p.queue = nil
	for _, h := range p.hosts {
		h.fail(closedFailure())
	}
	return cut
}
