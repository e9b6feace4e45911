package ledger

import (
	"context"
	"errors"
	"fmt"

	"github.com/shopspring/decimal"
)

// The errors that [Ledger.Begin] and [Ledger.Admit] wrap, beside [ErrUnavailable].
var (
	ErrOverBudget = errors.New("budget spent") // in a [*BudgetError]
	ErrUnpriced   = errors.New("the model has no price")
	ErrBacklog    = errors.New("too many accounting events are undelivered")
	ErrShutdown   = errors.New("the ledger is shut down")
)

// SetBudget refuses new runs whose label name has this value, once their total
// price has reached cents. It replaces an earlier budget and counts what was
// spent before it.
//
// A run's price is known only at its end, so runs in flight finish, and the
// total can pass the budget by their whole cost. Unpriced usage counts nothing.
//
// The budget binds this process only. With a store it is judged against all that
// is there, like a [Budget] with no Hold. [Ledger.PutBudget] binds every process.
func (l *Ledger) SetBudget(name, value string, cents decimal.Decimal) {
	l.lock()
	defer l.mu.Unlock()
	l.budgets[label{name, value}] = cents
}

// RemoveBudget undoes [Ledger.SetBudget].
func (l *Ledger) RemoveBudget(name, value string) {
	l.lock()
	defer l.mu.Unlock()
	delete(l.budgets, label{name, value})
}

// Admit decides whether a run with these labels may start. It is [Ledger.Begin]
// for a caller who records the bill itself, and waits at most 10 seconds.
//
// If the error is nil, the caller must call done once it has recorded the run's
// event or knows there is none. Shutdown waits for that.
func (l *Ledger) Admit(labels map[string]string) (done func(), err error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	entry, err := l.Begin(ctx, Event{Labels: labels}, nil)
	if err != nil {
		return nil, err
	}
	return func() { entry.Withdraw(context.Background()) }, nil
}

// enter counts a run as in flight, unless what this process knows refuses it. It
// returns the budgets that are left for the store to judge.
func (l *Ledger) enter(labels map[string]string) (budgets []Budget, err error) {
	l.lock()
	defer l.mu.Unlock()
	if l.closing {
		return nil, ErrShutdown
	}
	for name, value := range labels {
		cents, ok := l.budgets[label{name, value}]
		if !ok {
			continue
		}
		b := Budget{Label: name, Value: value, Cents: cents}
		if spent, _ := l.byLabel[name][value].Cents(); l.store == nil && spent.GreaterThanOrEqual(cents) {
			return nil, &BudgetError{Balance{Budget: b, Value: value, Spent: spent}}
		}
		budgets = append(budgets, b)
	}
	backlog := 0
	if l.keeper != nil {
		backlog = len(l.keeper.ends)
	}
	for _, o := range l.outlets {
		backlog = max(backlog, o.owes())
	}
	if backlog > l.backlogLimit {
		return nil, fmt.Errorf("%w: %d, with a limit of %d", ErrBacklog, backlog, l.backlogLimit)
	}
	l.running++
	return budgets, nil
}

func (l *Ledger) leave() {
	l.lock()
	defer l.mu.Unlock()
	l.running--
	l.changed.Broadcast()
}
