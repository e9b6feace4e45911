package ledger

import (
	"context"
	"log/slog"
	"slices"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// maxEndings is the most entries that one transaction ends.
const maxEndings = 256

// pending is the work that waits for a transaction. Whatever has gathered while one
// ran goes into the next, so many runs share a commit.
type pending struct {
	reports    []*Entry // those that have changed
	endings    []*ending
	requests   []*request       // those that are new
	lines      map[line]waiters // those that were blocked
	fronts     []*request       // those that have left their lines to be judged again
	called     []line           // the lines that they have left
	unstorable []*Event         // bills that no store could give back
	stopped    bool             // nothing more will be written
}

// An ending closes an entry with its bill, or withdraws it.
type ending struct {
	bill       *Event
	withdrawn  *Entry // nil if the entry is closed
	imported   bool   // from Consume, so it is not published again
	unstorable bool
	done       bool // it is stored, or never will be; guarded by Ledger.mu
}

// Record adds a copy of e to the books, and queues it for delivery. It does not wait
// for a store; [Ledger.Flush] does. It fills in an empty ID, Time or Completeness, and
// replaces a Time outside the years 0 to 9999, which could never be published. An event
// whose ID is still in the window of recent bills, or is in the store, is a repeat and
// is ignored.
func (l *Ledger) Record(e Event) {
	end := l.newEnding(e)
	l.locked(func() { l.record(end) })
}

func (l *Ledger) newEnding(e Event) *ending {
	bill, err := l.storable(e)
	if err != nil {
		l.report(slog.LevelError, "ledger: a bill is kept in memory only", "error", err)
	}
	return &ending{bill: bill, unstorable: err != nil}
}

// submit waits for the answer to r.
func (l *Ledger) submit(ctx context.Context, r *request) error {
	r.answer = make(chan error, 1)
	if r.entry != nil && r.entry.admission.BeforeWait != nil {
		r.linedUp = make(chan struct{}, 1)
	}
	l.locked(func() {
		l.requests = append(l.requests, r)
		l.write()
	})
	for {
		select {
		case err := <-r.answer:
			return err
		case <-r.linedUp:
			r.entry.admission.BeforeWait()
		case <-ctx.Done():
			return l.giveUp(r, ctx.Err())
		}
	}
}

// giveUp ends the wait for r, unless the answer has just come.
func (l *Ledger) giveUp(r *request, cause error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(r.answer) > 0 {
		return <-r.answer
	}
	r.gone = true
	return r.timeout(cause)
}

// The caller of each function below holds mu.

func (l *Ledger) record(end *ending) {
	if l.writer != nil && end.withdrawn == nil {
		// Subscribers and Totals do not wait for the store.
		l.writeToMemory(&batch{endings: []*ending{end}, historyOnly: true})
	}
	if end.unstorable {
		// Its entry, if it has one, stays open until another process closes it.
		l.unstorable = append(l.unstorable, end.bill)
		end.done = true
		return
	}
	l.endings = append(l.endings, end)
	l.write()
}

func (l *Ledger) addReport(en *Entry) {
	if !en.reported {
		en.reported = true
		l.reports = append(l.reports, en)
	}
}

// write has the pending work written: to memory at once, or to a store soon.
func (l *Ledger) write() {
	switch {
	case l.writer == nil:
		for more := true; more; {
			b := l.gather()
			l.writeToMemory(b)
			more = l.finish(b, nil)
		}
	case !l.stopped:
		signal(l.writer.woken)
	case l.closing:
		l.refuseAll(ErrShutdown)
	default:
		l.refuseAll(storeError(context.Background(), books.ErrClosed))
	}
}

func (l *Ledger) writeToMemory(b *batch) {
	_ = l.memory.Update(context.Background(), b.write) // memory cannot fail
	for _, bill := range b.closed {
		for _, p := range l.publishers {
			p.enqueue(bill)
		}
	}
}

// gather returns the work for one transaction.
func (l *Ledger) gather() *batch {
	b := &batch{wantsAlerts: l.alert != nil, endings: slices.Clone(l.endings[:min(len(l.endings), maxEndings)])}
	b.entries = l.reports
	l.reports = nil
	for _, en := range b.entries {
		en.reported = false
		if !en.ended {
			b.reports = append(b.reports, report{en, en.run})
		}
	}
	if len(b.endings) < len(l.endings) {
		return b // no run is judged before what was spent is in the books
	}
	for key := range l.lines {
		// In a store, another process may have freed any hold.
		if l.writer != nil || b.mayFree(key.Account) {
			l.callFront(key)
		}
	}
	for _, r := range append(l.fronts, l.requests...) {
		if r.entry != nil && r.entry.ended {
			r.answer <- context.Canceled
		} else if !r.gone {
			r.start()
			b.requests = append(b.requests, r)
		}
	}
	b.called = l.called
	l.called = nil
	l.fronts = nil
	l.requests = nil
	return b
}

// finish tells everyone what came of a transaction, and reports whether another should
// follow at once.
func (l *Ledger) finish(b *batch, err error) (more bool) {
	defer l.changed.Broadcast()
	var blocked []*request
	for _, r := range b.requests {
		// After a failed commit, an entry may be open all the same.
		if r.holds && r.opens && (r.gone || err != nil) {
			l.endings = append(l.endings, r.entry.withdrawal())
		}
		if r.blocked || err != nil {
			blocked = append(blocked, r)
			continue
		}
		if r.holds {
			r.entry.run.grant = r.run.grant
		}
		r.answer <- r.refusal
	}
	if err != nil {
		l.requests = append(l.requests, blocked...)
		for _, en := range b.entries {
			l.addReport(en)
		}
		l.refuseAll(err)
		return false
	}

	for _, end := range b.endings {
		end.done = true
	}
	l.endings = slices.Delete(l.endings, 0, len(b.endings))
	for _, balance := range b.alerts {
		l.alerting++
		go l.callAlert(balance)
	}
	l.lineUp(blocked, b.called)
	return len(l.fronts) > 0 || len(l.endings) > 0
}

func (l *Ledger) refuseAll(err error) {
	for _, w := range l.lines {
		l.requests = append(l.requests, w.front...)
		l.requests = append(l.requests, w.rest...)
	}
	clear(l.lines)
	for _, r := range append(l.fronts, l.requests...) {
		r.answer <- err
	}
	l.fronts = nil
	l.requests = nil
}

// unstored returns the bills that are not known to be in the books.
func (l *Ledger) unstored() []*Event {
	bills := slices.Clone(l.unstorable)
	for _, end := range l.endings {
		if end.withdrawn == nil && !end.imported {
			bills = append(bills, end.bill)
		}
	}
	return bills
}
