package pipeline

import (
	"context"
	"iter"
)

// Stream connects a run to a consumer on another goroutine.
type Stream struct {
	outbox  outbox // the final stage's until Close, and the consumer's after it
	ctx     context.Context
	outcome Outcome
}

// NewStream returns a stream for one run. If together is set, a call does not wait
// for the reply to the one before.
func NewStream(together bool) *Stream {
	return &Stream{outbox: outbox{
		events:   make(chan Msg),
		answers:  make(chan Reply),
		over:     make(chan struct{}),
		together: together,
	}}
}

// All yields each [Packet] once it is sent, each [*Call] that needs a reply, each
// [Delta] and what surrounds it, and the [Bill] after each round. It ends after Close.
func (s *Stream) All() iter.Seq[Msg] {
	return func(yield func(Msg) bool) {
		for m := range s.outbox.events {
			if !yield(m) {
				return
			}
		}
		s.outbox.drain(yield)
	}
}

// Context returns the run's context. It is set once All has yielded anything.
func (s *Stream) Context() context.Context { return s.ctx }

// Reply sends the result of a call. It reports false if the run is over or being stopped.
func (s *Stream) Reply(reply Reply) bool {
	select {
	case s.outbox.answers <- reply:
		return true
	case <-s.outbox.over:
		return false
	}
}

// Pause ends the run with its calls unanswered, and without a failure.
func (s *Stream) Pause() { s.Reply(Reply{}) }

// Close says how the run has ended, or why it never started.
func (s *Stream) Close(out Outcome) {
	s.outcome = out
	s.outbox.stop()
	close(s.outbox.events)
}

// Outcome returns what Close was given. It is set once All has ended by itself.
func (s *Stream) Outcome() Outcome { return s.outcome }

// open readies the stream for a connection: the run's first, or one that follows a
// connection on which no turn started.
func (s *Stream) open(ctx context.Context) {
	if s.ctx == nil {
		s.ctx = ctx
		return
	}
	o := &s.outbox
	o.queue = o.queue[:o.written] // it has only packets
	o.stopped = false
	o.over = make(chan struct{})
}
