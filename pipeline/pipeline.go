// Package pipeline runs a chain of stages over one Codex process. Applications
// use it through package terra, which assembles the chain.
//
//	stdout -> reader -> scope -> tooling -> usage -> final stage -> ledger
//	                                                   |-> writer -> stdin
//	                                                   '-> Stream
//
// A failure is a message like any other, and no stage stops because of one or
// because a context ends. So the usage that follows a failure still reaches the
// bill. Only the final stage watches the clock, and it ends a run by ending the
// process: the chain then drains by itself.
package pipeline

import (
	"context"
	"io"
	"runtime/debug"
	"sync"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/ledger"
)

// A Stage is a state machine without I/O. It is called from one goroutine, with
// every message in wire order, and emits what the next stage is to see.
type Stage func(m Msg, emit func(Msg))

// Process is the Codex process of a run.
type Process interface {
	io.ReadWriter // its standard output and input
	CloseInput()
	CloseOutput()
	Kill()
	Exited() <-chan struct{}
	Close() (stderr string, exit error)
}

// Chain is one run.
type Chain struct {
	Process Process
	Stages  []Stage // at least one; the first turns Bytes into frames
	Stream  *Stream // nil if nobody listens

	Ledger *ledger.Ledger
	Event  ledger.Event // what is known of the bill beforehand
}

// Outcome is how a run ended.
type Outcome struct {
	Failure  *Failure // nil on success
	Stderr   string   // set if the process is to blame, or hung
	Scope    Scope
	Accepted *Call
	Answer   string
	Bill     Bill
	Event    *ledger.Event // as recorded; nil if the turn was never started
}

// Run runs the chain. When it returns, the process is closed, every goroutine
// has ended and the bill is recorded. It returns soon after ctx ends.
func (c Chain) Run(ctx context.Context) Outcome {
	var goroutines sync.WaitGroup
	defer goroutines.Wait()

	// A channel carries all the messages that came of one read. Crossing between
	// goroutines costs more than handling a small frame does.
	first := make(chan []Msg)
	goroutines.Go(func() { read(c.Process, newLink(c.Stages[0], first)) })
	last := first
	for _, stage := range c.Stages[1:] {
		in, out := last, make(chan []Msg)
		goroutines.Go(func() {
			defer close(out)
			l := newLink(stage, out)
			for batch := range in {
				l.pass(batch...)
			}
		})
		last = out
	}

	f := newFinal(c, last)
	goroutines.Go(func() { f.writer.run(c.Process) })
	return f.run(ctx)
}

// read feeds the first stage until the output ends, for whatever reason.
func read(r io.Reader, l *link) {
	defer close(l.out)
	l.pass(Begin{})
	buf := make([]byte, 64<<10)
	for {
		n, err := r.Read(buf)
		if n > 0 {
			l.pass(Bytes(buf[:n]))
		}
		if err != nil {
			l.pass(Bytes(nil))
			return
		}
	}
}

// A link is a stage and the channel that it sends on.
type link struct {
	stage   Stage
	out     chan<- []Msg
	emit    func(Msg)
	emitted []Msg
}

func newLink(stage Stage, out chan<- []Msg) *link {
	l := &link{stage: stage, out: out}
	l.emit = func(m Msg) { l.emitted = append(l.emitted, m) }
	return l
}

func (l *link) pass(batch ...Msg) {
	for _, m := range batch {
		l.step(m)
	}
	if len(l.emitted) > 0 {
		l.out <- l.emitted
		l.emitted = nil
	}
}

func (l *link) step(m Msg) {
	defer func() {
		if v := recover(); v != nil {
			l.emit(Failf(fault.Internal, "a stage panicked: %v\n%s", v, debug.Stack()))
		}
	}()
	l.stage(m, l.emit)
}
