package pipeline

import (
	"context"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/ledger"
)

// final is the last stage, and the only one that acts. It hands each message to
// the part whose job it is.
type final struct {
	in  <-chan []Msg
	out Outcome

	gate     gate
	writer   *writer
	consumer consumer
	draft    draft
	between  bool // the turn that Scope names is over, and the next has no ID yet
	stalled  bool // the latest call has no reply, so no further round can begin
	unechoed int  // replies of the consumer that Codex has yet to take
	verdict  verdict
	shutdown *shutdown
	billing  billing
	chain    Chain
}

func newFinal(c Chain, in <-chan []Msg) *final {
	f := &final{chain: c, in: in, writer: newWriter(), consumer: nobody{}, billing: billing{entry: c.Entry, event: c.Event}}
	if c.Stream != nil {
		f.consumer = &c.Stream.outbox
	}
	f.shutdown, f.gate.pass = newShutdown(f.begin), f.act
	return f
}

func (f *final) run(ctx context.Context) Outcome {
	defer f.shutdown.timer.Stop()
	done, results, exited := ctx.Done(), f.writer.results, f.chain.Line.Exited()
	for f.in != nil || results != nil || exited != nil {
		in := f.in
		if f.consumer.behind() {
			in = nil
		}
		events, event := f.consumer.offer()
		select {
		case batch, ok := <-in:
			// A stage that gave up with the context must not seem to come first.
			if done != nil && ctx.Err() != nil {
				done = nil
				f.expire(ctx)
			}
			for _, m := range batch {
				f.handle(m)
			}
			if !ok {
				f.in = nil
				f.shutdown.enter(closing)
			}
		case err, ok := <-results:
			if ok {
				f.wrote(err)
			} else {
				results = nil
			}
		case events <- event:
			f.consumer.taken()
		case line := <-f.consumer.replies():
			f.reply(line)
		case <-f.gate.expiry:
			f.gate.open()
		case <-exited:
			exited = nil
		case <-done:
			done = nil
			f.expire(ctx)
		case <-f.shutdown.timer.C:
			f.shutdown.next()
		}
	}

	stderr, exit := f.chain.Line.Close()
	f.out.Failure, f.out.Stderr = f.verdict.final(ending{stderr, exit, f.writer.err, f.shutdown.phase >= killed})
	if f.writer.turnStarted {
		f.out.Event = f.billing.close(f.out)
	}
	return f.out
}

func (f *final) handle(m Msg) {
	if shown := f.draft.follow(m); shown != nil {
		f.gate.add(shown)
	}
	switch m := m.(type) {
	case Write:
		f.gate.add(m)
	case flow.Hold:
		f.gate.shut()
	case *Call:
		f.stalled = m.RequestID != nil
		if m.Accepted {
			f.out.Accepted = m
		}
	case Answer:
		f.out.Answer = string(m)
	case Scope:
		f.out.Scope, f.between = m, false
	case Retry:
		f.verdict.lastRetry = m.Cause
	case Bill:
		// While a call is unanswered, no further round can begin.
		m.Complete = m.Complete || f.shutdown.paused && m.Reconciled
		f.out.Bill = m
		f.billing.report(f.out)
		if !m.Awaiting {
			f.gate.open()
		}
		f.settle()
	case *Failure:
		f.fail(m)
	case End:
		f.gate.open()
		if f.stalled && f.chain.Event.Mode == ledger.ModeStoppedTool { // valid or not, the call was to end the run
			f.out.Bill.Complete = f.out.Bill.Reconciled
		}
		if f.consumer.stop() {
			f.verdict.add(Failf(fault.MalformedMessage, "the turn ended while a tool call had no result"))
		}
		f.verdict.ended = true
		f.shutdown.enter(closing)
	case flow.Stop:
		f.shutdown.blind = m.Blind
		f.pause()
	case flow.Again:
		f.again(m.Line)
	case flow.Echoed:
		f.unechoed = max(0, f.unechoed-1)
		f.settle()
	}
}

// pause ends the run without a failure, unless it is ending already.
func (f *final) pause() {
	f.shutdown.paused = f.shutdown.paused || f.shutdown.phase == running
	f.shutdown.enter(settling)
}

// again starts a further turn, unless the run is being stopped.
func (f *final) again(line []byte) {
	if f.shutdown.phase != running {
		f.out.Bill.Complete = f.out.Bill.Reconciled
		f.handle(End{Completed: true})
		return
	}
	f.between = true
	f.handle(Write{Line: line})
}

func (f *final) reply(line []byte) {
	if line == nil {
		f.pause()
		return
	}
	f.consumer.answered()
	f.unechoed++
	f.write(Write{Line: line})
}

// act writes a stage's line or shows an event, unless the run is being stopped.
func (f *final) act(m Msg) {
	if w, ok := m.(Write); !ok {
		f.consumer.show(m)
	} else if f.shutdown.phase == running {
		f.stalled = false
		f.write(w)
	}
}

func (f *final) write(w Write) {
	w.Line = f.chain.Line.Address(w.Line)
	// The line takes its place in the stream now, ahead of whatever it causes.
	if f.writer.add(w) {
		f.consumer.queued(w)
	}
}

func (f *final) wrote(err error) {
	f.writer.finished(err)
	if err == nil {
		f.consumer.written()
	} else {
		// A failed write is not yet the verdict: its cause may still be in the chain.
		f.shutdown.enter(closing)
	}
}

func (f *final) fail(failure *Failure) {
	if failure.Reason == fault.ProcessFailed && f.shutdown.phase >= killed {
		return // a line that we cut ourselves
	}
	if f.shutdown.paused && f.shutdown.phase >= interrupting && (failure.Reason == fault.Interrupted || failure.Reason == fault.OutOfScope) {
		return // the turn's end, and the response to turn/interrupt
	}
	f.verdict.add(failure)
	f.shutdown.brief = f.verdict.failure.Provisional
	f.shutdown.enter(settling)
}

func (f *final) expire(ctx context.Context) {
	failure := f.verdict.expiry(ctx, f.out.Scope.TurnID != "", f.consumer.owesReply())
	f.shutdown.hurry(f.unechoed > 0)
	f.fail(failure)
}
