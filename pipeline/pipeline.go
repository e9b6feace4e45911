// Package pipeline runs a chain of stages over a line to Codex. It is Terra's own
// plumbing: applications use package terra, which assembles the chain.
//
//	stdout -> reader -> scope -> tooling -> usage -> final stage -> ledger
//	                                                   |-> writer -> stdin
//	                                                   '-> Stream
//
// A failure is a message like any other, and no stage stops because of one or
// because a context ends. So the usage that follows a failure still reaches the
// bill. Only the final stage watches the clock, and it ends a run by ending its
// line: the chain then drains by itself.
package pipeline

import (
	"context"
	"runtime/debug"
	"sync"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/ledger"
)

// A Stage is a state machine without I/O. It is called from one goroutine, with
// every message in wire order, and emits what the next stage is to see.
type Stage func(m Msg, emit func(Msg))

// Chain is one run.
type Chain struct {
	Line   flow.Line[Msg]
	Stages []Stage
	Stream *Stream // nil if nobody listens

	Entry flow.Entry   // takes the bill
	Event ledger.Event // what is known of it beforehand

	// Process stands in for a nil Line, with the first of Stages as its reader, and
	// Ledger for a nil Entry.
	Process Process
	Ledger  *ledger.Ledger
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

// Run runs the chain. When it returns, the line is closed, every goroutine has
// ended and the bill is recorded. It returns soon after ctx ends.
func (c Chain) Run(ctx context.Context) Outcome {
	if c.Line == nil {
		c.Line, c.Stages = Connect(c.Process, c.Stages[0]), c.Stages[1:]
	}
	if c.Entry == nil {
		c.Entry = recorder{c.Ledger}
	}
	var goroutines sync.WaitGroup
	defer goroutines.Wait()

	last := c.Line.Frames()
	for _, stage := range c.Stages {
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
	goroutines.Go(func() { f.writer.run(c.Line) })
	return f.run(ctx)
}

// A link is a stage and the channel that it sends on. A send carries all the
// messages that came of one read: crossing between goroutines costs more than
// handling a small frame does.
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
