package pipeline

import "slices"

// outboxLimit is how many bytes of events may wait for the consumer before the
// final stage stops reading, which in the end blocks the transport.
const outboxLimit = 1 << 20

// outbox is the final stage's side of a [Stream]. The channels that its methods
// return are nil when they are not worth selecting on.
type outbox struct {
	events   chan Msg // nil if nobody listens
	answers  chan Reply
	over     chan struct{} // closed when the run takes no more replies
	together bool          // a call does not wait for the reply to the one before

	queue      []Msg
	size       int
	written    int // packets in the queue that are sent whole
	unanswered int // calls that the consumer has
	stopped    bool
}

// show queues an event, unless the run is being stopped.
func (o *outbox) show(m Msg) {
	if !o.stopped {
		o.queue = append(o.queue, m)
		o.size += weight(m)
	}
}

// queued queues a packet, which is offered once it is written.
func (o *outbox) queued(packet Packet) {
	if o.events == nil {
		return
	}
	// A reply goes ahead of the calls that have been waiting for it.
	at := slices.IndexFunc(o.queue, isCall)
	if at < 0 {
		at = len(o.queue)
	}
	o.queue = slices.Insert(o.queue, at, Msg(packet))
}

func (o *outbox) offer() (chan<- Msg, Msg) {
	if len(o.queue) == 0 || !o.isDue(o.queue[0]) {
		return nil, nil
	}
	return o.events, o.queue[0]
}

func (o *outbox) isDue(m Msg) bool {
	switch m.(type) {
	case Packet:
		return o.written > 0
	case *Call:
		return o.together || !o.owesReply()
	}
	return true
}

func (o *outbox) taken() {
	switch o.queue[0].(type) {
	case Packet:
		o.written--
	case *Call:
		o.unanswered++
	}
	o.size -= weight(o.queue[0])
	o.queue = pop(o.queue)
}

// behind reports whether too many events are waiting.
func (o *outbox) behind() bool { return !o.stopped && o.size >= outboxLimit }

func (o *outbox) replies() <-chan Reply {
	if o.stopped {
		return nil
	}
	return o.answers
}

func (o *outbox) owesReply() bool { return o.unanswered > 0 }

// stop refuses replies from now on, and drops the calls that would need one. The
// first time, it reports whether any call is left without a reply.
func (o *outbox) stop() (unanswered bool) {
	if o.stopped {
		return false
	}
	o.stopped = true
	close(o.over)
	unanswered = o.owesReply() || slices.ContainsFunc(o.queue, isCall)
	o.queue = slices.DeleteFunc(o.queue, isCall)
	return unanswered
}

// drain yields what is left after the run, less the packets that were never sent.
func (o *outbox) drain(yield func(Msg) bool) {
	for len(o.queue) > 0 {
		if o.isDue(o.queue[0]) && !yield(o.queue[0]) {
			return
		}
		o.taken()
	}
}

func isCall(m Msg) bool {
	_, ok := m.(*Call)
	return ok
}

// weight is roughly the memory that the model makes a message take. Packets weigh
// nothing: they are the consumer's own, and it is never the transport's fault that
// they wait.
func weight(m Msg) int {
	const overhead = 64
	switch m := m.(type) {
	case Packet:
		return 0
	case Delta:
		return overhead + len(m)
	case MessageEnd:
		return overhead + len(m.Text)
	case *Call:
		return overhead + len(m.Arguments)
	}
	return overhead
}
