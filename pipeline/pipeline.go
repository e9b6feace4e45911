// Package pipeline runs a chain of stages over a connection to a model. It is Terra's
// own plumbing: applications use package terra, which assembles the chain.
//
//	connection -> reader -> scope -> tooling -> usage -> final stage -> ledger
//	    ^                                                    |-> Stream
//	    '------------------------- writer <- commands -------'
//
// Scope translates through the transport's [Dialect]. Every message after it is neutral.
//
// A failure is a message like any other, and no stage stops because of one or
// because a context ends. So the usage that follows a failure still reaches the
// bill. Only the final stage watches the clock. It ends a run by ending its
// connection, and the chain then drains by itself.
package pipeline

import (
	"context"
	"runtime/debug"
	"sync"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/ledger"
)

// A Stage is a state machine without I/O. It is called from one goroutine, with
// every message in wire order, and emits what the next stage is to see.
type Stage func(m Msg, emit func(Msg))

// Chain is one run on one connection.
type Chain struct {
	Connection Connection // its frames have been through the reader stage
	Stages     []Stage
	Stream     *Stream // nil if nobody listens

	Account Account      // takes the bill; nil for a chain that starts no turn
	Event   ledger.Event // what is known of the bill beforehand
}

// Outcome is how a run ended.
type Outcome struct {
	Failure  *Failure // nil on success
	Scope    Scope
	Accepted *Call
	Rejected int // how many calls or answers were invalid
	Answer   string
	Items    []Item
	Bill     Bill
	Event    *ledger.Event // as recorded; nil if the turn was never started
}

// maxConnections allows for each cause of a new connection, and for one to come twice.
const maxConnections = 5

// Run connects to a transport, and runs the chain that assemble makes for the
// connection. It connects again after a failure that asks for that, but never once a
// turn has started, so nothing is paid twice.
func Run(ctx context.Context, t Transport, p *Policy, account Account, assemble func(Connection, Dialect) Chain) Outcome {
	var out Outcome
	for range maxConnections {
		if ctx.Err() != nil {
			return Outcome{Failure: Expired(ctx, "before a turn started")}
		}
		conn, dialect, failure := t.Connect(ctx, p, account, out.Failure)
		out = Outcome{Failure: failure}
		if failure == nil {
			out = assemble(conn, dialect).Run(ctx)
		}
		if out.Event != nil || out.Failure == nil || !out.Failure.Reconnect {
			break
		}
		p.Log.DebugContext(ctx, "terra: connecting again", "reason", out.Failure.Reason)
	}
	return out
}

// Run runs the chain. When it returns, the connection is closed, every goroutine has
// ended and the bill is recorded. It returns soon after ctx ends.
func (c Chain) Run(ctx context.Context) Outcome {
	var goroutines sync.WaitGroup
	defer goroutines.Wait()
	if c.Stream != nil {
		c.Stream.open(ctx)
	}

	last := c.Connection.Frames()
	for _, stage := range c.Stages {
		in := last
		out := make(chan []Msg)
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
	goroutines.Go(func() { f.writer.run(c.Connection) })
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

// usualBatch is room for most batches.
const usualBatch = 8

func newLink(stage Stage, out chan<- []Msg) *link {
	l := &link{stage: stage, out: out}
	l.emit = func(m Msg) {
		if l.emitted == nil {
			l.emitted = make([]Msg, 0, usualBatch)
		}
		l.emitted = append(l.emitted, m)
	}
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
