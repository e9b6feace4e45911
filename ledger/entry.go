package ledger

import (
	"context"
	"errors"

	"github.com/shopspring/decimal"
)

// Entry is the place in the books of a run in flight. It must be ended by Close or
// Withdraw, which Shutdown waits for. After that its methods change nothing. They are
// safe for concurrent use.
type Entry struct {
	ledger    *Ledger
	first     *Event // as Begin had it
	admission *Admission
	nested    bool // another run may be waiting for it

	// Guarded by ledger.mu.
	run      run
	reported bool // it is in ledger.reports
	awaiting bool // it is counted in ledger.awaiting
	ended    bool

	// wasAbandoned says that another process closed it, and this one has opened it again.
	// It belongs to the transaction in progress.
	wasAbandoned bool
}

// A run is an entry as of one moment.
type run struct {
	bill     *Event // replaced, never changed
	children int    // its nested runs in flight
	grant
}

// A grant is what the budgets have allowed a run.
type grant struct {
	budgeted bool
	reserves bool            // it holds money for one request at a time
	covered  decimal.Decimal // its cost so far and its hold together, when that was taken
	expected decimal.Decimal // its likely cost in all
}

// hold returns what the run holds beyond its cost so far.
func (r run) hold(cost decimal.Decimal) decimal.Decimal {
	return beyond(r.covered, cost)
}

// awaitsChild reports whether the run's hold lasts until a nested run has ended. One
// that is reserved for a request ends with that request.
func (r run) awaitsChild() bool { return r.children > 0 && !r.reserves }

// beyond returns how much more a is than b, or zero.
func beyond(a, b decimal.Decimal) decimal.Decimal {
	switch {
	case a.LessThanOrEqual(b):
		return decimal.Zero
	case b.IsZero():
		return a
	}
	return a.Sub(b)
}

// unreported estimates what the run will have cost beyond its bill, if nothing more
// is heard of it. That is the rest of what was expected, and at least one more round.
// A run that reserves cannot have cost more than it holds.
func (r run) unreported(cost decimal.Decimal) decimal.Decimal {
	round := decimal.Zero
	if n := len(r.bill.Rounds); n > 0 {
		round = cost.DivRound(decimal.NewFromInt(int64(n)), 9)
	}
	likely := decimal.Max(round, beyond(r.expected, cost))
	if r.reserves {
		return decimal.Min(likely, r.hold(cost))
	}
	return likely
}

// Ceiling is the cost of a run's next request, in cents, at three limits on its output.
// None of them is less than the one before.
type Ceiling struct {
	Least  decimal.Decimal // below this the request is not worth sending
	Enough decimal.Decimal // room for any usual answer
	Most   decimal.Decimal // all that the request could use
}

// Budgeted reports whether the run was admitted under a budget. If not, Continue and
// Reserve are Report, and never wait.
func (en *Entry) Budgeted() bool { return en.snapshot().budgeted }

func (en *Entry) snapshot() run {
	en.ledger.mu.Lock()
	defer en.ledger.mu.Unlock()
	return en.run
}

// own returns e with the entry's ID, and with its time and labels if e has none.
func (en *Entry) own(e Event) Event {
	e.ID = en.first.ID
	if e.Time.IsZero() {
		e.Time = en.first.Time
	}
	if e.Labels == nil {
		e.Labels = en.first.Labels
	}
	return e
}

// Report notes the whole bill so far, for budgets and for the case that the process
// dies. It does not wait for the store. A bill with one more round or lost request
// than the last frees what Reserve has held.
func (en *Entry) Report(e Event) { en.report(e, false) }

func (en *Entry) report(e Event, dropHold bool) {
	if en.ledger.writer == nil && !en.Budgeted() {
		return // nothing would read it
	}
	bill, err := en.ledger.storable(en.own(e))
	if err != nil {
		return // Close tells of it
	}
	en.change(func(r *run) {
		requestEnded := r.reserves && bill.requests() > r.bill.requests()
		if requestEnded || dropHold && r.budgeted {
			r.covered = decimal.Zero
		}
		r.bill = bill
	})
}

