package pipeline

import (
	"context"
	"maps"
	"time"

	"github.com/codex-terra/terra/ledger"
)

// billing keeps a run's account up to date.
type billing struct {
	account Account
	event   ledger.Event
	waiting bool // as the account was last told
}

func (b *billing) awaitCaller(waiting bool) {
	if waiting != b.waiting {
		b.waiting = waiting
		b.account.AwaitCaller(waiting)
	}
}

func (f *final) bill(bill Bill) {
	f.out.Bill = bill
	if !f.closesAtOnce {
		f.billing.report(f.out)
	}
	if !bill.Awaiting {
		f.gate.open()
	}
	f.settle()
}

// checkpoint stops a run that may spend no more. It waits for the ledger, and the
// round's calls and replies wait with it.
func (f *final) checkpoint(ctx context.Context, c Checkpoint) {
	f.checksLimits = true
	f.out.Bill = c.Bill
	f.billing.report(f.out)
	if f.shutdown.phase != running {
		return
	}
	if failure := f.billing.account.Continue(ctx, c.Answered); failure != nil {
		f.fail(failure)
	}
}

// checkAgain comes before a round's last reply, which buys the next request: a budget may
// have been spent while the tools worked. Only a consumer that takes its calls together
// keeps their results itself. Any other would lose the one that is held back.
func (f *final) checkAgain(ctx context.Context) *Failure {
	if !f.checksLimits || !f.outbox.together || f.outbox.owesReply() {
		return nil
	}
	return f.billing.account.Continue(ctx, false)
}

// report passes the bill on if a request has been added to it.
func (b *billing) report(out Outcome) {
	if len(out.Bill.Rounds) == len(b.event.Rounds) && out.Bill.SoFar.LostRequests == b.event.LostRequests {
		return
	}
	b.update(out, out.Bill.SoFar)
	b.account.Report(b.event)
}

// close is the only place where a run is billed.
func (b *billing) close(out Outcome, commands int) *ledger.Event {
	b.update(out, out.Bill.Final(commands))
	b.event.Outcome = ledger.OutcomeOK
	if out.Failure != nil {
		b.event.Outcome = string(out.Failure.Reason)
	}
	b.account.Close(b.event)
	return new(b.event)
}

func (b *billing) update(out Outcome, cost Cost) {
	e := &b.event
	e.Duration = time.Since(e.Time)
	e.ThreadID = out.Scope.ThreadID
	e.TurnID = out.Scope.TurnID
	e.Login = out.Scope.Login
	e.ServedModel = out.Bill.ServedModel
	e.Rounds = out.Bill.Rounds
	e.Usage = maps.Clone(cost.Usage)
	e.Completeness = cost.Completeness
	e.LostRequests = cost.LostRequests
	e.EstimatedCents = cost.EstimatedCents
}
