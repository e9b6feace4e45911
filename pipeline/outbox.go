package pipeline

import (
	"slices"

	"github.com/codex-terra/terra/internal/flow"
)

// outboxLimit is how many bytes of events may wait for the consumer before the
// final stage stops reading, which in the end blocks Codex.
const outboxLimit = 1 << 20

// A consumer is whoever listens to a run, as the final stage sees it. Its
// channels are nil when they are not worth selecting on.
type consumer interface {
	show(Msg)     // queues an event, unless the run is being stopped
	queued(Write) // queues a line, which is offered after a call of written
	written()

	offer() (chan<- Msg, Msg)
	taken()
	behind() bool // too many events are waiting

	replies() <-chan []byte // nil in place of a line asks for a pause
	answered()
	owesReply() bool

	// stop refuses replies from now on and drops the calls that would need one. The
	// first time, it reports whether any call is left without.
	stop() (pending bool)
}

// nobody is the consumer of a run without a stream.
type nobody struct{}

func (nobody) show(Msg)                 {}
func (nobody) queued(Write)             {}
func (nobody) written()                 {}
func (nobody) offer() (chan<- Msg, Msg) { return nil, nil }
func (nobody) taken()                   {}
func (nobody) behind() bool             { return false }
func (nobody) replies() <-chan []byte   { return nil }
func (nobody) answered()                {}
func (nobody) owesReply() bool          { return false }
func (nobody) stop() bool               { return false }

// outbox is the consumer behind a [Stream].
type outbox struct {
	events   chan Msg
	answers  chan []byte
	over     chan struct{} // closed when the run takes no more replies
	together bool          // a call does not wait for the reply to the one before

	queue      []Msg
	size       int
	ready      int // lines in the queue that are written whole
	unanswered int // calls that the consumer has
	stopped    bool
}

func (o *outbox) show(m Msg) {
	if !o.stopped {
		o.queue = append(o.queue, m)
		o.size += weight(m)
	}
}

func (o *outbox) queued(w Write) {
	// A reply goes ahead of the calls that have been waiting for it.
	at := slices.IndexFunc(o.queue, isCall)
	if at < 0 {
		at = len(o.queue)
	}
	o.queue = slices.Insert(o.queue, at, Msg(w))
}

func (o *outbox) written() { o.ready++ }

func (o *outbox) offer() (chan<- Msg, Msg) {
	if len(o.queue) == 0 {
		return nil, nil
	}
	head := o.queue[0]
	if _, line := head.(Write); line && o.ready <= 0 || isCall(head) && o.owesReply() && !o.together {
		return nil, nil
	}
	return o.events, head
}

func (o *outbox) taken() {
	switch o.queue[0].(type) {
	case Write:
		o.ready--
	case *Call:
		o.unanswered++
	}
	o.size -= weight(o.queue[0])
	o.queue = pop(o.queue)
}

func (o *outbox) behind() bool { return !o.stopped && o.size >= outboxLimit }

func (o *outbox) replies() <-chan []byte {
	if o.stopped {
		return nil
	}
	return o.answers
}

func (o *outbox) answered()       { o.unanswered-- }
func (o *outbox) owesReply() bool { return o.unanswered > 0 }

func (o *outbox) stop() (pending bool) {
	if o.stopped {
		return false
	}
	o.stopped = true
	close(o.over)
	pending = o.owesReply() || slices.ContainsFunc(o.queue, isCall)
	o.queue = slices.DeleteFunc(o.queue, isCall)
	return pending
}

// drain yields what is left after the run, less the lines that were never written.
func (o *outbox) drain(yield func(Msg) bool) {
	for ; len(o.queue) > 0; o.taken() {
		if _, m := o.offer(); m != nil && !yield(m) {
			return
		}
	}
}

func isCall(m Msg) bool {
	_, ok := m.(*Call)
	return ok
}

// weight is roughly the memory that Codex makes a message take. Lines for Codex
// weigh nothing: they are the consumer's own, and it is never Codex's fault
// that they wait.
func weight(m Msg) int {
	const overhead = 64
	switch m := m.(type) {
	case Write:
		return 0
	case Delta:
		return overhead + len(m)
	case flow.MessageEnd:
		return overhead + len(m.Text)
	case *Call:
		return overhead + len(m.Arguments)
	}
	return overhead
}
