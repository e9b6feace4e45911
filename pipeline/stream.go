package pipeline

import "iter"

// Stream connects a run to a consumer on another goroutine.
type Stream struct {
	outbox outbox // the final stage's until Close, and the consumer's after it
}

// NewStream returns a stream for one run.
func NewStream() *Stream {
	return &Stream{outbox{events: make(chan Msg), answers: make(chan []byte), over: make(chan struct{})}}
}

// NewParallelStream returns a stream whose calls do not wait for one another.
func NewParallelStream() *Stream {
	s := NewStream()
	s.outbox.together = true
	return s
}

// All yields each [Write] once it is written, each [*Call] once the one before it
// has its reply, each [Delta] and what surrounds it, and the [Bill] after each
// round. It ends after Close.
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

// Reply sends the answer to a call. It reports false if the run is
// over or being stopped.
func (s *Stream) Reply(line []byte) bool {
	select {
	case s.outbox.answers <- line:
		return true
	case <-s.outbox.over:
		return false
	}
}

// Pause ends the run with its calls unanswered, and without a failure.
func (s *Stream) Pause() { s.Reply(nil) }

// Reopen readies the stream for a further run, after one that started no turn.
func (s *Stream) Reopen() {
	o := &s.outbox
	o.queue, o.stopped, o.over = o.queue[:o.ready], false, make(chan struct{}) // it has only lines; keep those written
}

// Close says that the run has returned, or will never start.
func (s *Stream) Close() {
	s.outbox.stop()
	close(s.outbox.events)
}
