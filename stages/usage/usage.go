// Package usage is the stage that turns Codex's cumulative token counts into
// priced rounds, each counted once. Every rule about rounds is here. It is Terra's
// own plumbing: applications use package terra.
package usage

import (
	"slices"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/pipeline"
)

// For returns a stage that takes the frames about usage, and emits a
// [pipeline.Bill] whenever the bill changes. It goes on after a failure. A nil
// tariff leaves the bill unpriced.
func For(p *flow.Policy, tariff Tariff) pipeline.Stage {
	return (&reconciler{Policy: p, tariff: tariff, calls: newCalls(), thread: thread{based: !p.Resumed()}}).step
}

type reconciler struct {
	*flow.Policy
	tariff Tariff
	emit   func(pipeline.Msg)

	bill   pipeline.Bill // of the rounds that Codex has reported
	thread thread
	round  round
	calls  calls

	rawRounds int  // responses that ended with counts
	gap       bool // some usage was lost
	completed bool // the turn
}

func (r *reconciler) step(m pipeline.Msg, emit func(pipeline.Msg)) {
	r.emit = emit
	switch m := m.(type) {
	case *pipeline.Frame:
		if m.Method == codex.RawCompleted {
			r.rawCompleted(m.Params)
		} else {
			r.update(m.Params)
		}
		return
	case pipeline.Replay:
		r.replay(m.Params)
		return
	case flow.Announced:
		r.calls.announced[m.CallID] = r.calls.responses
		if r.round.progress == finished && r.round.early == nil {
			r.round = round{} // that response had no counts, so no update has closed it
		}
		r.round.called = true
		r.output()
	case pipeline.Output:
		r.output()
		return
	case *pipeline.Call:
		r.call(m)
		return
	case pipeline.Retry:
		r.requestFailed()
		r.enforceCap()
	case *pipeline.Failure:
		if m.Provider != nil {
			r.requestFailed()
		}
	case flow.Again:
		r.turnOver()
	case pipeline.End:
		r.end(m.Completed)
	}
	emit(m)
}

func (r *reconciler) call(call *pipeline.Call) {
	if r.calls.add(call.ID, len(r.bill.Rounds)) && r.OneCall {
		failure := pipeline.Failf(fault.SeveralCalls, "the model called the tool more than once")
		failure.Call = call
		r.emit(failure)
		return
	}
	r.calls.accepted = r.calls.accepted || call.Accepted
	r.round.called = true
	r.enforceCap()
	r.holdForCap()
	r.emit(call)
}

func (r *reconciler) output() {
	r.thread.doubtful = false
	if r.round.progress == silent {
		r.round.progress = producing
		r.publish()
	}
}

func (r *reconciler) requestFailed() {
	if r.thread.doubtful {
		r.bill.Rounds, r.bill.Usage, r.thread.doubtful, r.gap = nil, nil, false, true
	}
	if cut := r.thread.cut; cut != nil {
		r.add(*cut)
		r.bill.Last, r.thread.cut = *cut, nil
	}
	r.gap = r.gap || r.round.progress != silent
	if r.round.progress != unreported {
		r.round.progress = silent
	}
	r.calls.roundOver()
	r.publish()
}

func (r *reconciler) end(completed bool) {
	r.completed = completed
	r.publish()
	if r.lacksUsage(completed) {
		r.emit(pipeline.Failf(fault.MissingUsage, "the turn completed, but Codex reported no usage for one of its rounds"))
	}
}

// lacksUsage reports whether a turn that gave its result has ended without the usage
// that the result must come with.
func (r *reconciler) lacksUsage(completed bool) bool {
	if r.OneRound { // its turn may have been interrupted on purpose
		return r.calls.accepted && (len(r.bill.Rounds) == 0 || r.round.pending())
	}
	return r.OneCall && completed && (len(r.bill.Rounds) <= r.calls.rounds || r.calls.since == 0 || r.round.progress == unreported)
}

// turnOver closes a turn that another may follow. Totals go on across the two.
func (r *reconciler) turnOver() {
	if r.round.pending() {
		if r.round.early != nil {
			r.add(*r.round.early)
		}
		r.gap = true
	}
	r.round = round{} // the answer that stood for a call is no part of the next
	r.calls.roundOver()
	r.publish()
}

func (r *reconciler) publish() { r.emit(r.current()) }

func (r *reconciler) current() pipeline.Bill {
	bill := r.bill
	bill.Rounds = slices.Clip(bill.Rounds)
	bill.Awaiting = r.round.progress == producing
	bill.Reconciled = !r.gap && !r.round.pending()
	bill.Complete = r.completed && bill.Reconciled
	if early := r.round.early; early != nil {
		bill.Rounds = append(bill.Rounds, *early)
		bill.Usage = bill.Usage.Add(r.tariff.price(*early))
	}
	return bill
}
