package usage

import (
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/pipeline"
)

// maxRounds stops a model that loops on calls which Codex hides. It bounds a run
// of one call, repairs aside, and the rounds between two calls of any other.
const maxRounds = 8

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

// holdForCap comes before a call. Only a new thread has the raw events that give a
// round's cost before its calls are answered.
func (r *reconciler) holdForCap() {
	if !r.MaxCents.IsZero() && !r.Resumed() && r.round.progress == producing {
		r.emit(flow.Hold{})
	}
}

// enforceCap is for the end of a round that another would follow.
func (r *reconciler) enforceCap() {
	// In a run of one round, only an invalid call leads to another.
	if r.MaxCents.IsZero() || r.OneRound && (r.calls.accepted || len(r.calls.announced) > 0) {
		return
	}
	if cents, _ := r.current().Usage.Cents(); cents.GreaterThan(r.MaxCents) {
		r.emit(pipeline.Failf(fault.OverCap, "the run has cost %s cents, and MaxCents is %s", cents, r.MaxCents))
	}
}
