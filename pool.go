package terra

import (
	"cmp"
	"context"
	"time"

	"github.com/codex-terra/terra/internal/codex/pool"
	"github.com/codex-terra/terra/pipeline"
)

// PoolConfig configures a [Pool]. Zero means a field's default; [New] refuses a
// pool with a negative one.
type PoolConfig struct {
	// Processes is how many take runs at one time. One that has been replaced may
	// still be finishing its own. The default is 4.
	Processes int

	// ThreadsPerProcess is how many runs share a process at one time, and so how many
	// fail if it dies. The default is 64.
	ThreadsPerProcess int

	// RunsPerProcess is how many runs a process serves before it is replaced. The
	// default is 1,000.
	RunsPerProcess int

	// IdleTimeout is how long a process without runs is kept. The default is a minute.
	IdleTimeout time.Duration
}

// Pool keeps a few Codex processes, on which runs and turns each get a thread of
// their own. That saves the start of a process, which is most of what a run costs
// the machine. Put it in [Config.Pool], and close it when done.
//
// Processes start on demand, and more than a few runs are spread over them. When all
// are full, runs wait in order, within their timeouts. Any number of clients may share
// a pool; a process serves one model and one set of Codex's settings. The methods are
// safe for concurrent use.
type Pool struct {
	hosts *pool.Pool // nil if the configuration is at fault
}

// PoolStats is what a [Pool] holds at one moment.
type PoolStats struct {
	Processes int // alive, those that are starting or ending included
	Threads   int // runs and turns in flight
	Queued    int // runs and turns that wait for room
}

// NewPool returns a pool. It starts no process and no goroutine.
func NewPool(config PoolConfig) *Pool {
	if min(config.Processes, config.ThreadsPerProcess, config.RunsPerProcess) < 0 || config.IdleTimeout < 0 {
		return &Pool{}
	}
	const most = 1 << 15 // the product of two must fit an int
	return &Pool{pool.New(pool.Limits{
		Processes: min(most, cmp.Or(config.Processes, 4)),
		Threads:   min(most, cmp.Or(config.ThreadsPerProcess, 64)),
		Runs:      cmp.Or(config.RunsPerProcess, 1000),
		Idle:      cmp.Or(config.IdleTimeout, time.Minute),
	})}
}

// Stats does not block.
func (p *Pool) Stats() (s PoolStats) {
	if p.hosts != nil {
		s.Processes, s.Threads, s.Queued = p.hosts.Stats()
	}
	return s
}

// Close refuses new runs with [ReasonPoolClosed], and waits for those in flight or
// queued. If ctx ends first, it fails them with that reason and their bills so far,
// and returns an error that wraps ctx's. Either way the pool's processes,
// goroutines and files are gone when it returns. It is safe to call again.
func (p *Pool) Close(ctx context.Context) error {
	if p.hosts == nil {
		return nil
	}
	if err := p.hosts.Close(ctx); err != nil {
		return errorOf(pipeline.Expired(ctx, "while the pool was closing, with runs unfinished"))
	}
	return nil
}
