package ledger

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
)

// An outlet is one destination with its own backlog, so that a stuck subscriber
// holds up neither the broker nor another subscriber.
type outlet struct {
	pub  message.Publisher
	ctx  context.Context // ends when the outlet is to publish no more
	stop context.CancelFunc

	subscription bool // the destination is an in-memory subscriber

	queue   []Event // an event leaves only when Publish has returned nil
	pumping bool
}

func newOutlet(ctx context.Context, pub message.Publisher) *outlet {
	o := &outlet{pub: pub}
	o.ctx, o.stop = context.WithCancel(ctx)
	return o
}

// backlog returns the events that o still owes. A subscription that has ended is
// owed none, though it takes a moment to leave the ledger's outlets.
func (o *outlet) backlog() []Event {
	if o.subscription && o.ctx.Err() != nil {
		return nil
	}
	return o.queue
}

// enqueue adds e to o's backlog. The caller holds l.mu.
func (l *Ledger) enqueue(o *outlet, e Event) {
	o.queue = append(o.queue, e)
	if !o.pumping && o.ctx.Err() == nil {
		o.pumping = true
		go l.pump(o)
	}
}

// pump publishes o's backlog, and ends when that is empty or o is stopped.
func (l *Ledger) pump(o *outlet) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(o.queue) > 0 && o.ctx.Err() == nil {
		e := o.queue[0]
		l.mu.Unlock()
		delivered := l.publish(o, e)
		l.mu.Lock()
		if delivered {
			o.queue = dropFirst(o.queue)
		}
	}
	o.pumping = false
	l.changed.Broadcast()
}

// publish tries until e is out or o is stopped.
func (l *Ledger) publish(o *outlet, e Event) (delivered bool) {
	for failures := 0; ; failures++ {
		msg, err := Encode(e)
		if err == nil {
			err = o.pub.Publish(Topic, msg)
		}
		// A gochannel also returns nil when it is closed in mid-publish.
		if err == nil && o.ctx.Err() == nil {
			return true
		}
		if !backOff(o.ctx, failures) {
			return false
		}
		l.log.Warn("ledger: publish failed, trying again", "event", e.ID, "error", err)
	}
}

// backOff waits 10 ms, doubled for each earlier failure up to about 2.5 s. It
// reports false if ctx ended first.
func backOff(ctx context.Context, failures int) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(10 * time.Millisecond << min(failures, 8)):
		return true
	}
}

// UndeliveredError is what [Ledger.Shutdown] returns when it had to give up.
type UndeliveredError struct {
	// Events are those that some subscriber or publisher has not confirmed,
	// oldest first. They may have arrived all the same; their IDs make it safe to
	// send them again.
	Events []Event
	// Running is the number of admitted runs that had not yet ended.
	Running int

	cause error
}

func (e *UndeliveredError) Error() string {
	return fmt.Sprintf("ledger: shut down with %d events undelivered and %d runs in flight: %v",
		len(e.Events), e.Running, e.cause)
}

// Unwrap returns the context's error, or [ErrShutdown] for events that were
// left over from an earlier Shutdown or recorded after it.
func (e *UndeliveredError) Unwrap() error { return e.cause }

// Shutdown refuses new runs, waits for those in flight, delivers the backlog
// and then closes all subscriptions. If ctx ends first it closes them anyway
// and returns an [*UndeliveredError]. It cannot interrupt a forwarding
// publisher's Publish; close that publisher to end such a call.
//
// It is safe to call again. Totals and events stay readable, and Record still
// counts, but nothing more is delivered.
func (l *Ledger) Shutdown(ctx context.Context) error {
	defer l.subscriptions.Wait()
	defer context.AfterFunc(ctx, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.changed.Broadcast()
	})()

	l.mu.Lock()
	defer l.mu.Unlock()
	l.closing = true
	pumping := func(o *outlet) bool { return o.pumping && o.ctx.Err() == nil }
	for ctx.Err() == nil && (l.running > 0 || slices.ContainsFunc(l.outlets, pumping)) {
		l.changed.Wait()
	}

	// Every backlog is a tail of the same sequence, so the longest holds them all.
	var longest []Event
	for _, o := range l.outlets {
		if backlog := o.backlog(); len(backlog) > len(longest) {
			longest = backlog
		}
		o.stop()
	}
	if len(longest) == 0 && l.running == 0 {
		return nil
	}
	err := &UndeliveredError{Running: l.running, cause: ErrShutdown}
	if ctx.Err() != nil {
		err.cause = ctx.Err()
	}
	for _, e := range longest {
		err.Events = append(err.Events, e.clone())
	}
	return err
}
