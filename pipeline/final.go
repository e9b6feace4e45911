package pipeline

import (
	"context"
	"errors"
	"time"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/ledger"
)

// final is the last stage. It alone acts: it writes, stops the process, feeds
// the stream and records the bill.
type final struct {
	Chain
	in     <-chan []Msg
	writer *writer
	out    Outcome

	ended     bool // End has arrived
	lastRetry string

	phase   phase
	hurried bool // the context has ended
	timer   *time.Timer
}

func newFinal(c Chain, in <-chan []Msg) *final {
	f := &final{Chain: c, in: in, writer: newWriter(), timer: time.NewTimer(time.Hour)}
	f.timer.Stop()
	return f
}

func (f *final) run(ctx context.Context) Outcome {
	defer f.timer.Stop()
	done, results, exited := ctx.Done(), f.writer.results, f.Process.Exited()
	for f.in != nil || results != nil || exited != nil {
		in, events, event, replies := f.offers()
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
				f.enter(closing)
			}
		case err, ok := <-results:
			if ok {
				f.wrote(err)
			} else {
				results = nil
			}
		case events <- event:
			f.Stream.advance()
		case line := <-replies:
			f.Stream.unanswered = false
			f.write(Write{Line: line})
		case <-exited:
			exited = nil
		case <-done:
			done = nil
			f.expire(ctx)
		case <-f.timer.C:
			f.enter(f.phase + 1)
		}
	}
	f.judge()
	f.record()
	return f.out
}

// offers returns the channels that are worth selecting on; the others are nil.
func (f *final) offers() (in <-chan []Msg, events chan<- Msg, event Msg, replies <-chan []byte) {
	s := f.Stream
	if s == nil {
		return f.in, nil, nil, nil
	}
	if f.phase != running || s.size < outboxLimit {
		in = f.in
	}
	if event = s.next(); event != nil {
		events = s.events
	}
	if f.phase == running {
		replies = s.replies
	}
	return in, events, event, replies
}

func (f *final) handle(m Msg) {
	switch m := m.(type) {
	case Write:
		if f.phase == running {
			f.write(m)
		}
	case Delta:
		f.show(m)
	case *Call:
		if m.Accepted {
			f.out.Accepted = m
		}
		f.show(m)
	case Answer:
		f.out.Answer = string(m)
	case Scope:
		f.out.Scope = m
	case Retry:
		f.lastRetry = m.Cause
	case Bill:
		f.out.Bill = m
		f.settle()
	case *Failure:
		f.fail(m)
	case End:
		if f.phase == running && f.Stream != nil && f.Stream.stop() {
			f.fail(Failf(fault.Malformed, "the turn ended while a tool call had no result"))
		}
		f.ended = true
		f.enter(closing)
	}
}

func (f *final) show(m Msg) {
	if f.Stream != nil && f.phase == running {
		f.Stream.add(m)
	}
}

func (f *final) write(w Write) {
	// The line takes its place in the stream now, ahead of whatever it causes.
	if f.writer.add(w) && f.Stream != nil {
		f.Stream.add(w)
	}
}

func (f *final) wrote(err error) {
	f.writer.finished(err)
	if f.Stream != nil {
		f.Stream.written = f.writer.written
	}
	// A failed write is not yet the verdict: its cause may still be in the chain.
	if err != nil {
		f.enter(closing)
	}
}

func (f *final) fail(failure *Failure) {
	switch first := f.out.Failure; {
	case first == nil && f.phase >= killed && failure.Reason == fault.Process:
		return // a line that we cut ourselves
	case first == nil, first.Provisional && failure.Provider != nil:
		f.out.Failure = failure
	}
	f.enter(settling)
}

func (f *final) expire(ctx context.Context) {
	failure := Failf(fault.Canceled, "canceled")
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		failure = Failf(fault.Timeout, "timed out %s", f.activity())
	}
	if f.lastRetry != "" {
		failure.Message += "; the last provider error was: " + f.lastRetry
	}
	failure.Cause = errors.Join(ctx.Err(), context.Cause(ctx))
	f.hurry()
	f.fail(failure)
}

func (f *final) activity() string {
	switch {
	case f.ended:
		return "while Codex was shutting down"
	case f.out.Scope.TurnID == "":
		return "while Codex was starting"
	case f.Stream != nil && f.Stream.unanswered:
		return "while a tool call had no result"
	}
	return "during the turn"
}

// judge closes the process and blames it for whatever is still unexplained.
func (f *final) judge() {
	stderr, exit := f.Process.Close()
	switch {
	case f.out.Failure != nil:
	case !f.ended:
		f.out.Failure = Failf(fault.Process, "the connection to Codex ended before the turn did")
	case f.writer.err != nil:
		f.out.Failure = Failf(fault.Process, "could not write to Codex")
	case exit != nil && f.phase < killed:
		f.out.Failure = Failf(fault.Process, "the turn completed, but Codex did not shut down cleanly")
	default:
		return
	}
	failure := f.out.Failure
	if failure.Reason == fault.Process && exit != nil {
		failure.Message += " (" + exit.Error() + ")"
		failure.Cause = exit
	}
	if failure.Reason == fault.Process || failure.Reason == fault.Timeout {
		f.out.Stderr = stderr
	}
}

// record is the only place where a run is billed.
func (f *final) record() {
	if !f.writer.turnStarted {
		return
	}
	e, bill := f.Event, f.out.Bill
	e.Duration = time.Since(e.Time)
	e.ThreadID, e.TurnID = f.out.Scope.ThreadID, f.out.Scope.TurnID
	e.Usage, e.Rounds = bill.Usage, bill.Rounds
	switch {
	case len(bill.Rounds) == 0:
		e.Completeness = ledger.Unknown
	case bill.Complete:
		e.Completeness = ledger.Complete
	default:
		e.Completeness = ledger.Partial
	}
	e.Outcome = ledger.OutcomeOK
	if f.out.Failure != nil {
		e.Outcome = string(f.out.Failure.Reason)
	}
	f.Ledger.Record(e)
	f.out.Event = &e
}
