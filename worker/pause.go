package worker

import (
	"context"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// longestLimit is a week, the longest window of a plan. A later reset is checked
// again by then, in case the provider's figure was wrong.
const longestLimit = 7 * 24 * time.Hour

// maxAlone is how often a job may pause the worker although other jobs have run well.
const maxAlone = 3

// A pauser holds back every attempt while no job can run.
type pauser struct {
	mu      sync.Mutex
	until   time.Time
	unknown backoff.BackOff // the pauses while no reset is known
	worked  time.Time       // when the newest run that has succeeded began

	// suspects has the jobs that have caused a pause, by ID. It outlasts their deliveries,
	// since a paused job goes back to the broker.
	suspects *simplelru.LRU[string, suspect]
}

type suspect struct {
	since time.Time // a run that begins after this and succeeds speaks against the job
	alone int       // how often that has happened
}

func newPauser(shortest time.Duration) *pauser {
	suspects, _ := simplelru.NewLRU[string, suspect](remembered, nil) // fails only for a size below one
	return &pauser{unknown: doubling(shortest, 256*shortest), suspects: suspects}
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

// succeeded takes the start of a run that has succeeded. The next pause is the shortest again.
func (p *pauser) succeeded(began time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unknown.Reset()
	if began.After(p.worked) {
		p.worked = began
	}
}

// blames takes a failure that seems to be the worker's, and reports whether it is the job's
// own, such as its model's. That is so once the job has failed maxAlone times while others
// succeeded. Each time needs a new success, so one outage counts once at most.
func (p *pauser) blames(jobID string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	s, known := p.suspects.Get(jobID)
	if !known {
		s.since = time.Now()
	} else if p.worked.After(s.since) {
		s = suspect{since: time.Now(), alone: s.alone + 1}
	}
	p.suspects.Add(jobID, s)
	return s.alone >= maxAlone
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
