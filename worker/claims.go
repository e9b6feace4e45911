package worker

import (
	"context"
	"crypto/sha256"
	"sync"
)

// remembered is how many finished jobs a worker recognizes.
const remembered = 10_000

// A key is the same for every delivery of one job. Message UUIDs will not do:
// other languages need not set them.
type key struct {
	id      string
	payload [sha256.Size]byte
}

func keyOf(id string, payload []byte) key { return key{id, sha256.Sum256(payload)} }

// claims keeps a worker from running a job that it is running or has finished.
// The broker delivers such a job again when an outage outlasts the ack deadline,
// or swallows the ack. The zero value is ready for use.
type claims struct {
	mu       sync.Mutex
	jobs     map[key]chan struct{} // closed on release; nil for a finished job
	finished []key                 // oldest first
}

// take waits until no other delivery of a job is being handled. It reports true
// if the job is then unfinished, and the caller must release it.
func (c *claims) take(ctx context.Context, k key) (mine bool, err error) {
	for {
		released, known := c.try(k)
		if !known || released == nil {
			return !known, nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
}

func (c *claims) try(k key) (released <-chan struct{}, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.jobs == nil {
		c.jobs = map[key]chan struct{}{}
	}
	if released, known = c.jobs[k]; !known {
		c.jobs[k] = make(chan struct{})
	}
	return released, known
}

func (c *claims) release(k key, finished bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.jobs[k])
	if !finished {
		delete(c.jobs, k)
		return
	}
	c.jobs[k] = nil
	if c.finished = append(c.finished, k); len(c.finished) > remembered {
		delete(c.jobs, c.finished[0])
		c.finished = c.finished[1:]
	}
}
