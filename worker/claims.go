package worker

import (
	"context"
	"crypto/sha256"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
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
// or swallows the ack.
type claims struct {
	mu       sync.Mutex
	held     map[key]chan struct{} // closed on release
	finished *simplelru.LRU[key, struct{}]
}

func newClaims() *claims {
	finished, _ := simplelru.NewLRU[key, struct{}](remembered, nil) // fails only for a size below one
	return &claims{held: map[key]chan struct{}{}, finished: finished}
}

// take waits until no other delivery of a job is being handled. It reports true
// if the job is then unfinished, and the caller must release it.
func (c *claims) take(ctx context.Context, k key) (mine bool, err error) {
	for {
		mine, released := c.try(k)
		if released == nil {
			return mine, nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
}

// try returns a channel to wait on if another delivery holds the job.
func (c *claims) try(k key) (mine bool, released <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if released, held := c.held[k]; held || c.finished.Contains(k) {
		return false, released
	}
	c.held[k] = make(chan struct{})
	return true, nil
}

func (c *claims) release(k key, finished bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.held[k])
	delete(c.held, k)
	if finished {
		c.finished.Add(k, struct{}{})
	}
}
