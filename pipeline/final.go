package pipeline

import (
	"context"

	"github.com/codex-terra/terra/internal/fault"
)

// final is the last stage, and the only one that acts. It hands each message to
// the part whose job it is.
type final struct {
	conn Connection
	in   <-chan []Msg
	out  Outcome

	gate     gate
	writer   *writer
	outbox   *outbox
	draft    draft
	shutdown *shutdown
	billing  billing

	commands     int    // the turns and replies that were given to the writer
	unechoed     int    // the consumer's replies that the transport has yet to take
	betweenTurns bool   // the turn that Scope names is over, and the next has no ID yet
	ended        bool   // End has arrived
	lastRetry    string // the cause of the latest retry
	checksLimits bool   // a Checkpoint has come, so the transport does not check by itself

	// closesAtOnce says that the turn's end is in hand and no exit is to be waited for.
	// The last round then reaches the books with the closed bill, which saves a write.
	closesAtOnce bool
}

func newFinal(c Chain, in <-chan []Msg) *final {
	f := &final{
		conn:    c.Connection,
		in:      in,
		writer:  newWriter(),
		outbox:  &outbox{stopped: true}, // nobody listens
		billing: billing{account: c.Account, event: c.Event},
	}
	if c.Stream != nil {
		f.outbox = &c.Stream.outbox
	}
	f.shutdown = newShutdown(f.beginPhase)
	f.gate.pass = f.act
	return f
}

func (f *final) run(ctx context.Context) Outcome {
	defer f.shutdown.stopTimer()
	done := ctx.Done()
	results := f.writer.results
	exited := f.conn.Exited()
	for f.in != nil || results != nil || exited != nil {
		in := f.in
		if f.outbox.behind() {
			in = nil
		}
		events, event := f.outbox.offer()
		f.billing.awaitCaller(!f.outbox.together && !f.outbox.stopped && (f.outbox.owesReply() || isCall(event)))
		select {
		case batch, ok := <-in:
			// A stage that gave up with the context must not seem to come first.
			if done != nil && ctx.Err() != nil {
				done = nil
				f.expire(ctx)
			}
			f.handleBatch(ctx, batch)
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
			f.outbox.taken()
		case reply := <-f.outbox.replies():
			f.reply(ctx, reply)
		case <-f.gate.expiry:
			f.gate.open()
		case <-exited:
			exited = nil
		case <-done:
			done = nil
			f.expire(ctx)
		case <-f.shutdown.expiry():
			f.shutdown.next()
		}
	}

	f.out.Failure = f.conclude(f.conn.Close())
	if f.writer.turnStarted {
		f.out.Event = f.billing.close(f.out, f.commands)
	}
	return f.out
}

func (f *final) handleBatch(ctx context.Context, batch []Msg) {
	if len(batch) > 0 && f.conn.Exited() == nil {
		end, isEnd := batch[len(batch)-1].(End)
		f.closesAtOnce = isEnd && end.Completed
	}
	for _, m := range batch {
		f.handle(ctx, m)
	}
}

func (f *final) handle(ctx context.Context, m Msg) {
	if shown := f.draft.follow(m); shown != nil {
		f.gate.add(shown)
	}
	switch m := m.(type) {
	case StartTurn:
		f.startTurn(m)
	case Command:
		f.gate.add(m)
	case Scope:
		f.out.Scope = m
		f.betweenTurns = false
	case *Call:
		if m.Accepted {
			f.out.Accepted = m
		}
		if len(m.Violations) > 0 {
			f.out.Rejected++
		}
	case Answer:
		f.out.Answer = string(m)
	case Item:
		f.out.Items = append(f.out.Items, m)
	case Echoed:
		f.unechoed = max(0, f.unechoed-1)
		f.settle()
	case RequestFailed:
		if m.Retried {
			f.lastRetry = m.Cause
		}
	case Pending:
		f.gate.shut()
	case Checkpoint:
		f.checkpoint(ctx, m)
	case Bill:
		f.bill(m)
	case Stop:
		f.shutdown.blind = m.Blind
		f.pause()
	case *Failure:
		f.fail(m)
	case End:
		f.end()
	}
}

func (f *final) startTurn(start StartTurn) {
	if start.Repair != "" && f.shutdown.phase != running {
		f.end() // the turn before was the last after all
		return
	}
	f.betweenTurns = start.Repair != ""
	f.gate.add(start)
}

func (f *final) end() {
	f.gate.open()
	unanswered := f.outbox.stop()
	if unanswered && f.out.Failure == nil {
		f.out.Failure = Failf(fault.MalformedMessage, "the turn ended while a tool call had no result")
	}
	f.ended = true
	f.shutdown.enter(closing)
}

// pause ends the run without a failure, unless it is ending already.
func (f *final) pause() {
	if f.shutdown.phase == running {
		f.shutdown.paused = true
	}
	f.shutdown.enter(settling)
}

// reply takes the consumer's result. One without a call asks for a pause.
func (f *final) reply(ctx context.Context, reply Reply) {
	if reply.Call == nil {
		f.pause()
		return
	}
	f.outbox.unanswered--
	if failure := f.checkAgain(ctx); failure != nil {
		f.fail(failure)
		return
	}
	f.unechoed++
	f.write(reply)
}

// act sends a stage's command or shows an event, unless the run is being stopped.
func (f *final) act(m Msg) {
	command, isCommand := m.(Command)
	if !isCommand {
		f.outbox.show(m)
	} else if f.shutdown.phase == running {
		f.write(command)
	}
}

func (f *final) write(command Command) {
	if f.writer.closing {
		return
	}
	_, startsTurn := command.(StartTurn)
	_, isReply := command.(Reply)
	if startsTurn || isReply {
		f.commands++
	}
	packet := f.conn.Encode(command)
	f.writer.add(packet, startsTurn)
	// The packet takes its place in the stream now, ahead of whatever it causes.
	f.outbox.queued(packet)
}

func (f *final) wrote(err error) {
	f.writer.finished(err)
	if err == nil {
		f.outbox.written++
	} else {
		// A failed write is not yet the run's failure: its cause may still be in the chain.
		f.shutdown.enter(closing)
	}
}
