package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// Balance is the state of a budget for one value of its label, in one period.
type Balance struct {
	Budget Budget
	Value  string // differs from Budget.Value if that is the default

	Spent     decimal.Decimal // by closed entries, exact and estimated
	Estimated decimal.Decimal // the part of Spent that is estimated
	Held      decimal.Decimal // by runs in flight, with what they have cost so far
	Left      decimal.Decimal // what remains after Spent and Held; never below zero

	ResetsAt time.Time // zero if the period is Forever
}

// BudgetError is the refusal of a run whose budget is spent, or too nearly spent for
// its next request. What runs in flight have cost is in its Spent, and not in its Held.
// It wraps [ErrOverBudget].
type BudgetError struct{ Balance }

func (e *BudgetError) Error() string {
	text := fmt.Sprintf("%v: %s %q has used %s of %s cents",
		ErrOverBudget, e.Budget.Label, e.Value, books.Format(e.Spent), books.Format(e.Budget.Cents))
	if e.Estimated.IsPositive() {
		text += fmt.Sprintf(" (%s estimated)", books.Format(e.Estimated))
	}
	if e.Spent.LessThan(e.Budget.Cents) {
		text += ", which leaves too little for the next request"
	}
	if !e.ResetsAt.IsZero() {
		text += fmt.Sprintf("; this %s budget resets at %s", e.Budget.Period, e.ResetsAt.Format(time.RFC3339))
	}
	return text
}

// Unwrap returns [ErrOverBudget].
func (e *BudgetError) Unwrap() error { return ErrOverBudget }

// Balances returns what is left of each budget that a run with these labels would be
// under now, by label and period.
func (l *Ledger) Balances(ctx context.Context, labels map[string]string) (all []Balance, err error) {
	err = l.view(ctx, func(tx books.Tx) error {
		reader, err := readBudgets(tx, appendAccounts(nil, labels))
		if err != nil {
			return err
		}
		uses, err := reader.uses(labels, time.Now())
		for _, use := range uses {
			all = append(all, use.balance())
		}
		return err
	})
	return all, err
}

// A budgetUse is a budget, and what one value of its label has used of it in a period.
type budgetUse struct {
	Budget
	value    string
	resetsAt time.Time
	sum      *books.Sum
	unspent  decimal.Decimal // what would be left if every hold were given back
}

func (u budgetUse) balance() Balance {
	return Balance{
		Budget:    u.Budget,
		Value:     u.value,
		Spent:     u.sum.Cents.Add(u.sum.Estimated),
		Estimated: u.sum.Estimated,
		Held:      u.sum.Running.Add(u.sum.Held),
		Left:      beyond(u.unspent, u.sum.Held),
		ResetsAt:  u.resetsAt,
	}
}

func (u budgetUse) refusal() error {
	b := u.balance()
	b.Spent = b.Spent.Add(u.sum.Running)
	b.Held = u.sum.Held
	return &BudgetError{b}
}

// A budgetReader finds the budgets of runs, within one transaction. It reads each sum
// once, however many runs ask.
type budgetReader struct {
	tx      books.Tx
	known   []books.Account // those of the transaction's runs, each once
	budgets []books.Budget  // by label and period; a value's own is before the default
	sums    map[sumKey]*books.Sum
}

type sumKey struct {
	books.Account
	from, to int64
}

func readBudgets(tx books.Tx, accounts []books.Account) (*budgetReader, error) {
	slices.SortFunc(accounts, func(a, b books.Account) int {
		return cmp.Or(cmp.Compare(a.Label, b.Label), cmp.Compare(a.Value, b.Value))
	})
	accounts = slices.Compact(accounts)
	budgets, err := tx.BudgetsOf(accounts)
	slices.SortFunc(budgets, func(a, b books.Budget) int {
		return cmp.Or(cmp.Compare(a.Label, b.Label), cmp.Compare(a.Period, b.Period), cmp.Compare(b.Value, a.Value))
	})
	return &budgetReader{tx: tx, known: accounts, budgets: budgets}, err
}

func appendAccounts(accounts []books.Account, labels map[string]string) []books.Account {
	for name, value := range labels {
		accounts = append(accounts, books.Account{Label: name, Value: value})
	}
	return accounts
}

// accounts returns where a run is counted: under each of its labels, and under the
// empty value of any label that it lacks and that has a default budget.
func (r *budgetReader) accounts(labels map[string]string) []books.Account {
	accounts := appendAccounts(nil, labels)
	for _, b := range r.budgets {
		if b.Value == "" && labels[b.Label] == "" && !slices.Contains(accounts, b.Account) {
			accounts = append(accounts, b.Account)
		}
	}
	return accounts
}

// uses returns the budgets of a run that began at t.
func (r *budgetReader) uses(labels map[string]string, t time.Time) (uses []budgetUse, err error) {
	var last books.Budget
	for _, b := range r.budgets {
		value := labels[b.Label]
		applies := b.Value == value || b.Value == ""
		if !applies || b.Label == last.Label && b.Period == last.Period {
			continue
		}
		last = b
		zone, err := loadZone(b.Zone)
		if err != nil {
			return nil, err
		}
		from, to := Period(b.Period).around(t, zone)
		sum, err := r.sum(books.Account{Label: b.Label, Value: value}, from, to)
		if err != nil {
			return nil, err
		}
		unspent := beyond(b.Cents, decimal.Sum(sum.Cents, sum.Estimated, sum.Running))
		uses = append(uses, budgetUse{budgetOf(b), value, to, sum, unspent})
	}
	return uses, nil
}

// sum reads the sums of the label's other values too, since they are likely to be next.
func (r *budgetReader) sum(account books.Account, from, to time.Time) (*books.Sum, error) {
	keyOf := func(a books.Account) sumKey { return sumKey{a, from.Unix(), to.Unix()} }
	if sum := r.sums[keyOf(account)]; sum != nil {
		return sum, nil
	}
	accounts := []books.Account{account}
	for _, other := range r.known {
		if other.Label == account.Label && other != account && r.sums[keyOf(other)] == nil {
			accounts = append(accounts, other)
		}
	}
	sums, err := r.tx.Sums(accounts, from, to)
	if err != nil {
		return nil, err
	}
	if r.sums == nil {
		r.sums = map[sumKey]*books.Sum{}
	}
	for i := range sums {
		r.sums[keyOf(accounts[i])] = &sums[i]
	}
	return &sums[0], nil
}
