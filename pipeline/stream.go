package pipeline

import (
	"iter"
	"slices"
	"sync"
)

// outboxLimit is how many bytes of events may wait for the consumer before the
// final stage stops reading, which in the end blocks Codex.
const outboxLimit = 1 << 20

// Stream connects a run to a consumer on another goroutine.
type Stream struct {
	events  chan Msg
	replies chan []byte
	over    chan struct{} // closed when the run takes no more replies
	end     func()

	// The final stage's side until Close, and the consumer's after it.
	outbox     []Msg
	size       int
	lines      int  // Write messages that have left the outbox
	written    int  // lines that the writer has written whole
	unanswered bool // the consumer has a call
}

// NewStream returns a stream for one run.
func NewStream() *Stream {
	s := &Stream{events: make(chan Msg), replies: make(chan []byte), over: make(chan struct{})}
	s.end = sync.OnceFunc(func() { close(s.over) })
	return s
}

// All yields each [Write] once it is written, each [Delta], and each [*Call]
// once the one before it has its reply. It ends after Close.
func (s *Stream) All() iter.Seq[Msg] {
	return func(yield func(Msg) bool) {
		for m := range s.events {
			if !yield(m) {
				return
			}
		}
		for len(s.outbox) > 0 {
			if m := s.next(); m != nil && !yield(m) {
				return
			}
			s.advance()
		}
	}
}

// Reply sends the answer to the latest call. It reports false if the run is
// over or being stopped.
func (s *Stream) Reply(line []byte) bool {
	select {
	case s.replies <- line:
		return true
	case <-s.over:
		return false
	}
}

// Close says that the run has returned, or will never start.
func (s *Stream) Close() {
	s.end()
	close(s.events)
}

func (s *Stream) add(m Msg) {
	at := len(s.outbox)
	if _, ok := m.(Write); ok {
		// A reply goes ahead of the calls that have been waiting for it.
		if first := slices.IndexFunc(s.outbox, isCall); first >= 0 {
			at = first
		}
	}
	s.outbox = slices.Insert(s.outbox, at, m)
	s.size += weight(m)
}

func isCall(m Msg) bool {
	_, ok := m.(*Call)
	return ok
}

// next returns the head of the outbox if the consumer may have it now.
func (s *Stream) next() Msg {
	if len(s.outbox) == 0 {
		return nil
	}
	switch s.outbox[0].(type) {
	case Write:
		if s.lines >= s.written {
			return nil
		}
	case *Call:
		if s.unanswered {
			return nil
		}
	}
	return s.outbox[0]
}

func (s *Stream) advance() {
	switch s.outbox[0].(type) {
	case Write:
		s.lines++
	case *Call:
		s.unanswered = true
	}
	s.size -= weight(s.outbox[0])
	s.outbox = pop(s.outbox)
}

// stop refuses replies from now on and drops the calls that would need one. It
// reports whether any call is left without.
func (s *Stream) stop() (pending bool) {
	s.end()
	pending = s.unanswered || slices.ContainsFunc(s.outbox, isCall)
	s.outbox = slices.DeleteFunc(s.outbox, isCall)
	return pending
}

// weight is roughly the memory that Codex makes a message take. Lines for Codex
// weigh nothing: they are the consumer's own, and it is never Codex's fault
// that they wait.
func weight(m Msg) int {
	const overhead = 64
	switch m := m.(type) {
	case Delta:
		return overhead + len(m)
	case *Call:
		return overhead + len(m.Arguments)
	}
	return 0
}
