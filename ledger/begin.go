package ledger

import (
	"context"
	"errors"
	"fmt"

	"github.com/shopspring/decimal"
)

// The errors that [Ledger.Begin] wraps, beside [ErrUnavailable].
var (
	ErrOverBudget = errors.New("budget spent") // in a [*BudgetError]
	ErrUnpriced   = errors.New("the model has no price")
	ErrBacklog    = errors.New("too many accounting events are undelivered")
	ErrShutdown   = errors.New("the ledger is shut down")
)

// Admission is what budgets need to know of a run before it starts.
type Admission struct {
	Estimate decimal.Decimal // a guess at the run's cost, in cents; see [Budget.Hold]
	Unpriced bool            // the model has no price

	// Parent is the run whose tool started this one, if any. Such a nested run may use
	// what is held by the runs that are themselves waiting for a nested one.
	Parent *Entry

	// Reserves promises a call of [Entry.Reserve] before every request. The run then
	// holds nothing at first, and Begin does not wait.
	Reserves bool

	// BeforeWait, if set, is called by Begin or Reserve when it has to wait for the holds of
	// other runs. The caller can then give back whatever those runs may need.
	BeforeWait func()
}

// Begin admits a run and opens its entry. A Terra client calls it before each run;
// other code needs it only to bill work of its own.
//
// The event is what is known so far, which is the bill if the process dies. Its ID
// must be new, or empty to have one made, and a zero Time is now.
//
// If the rest of a budget is held by runs in flight, Begin waits for them. With a
// store, the entry is durable when Begin returns. The error wraps [ErrOverBudget],
// [ErrUnpriced], [ErrUnavailable], [ErrBacklog], [ErrShutdown] or the context's.
func (l *Ledger) Begin(ctx context.Context, e Event, admission Admission) (*Entry, error) {
	bill, err := l.storable(e)
	if err != nil {
		return nil, err
	}
	if err := l.enter(); err != nil {
		return nil, err
	}
	en := &Entry{ledger: l, first: bill, admission: &admission, run: run{bill: bill}}
	l.locked(func() { en.nested = admission.Parent != nil || l.awaiting > 0 })
	admission.Parent.addChildren(+1)
	if err := l.submit(ctx, &request{entry: en, judge: (*request).admit, opens: true}); err != nil {
		admission.Parent.addChildren(-1)
		l.locked(l.leave)
		return nil, err
	}
	return en, nil
}

// enter counts a run as in flight, unless the ledger takes no more.
func (l *Ledger) enter() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closing {
		return ErrShutdown
	}
	backlog := len(l.endings)
	for _, p := range l.publishers {
		backlog = max(backlog, p.backlog())
	}
	if backlog > l.backlogLimit {
		return fmt.Errorf("%w: %d, with a limit of %d", ErrBacklog, backlog, l.backlogLimit)
	}
	l.running++
	return nil
}

// leave undoes enter. The caller holds mu.
func (l *Ledger) leave() {
	l.running--
	l.changed.Broadcast()
}
