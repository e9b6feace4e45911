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

// A gate holds back every attempt while the account is at its usage limit.
type gate struct {
	mu      sync.Mutex
	opens   time.Time
	unknown backoff.BackOff // the pauses while no reset is known
}

// shut closes the gate until reset or, if that is not in the future, for a pause
// that grows each time. It returns when the gate opens.
func (g *gate) shut(reset time.Time) time.Time {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch now := time.Now(); {
	case reset.After(now) && reset.After(g.opens):
		g.opens = now.Add(min(reset.Sub(now), longestLimit))
	case !g.opens.After(now): // runs that fail together make one pause
		g.opens = now.Add(g.unknown.NextBackOff())
	}
	return g.opens
}

// passed notes that a run got through.
func (g *gate) passed() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.unknown.Reset()
}

// wait returns nil once the gate is open, and at once if it is, whatever ctx says.
func (g *gate) wait(ctx context.Context) error {
	for {
		g.mu.Lock()
		left := time.Until(g.opens)
		g.mu.Unlock()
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
