// Package account ties a run to its money: its entry in the ledger, the budgets there,
// the caps that it shares with other runs, and its own MaxCents.
package account

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/usage"
)

// storeGrace is how long after a run's context has ended its bill may still wait
// for the store. A cancelled call returns within 500 ms.
const storeGrace = 400 * time.Millisecond

// Terms are what binds a run.
type Terms struct {
	Ledger   *ledger.Ledger
	Caps     []*Cap
	MaxCents decimal.Decimal // zero means no limit
	Tariff   usage.Tariff
	Reserves bool // the transport calls Reserve before every request
}

// Account is a [pipeline.Account].
type Account struct {
	Terms
	policy     *pipeline.Policy
	entry      *ledger.Entry
	capEntries map[*Cap]*ledger.Entry
	yielded    bool // see yieldCaps; it belongs to the call of admit or hold in progress

	patient context.Context // ends storeGrace after the run's
	finish  func()

	mu   sync.Mutex
	bill ledger.Event // so far
}

type parentKey struct{}

// Open admits a run. The context that it returns marks the runs that are started under
// it, as by a tool, so that they do not wait for this one. The caller must call Release.
func Open(ctx context.Context, p *pipeline.Policy, bill ledger.Event, terms Terms) (context.Context, *Account, *pipeline.Failure) {
	a := &Account{Terms: terms, policy: p, bill: bill}
	if failure := a.checkCaps(); failure != nil {
		return ctx, nil, failure
	}
	patient, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(storeGrace, giveUp) })
	a.patient = patient
	a.finish = func() {
		stop()
		giveUp()
	}
	if failure := a.admit(ctx); failure != nil {
		a.Release()
		return ctx, nil, failure
	}
	return context.WithValue(ctx, parentKey{}, a.entry), a, nil
}

// checkCaps refuses a cap that could not be kept, and a run that surely costs more.
func (a *Account) checkCaps() *pipeline.Failure {
	if a.MaxCents.IsZero() && len(a.Caps) == 0 {
		return nil
	}
	if a.Tariff == nil {
		return pipeline.Failf(fault.UnpricedModel, "the run has a cap, but the model %q has no price", a.policy.Model)
	}
	least := a.Tariff.Cents(usage.Least(a.policy))
	var limits []decimal.Decimal
	if !a.MaxCents.IsZero() {
		limits = append(limits, a.MaxCents)
	}
	for _, c := range a.Caps {
		limits = append(limits, c.Left())
	}
	if limit := decimal.Min(limits[0], limits...); least.GreaterThan(limit) {
		return pipeline.Failf(fault.OverCap, "the input alone costs at least %s cents, and the cap leaves %s", least, limit)
	}
	return nil
}

// admit opens the run's entries: under its caps, and then in the ledger.
func (a *Account) admit(ctx context.Context) *pipeline.Failure {
	admission := ledger.Admission{Unpriced: a.Tariff == nil, Reserves: a.Reserves, Estimate: Estimate(a.policy, a.Tariff)}
	if failure := a.enterCaps(ctx, admission); failure != nil {
		return failure
	}
	inLedger := admission
	inLedger.Parent, _ = ctx.Value(parentKey{}).(*ledger.Entry)
	if len(a.Caps) > 0 {
		inLedger.BeforeWait = a.yieldCaps
	}
	var err error
	a.entry, err = a.Ledger.Begin(ctx, a.bill, inLedger)
	if err == nil && a.yielded {
		return a.enterCaps(ctx, admission)
	}
	return refusal(ctx, err)
}

func (a *Account) enterCaps(ctx context.Context, admission ledger.Admission) *pipeline.Failure {
	if len(a.Caps) > 0 {
		a.capEntries = map[*Cap]*ledger.Entry{}
	}
	for _, c := range a.Caps {
		entry, err := c.ledger.Begin(ctx, c.billOf(a.bill), admission)
		if err != nil {
			return c.refusal(ctx, err)
		}
		a.capEntries[c] = entry
		if a.Reserves {
			continue
		}
		if err := c.start(entry, admission.Estimate); err != nil {
			return c.refusal(ctx, err)
		}
	}
	return nil
}

