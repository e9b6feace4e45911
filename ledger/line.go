package ledger

import (
	"slices"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// frontSize is how many requests of one line a transaction judges again. The rest wait
// behind them, so a long line costs no more than a short one.
const frontSize = 8

// A line is the requests that wait for the holds of one account. Nested runs have their
// own, since they can pass where others cannot.
type line struct {
	books.Account
	nested bool
}

// waiters are the requests of one line, in order.
type waiters struct {
	front []*request // those that were called and blocked again
	rest  []*request
}

func (r *request) line() line {
	b := r.blockedBy.Load()
	return line{books.Account{Label: b.Budget.Label, Value: b.Value}, r.isNested()}
}

// mayFree reports whether the batch has an entry of this account.
func (b *batch) mayFree(account books.Account) bool {
	has := func(bill *Event) bool { return bill.Labels[account.Label] == account.Value }
	return slices.ContainsFunc(b.endings, func(end *ending) bool { return has(end.bill) }) ||
		slices.ContainsFunc(b.entries, func(en *Entry) bool { return has(en.first) || has(en.run.bill) })
}

// The caller of each function below holds mu.

// callFront has the next transaction judge the front of a line.
func (l *Ledger) callFront(key line) {
	w := l.lines[key]
	n := min(len(w.rest), max(0, frontSize-len(w.front)))
	l.fronts = append(l.fronts, w.front...)
	l.fronts = append(l.fronts, w.rest[:n]...)
	l.called = append(l.called, key)
	l.lines[key] = waiters{rest: w.rest[n:]}
	if n == len(w.rest) {
		delete(l.lines, key)
	}
}

// budgetsChanged has the runs that wait judged again.
func (l *Ledger) budgetsChanged() {
	for key := range l.lines {
		l.callFront(key)
	}
	l.write()
}

// lineUp keeps the requests that a transaction has blocked. Where the whole front of a
// line that was called has passed, the next front is called.
func (l *Ledger) lineUp(blocked []*request, called []line) {
	for _, r := range blocked {
		w := l.lines[r.line()]
		if r.hasWaited {
			w.front = append(w.front, r)
		} else {
			w.rest = append(w.rest, r)
			signal(r.linedUp)
		}
		r.hasWaited = true
		l.lines[r.line()] = w
	}
	for _, key := range called {
		if w, waiting := l.lines[key]; waiting && len(w.front) == 0 {
			l.callFront(key)
		}
	}
}
