package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// Budget limits what the runs with one value of a label may cost, exact and estimated
// money together. A value can have one budget for each Period.
//
// Once Cents are spent, new runs are refused and those in flight stop before their next
// request. If the rest is held by runs in flight, a new run waits for them. So if no
// run costs more than its hold, spending passes Cents by less than one run.
type Budget struct {
	// An empty Value makes this the default: each value of Label that has no budget of
	// its own for this Period gets one like it. All the runs that lack the label, or
	// have it empty, share one more.
	Label, Value string

	Cents decimal.Decimal // zero refuses every run

	// Hold is what a run counts for while it is in flight, until it has cost more.
	// Zero lets the ledger choose: the run's estimate or, if that is more, the highest
	// price among the value's last 16 runs. While none of those has succeeded, a run
	// holds 128 times its estimate, or all that is left.
	Hold decimal.Decimal

	Period Period
	Zone   string // where days and months begin, such as "Europe/Paris"; empty is UTC

	// AlertAt is the percentage of Cents at which the function of [WithAlerts] is
	// called. Zero is never.
	AlertAt int
}

func (b Budget) check() error {
	usable := func(d decimal.Decimal) bool {
		return !d.IsNegative() && max(d.Exponent(), -d.Exponent()) <= 64 && plainDecimal.MatchString(books.Format(d))
	}
	switch {
	case b.Label == "" || !utf8.ValidString(b.Label) || !utf8.ValidString(b.Value):
		return errors.New("it needs a Label, and that and its Value must be valid UTF-8")
	case !usable(b.Cents) || !usable(b.Hold):
		return errors.New("its Cents and Hold must be zero or more, with at most 64 digits on either side of the point")
	case b.Period != Forever && b.Period != Daily && b.Period != Monthly:
		return fmt.Errorf("its Period %.40q is not %q, %q or empty", b.Period, Daily, Monthly)
	case b.AlertAt < 0 || b.AlertAt > 100:
		return errors.New("its AlertAt must be a percentage from 0 to 100")
	}
	_, err := loadZone(b.Zone)
	return err
}

// PutBudget sets b, in place of any budget with the same Label, Value and Period.
// What the period's earlier runs have cost counts, except that runs without the label
// count only if it had a default budget when they ended.
func (l *Ledger) PutBudget(ctx context.Context, b Budget) error {
	if err := b.check(); err != nil {
		return fmt.Errorf("ledger: invalid budget: %w", err)
	}
	defer l.locked(l.budgetsChanged)
	return l.update(ctx, func(tx books.Tx) error {
		return tx.PutBudget(books.Budget{
			Account: books.Account{Label: b.Label, Value: b.Value},
			Cents:   b.Cents, Hold: b.Hold, Period: string(b.Period), Zone: b.Zone, AlertAt: b.AlertAt,
		})
	})
}

// DeleteBudget removes a budget, and reports whether there was one.
func (l *Ledger) DeleteBudget(ctx context.Context, label, value string, period Period) (found bool, err error) {
	defer l.locked(l.budgetsChanged)
	err = l.update(ctx, func(tx books.Tx) (err error) {
		found, err = tx.DeleteBudget(books.Account{Label: label, Value: value}, string(period))
		return err
	})
	return found && err == nil, err
}

// SetBudget is [Ledger.PutBudget] for a budget that never resets. It can only log an
// error, so use PutBudget with a store.
func (l *Ledger) SetBudget(label, value string, cents decimal.Decimal) {
	b := Budget{Label: label, Value: value, Cents: decimal.Max(decimal.Zero, cents)}
	if err := l.PutBudget(context.Background(), b); err != nil {
		l.report(slog.LevelError, "ledger: a budget was not set", "error", err)
	}
}

// Budgets returns the budgets, by label, value and period.
func (l *Ledger) Budgets(ctx context.Context) (all []Budget, err error) {
	err = l.view(ctx, func(tx books.Tx) error {
		stored, err := tx.Budgets()
		for _, b := range stored {
			all = append(all, budgetOf(b))
		}
		return err
	})
	slices.SortFunc(all, func(a, b Budget) int {
		return cmp.Or(cmp.Compare(a.Label, b.Label), cmp.Compare(a.Value, b.Value), cmp.Compare(a.Period, b.Period))
	})
	return all, err
}

func budgetOf(b books.Budget) Budget {
	return Budget{Label: b.Label, Value: b.Value, Cents: b.Cents, Hold: b.Hold, Period: Period(b.Period), Zone: b.Zone, AlertAt: b.AlertAt}
}
