// Package memory keeps a ledger's books in the process.
//
// It keeps the latest entries whole and only the sums of the others, so its size
// follows the number of distinct sets of labels, and not the number of runs.
package memory

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// Books is a [books.Backend]. No write fails, so none is undone.
type Books struct {
	mu sync.Mutex // held during Update and View, and guards all below

	open     map[string]openEntry
	accounts map[books.Account]*account
	budgets  map[books.Account][]books.Budget
	defaults []books.Budget // those of budgets that have no Value
	alerts   map[alert]time.Time
	history
}

// tx is the [books.Tx] of whoever holds mu.
type tx struct{ *Books }

type openEntry struct {
	books.Open
	lease books.Lease
}

type alert struct {
	books.Account
	period, cents string
}

// New returns empty books that keep the latest window entries whole.
func New(window int) *Books {
	return &Books{
		open:     map[string]openEntry{},
		accounts: map[books.Account]*account{},
		budgets:  map[books.Account][]books.Budget{},
		alerts:   map[alert]time.Time{},
		history:  newHistory(window),
	}
}

// Update implements [books.Backend].
func (b *Books) Update(_ context.Context, write func(books.Tx) error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return write(tx{b})
}

// View implements [books.Backend].
func (b *Books) View(ctx context.Context, read func(books.Tx) error) error {
	return b.Update(ctx, read)
}

// Closed implements [books.Backend].
func (b *Books) Closed() <-chan struct{} { return nil }

func (b tx) Probe() error { return nil }

func (b tx) Counts() (open, unpublished, refused int, err error) { return len(b.open), 0, 0, nil }

func (b tx) PutOpen(entries []books.Open, lease books.Lease) error {
	for _, e := range entries {
		b.countOpen(b.open[e.ID].Open, -1)
		b.countOpen(e, +1)
		b.open[e.ID] = openEntry{e, lease}
	}
	return nil
}

func (b tx) DeleteOpen(ids []string) error {
	for _, id := range ids {
		b.countOpen(b.open[id].Open, -1)
		delete(b.open, id)
	}
	return nil
}

func (b tx) Renew(lease books.Lease) error {
	for id, e := range b.open {
		if e.lease.Owner == lease.Owner {
			b.open[id] = openEntry{e.Open, lease}
		}
	}
	return nil
}

func (b tx) Expired(owner string, now time.Time) (expired []books.Open, err error) {
	for _, e := range b.open {
		if e.lease.Owner != owner && !e.lease.Until.After(now) {
			expired = append(expired, e.Open)
		}
	}
	return expired, nil
}

func (b tx) PutBudget(budget books.Budget) error {
	_, err := b.DeleteBudget(budget.Account, budget.Period)
	b.budgets[budget.Account] = append(b.budgets[budget.Account], budget)
	if budget.Value == "" {
		b.defaults = append(b.defaults, budget)
	}
	return err
}

func (b tx) DeleteBudget(account books.Account, period string) (bool, error) {
	same := func(budget books.Budget) bool { return budget.Account == account && budget.Period == period }
	if !slices.ContainsFunc(b.budgets[account], same) {
		return false, nil
	}
	b.budgets[account] = slices.DeleteFunc(b.budgets[account], same)
	b.defaults = slices.DeleteFunc(b.defaults, same)
	return true, nil
}

func (b tx) Budgets() ([]books.Budget, error) {
	return slices.Concat(slices.Collect(maps.Values(b.budgets))...), nil
}

func (b tx) BudgetsOf(accounts []books.Account) ([]books.Budget, error) {
	budgets := slices.Clone(b.defaults)
	for _, account := range accounts {
		budgets = append(budgets, b.budgets[account]...)
	}
	return budgets, nil
}

func (b tx) Alert(account books.Account, period string, resets time.Time, cents decimal.Decimal) (bool, error) {
	key := alert{account, period, books.Format(cents)}
	last, given := b.alerts[key]
	b.alerts[key] = resets
	return !given || !last.Equal(resets), nil
}
