package ledger

import (
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// A batch is the work of one transaction, and what came of it. Writing the same work
// again changes nothing, so it can be repeated after a commit whose fate is unknown.
type batch struct {
	lease       books.Lease
	wantsAlerts bool
	historyOnly bool     // budgets are kept elsewhere, so no sums are kept for them
	entries     []*Entry // those that reports were taken from
	reports     []report
	endings     []*ending
	abandoned   []*ending // of other processes
	requests    []*request
	called      []line // whose fronts are among the requests

	*budgetReader
	closed []*Event // the bills that are new and are to be published
	alerts []Balance
}

// A report is the state of an entry that is still open.
type report struct {
	entry *Entry
	run
}

func (b *batch) write(tx books.Tx) (err error) {
	endings := latest(slices.Concat(b.endings, b.abandoned))
	var (
		ids      []string
		accounts []books.Account
	)
	for _, r := range b.reports {
		ids = append(ids, r.bill.ID)
		accounts = appendAccounts(accounts, r.bill.Labels)
	}
	for _, end := range endings {
		ids = append(ids, end.bill.ID)
		accounts = appendAccounts(accounts, end.bill.Labels)
	}
	for _, r := range b.requests {
		if r.entry != nil {
			accounts = appendAccounts(accounts, r.run.bill.Labels)
		}
	}
	if b.budgetReader, err = readBudgets(tx, accounts); err != nil {
		return err
	}
	found, err := tx.Find(ids)
	if err != nil {
		return err
	}
	if err := b.report(found); err != nil {
		return err
	}
	if err := b.end(endings, found); err != nil {
		return err
	}
	return b.judge()
}

// latest leaves one ending for each ID: the first, unless a later one replaces it.
func latest(endings []*ending) (kept []*ending) {
	index := map[string]int{}
	for _, end := range endings {
		i, seen := index[end.bill.ID]
		if !seen {
			index[end.bill.ID] = len(kept)
			kept = append(kept, end)
		} else if kept[i].withdrawn != nil || end.bill.replaces(kept[i].bill) {
			kept[i] = end
		}
	}
	return kept
}

// report brings open entries up to date. One that another process has closed, taking
// this one for dead, is opened again.
func (b *batch) report(found map[string]books.Closed) error {
	var open []books.Open
	for _, r := range b.reports {
		if found[r.bill.ID].Abandoned {
			r.entry.wasAbandoned = true
		}
		free, err := b.makeWay(found, r.bill.ID, func(*Event) bool { return true })
		if err != nil {
			return err
		}
		if free {
			open = append(open, b.openEntry(r.run))
		}
	}
	return b.tx.PutOpen(open, b.lease)
}

// makeWay reports whether no closed entry has this ID, after removing an abandoned one
// that is to be replaced.
func (b *batch) makeWay(found map[string]books.Closed, id string, replace func(old *Event) bool) (bool, error) {
	closed, ok := found[id]
	if !ok || !closed.Abandoned {
		return !ok, nil
	}
	old, err := eventOf(closed)
	if err != nil || !replace(&old) {
		return false, nil //nolint:nilerr // a bill that cannot be read is left for the release that wrote it
	}
	delete(found, id)
	return true, b.tx.Remove(b.closedEntry(&old))
}

// end closes and withdraws entries.
func (b *batch) end(endings []*ending, found map[string]books.Closed) error {
	var (
		ids    []string
		closed []books.Closed
	)
	for _, end := range endings {
		ids = append(ids, end.bill.ID)
		bill := end.bill
		if end.withdrawn != nil {
			if !found[bill.ID].Abandoned && !end.withdrawn.wasAbandoned {
				continue
			}
			// The abandoned bill may be published, and only another bill can take it back.
			bill = bill.withdrawn()
		}
		free, err := b.makeWay(found, bill.ID, bill.replaces)
		if err != nil {
			return err
		}
		if !free {
			continue
		}
		entry := b.closedEntry(bill)
		entry.Publish = !end.imported
		if b.historyOnly {
			entry.Accounts = nil
		}
		closed = append(closed, entry)
		if entry.Publish {
			b.closed = append(b.closed, bill)
		}
	}
	if err := b.tx.DeleteOpen(ids); err != nil {
		return err
	}
	if err := b.tx.Add(closed); err != nil || !b.wantsAlerts {
		return err
	}
	for _, entry := range closed {
		if err := b.findAlerts(entry.Summary.Labels); err != nil {
			return err
		}
	}
	return nil
}

// findAlerts notes the budgets that have reached their AlertAt, unless that is known.
func (b *batch) findAlerts(labels map[string]string) error {
	uses, err := b.uses(labels, time.Now())
	for _, use := range uses {
		balance := use.balance()
		mark := use.Cents.Mul(decimal.New(int64(use.AlertAt), -2))
		if use.AlertAt == 0 || balance.Spent.LessThan(mark) {
			continue
		}
		news, err := b.tx.Alert(books.Account{Label: use.Label, Value: use.value}, string(use.Period), use.resetsAt, mark)
		if err != nil {
			return err
		}
		if news {
			b.alerts = append(b.alerts, balance)
		}
	}
	return err
}

// judge answers the requests in order, and writes the holds that it grants.
func (b *batch) judge() error {
	var open []books.Open
	for _, r := range b.requests {
		if r.entry == nil {
			continue
		}
		uses, err := b.uses(r.run.bill.Labels, r.run.bill.Time)
		if err != nil {
			return err
		}
		r.judge(r, uses)
		if r.holds {
			entry := b.openEntry(r.run)
			open = append(open, entry)
			countHold(uses, entry)
		}
	}
	return b.tx.PutOpen(open, b.lease)
}

// countHold lets the rest of a batch see a hold that is not yet written.
func countHold(uses []budgetUse, entry books.Open) {
	for _, use := range uses {
		use.sum.Held = use.sum.Held.Add(entry.Hold)
		if entry.IsParent {
			use.sum.HeldByParents = use.sum.HeldByParents.Add(entry.Hold)
		}
	}
}
