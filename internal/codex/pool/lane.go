package pool

import (
	"bytes"
	"sync"

	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/pipeline"
)

const (
	// backlogLimit caps the frames that wait for one run. The process cannot be made
	// to wait for a slow consumer, since the other runs would wait too.
	backlogLimit = 4 * pipeline.MaxFrame
	// frameOverhead is what a waiting frame costs beyond its line.
	frameOverhead = 256
)

func weight(f *pipeline.Frame) int { return f.Size + frameOverhead }

// A lane is one run's share of a process. It is a [wire.Line]. It outlives its run
// until the thread is known to be gone.
type lane struct {
	host    *host
	number  int
	greeter bool // it is no run's, and nothing else has used the process
	thread

	frames     chan []pipeline.Msg
	backlog    []pipeline.Msg
	size       int
	overflowed bool
	arrived    sync.Cond // signalled when backlog grows, or the lane is detached

	detached bool          // the run gets no more frames
	lost     bool          // because the process ended under it
	exited   chan struct{} // closed with detached
	gone     chan struct{} // closed when the host forgets the lane
}

func (h *host) newLane() *lane {
	h.numbered++
	l := &lane{
		host: h, number: h.numbered, thread: thread{asked: map[wire.RequestID]*request{}},
		frames: make(chan []pipeline.Msg), backlog: []pipeline.Msg{pipeline.Begin{}},
		exited: make(chan struct{}), gone: make(chan struct{}),
	}
	l.arrived.L = &h.pool.mu
	h.lanes[l.number] = l
	go l.pump() // whoever drains the frames has waited for it
	return l
}

// push queues a message for the run. Past the limit, the run fails and its turn is
// stopped, and only what the bill needs is kept.
func (l *lane) push(m pipeline.Msg) {
	if l.detached {
		return
	}
	if f, ok := m.(*pipeline.Frame); ok {
		if !l.overflowed && l.size+weight(f) > backlogLimit {
			l.overflowed = true
			l.push(pipeline.Failf(fault.MessageTooLarge, "the run fell more than %d MiB behind a shared Codex process", backlogLimit>>20))
			l.leave()
		}
		if l.overflowed && !bearsOnBill(f) {
			return
		}
		if l.size > batchLimit { // it will wait, and must not pin the other frames of its read
			own := *f
			own.ID = bytes.Clone(f.ID)
			own.Params = bytes.Clone(f.Params)
			own.Result = bytes.Clone(f.Result)
			own.Error = bytes.Clone(f.Error)
			m = &own
		}
		l.size += weight(f)
	}
	l.backlog = append(l.backlog, m)
	l.arrived.Signal()
}

func bearsOnBill(f *pipeline.Frame) bool {
	return f.Method == "" || f.Method == "error" || f.Method == wire.TokenUsage || f.Method == wire.RawCompleted
}

func (l *lane) pump() {
	defer close(l.frames)
	for batch := l.take(); batch != nil; batch = l.take() {
		l.frames <- batch
	}
}

// batchLimit is about one read of a pipe. What has been taken no longer counts
// towards backlogLimit, so it must be little.
const batchLimit = 64 << 10

func (l *lane) take() (batch []pipeline.Msg) {
	l.host.pool.mu.Lock()
	defer l.host.pool.mu.Unlock()
	for len(l.backlog) == 0 && !l.detached {
		l.arrived.Wait()
	}
	var n, size int
	for ; n < len(l.backlog) && size < batchLimit; n++ {
		if f, ok := l.backlog[n].(*pipeline.Frame); ok {
			size += weight(f)
		}
	}
	batch = append(batch, l.backlog[:n]...)
	clear(l.backlog[:n])
	l.backlog = l.backlog[n:]
	l.size -= size
	return batch
}

// detach ends the run's side of the lane.
func (l *lane) detach() {
	if l.detached {
		return
	}
	l.detached = true
	if !l.greeter {
		l.host.runs--
	}
	close(l.exited)
	l.arrived.Signal()
}

func (l *lane) locked(f func()) {
	l.host.pool.mu.Lock()
	defer l.host.pool.unlock()
	f()
}

func (l *lane) Frames() <-chan []pipeline.Msg { return l.frames }
func (l *lane) Exited() <-chan struct{}       { return l.exited }
func (l *lane) CloseInput()                   { l.locked(l.leave) }
func (l *lane) CloseOutput()                  {} // after Kill, nothing more is queued

// Kill leaves the thread for the pool to stop.
func (l *lane) Kill() {
	l.locked(func() {
		l.detach()
		l.leave()
	})
}

// Offset gives the lane's requests IDs that no other lane has.
func (l *lane) Offset() int { return l.number * idsPerLane }

func (l *lane) Write(m wire.Message, line []byte) error {
	var sent *outgoing
	l.locked(func() {
		if !l.leaving {
			sent = l.send(m, line)
		}
	})
	if sent == nil {
		return errWithdrawn
	}
	select {
	case err := <-sent.result:
		return err
	case <-l.exited:
	}
	var err error
	l.locked(func() {
		select {
		case err = <-sent.result:
		default:
			if !sent.committed {
				sent.withdrawn = true
				err = errWithdrawn
				l.unsend(m.ID)
			}
		}
	})
	return err
}

// Close keeps standard error from a run: it may quote any run of the process.
func (l *lane) Close() (stderr string, exit error) {
	l.locked(func() {
		if l.lost {
			exit = l.host.exit
		}
		if l.greeter {
			stderr = l.host.stderr
		}
	})
	return stderr, exit
}
