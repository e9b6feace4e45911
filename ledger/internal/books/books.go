// Package books is the contract between a ledger and its back ends, which are
// packages memory and sqlbooks. A back end keeps entries and sums. What they mean is
// decided in package ledger.
//
// One transaction writes at a time, across all processes, so whatever a writer has
// read stays true until it commits. Throughput comes from putting many entries in
// one transaction.
package books

import (
	"context"
	"errors"
	"time"

	"github.com/shopspring/decimal"
)

// The errors of back ends.
var (
	ErrClosed   = errors.New("the store is closed")
	ErrNeedsAll = errors.New("ledger: that needs a store: memory keeps only the sums of older bills")
)

// Backend is where a ledger keeps its books.
type Backend interface {
	// Update runs write in a transaction, and returns nil once that is committed.
	// After an error from the commit itself, it may be committed all the same.
	Update(ctx context.Context, write func(Tx) error) error
	// View runs read, which must change nothing. A long read holds up no writer.
	View(ctx context.Context, read func(Tx) error) error
	// Closed returns a channel that is closed when the back end is.
	Closed() <-chan struct{}
}

// Tx is the books during one Update or View.
type Tx interface {
	// PutOpen opens entries, or brings them up to date. Their IDs must differ.
	PutOpen(entries []Open, lease Lease) error
	// DeleteOpen removes those of the IDs that are open.
	DeleteOpen(ids []string) error
	// Renew extends the leases of all the owner's entries.
	Renew(lease Lease) error
	// Expired returns the Bill and Unreported of other owners' entries whose
	// leases have run out.
	Expired(owner string, now time.Time) ([]Open, error)

	// Find returns the Bill, Estimated and Abandoned of those IDs that are closed.
	Find(ids []string) (map[string]Closed, error)
	// Add writes entries that are not yet in the books, and adds them to the sums.
	Add(entries []Closed) error
	// Remove undoes the Add of an abandoned entry.
	Remove(entry Closed) error
	// Sums adds up, for each of some distinct accounts, the entries that began in a period.
	// That is all time if from is zero, and otherwise begins and ends on a quarter of an hour.
	Sums(accounts []Account, from, to time.Time) ([]Sum, error)

	// Summaries visits what q selects, in no order and as of one moment. A summary
	// is valid until visit returns.
	Summaries(q Query, visit func(*Summary) error) error
	// Page returns the Bill and Estimated of the next entries, oldest first, or none
	// at the end. They may include some that q does not match.
	Page(q Query, after *Cursor) ([]Closed, error)

	PutBudget(b Budget) error
	DeleteBudget(account Account, period string) (found bool, err error)
	Budgets() ([]Budget, error)
	// BudgetsOf returns the budgets of some accounts and every default budget. It
	// may return one twice.
	BudgetsOf(accounts []Account) ([]Budget, error)
	// Alert notes that spending in a period has reached cents, and reports whether
	// that is news.
	Alert(account Account, period string, resets time.Time, cents decimal.Decimal) (bool, error)

	// Probe makes a change that leaves no trace, so that the commit needs the disk.
	Probe() error
	// Counts returns how many entries are open, how many are in the outbox, and
	// how many of those have failed to be published.
	Counts() (open, unpublished, refused int, err error)
}

// Outbox is the closed entries that are still to be published. The Tx of a back end
// that outlives the process is one.
type Outbox interface {
	// Claim returns the Bill and Estimated of the entries that have been due for
	// longest. No other process gets them before until.
	Claim(until time.Time) ([]Closed, error)
	// Settle ends a claim, given the results of publishing its first entries. Those that
	// were published leave the outbox, and the others go to its end. An entry that was
	// replaced or claimed anew meanwhile is left alone.
	Settle(until time.Time, claim []Closed, results []error) error
}

// Account is one value of a label. An empty Value stands for the runs that have none.
type Account struct{ Label, Value string }

// Bill is a *ledger.Event or, when it comes from a database, that event's JSON.
type Bill interface{ MarshalJSON() ([]byte, error) }

// Lease is one process's right to its open entries.
type Lease struct {
	Owner string
	Until time.Time
}

// Open is the entry of a run in flight.
type Open struct {
	ID       string
	Time     time.Time
	Accounts []Account
	Bill     Bill

	Cost       decimal.Decimal // so far, exact and estimated
	Hold       decimal.Decimal // reserved beyond Cost
	Unreported decimal.Decimal // the estimate to add to the bill if the process dies
	IsParent   bool            // the hold lasts until a run that this one started has ended
}

// Closed is a bill in the books.
type Closed struct {
	ID       string
	Time     time.Time
	Accounts []Account
	Bill     Bill
	Summary  Summary

	Cents, Estimated decimal.Decimal
	Succeeded        bool
	Abandoned        bool // its owner may still replace it
	Publish          bool // it goes into the outbox
}

// Recent is how many of an account's latest entries [Sum.Dearest] is taken from.
const Recent = 16

// Sum is what an account's entries count for in one period.
type Sum struct {
	Cents, Estimated decimal.Decimal // of the closed entries
	Running, Held    decimal.Decimal // the Cost and Hold of the open ones
	HeldByParents    decimal.Decimal // part of Held

	// Dearest is the highest price of a recent run that succeeded, in any period.
	Dearest decimal.Decimal
}

// Budget is a stored budget. The ledger's type of that name has the meanings.
type Budget struct {
	Account
	Cents, Hold  decimal.Decimal
	Period, Zone string
	AlertAt      int
}

// Cursor is the last entry that [Tx.Page] has returned. Its zero value is the start.
type Cursor struct {
	Began int64
	Key   string
}
