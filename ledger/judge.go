package ledger

import (
	"fmt"
	"sync/atomic"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// caution multiplies a run's estimate while nothing is known of what such runs cost. A
// client's estimate has 1,000 output tokens, and the longest answer has 128,000.
var caution = decimal.NewFromInt(128)

// share is the part of a roomy budget's free money that one request may hold: a 32nd.
var share = decimal.New(3125, -5)

// A request is a run's question to its budgets. One without an entry only waits until
// the books are up to date.
type request struct {
	entry   *Entry
	judge   func(*request, []budgetUse) // may refuse, block or grant
	opens   bool                        // the entry is not yet in the books
	ceiling Ceiling

	// These belong to the transaction in progress.
	run      run
	holds    bool // run has a new grant, to be written
	blocked  bool
	refusal  error
	reserved decimal.Decimal

	blockedBy atomic.Pointer[Balance] // what is left of this is held by others
	answer    chan error
	linedUp   chan struct{} // signalled when it first joins a line; nil if nobody asks

	// Guarded by Ledger.mu.
	gone      bool // nobody waits for the answer
	hasWaited bool // in a line
}

// start prepares r for a transaction. The caller holds Ledger.mu.
func (r *request) start() {
	r.blocked = false
	if r.entry != nil {
		r.run = r.entry.run
	}
}

func (r *request) isNested() bool { return r.entry.nested }

// admit decides whether a run may start.
func (r *request) admit(uses []budgetUse) {
	admission := r.entry.admission
	if admission.Unpriced && len(uses) > 0 {
		r.refusal = fmt.Errorf("%w: %q cannot run under the budget of %s %q",
			ErrUnpriced, r.run.bill.Source, uses[0].Label, uses[0].value)
		return
	}
	r.refusal = overBudget(uses, decimal.Zero)
	switch {
	case r.refusal != nil:
		return
	case len(uses) == 0:
		r.grant(grant{covered: admission.Estimate, expected: admission.Estimate})
		return
	case admission.Reserves:
		r.grant(grant{budgeted: true, reserves: true})
		return
	}

	g := grant{budgeted: true}
	for _, use := range uses {
		free := beyond(use.unspent, r.awaited(use))
		if !free.IsPositive() {
			r.block(use)
			return
		}
		hold, expected := use.holdFor(admission.Estimate, free)
		g.covered = decimal.Max(g.covered, hold)
		g.expected = decimal.Max(g.expected, expected)
	}
	r.grant(g)
}

// holdFor returns what a new run holds of a budget, and what it is expected to cost.
func (u budgetUse) holdFor(estimate, free decimal.Decimal) (hold, expected decimal.Decimal) {
	switch {
	case u.Hold.IsPositive():
		return u.Hold, u.Hold
	case u.sum.Dearest.IsPositive():
		expected = decimal.Max(estimate, u.sum.Dearest)
		return expected, expected
	case estimate.IsPositive():
		return decimal.Max(estimate, decimal.Min(free, estimate.Mul(caution))), estimate
	}
	return free, decimal.Zero
}

// proceed decides whether a run may go on.
func (r *request) proceed(uses []budgetUse) { r.refusal = overBudget(uses, decimal.Zero) }

// reserve decides how much a run's next request may cost.
func (r *request) reserve(uses []budgetUse) {
	c := r.ceiling
	r.refusal = overBudget(uses, c.Least)
	if r.refusal != nil {
		return
	}
	r.reserved = c.Most
	for _, use := range uses {
		held := r.awaited(use)
		free := beyond(use.unspent, held)
		if held.IsPositive() && free.LessThan(c.Enough) {
			r.block(use)
			return
		}
		r.reserved = decimal.Min(r.reserved, free, decimal.Max(c.Enough, free.Mul(share).Truncate(9)))
	}
	r.grant(grant{budgeted: true, reserves: true, covered: r.run.bill.cost().Add(r.reserved), expected: r.entry.admission.Estimate})
}

// awaited returns the holds that bind r. A nested run cannot wait for any parent's
// forecast, since that parent's own nested run may be waiting too.
func (r *request) awaited(use budgetUse) decimal.Decimal {
	if r.isNested() {
		return use.sum.Held.Sub(use.sum.HeldByParents)
	}
	return use.sum.Held
}

func (r *request) grant(g grant) {
	r.run.grant = g
	r.holds = true
}

func (r *request) block(use budgetUse) {
	r.blocked = true
	r.blockedBy.Store(new(use.balance()))
}

// overBudget returns the refusal of a run that needs some money, and at least so much.
// Of several budgets that lack it, the last to reset says when to come back.
func overBudget(uses []budgetUse, least decimal.Decimal) error {
	var last *budgetUse
	for i, use := range uses {
		if use.unspent.IsPositive() && use.unspent.GreaterThanOrEqual(least) {
			continue
		}
		if use.Period == Forever {
			return use.refusal()
		}
		if last == nil || use.resetsAt.After(last.resetsAt) {
			last = &uses[i]
		}
	}
	if last == nil {
		return nil
	}
	return last.refusal()
}

// timeout explains why a request got no answer before cause.
func (r *request) timeout(cause error) error {
	b := r.blockedBy.Load()
	if b == nil {
		return fmt.Errorf("%w while waiting for the store", cause)
	}
	return fmt.Errorf("%w while runs in flight held the rest of a budget: %s %q has used %s and holds %s of %s cents",
		cause, b.Budget.Label, b.Value, books.Format(b.Spent), books.Format(b.Held), books.Format(b.Budget.Cents))
}
