// Package usage is the stage that turns what a transport reports into a bill. It is
// Terra's own plumbing: applications use package terra.
//
// Money has one rule, and it is decided here. Each provider request is one of three things:
//
//   - Refused. The provider turned it away, and it costs nothing.
//   - Reported. Its counts are known, and it is priced exactly.
//   - Lost. The provider may have accepted it, and never reported it. It makes the
//     bill partial, and counts at its estimate against every cap and budget.
package usage

import (
	"math/bits"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/pipeline"
)

// New returns a stage that takes the messages about usage, and emits a
// [pipeline.Bill] whenever the bill changes. It goes on after a failure. If a cap or a
// budget binds the run, limited is set, and the stage emits a [pipeline.Checkpoint]
// before each further request.
func New(p *pipeline.Policy, prices Prices, limited bool) pipeline.Stage {
	r := &reconciler{Policy: p, limited: limited, meter: newMeter(p, prices), calls: newCalls()}
	r.thread.based = !p.Resumed()
	return r.step
}

type reconciler struct {
	*pipeline.Policy
	limited bool
	emit    func(pipeline.Msg)

	meter   meter   // the requests that have ended
	request request // the one after them
	thread  thread
	calls   calls

	seesRequests bool // the transport emits Sent
	over         bool // it makes no further request
	awaited      int  // the turns and replies that it has waited for
	checked      int  // how many requests had ended at the latest checkpoint
}

func (r *reconciler) step(m pipeline.Msg, emit func(pipeline.Msg)) {
	r.emit = emit
	switch m := m.(type) {
	case pipeline.StartTurn:
		r.startTurn(m)
	case pipeline.Sent:
		r.sent(m)
	case pipeline.Accepted:
		r.accepted()
	case pipeline.WarmUp:
		r.meter.loseWarmUp()
	case pipeline.Served:
		r.meter.serve(m.Model)
	case pipeline.Output:
		r.output(m)
	case pipeline.Delta:
		r.delta(len(m))
	case pipeline.MessageEnd:
		r.grew(len(m.Text))
	case pipeline.Echoed:
		r.meter.results += int64(m.Bytes/bytesPerToken + m.Images*imageTokens)
		r.publish()
	case pipeline.Announced:
		r.announced(m.Call)
	case *pipeline.Call:
		r.call(m)
		return
	case pipeline.Counts:
		r.responseEnded(m.Tokens)
	case pipeline.Totals:
		r.totals(m)
	case pipeline.RequestFailed:
		r.requestFailed(m)
	case pipeline.End:
		r.end(m.Completed)
	}
	emit(m)
}

func (r *reconciler) startTurn(start pipeline.StartTurn) {
	if start.Repair != "" {
		r.closeRequest()
		r.calls.roundOver()
	}
	r.awaited++
	r.publish()
}

// delta publishes the bill whenever the output has doubled, so that the estimate keeps up.
func (r *reconciler) delta(size int) {
	before := r.request.outputBytes
	r.request.outputBytes += size
	if bits.Len(uint(r.request.outputBytes/outputTokens)) > bits.Len(uint(before/outputTokens)) {
		r.publish()
	}
}

func (r *reconciler) announced(call *pipeline.Call) {
	r.calls.announced[call.ID] = r.calls.responses
	if r.request.progress == ended && r.request.counts == nil {
		r.closeRequest() // that response had no counts, so no totals have closed it
	}
	r.request.called = true
	r.output(pipeline.Output{})
	r.grew(len(call.Arguments))
}

// grew takes the size of a whole item of the output, for an estimate.
func (r *reconciler) grew(size int) {
	r.request.itemBytes += size
	if size > outputTokens*bytesPerToken {
		r.publish()
	}
}

func (r *reconciler) call(call *pipeline.Call) {
	second := r.calls.add(call.ID, len(r.meter.rounds))
	if second && r.OneCall {
		failure := pipeline.Failf(fault.SeveralCalls, "the model called the tool more than once")
		failure.Call = call
		r.emit(failure)
		return
	}
	r.calls.accepted = r.calls.accepted || call.Accepted
	r.request.called = true
	r.checkAfterCall()
	if r.limited && r.request.awaiting() {
		r.emit(pipeline.Pending{})
	}
	r.emit(call)
}

func (r *reconciler) end(completed bool) {
	lacking := r.lacksUsage(completed)
	if completed {
		r.over = true
		r.closeRequest()
	}
	// A turn cannot complete, or give its result, without the requests for that.
	if (lacking || completed && len(r.meter.rounds) == 0) && r.meter.lost == 0 {
		r.lose()
	}
	r.publish()
	if lacking {
		r.emit(pipeline.Failf(fault.MissingUsage, "the turn completed, but one of its rounds reported no usage"))
	}
}

func (r *reconciler) publish() { r.emit(r.bill()) }

func (r *reconciler) bill() pipeline.Bill {
	meter := r.meter
	request := r.request
	if request.counts != nil {
		meter.add(*request.counts)
	}
	awaited := r.awaited
	// Nothing but a retry follows a lost request that has no call.
	mayFollow := !r.over && (!request.lost || request.called)
	sendsUnseen := !r.seesRequests && mayFollow
	return pipeline.Bill{
		Rounds:      meter.rounds,
		Total:       r.thread.shownTotal,
		Last:        r.thread.shownLast,
		ServedModel: meter.served,
		Awaiting:    request.awaiting(),
		SoFar:       meter.cost(),
		Final: func(commands int) pipeline.Cost {
			final := meter
			// While the transport waits for a command, it can make no request.
			mayBeUnderWay := sendsUnseen && commands >= awaited
			switch {
			case request.unreported(), mayBeUnderWay && !request.afterRefusal:
				final.lose(request)
			case mayBeUnderWay:
				// The transport is most likely waiting to retry, or being refused again.
				// An estimate here would let an outage spend every budget.
				final.inDoubt = true
			}
			return final.cost()
		},
	}
}
