package usage

import (
	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/ledger"
)

// thread is where the cumulative counts stand.
type thread struct {
	total counts // what the next round adds to
	based bool   // total is known

	// doubtful: the only round so far may be the previous turn's last. See rebase.
	doubtful bool

	// cut is the growth of the latest update, if that left "last" as it was. Codex
	// reports a response that stopped short in this way, and then the failure.
	cut *ledger.Counts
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

func (r *reconciler) replay(params []byte) {
	if total, last, ok := parseUpdate(params); ok && !r.thread.based {
		r.thread = thread{total: total, based: true}
		r.note(total, last)
	}
}

// note keeps the thread's counts for the caller.
func (r *reconciler) note(total counts, last *counts) {
	if last != nil {
		r.bill.Total, r.bill.Last = total.Counts, last.Counts
	}
}

func (r *reconciler) update(params []byte) {
	total, last, ok := parseUpdate(params)
	r.thread.doubtful = false
	r.calls.roundOver()
	if ok && !r.thread.based {
		r.rebase(total, last)
	}
	if ok && total == r.thread.total {
		// A repeat closes a round that had no usage of its own.
		if r.round.progress != silent && r.round.early == nil {
			r.round.progress, r.gap = unreported, true
		}
		return
	}

	called := r.round.called
	r.round, r.thread.cut = round{}, nil
	growth, monotonic := total.minus(r.thread.total)
	problem := ""
	switch {
	case !ok || last == nil:
		problem = "a count is missing or out of range"
	case !monotonic:
		problem = "a total fell"
	case growth != *last:
		problem = "the latest round is not the growth of the totals"
		if last.Counts == r.bill.Last && growth.addsUp() {
			r.thread.cut = &growth.Counts
		}
	case !growth.addsUp():
		problem = "the counts of a round contradict one another"
	default:
		r.add(growth.Counts)
	}
	if ok {
		r.note(total, last)
	}
	// The base never moves down, or a stale update could be billed again.
	if ok && monotonic {
		r.thread.total = total
	}
	r.gap = r.gap || problem != ""
	r.calls.since++
	r.publish()
	r.enforce(problem)
	if called {
		r.enforceCap()
	}
}

func (r *reconciler) add(c ledger.Counts) {
	r.bill.Rounds = append(r.bill.Rounds, c)
	r.bill.Usage = r.bill.Usage.Add(r.tariff.price(c))
}

// rebase finds where a resumed thread's counts stood, when Codex did not replay
// them. The first update is either this turn's first round, or the old figures
// repeated after a failed request. Without output it must be the second; with
// output, only the failure that follows it tells. But a thread that has used
// nothing has nothing to replay, so a lone round with a call is beyond doubt, and
// a failure after it is the next request's.
func (r *reconciler) rebase(total counts, last *counts) {
	r.thread = thread{total: total, based: true}
	r.note(total, last)
	if r.round.progress == silent || last == nil {
		return
	}
	if before, ok := total.minus(*last); ok {
		r.thread.total, r.thread.doubtful = before, before != counts{} || r.calls.made == 0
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
	r.calls.responses++
	if err != nil || !ok || !c.addsUp() {
		r.gap = true
	} else if c.total > 0 {
		if r.rawRounds++; r.rawRounds <= len(r.bill.Rounds) {
			return // the update came first
		}
		r.round.early = &c.Counts
	}
	r.round.progress = finished
	if r.round.called {
		r.enforceCap() // ahead of the bill, which lets the round's replies go
	}
	r.publish()
}
