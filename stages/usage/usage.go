// Package usage is the stage that turns Codex's cumulative token counts into
// priced rounds, each counted once.
package usage

import (
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

// maxRounds stops a model that loops on calls which Codex hides. It bounds a
// strict run, repairs aside, and the rounds between two calls of any other.
const maxRounds = 8

// Config is the policy of one run.
type Config struct {
	Tariff  Tariff // nil if the model has no price
	Strict  bool   // the run has one tool call, and usage that does not reconcile fails it
	Resumed bool   // the thread's counts do not start at zero
}

// New returns a stage that takes the frames about usage, and emits a
// [pipeline.Bill] whenever the bill changes. It goes on after a failure.
func New(c Config) pipeline.Stage {
	return (&reconciler{Config: c, based: !c.Resumed}).step
}

type reconciler struct {
	Config
	emit func(pipeline.Msg)

	bill  pipeline.Bill
	total counts // the cumulative counts that the next round adds to
	based bool   // total is known
	gap   bool   // some usage was lost
	// doubtful: the only round so far may be the previous turn's last. See rebase.
	doubtful bool

	// The round that the next update will report.
	output     bool           // the model has produced something
	finished   bool           // the provider has finished it
	unreported bool           // Codex has closed it without counts
	early      *ledger.Counts // its counts, from a raw event

	rawRounds   int
	calls       int
	sinceCall   int // rounds
	accepted    bool
	turnIsWhole bool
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
		if total, _, ok := parseUpdate(m.Params); ok && !r.based {
			r.total, r.based = total, true
		}
		return
	case pipeline.Output:
		r.doubtful = false
		if !r.output {
			r.output = true
			r.publish()
		}
		return
	case *pipeline.Call:
		r.calls++
		r.sinceCall = 0
		r.accepted = r.accepted || m.Accepted
	case pipeline.Retry:
		r.requestFailed()
	case *pipeline.Failure:
		if m.Provider != nil {
			r.requestFailed()
		}
	case pipeline.End:
		r.end(m.Completed)
	}
	emit(m)
}

func parseUpdate(params []byte) (total counts, last *counts, ok bool) {
	var p struct {
		Usage struct {
			Total wireCounts `json:"total"`
			Last  wireCounts `json:"last"`
		} `json:"tokenUsage"`
	}
	if json.Unmarshal(params, &p) != nil {
		return counts{}, nil, false
	}
	if c, ok := p.Usage.Last.counts(); ok {
		last = &c
	}
	total, ok = p.Usage.Total.counts()
	return total, last, ok
}

func (r *reconciler) update(params []byte) {
	total, last, ok := parseUpdate(params)
	r.doubtful = false
	if ok && !r.based {
		r.rebase(total, last)
	}
	if ok && total == r.total {
		// A repeat closes a round that had no usage of its own.
		r.unreported = r.output && r.early == nil
		r.gap = r.gap || r.unreported
		return
	}

	r.output, r.finished, r.unreported, r.early = false, false, false, nil
	round, monotonic := total.minus(r.total)
	problem := ""
	switch {
	case !ok || last == nil:
		problem = "a count is missing or out of range"
	case !monotonic:
		problem = "a total fell"
	case round != *last:
		problem = "the latest round is not the growth of the totals"
	case !round.addsUp():
		problem = "the counts of a round contradict one another"
	default:
		r.bill.Rounds = append(r.bill.Rounds, round.Counts)
		r.bill.Usage = r.bill.Usage.Add(r.Tariff.price(round.Counts))
	}
	if ok && last != nil {
		r.bill.Total, r.bill.Last = total.Counts, last.Counts
	}
	// The base never moves down, or a stale update could be billed again.
	if ok && monotonic {
		r.total = total
	}
	r.gap = r.gap || problem != ""
	r.sinceCall++
	r.publish()
	r.enforce(problem)
}

// rebase finds where a resumed thread's counts stood, when Codex did not replay
// them. The first update is either this turn's first round, or the old figures
// repeated after a failed request. Without output it must be the second; with
// output, only the failure that follows it tells. But a thread that has used
// nothing has nothing to replay, so a lone round with a call is beyond doubt, and
// a failure after it is the next request's.
func (r *reconciler) rebase(total counts, last *counts) {
	r.total, r.based = total, true
	if !r.output || last == nil {
		return
	}
	if before, ok := total.minus(*last); ok {
		r.total, r.doubtful = before, before != counts{} || r.calls == 0
	}
}

func (r *reconciler) enforce(problem string) {
	rounds := len(r.bill.Rounds)
	idle := r.sinceCall - min(1, r.calls) // a call's own round is reported after it
	switch {
	case r.Strict && problem != "":
		failure := pipeline.Failf(fault.InvalidUsage, "invalid token usage: %s", problem)
		failure.Provisional = true // Codex sends odd counts just before some provider errors
		r.emit(failure)
	case r.Strict && !r.accepted && rounds >= r.calls+2:
		r.emit(pipeline.Failf(fault.NoCall, "the model took %d rounds without a usable call", rounds))
	case r.Strict && rounds > maxRounds+max(0, r.calls-1):
		r.emit(pipeline.Failf(fault.TooManyRounds, "the model took %d rounds", rounds))
	case idle > maxRounds:
		r.emit(pipeline.Failf(fault.TooManyRounds, "the model took %d rounds in a row without a usable call", idle))
	}
}

// rawCompleted takes the end of a provider response. Its counts stand in for
// the update that should follow, in case Codex dies before sending that.
func (r *reconciler) rawCompleted(params []byte) {
	var p struct {
		Usage wireCounts `json:"usage"`
	}
	err := json.Unmarshal(params, &p)
	c, ok := p.Usage.counts()
	if err != nil || !ok || !c.addsUp() {
		r.gap = true
	} else if r.rawRounds++; r.rawRounds > len(r.bill.Rounds) && c.total > 0 {
		r.early = &c.Counts
	}
	r.finished = true
	r.publish()
}

func (r *reconciler) requestFailed() {
	if r.doubtful {
		r.bill.Rounds, r.bill.Usage, r.doubtful, r.gap = nil, nil, false, true
	}
	r.gap = r.gap || r.output
	r.output, r.finished = false, false
	r.publish()
}

func (r *reconciler) end(completed bool) {
	r.turnIsWhole = completed
	r.publish()
	if r.Strict && completed && (len(r.bill.Rounds) <= r.calls || r.sinceCall == 0 || r.unreported) {
		r.emit(pipeline.Failf(fault.MissingUsage, "the turn completed, but Codex reported no usage for one of its rounds"))
	}
}

func (r *reconciler) publish() {
	bill := r.bill
	bill.Rounds = slices.Clip(bill.Rounds)
	bill.Awaiting = r.output && !r.finished
	bill.Complete = r.turnIsWhole && !r.gap && !r.output && r.early == nil
	if r.early != nil {
		bill.Rounds = append(bill.Rounds, *r.early)
		bill.Usage = bill.Usage.Add(r.Tariff.price(*r.early))
	}
	r.emit(bill)
}
