package worker

import (
	"context"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// longestLimit is a week, the longest window of a plan. A later reset is checked
// again by then, in case the provider's figure was wrong.
const longestLimit = 7 * 24 * time.Hour

// A pauser holds back every attempt while no job can run.
type pauser struct {
	mu      sync.Mutex
	until   time.Time
	unknown backoff.BackOff // the pauses while no reset is known
}

// pause pauses the worker until reset or, if that is not in the future, for a time
// that grows with each call. It returns when the pause will end.
func (p *pauser) pause(reset time.Time) time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	switch {
	case reset.After(now) && reset.After(p.until):
		p.until = now.Add(min(reset.Sub(now), longestLimit))
	case !p.until.After(now): // runs that fail together make one pause
		p.until = now.Add(p.unknown.NextBackOff())
	}
	return p.until
}

// succeeded makes the next pause the shortest again.
func (p *pauser) succeeded() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unknown.Reset()
}

// wait returns nil once there is no pause. If there is none now, it ignores ctx.
func (p *pauser) wait(ctx context.Context) error {
	for {
		p.mu.Lock()
		left := time.Until(p.until)
		p.mu.Unlock()
		if left <= 0 {
			return nil
		}
		if !pause(ctx, left) {
			return context.Cause(ctx)
		}
	}
}

// doubling returns pauses that double from first to last, and vary by a quarter.
func doubling(first, last time.Duration) backoff.BackOff {
	return &backoff.ExponentialBackOff{InitialInterval: first, MaxInterval: last, Multiplier: 2, RandomizationFactor: 0.25}
}

// pause waits for d, and reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
