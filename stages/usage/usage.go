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

// maxRounds stops a model that loops on calls which Codex hides. It bounds a run
// of one call, repairs aside, and the rounds between two calls of any other.
const maxRounds = 8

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
		r.output()
		return
	case pipeline.Output:
		r.output()
		return
	case *pipeline.Call:
		if r.calls.add(m.ID) && r.OneCall {
			failure := pipeline.Failf(fault.SeveralCalls, "the model called the tool more than once")
			failure.Call = m
			emit(failure)
			return
		}
		r.calls.accepted = r.calls.accepted || m.Accepted
	case pipeline.Retry:
		r.requestFailed()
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

func (r *reconciler) output() {
	r.thread.doubtful = false
	if r.round.progress == silent {
		r.round.progress = producing
		r.publish()
	}
}

// enforce applies the limits on rounds, after an update.
func (r *reconciler) enforce(problem string) {
	rounds, made := len(r.bill.Rounds), r.calls.made
	idle := r.calls.since - min(1, made) // a call's own round is reported after it
	switch {
	case r.OneCall && problem != "":
		failure := pipeline.Failf(fault.InvalidUsage, "invalid token usage: %s", problem)
		failure.Provisional = true // Codex sends odd counts just before some provider errors
		r.emit(failure)
	case r.OneCall && !r.calls.accepted && rounds >= made+2:
		r.emit(pipeline.Failf(fault.NoCall, "the model took %d rounds without a usable call", rounds))
	case r.OneCall && rounds > maxRounds+max(0, made-1):
		r.emit(pipeline.Failf(fault.TooManyRounds, "the model took %d rounds", rounds))
	case idle > maxRounds && (r.MaxCalls == 0 || rounds > r.MaxCalls+maxRounds): // that limit counts hidden calls
		r.emit(pipeline.Failf(fault.TooManyRounds, "the model took %d rounds in a row without a usable call", idle))
	}
}

func (r *reconciler) requestFailed() {
	if r.thread.doubtful {
		r.bill.Rounds, r.bill.Usage, r.thread.doubtful, r.gap = nil, nil, false, true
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
		return r.calls.accepted && (len(r.bill.Rounds) == 0 || r.round != round{})
	}
	return r.OneCall && completed && (len(r.bill.Rounds) <= r.calls.made || r.calls.since == 0 || r.round.progress == unreported)
}

// turnOver closes a turn that another may follow. Totals go on across the two.
func (r *reconciler) turnOver() {
	if r.round != (round{}) {
		if r.round.early != nil {
			r.add(*r.round.early)
		}
		r.gap, r.round = true, round{}
	}
	r.calls.roundOver()
	r.publish()
}

func (r *reconciler) publish() {
	bill := r.bill
	bill.Rounds = slices.Clip(bill.Rounds)
	bill.Awaiting = r.round.progress == producing
	bill.Reconciled = !r.gap && r.round == round{}
	bill.Complete = r.completed && bill.Reconciled
	if early := r.round.early; early != nil {
		bill.Rounds = append(bill.Rounds, *early)
		bill.Usage = bill.Usage.Add(r.tariff.price(*early))
	}
	r.emit(bill)
}
