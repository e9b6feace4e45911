package memory

import (
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// maxBuckets is how many sums an account may have before those that no budget needs
// are dropped. Budgets need fewer than 700.
const maxBuckets = 1000

type account struct {
	buckets []bucket
	recent  []decimal.Decimal // the latest entries' prices, with zero for a run that failed
}

type bucket struct {
	books.Bucket
	figures
}

// figures are the amounts of a [books.Sum], at these indexes.
type figures [5]books.Amount

const (
	cents = iota
	estimated
	running
	held
	heldByParents
)

func (f *figures) add(other *figures) {
	for i := range f {
		f[i].Add(other[i])
	}
}

// countOpen adds an entry to the sums or, with a sign of -1, takes it out.
func (b *Books) countOpen(e books.Open, sign int64) {
	change := figures{running: signed(e.Cost, sign), held: signed(e.Hold, sign)}
	if e.IsParent {
		change[heldByParents] = change[held]
	}
	b.count(e.Accounts, e.Time, &change)
}

func (b *Books) countClosed(e *books.Closed, sign int64) {
	b.count(e.Accounts, e.Time, &figures{cents: signed(e.Cents, sign), estimated: signed(e.Estimated, sign)})
}

func signed(d decimal.Decimal, sign int64) books.Amount {
	a := books.AmountOf(d)
	a.Billionths *= sign
	if sign < 0 && !a.Rest.IsZero() {
		a.Rest = a.Rest.Neg()
	}
	return a
}

func (b *Books) count(accounts []books.Account, began time.Time, change *figures) {
	for _, name := range accounts {
		if b.accounts[name] == nil {
			b.accounts[name] = new(account)
		}
		for _, key := range books.BucketsOf(began) {
			b.accounts[name].bucket(key).add(change)
		}
	}
}

func (a *account) bucket(key books.Bucket) *bucket {
	for i := len(a.buckets) - 1; i >= 0; i-- {
		if a.buckets[i].Bucket == key {
			return &a.buckets[i]
		}
	}
	if len(a.buckets) >= maxBuckets {
		now := time.Now().Unix()
		a.buckets = slices.DeleteFunc(a.buckets, func(b bucket) bool { return !needed(b.Bucket, now) })
	}
	a.buckets = append(a.buckets, bucket{Bucket: key})
	return &a.buckets[len(a.buckets)-1]
}

// needed reports whether a bucket can be part of the present day or month in some zone.
func needed(b books.Bucket, now int64) bool {
	age := now - b.Start
	switch {
	case b.Span == books.AllTime || age < 2*books.Day:
		return true
	case age > 33*books.Day:
		return false
	}
	// Of a month's quarters, only those around its first midnight are read.
	start := time.Unix(b.Start, 0).UTC()
	return b.Span == books.Day || start.Day() == 1 || start.AddDate(0, 0, 1).Day() == 1
}

func (a *account) notePrice(e *books.Closed) {
	var price decimal.Decimal
	if e.Succeeded {
		price = e.Cents
	}
	if len(a.recent) == books.Recent {
		a.recent = slices.Delete(a.recent, 0, 1)
	}
	a.recent = append(a.recent, price)
}

func (b tx) Sums(names []books.Account, from, to time.Time) ([]books.Sum, error) {
	sums := make([]books.Sum, len(names))
	for i, name := range names {
		if a := b.accounts[name]; a != nil {
			sums[i] = a.sum(from, to)
		}
	}
	return sums, nil
}

func (a *account) sum(from, to time.Time) books.Sum {
	var total figures
	for _, stretch := range books.Stretches(from, to) {
		for i := range a.buckets {
			bucket := &a.buckets[i]
			if bucket.Span == stretch.Span && stretch.From <= bucket.Start && bucket.Start < stretch.To {
				total.add(&bucket.figures)
			}
		}
	}
	return books.Sum{
		Cents:         total[cents].Decimal(),
		Estimated:     total[estimated].Decimal(),
		Running:       total[running].Decimal(),
		Held:          total[held].Decimal(),
		HeldByParents: total[heldByParents].Decimal(),
		Dearest:       decimal.Max(decimal.Decimal{}, a.recent...),
	}
}
