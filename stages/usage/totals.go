package usage

import (
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

// thread is where the running totals stand, for a transport that reports them.
type thread struct {
	total     pipeline.Tokens // what the next round adds to
	based     bool            // total is known
	responses int             // that ended with counts

	shownTotal, shownLast ledger.Counts // for the caller

	// doubtful: the only round so far may be the previous turn's last. See rebase.
	doubtful bool

	// cut is the growth of the latest totals, if they left Last as it was. Codex reports
	// a response that stopped short in this way, and then the failure.
	cut *ledger.Counts
}

func (t *thread) show(m pipeline.Totals) {
	if m.Total != nil && m.Last != nil {
		t.shownTotal = m.Total.Counts
		t.shownLast = m.Last.Counts
	}
}

func (r *reconciler) totals(m pipeline.Totals) {
	if !inRange(m.Total) {
		m.Total = nil
	}
	if !inRange(m.Last) {
		m.Last = nil
	}
	needsBase := m.Total != nil && !r.thread.based
	if m.Replayed {
		if needsBase {
			r.thread.setBase(m)
			r.meter.context = r.thread.shownLast.Input + r.thread.shownLast.Output
			r.publish()
		}
		return
	}

	r.thread.doubtful = false
	r.calls.roundOver()
	if needsBase {
		r.rebase(m)
	}
	if m.Total != nil && *m.Total == r.thread.total {
		// A repeat closes a request that had no usage of its own.
		if r.request.unreported() && !r.request.odd {
			r.lose()
			r.publish()
		}
		return
	}
	r.reconcile(m)
}

// reconcile takes totals that have moved.
func (r *reconciler) reconcile(m pipeline.Totals) {
	if r.request.odd {
		r.closeRequest()
	}
	called := r.request.called
	problem := r.thread.advance(m)
	if problem == "" {
		r.meter.add(m.Last.Counts)
		r.request = request{}
	} else {
		r.request.counts = nil
		r.request.odd = true
	}
	r.roundOver(problem)
	if called {
		r.checkAfterCall()
	}
}

// advance moves the totals on. It returns why Last is not the round that moved them,
// or the empty string if it is.
func (t *thread) advance(m pipeline.Totals) (problem string) {
	const unreadable = "a count is missing or out of range"
	if m.Total == nil {
		return unreadable
	}
	lastBefore := t.shownLast
	t.show(m)
	growth, monotonic := minus(*m.Total, t.total)
	// The base never moves down, or stale totals could be billed again.
	if monotonic {
		t.total = *m.Total
	}
	switch {
	case m.Last == nil:
		return unreadable
	case !monotonic:
		return "a total fell"
	case growth != *m.Last:
		if m.Last.Counts == lastBefore && addsUp(growth) {
			t.cut = &growth.Counts
		}
		return "the latest round is not the growth of the totals"
	}
	return problemOf(&growth)
}

func (t *thread) setBase(m pipeline.Totals) {
	t.total = *m.Total
	t.based = true
	t.show(m)
}

// rebase finds where a resumed thread's totals stood, when they were not replayed.
// The first totals are either this turn's first round, or the old figures repeated
// after a failed request. Without output they must be the second. With output, only
// a failure that follows tells. But a thread that has used nothing has nothing to
// replay, so a lone round with a call is beyond doubt.
func (r *reconciler) rebase(m pipeline.Totals) {
	r.thread.setBase(m)
	if r.request.progress == unseen || m.Last == nil {
		return
	}
	if before, ok := minus(*m.Total, *m.Last); ok {
		r.thread.total = before
		r.thread.doubtful = before != pipeline.Tokens{} || r.calls.made == 0
	}
}
