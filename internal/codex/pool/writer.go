package pool

import (
	"errors"
	"slices"
	"sync"

	"github.com/codex-terra/terra/internal/codex/wire"
)

// atomicWrite is the size up to which a pipe takes a line whole or not at all.
const atomicWrite = 4096

// Codex queues 128 lines. It refuses a request beyond those, and if its output is
// backed up as well, it drops the request without a word. So only this many may be
// unanswered. Interrupts have room of their own, since a turn costs money meanwhile.
const (
	maxUnanswered           = 32
	maxUnansweredInterrupts = 64
)

var errWithdrawn = errors.New("the run ended before its line was written")

// writer is the queue for a process's standard input.
type writer struct {
	outbox  []*outgoing
	pending sync.Cond // signalled when a line may have become due, or the host is stopping
	closed  bool
}

// outgoing is a line on its way.
type outgoing struct {
	line    []byte
	request *request   // nil if the line gets no response
	result  chan error // has room for the one result

	// At most one of these is set. After committed, Codex will get the line or die.
	committed, withdrawn bool
}

func (h *host) post(line []byte, r *request) *outgoing {
	l := &outgoing{line: line, request: r, result: make(chan error, 1)}
	if h.closed {
		l.result <- errWithdrawn
	} else {
		h.outbox = append(h.outbox, l)
		h.pending.Signal()
	}
	return l
}

// write writes the outbox, and closes the input once the host is stopping.
func (h *host) write() {
	defer h.line.CloseInput()
	for l := h.next(); l != nil; l = h.next() {
		l.result <- h.deliver(l)
	}
}

func (h *host) next() *outgoing {
	h.pool.mu.Lock()
	defer h.pool.mu.Unlock()
	for {
		h.outbox = slices.DeleteFunc(h.outbox, func(l *outgoing) bool { return l.withdrawn })
		if i := h.due(); i >= 0 {
			l := h.outbox[i]
			h.outbox = slices.Delete(h.outbox, i, i+1)
			l.committed = len(l.line) <= atomicWrite
			if l.request != nil {
				l.request.unanswered = true
			}
			return l
		}
		if h.stopping {
			h.closed = true
			return nil
		}
		h.pending.Wait()
	}
}

// due returns the place of the first line that may be written now, or -1. A run has
// one line here at a time, so its own stay in order.
func (h *host) due() int {
	unanswered := 0
	for _, l := range h.lanes {
		for _, r := range l.asked {
			if r.unanswered {
				unanswered++
			}
		}
	}
	return slices.IndexFunc(h.outbox, func(l *outgoing) bool {
		return l.request == nil || h.stopping || unanswered < maxUnanswered ||
			l.request.method == wire.InterruptMethod && unanswered < maxUnanswered+maxUnansweredInterrupts
	})
}

// deliver writes a long line without its end at first. If its run has left by then,
// the line ends as broken JSON, which Codex drops. So no turn starts for a run that
// has returned without a bill.
func (h *host) deliver(l *outgoing) error {
	rest := l.line
	if len(rest) > atomicWrite {
		const end = len("}\n")
		if err := h.line.Write(wire.Message{}, rest[:len(rest)-end]); err != nil {
			return err
		}
		h.pool.mu.Lock()
		rest = rest[len(rest)-end:]
		l.committed = !l.withdrawn
		if l.withdrawn {
			rest = rest[1:]
		}
		h.pool.mu.Unlock()
	}
	return h.line.Write(wire.Message{}, rest)
}
