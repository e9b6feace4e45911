package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// Budget limits what the runs with one value of a label may cost, in all the
// processes that share a store. A value can have one budget for each Period.
//
// A run is refused once Cents are spent. While the rest is held by runs in flight,
// it waits for them. So if no run costs more than its hold, spending passes Cents by
// less than one run.
type Budget struct {
	// An empty Value makes this the default: each value of Label that has no budget of
	// its own for this Period gets one like it. Runs without the label are under none.
	Label, Value string

	Cents decimal.Decimal // zero refuses every run

	// Hold is what a run counts for while it is in flight, until it has cost more,
	// and for good if its usage stays unknown. Zero takes each run's own estimate.
	Hold decimal.Decimal

	Period Period
	Zone   string // where days and months begin, such as "Europe/Paris"; empty is UTC

	// AlertAt is the percentage of Cents at which the function of [WithAlerts] is
	// called. Zero is never.
	AlertAt int
}

// Balance is the state of a budget for one value of its label, in one period.
type Balance struct {
	Budget Budget
	Value  string // differs from Budget.Value if that is the default

	Spent decimal.Decimal // by closed entries, with a hold for each whose usage is unknown
	Held  decimal.Decimal // by runs in flight
	Left  decimal.Decimal // what remains after both; never below zero

	ResetsAt time.Time // zero if the period is Forever
}

// BudgetError is the refusal of a run whose budget is spent. It wraps
// [ErrOverBudget].
type BudgetError struct{ Balance }

func (e *BudgetError) Error() string {
	text := fmt.Sprintf("%v: %s %q has used %s of %s cents",
		ErrOverBudget, e.Budget.Label, e.Value, books.Format(e.Spent), books.Format(e.Budget.Cents))
	if e.ResetsAt.IsZero() {
		return text
	}
	return fmt.Sprintf("%s; this %s budget resets at %s", text, e.Budget.Period, e.ResetsAt.Format(time.RFC3339))
}

// Unwrap returns [ErrOverBudget].
func (e *BudgetError) Unwrap() error { return ErrOverBudget }

func (b Budget) check() error {
	usable := func(d decimal.Decimal) bool {
		return !d.IsNegative() && max(d.Exponent(), -d.Exponent()) <= 64 && plainDecimal.MatchString(books.Format(d))
	}
	switch {
	case b.Label == "" || !utf8.ValidString(b.Label) || !utf8.ValidString(b.Value):
		return errors.New("it needs a Label, and that and its Value must be valid UTF-8")
	case !usable(b.Cents) || !usable(b.Hold):
		return errors.New("its Cents and Hold must be zero or more, with at most 64 digits on either side of the point")
	case !slices.Contains(periods, b.Period):
		return fmt.Errorf("its Period %.40q is not %q, %q or empty", b.Period, Daily, Monthly)
	case b.AlertAt < 0 || b.AlertAt > 100:
		return errors.New("its AlertAt must be a percentage from 0 to 100")
	}
	_, err := loadZone(b.Zone)
	return err
}

// PutBudget stores b, in place of any budget with the same Label, Value and Period.
// What the period's earlier runs have cost counts.
func (l *Ledger) PutBudget(ctx context.Context, b Budget) error {
	if err := b.check(); err != nil {
		return fmt.Errorf("ledger: invalid budget: %w", err)
	}
	return l.update(ctx, func(tx *books.Tx) error {
		return tx.PutBudget(books.Budget{
			Label: b.Label, Value: b.Value, Cents: b.Cents, Hold: b.Hold, Period: string(b.Period), Zone: b.Zone, AlertAt: b.AlertAt,
		})
	})
}

// DeleteBudget removes a stored budget, and reports whether there was one.
func (l *Ledger) DeleteBudget(ctx context.Context, label, value string, period Period) (found bool, err error) {
	err = l.update(ctx, func(tx *books.Tx) (err error) {
		found, err = tx.DeleteBudget(label, value, string(period))
		return err
	})
	return found && err == nil, err
}

// Budgets returns the stored budgets, by label, value and period.
func (l *Ledger) Budgets(ctx context.Context) (all []Budget, err error) {
	err = l.view(ctx, func(tx *books.Tx) error {
		stored, err := tx.Budgets()
		for _, b := range stored {
			all = append(all, storedBudget(b))
		}
		return err
	})
	return all, err
}

func storedBudget(b books.Budget) Budget {
	return Budget{Label: b.Label, Value: b.Value, Cents: b.Cents, Hold: b.Hold, Period: Period(b.Period), Zone: b.Zone, AlertAt: b.AlertAt}
}

// Balances returns what is left of each stored budget that a run with these labels
// would be under now, by label and period.
func (l *Ledger) Balances(ctx context.Context, labels map[string]string) (all []Balance, err error) {
	err = l.view(ctx, func(tx *books.Tx) error {
		s, err := newStanding(tx, []map[string]string{labels})
		if err != nil {
			return err
		}
		all, err = s.balances(s.budgetsOf(labels), labels, time.Now())
		return err
	})
	return all, err
}