// yieldCaps gives back what the run holds of its caps, for as long as it waits for a budget.
// That budget may be held by a run whose tool needs one of the caps. The other way round
// is safe: a run under a cap has no tools, so a cap's holds always end by themselves.
func (a *Account) yieldCaps() {
	a.yielded = true
	if a.Reserves {
		a.freeCaps(a.patient)
	} else {
		a.leaveCaps()
	}
}

func (a *Account) leaveCaps() {
	for c, entry := range a.capEntries {
		c.withdraw(a.patient, entry)
	}
}

// Estimate returns what a whole run is expected to cost, in cents.
func Estimate(p *pipeline.Policy, tariff usage.Tariff) decimal.Decimal {
	guess := usage.Guess(p)
	cents := tariff.Cents(guess)
	if p.OneRound {
		return cents
	}
	return cents.Add(tariff.Cents(ledger.Counts{Input: guess.Input}))
}

// refusal returns the failure for an error of the ledger, and nil for nil.
func refusal(ctx context.Context, err error) *pipeline.Failure {
	if err == nil {
		return nil
	}
	failure := &pipeline.Failure{Reason: fault.LedgerUnavailable, Message: err.Error(), Cause: err}
	spent, isSpent := errors.AsType[*ledger.BudgetError](err)
	switch {
	case isSpent:
		failure.Reason = fault.OverBudget
		failure.ResetsAt = spent.ResetsAt
	case errors.Is(err, ledger.ErrUnpriced):
		failure.Reason = fault.UnpricedModel
	case errors.Is(err, ledger.ErrBacklog):
		failure.Reason = fault.LedgerBacklog
	case errors.Is(err, ledger.ErrShutdown):
		failure.Reason = fault.LedgerClosed
	case errors.Is(err, ctx.Err()):
		failure = pipeline.Expired(ctx, "while waiting for the ledger: "+err.Error())
	}
	return failure
}

// Limited reports whether any cap or budget binds the run.
func (a *Account) Limited() bool {
	return !a.MaxCents.IsZero() || len(a.Caps) > 0 || a.entry.Budgeted()
}

// Report implements [pipeline.Account].
func (a *Account) Report(bill ledger.Event) {
	a.mu.Lock()
	a.bill = bill
	a.mu.Unlock()
	a.entry.Report(bill)
	for c, entry := range a.capEntries {
		entry.Report(c.billOf(bill))
	}
}

func (a *Account) soFar() ledger.Event {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.bill
}

// Spent returns what a bill counts for against caps and budgets, in cents.
func Spent(bill ledger.Event) decimal.Decimal {
	exact, _ := bill.Usage.Cents()
	return exact.Add(bill.EstimatedCents)
}

// Continue implements [pipeline.Account]. What many runs share does not stop one that
// has its answer: that would throw away what is paid for, to save its last and cheapest round.
func (a *Account) Continue(ctx context.Context, answered bool) *pipeline.Failure {
	bill := a.soFar()
	if spent := Spent(bill); !a.MaxCents.IsZero() && spent.GreaterThan(a.MaxCents) {
		return pipeline.Failf(fault.OverCap, "the run has cost %s cents, and MaxCents is %s", spent, a.MaxCents)
	}
	if answered {
		return nil
	}
	for c, entry := range a.capEntries {
		if err := entry.Continue(ctx, c.billOf(bill)); err != nil {
			return c.refusal(ctx, err)
		}
	}
	return refusal(ctx, a.entry.Continue(ctx, bill))
}

// AwaitCaller implements [pipeline.Account].
func (a *Account) AwaitCaller(waiting bool) { a.entry.AwaitCaller(waiting) }

// Close implements [pipeline.Account].
func (a *Account) Close(bill ledger.Event) {
	a.entry.Close(a.patient, bill)
	for c, entry := range a.capEntries {
		c.close(a.patient, entry, bill)
	}
}

// Release takes the run's entries back, unless they were closed.
func (a *Account) Release() {
	defer a.finish()
	if a.entry != nil {
		a.entry.Withdraw(a.patient)
	}
	a.leaveCaps()
}
