package usage

import (
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/pipeline"
)

// maxRounds stops a model that loops on calls which the transport hides. It bounds a
// run of one call, repairs aside, and the rounds between two calls of any other.
const maxRounds = 8

// roundOver publishes the bill after a round, and applies the limits on rounds.
// problem is what is wrong with the round's counts, if anything.
func (r *reconciler) roundOver(problem string) {
	r.calls.since++
	r.publish()

	rounds := len(r.meter.rounds)
	made := r.calls.made
	idle := r.calls.since - min(1, made) // a call's own round may be reported after it
	// MaxCalls counts hidden calls, so it ends such a loop first.
	withinMaxCalls := r.MaxCalls > 0 && rounds <= r.MaxCalls+maxRounds
	switch {
	case r.OneCall && problem != "":
		failure := pipeline.Failf(fault.InvalidUsage, "invalid token usage: %s", problem)
		failure.Provisional = !r.seesRequests // Codex sends odd totals just before some provider errors
		r.emit(failure)
	case r.OneCall && !r.seesRequests && !r.calls.accepted && rounds >= made+2:
		r.emit(pipeline.Failf(fault.NoCall, "the model took %d rounds without a usable call", rounds))
	case r.OneCall && !r.seesRequests && rounds > maxRounds+max(0, made-1):
		r.emit(pipeline.Failf(fault.TooManyRounds, "the model took %d rounds", rounds))
	case idle > maxRounds && !withinMaxCalls:
		r.emit(pipeline.Failf(fault.TooManyRounds, "the model took %d rounds in a row without a usable call", idle))
	}
}

// lacksUsage reports whether a turn that gave its result has ended without the usage
// that the result must come with.
func (r *reconciler) lacksUsage(completed bool) bool {
	rounds := len(r.meter.rounds)
	lastIsMissing := r.request.lost || r.request.unreported()
	if r.OneRound { // its turn may have been interrupted on purpose
		return r.calls.accepted && (lastIsMissing || rounds == 0 && r.request.counts == nil)
	}
	return r.OneCall && completed && (lastIsMissing || rounds <= r.calls.rounds || r.calls.since == 0)
}

// checkAfterCall asks for a checkpoint once the round of a call has its cost, because
// the reply buys another.
func (r *reconciler) checkAfterCall() {
	unjudged := r.OneCall && len(r.calls.announced) > 0 // that call comes here again
	isLast := r.calls.accepted && (r.OneRound || r.Answer != nil)
	if !unjudged && !isLast && r.requestsEnded() > r.checked {
		r.checkpoint(r.calls.accepted)
	}
}

// checkpoint is of no use with a transport that shows its requests, which reserves
// money before each.
func (r *reconciler) checkpoint(answered bool) {
	if r.limited && !r.seesRequests {
		r.checked = r.requestsEnded()
		r.emit(pipeline.Checkpoint{Bill: r.bill(), Answered: answered})
	}
}

func (r *reconciler) requestsEnded() int {
	n := len(r.meter.rounds) + r.meter.lost
	if r.request.counts != nil {
		n++
	}
	return n
}
