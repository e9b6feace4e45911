package ledger

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// A standing judges runs against their budgets, within one transaction. It reads
// each sum once, however many runs ask.
type standing struct {
	tx      *books.Tx
	budgets map[budgetKey]Budget
	holds   map[string][]books.Open // by label key; read when first needed
	labels  []string                // the keys of all labels that may be asked about
	sums    map[sumKey]books.Sum
}

type budgetKey struct {
	label
	period Period
}

type sumKey struct {
	label    string
	from, to int64
}

// newStanding reads the budgets that runs with these labels can be under.
func newStanding(tx *books.Tx, runs []map[string]string) (*standing, error) {
	own, defaults := map[string]bool{}, map[string]bool{}
	for _, labels := range runs {
		for name, value := range labels {
			own[books.LabelKey(name, value)], defaults[books.LabelKey(name, "")] = true, true
		}
	}
	s := &standing{tx: tx, budgets: map[budgetKey]Budget{}, labels: slices.Collect(maps.Keys(own)), sums: map[sumKey]books.Sum{}}
	stored, err := tx.BudgetsOf(slices.AppendSeq(slices.Clone(s.labels), maps.Keys(defaults)))
	for _, b := range stored {
		s.budgets[budgetKey{label{b.Label, b.Value}, Period(b.Period)}] = storedBudget(b)
	}
	return s, err
}

func (s *standing) budgetsOf(labels map[string]string) (budgets []Budget) {
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		for _, period := range periods {
			b, ok := s.budgets[budgetKey{label{name, labels[name]}, period}]
			if !ok {
				b, ok = s.budgets[budgetKey{label{name, ""}, period}]
			}
			if ok {
				budgets = append(budgets, b)
			}
		}
	}
	return budgets
}

func (s *standing) balances(budgets []Budget, labels map[string]string, t time.Time) (all []Balance, err error) {
	for _, b := range budgets {
		balance, err := s.balance(b, labels[b.Label], t)
		if err != nil {
			return nil, err
		}
		all = append(all, balance)
	}
	return all, nil
}

func (s *standing) balance(b Budget, value string, t time.Time) (Balance, error) {
	zone, err := loadZone(b.Zone)
	if err != nil {
		return Balance{}, err
	}
	// The holds are read first. Outside a transaction, a run that closes between the
	// two reads then counts twice, which is safer than not at all.
	if s.holds == nil {
		if s.holds, err = s.tx.Holds(s.labels); err != nil {
			return Balance{}, err
		}
	}
	from, to := b.Period.around(t, zone)
	key := sumKey{books.LabelKey(b.Label, value), from.Unix(), to.Unix()}
	sum, ok := s.sums[key]
	if !ok {
		if sum, err = s.tx.Sum(key.label, from, to); err != nil {
			return Balance{}, err
		}
		s.sums[key] = sum
	}

	hold := func(runs int64, estimates decimal.Decimal) decimal.Decimal {
		if b.Hold.IsZero() {
			return estimates
		}
		return b.Hold.Mul(decimal.NewFromInt(runs))
	}
	balance := Balance{Budget: b, Value: value, Spent: sum.Cents.Add(hold(sum.Unknown, sum.Estimates)), ResetsAt: to}
	for _, run := range s.holds[key.label] {
		if b.Period == Forever || !run.Time.Before(from) && run.Time.Before(to) {
			balance.Held = balance.Held.Add(decimal.Max(hold(1, run.Estimate), run.Cents))
		}
	}
	balance.Left = decimal.Max(decimal.Zero, b.Cents.Sub(balance.Spent).Sub(balance.Held))
	return balance, nil
}

// A verdict admits a run if both its fields are nil.
type verdict struct {
	refusal error
	heldBy  *Balance // the run must wait, since all that is left of this is held
}

// judge decides on a run, by the periods that its event's time is in.
func (s *standing) judge(a *ask) (v verdict, err error) {
	labels := a.event.Labels
	budgets := s.budgetsOf(labels)
	if a.unpriced && len(budgets) > 0 {
		name := budgets[0].Label
		return verdict{refusal: fmt.Errorf("%w: %q cannot run under the budget of %s %q", ErrUnpriced, a.event.Source, name, labels[name])}, nil
	}
	balances, err := s.balances(append(budgets, a.budgets...), labels, a.event.Time)
	var spent *Balance
	for _, b := range balances {
		if b.Left.IsZero() {
			v.heldBy = &b
		}
		// Of several that are spent, the last to reset says when to come back.
		if b.Spent.GreaterThanOrEqual(b.Budget.Cents) && (spent == nil || resetsBefore(*spent, b)) {
			spent = &b
		}
	}
	if spent != nil {
		return verdict{refusal: &BudgetError{*spent}}, nil
	}
	return v, err
}

func resetsBefore(a, b Balance) bool {
	return !a.ResetsAt.IsZero() && (b.ResetsAt.IsZero() || a.ResetsAt.Before(b.ResetsAt))
}

// hold counts a run that was just admitted. If the holds are not yet read, no
// budget applied to it, so it has no label that a later run's budget is about.
func (s *standing) hold(run books.Open) {
	if s.holds != nil {
		for _, label := range run.Labels {
			s.holds[label] = append(s.holds[label], run)
		}
	}
}

// alerts returns the balances that have reached their budget's AlertAt, and that
// nobody has been told of.
func (s *standing) alerts(labels map[string]string, now time.Time) (news []Balance, err error) {
	budgets := slices.DeleteFunc(s.budgetsOf(labels), func(b Budget) bool { return b.AlertAt == 0 })
	balances, err := s.balances(budgets, labels, now)
	for _, b := range balances {
		mark := b.Budget.Cents.Mul(decimal.New(int64(b.Budget.AlertAt), -2))
		if b.Spent.LessThan(mark) {
			continue
		}
		first, err := s.tx.Alert(books.LabelKey(b.Budget.Label, b.Value), string(b.Budget.Period), b.ResetsAt, mark)
		if err != nil {
			return nil, err
		}
		if first {
			news = append(news, b)
		}
	}
	return news, err
}
