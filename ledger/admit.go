package ledger

import (
	"errors"
	"fmt"
	"sync"

	"github.com/shopspring/decimal"
)

// The errors that [Ledger.Admit] wraps.
var (
	ErrOverBudget = errors.New("budget spent")
	ErrBacklog    = errors.New("too many accounting events are undelivered")
	ErrShutdown   = errors.New("the ledger is shut down")
)

// SetBudget refuses new runs whose label name has this value, once their total
// price has reached cents. It replaces an earlier budget and counts what was
// spent before it.
//
// A run's price is known only at its end, so runs in flight finish, and the
// total can pass the budget by their whole cost. Unpriced usage counts nothing.
func (l *Ledger) SetBudget(name, value string, cents decimal.Decimal) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.budgets[label{name, value}] = cents
}

// RemoveBudget undoes [Ledger.SetBudget].
func (l *Ledger) RemoveBudget(name, value string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.budgets, label{name, value})
}

// Admit decides whether a run with these labels may start. A Terra client calls
// it before each run; other code needs it only to bill work of its own.
//
// If the error is nil, the caller must call done once it has recorded the run's
// event or knows there is none. Shutdown waits for that.
func (l *Ledger) Admit(labels map[string]string) (done func(), err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closing {
		return nil, ErrShutdown
	}
	for name, value := range labels {
		budget, ok := l.budgets[label{name, value}]
		if spent, _ := l.byLabel[name][value].Cents(); ok && spent.GreaterThanOrEqual(budget) {
			return nil, fmt.Errorf("%w: %s %q has used %s of %s cents",
				ErrOverBudget, name, value, formatDecimal(spent), formatDecimal(budget))
		}
	}
	for _, o := range l.outlets {
		if n := len(o.backlog()); n > l.backlogLimit {
			return nil, fmt.Errorf("%w: %d, with a limit of %d", ErrBacklog, n, l.backlogLimit)
		}
	}
	l.running++
	return sync.OnceFunc(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.running--
		l.changed.Broadcast()
	}), nil
}