// AwaitCaller says whether the run is waiting for code that may start another run
// without naming this one as its parent. Meanwhile every run that begins counts as nested.
func (en *Entry) AwaitCaller(waiting bool) {
	if en.Budgeted() {
		en.change(func(*run) { en.setAwaiting(waiting && !en.ended) })
	}
}

// setAwaiting counts the unknown run as a child. The caller holds ledger.mu.
func (en *Entry) setAwaiting(waiting bool) {
	switch {
	case waiting && !en.awaiting:
		en.ledger.awaiting++
		en.run.children++
	case !waiting && en.awaiting:
		en.ledger.awaiting--
		en.run.children--
	}
	en.awaiting = waiting
}

func (en *Entry) addChildren(n int) {
	if en != nil {
		en.change(func(r *run) { r.children += n })
	}
}

func (en *Entry) change(f func(*run)) {
	l := en.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	f(&en.run)
	l.addReport(en)
	l.write()
}

// Continue stores the bill so far, and says whether the run may make another request.
// It fails with a [*BudgetError] if a budget is spent, counting what the runs in flight
// have cost. It never waits for them. While the store is unavailable, a run may go on
// until it has cost as much as it held.
func (en *Entry) Continue(ctx context.Context, bill Event) error {
	en.Report(bill)
	run := en.snapshot()
	if !run.budgeted {
		return nil
	}
	err := en.ledger.submit(ctx, &request{entry: en, judge: (*request).proceed})
	if errors.Is(err, ErrUnavailable) && bill.cost().LessThan(run.covered) {
		return nil
	}
	return err
}

// Reserve stores the bill so far, and holds money for the run's next request in place
// of any earlier hold. It returns how much. If no request costs more than was held for
// it, no budget is ever passed. A run makes one such call at a time.
//
// If the budgets have c.Enough free, the run gets that, or a 32nd of what is free if
// that is more, up to c.Most. Otherwise it waits while other runs hold money. Then it
// gets what is free, or fails with a [*BudgetError] if that is less than c.Least.
// A zero Ceiling only gives the earlier hold back, and never waits.
func (en *Entry) Reserve(ctx context.Context, bill Event, c Ceiling) (decimal.Decimal, error) {
	en.report(bill, true)
	if !en.Budgeted() || !c.Most.IsPositive() {
		return c.Most, nil
	}
	r := &request{entry: en, judge: (*request).reserve, ceiling: c}
	if err := en.ledger.submit(ctx, r); err != nil {
		return decimal.Zero, err
	}
	return r.reserved, nil
}

// Close records e, under the entry's ID, as the run's bill. If its usage is unknown
// and it has no estimate, it gets what the run was expected to cost as one.
//
// With a store it waits until the bill is durable, ctx ends or 10 seconds have passed.
// A bill that is not stored by then is retried until it is, or is handed back by
// Shutdown; [Ledger.Flush] tells which.
func (en *Entry) Close(ctx context.Context, e Event) {
	if len(e.Usage) == 0 && e.Completeness != Complete && e.EstimatedCents.IsZero() {
		e.EstimatedCents = en.snapshot().unreported(decimal.Zero)
	}
	en.end(ctx, en.ledger.newEnding(en.own(e)))
}

// Withdraw takes back the entry of a run that spent nothing. It waits as Close does. If
// the entry was closed as abandoned meanwhile, a bill of zero replaces that one.
func (en *Entry) Withdraw(ctx context.Context) { en.end(ctx, en.withdrawal()) }

func (en *Entry) withdrawal() *ending { return &ending{bill: en.first, withdrawn: en} }

func (en *Entry) end(ctx context.Context, end *ending) {
	l := en.ledger
	l.mu.Lock()
	if en.ended {
		l.mu.Unlock()
		return
	}
	en.ended = true
	en.setAwaiting(false)
	l.addReport(en) // its hold is freed under its own labels, which the bill need not have
	l.record(end)
	l.leave()
	if !end.done {
		ctx, cancel := context.WithTimeout(ctx, storeTimeout)
		l.await(ctx, func() bool { return end.done || l.stopped })
		cancel()
	}
	l.mu.Unlock()
	en.admission.Parent.addChildren(-1)
}
