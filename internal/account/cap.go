package account

import (
	"context"
	"errors"
	"sync"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

// capLabel is the name and the value of the one label in a cap's ledger.
const capLabel = "cap"

// Cap is an amount that many runs share. It is the one budget of a ledger of its own, so
// it follows the rules of every budget. It is safe for concurrent use.
type Cap struct {
	Cents  decimal.Decimal
	ledger *ledger.Ledger

	mu      sync.Mutex
	spent   decimal.Decimal                   // by the runs that have ended
	guessed decimal.Decimal                   // the estimates of those that cost anything
	running map[*ledger.Entry]decimal.Decimal // the estimates of the runs that cannot limit their output
}

// NewCap returns a cap of so many cents.
func NewCap(cents decimal.Decimal) *Cap {
	c := &Cap{Cents: cents, ledger: ledger.New(), running: map[*ledger.Entry]decimal.Decimal{}}
	c.ledger.SetBudget(capLabel, capLabel, cents)
	return c
}

// Left returns what the runs that have ended leave of the cap.
func (c *Cap) Left() decimal.Decimal {
	c.mu.Lock()
	defer c.mu.Unlock()
	return decimal.Max(decimal.Zero, c.Cents.Sub(c.spent))
}

// start counts a run that cannot limit its output. It refuses one that would pass the
// cap if it, and those in flight, are as far from their estimates as the runs so far.
func (c *Cap) start(entry *ledger.Entry, estimate decimal.Decimal) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := c.guessed.Add(estimate)
	for _, other := range c.running {
		all = all.Add(other)
	}
	// Both sides are multiplied by guessed, so that nothing is divided.
	if c.guessed.IsPositive() && c.spent.Mul(all).GreaterThan(c.Cents.Mul(c.guessed)) {
		return ledger.ErrOverBudget
	}
	c.running[entry] = estimate
	return nil
}

func (c *Cap) withdraw(ctx context.Context, entry *ledger.Entry) {
	c.mu.Lock()
	delete(c.running, entry)
	c.mu.Unlock()
	entry.Withdraw(ctx)
}

func (c *Cap) billOf(bill ledger.Event) ledger.Event {
	bill.Labels = map[string]string{capLabel: capLabel}
	bill.Metadata = nil
	return bill
}

func (c *Cap) close(ctx context.Context, entry *ledger.Entry, bill ledger.Event) {
	c.mu.Lock()
	if spent := Spent(bill); spent.IsPositive() {
		c.spent = c.spent.Add(spent)
		c.guessed = c.guessed.Add(c.running[entry])
	}
	delete(c.running, entry)
	c.mu.Unlock()
	entry.Close(ctx, c.billOf(bill))
}

func (c *Cap) refusal(ctx context.Context, err error) *pipeline.Failure {
	if errors.Is(err, ledger.ErrOverBudget) {
		return pipeline.Failf(fault.OverCap, "the cap of %s cents does not cover another request", c.Cents)
	}
	return refusal(ctx, err)
}
