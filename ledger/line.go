package ledger

import "github.com/codex-terra/terra/ledger/internal/books"

// frontSize is how many requests of one line each transaction judges again.
const frontSize = 8

// A line is the requests that wait for the holds of one account. Nested runs have their
// own, since they can pass where others cannot.
type line struct {
	books.Account
	nested bool
}

func (r *request) line() line {
	b := r.blockedBy.Load()
	return line{books.Account{Label: b.Budget.Label, Value: b.Value}, r.isNested()}
}

// lineUp keeps the requests that a transaction has blocked. The front of each line goes
// into the next transaction and the rest wait behind it, so a long line costs no more
// than a short one. It reports whether a whole front is new, and so should be judged at
// once. The caller holds mu.
func (l *Ledger) lineUp(blocked []*request) (moved bool) {
	fronts := map[line]int{}
	var front []*request
	for _, r := range blocked {
		if r.inFront {
			fronts[r.line()]++
			front = append(front, r)
		} else {
			l.lines[r.line()] = append(l.lines[r.line()], r)
		}
	}
	for key, waiting := range l.lines {
		n := min(len(waiting), max(0, frontSize-fronts[key]))
		moved = moved || fronts[key] == 0
		for _, r := range waiting[:n] {
			r.inFront = true
			front = append(front, r)
		}
		l.lines[key] = waiting[n:]
		if n == len(waiting) {
			delete(l.lines, key)
		}
	}
	l.requests = append(front, l.requests...)
	return moved
}
