// Package timeout has a context whose time passes only while the process runs. A
// process that was stopped, as by Ctrl-Z or a closed lid, would otherwise wake up and
// throw away the answers that have arrived meanwhile, and that are paid for.
package timeout

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// step is how often the clock looks at the time.
	step = time.Second
	// lateness is more than a timer is late by in a process that runs.
	lateness = time.Second
)

// With is [context.WithTimeout], but the deadline moves on by the time for which the
// process was stopped.
func With(parent context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	inner, cancel := context.WithCancelCause(parent)
	c := &clock{Context: inner, parent: parent, cancel: cancel}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.looked = time.Now()
	c.deadline = c.looked.Add(limit)
	c.timer = time.AfterFunc(min(limit, step), c.look)
	return c, func() {
		cancel(nil)
		c.timer.Stop()
	}
}

type clock struct {
	context.Context
	parent context.Context
	cancel context.CancelCauseFunc

	mu       sync.Mutex
	timer    *time.Timer
	looked   time.Time
	deadline time.Time
}

func (c *clock) look() {
	if left := c.advance(time.Now()); left <= 0 {
		c.cancel(errExpired)
	}
}

var errExpired = errors.New("the timeout has passed")

// advance returns the time that is left, and sets the timer if there is any.
func (c *clock) advance(now time.Time) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	expected := min(step, c.deadline.Sub(c.looked))
	if passed := now.Sub(c.looked); passed > expected+lateness {
		c.deadline = c.deadline.Add(passed)
	}
	c.looked = now
	left := c.deadline.Sub(now)
	if left > 0 && c.Context.Err() == nil {
		c.timer.Reset(min(left, step))
	}
	return left
}

func (c *clock) Deadline() (time.Time, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if outer, ok := c.parent.Deadline(); ok && outer.Before(c.deadline) {
		return outer, true
	}
	return c.deadline, true
}

func (c *clock) Err() error {
	err := c.Context.Err()
	if err != nil && errors.Is(context.Cause(c.Context), errExpired) {
		return context.DeadlineExceeded
	}
	return err
}

// Value hides the inner context, so that derived contexts take their error from Err.
func (c *clock) Value(key any) any { return c.parent.Value(key) }

// AfterFunc lets derived contexts follow this one without a goroutine each.
func (c *clock) AfterFunc(f func()) (stop func() bool) { return context.AfterFunc(c.Context, f) }
