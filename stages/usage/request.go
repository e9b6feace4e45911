package usage

import (
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

// progress is how far a request has come.
type progress int

const (
	unseen    progress = iota // nothing is known of it
	sent                      // it is on its way
	producing                 // the model has output
	ended                     // its response has ended
)

// request is the provider request that the next counts will report.
type request struct {
	progress    progress
	outputBytes int           // as they came, piece by piece
	itemBytes   int           // of its whole messages and calls
	most        pipeline.Sent // what it can have used
	called      bool          // it has a call, so another request follows

	counts *ledger.Counts // from the end of its response; the thread's totals have yet to confirm them
	odd    bool           // its totals do not reconcile, which a failure may yet explain
	lost   bool           // the meter has it as lost

	afterRefusal bool // it is the retry of one that was refused
}

// awaiting reports whether the provider is known to be at work on the request.
func (q request) awaiting() bool { return q.progress == producing && !q.lost && !q.odd }

// unreported reports whether the request would be lost if the run ended now.
func (q request) unreported() bool {
	return (q.progress != unseen || q.odd) && q.counts == nil && !q.lost
}

func (r *reconciler) sent(m pipeline.Sent) {
	r.closeRequest()
	r.seesRequests = true
	r.request.progress = sent
	r.request.most = m
	r.publish()
}

// accepted settles the doubt that follows a refusal. Any other request that may be under
// way counts as lost already.
func (r *reconciler) accepted() {
	if r.request.afterRefusal && r.request.progress == unseen {
		r.request.progress = sent
	}
}

func (r *reconciler) output(m pipeline.Output) {
	if m.NeedsReply {
		r.awaited++
	}
	r.thread.doubtful = false
	if r.seesRequests && r.request.progress == unseen {
		return // it is of a response that has been counted
	}
	if r.request.odd || r.request.lost && r.request.progress == producing {
		r.closeRequest()
	}
	begins := r.request.progress < producing
	if begins {
		r.request.progress = producing
		r.meter.reading = r.meter.results
	}
	if begins || m.NeedsReply {
		r.publish()
	}
}

// responseEnded takes the counts of a whole response. With a transport that reports
// totals, they stand in for those, in case it dies before it sends them.
func (r *reconciler) responseEnded(tokens *pipeline.Tokens) {
	r.calls.responses++
	valid := inRange(tokens) && addsUp(*tokens)
	usable := valid && tokens.Sum > 0
	if usable && !r.seesRequests {
		r.thread.responses++
		if r.thread.responses <= len(r.meter.rounds) {
			return // the totals came first
		}
	}
	if r.request.odd || r.request.lost && r.request.progress == ended {
		r.closeRequest()
	}
	r.request.progress = ended
	if usable {
		r.request.counts = &tokens.Counts
	} else if !valid {
		r.lose()
	}

	if r.seesRequests {
		r.closeRequest()
		r.roundOver(problemOf(tokens))
		return
	}
	if r.request.called {
		r.checkAfterCall() // ahead of the bill, which lets the round's replies go
	}
	r.publish()
}

func (r *reconciler) requestFailed(m pipeline.RequestFailed) {
	r.request.outputBytes = max(r.request.outputBytes, int(m.OutputTokens)*bytesPerToken)
	if r.request.progress == ended && !r.request.odd {
		r.closeRequest() // the failure is the next request's
	}
	switch {
	case r.thread.doubtful:
		r.meter.forgetRounds()
		r.lose()
	case r.thread.cut != nil:
		r.meter.add(*r.thread.cut)
		r.thread.shownLast = *r.thread.cut
		r.thread.responses++
	case !m.Refused || r.request.progress >= producing:
		r.lose()
	}
	r.thread.doubtful = false
	r.thread.cut = nil
	r.request = request{afterRefusal: m.Refused && r.request.progress < producing}
	r.over = !m.Retried
	r.calls.roundOver()
	if m.Retried {
		r.checkpoint(false)
	}
	r.publish()
}

// closeRequest moves the request to the meter, as reported or as lost.
func (r *reconciler) closeRequest() {
	if r.request.counts != nil {
		r.meter.add(*r.request.counts)
	} else if r.request.unreported() {
		r.lose()
	}
	r.request = request{}
	r.thread.cut = nil
}

func (r *reconciler) lose() {
	if !r.request.lost {
		r.request.lost = true
		r.meter.lose(r.request)
	}
}
