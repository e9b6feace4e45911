package main

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/shopspring/decimal"
)

// outageRuns is how many runs in a row may fail for one passing cause before the
// batch stops.
const outageRuns = 5

// errStopped is what comes of an input whose run the gate did not let start.
var errStopped = errors.New("the batch has stopped")

// A gate lets runs start until the batch must stop: for its cap on spending, or
// for a cause that would fail them all. Runs in flight are already being paid
// for, so it lets them finish.
type gate struct {
	limit  decimal.Decimal // zero: none
	closed context.Context // its cause is why the batch stopped
	stop   context.CancelCauseFunc

	mu      sync.Mutex
	changed *sync.Cond
	running int64
	outage  int  // failures in a row
	proven  bool // an input has got a value, in this batch or an earlier one
	// A run with unknown usage counts in spent as the dearest, but not in billed.
	spent, dearest decimal.Decimal
	billed         int64
}

func newGate(ctx context.Context, limit decimal.Decimal) *gate {
	g := &gate{limit: limit}
	g.changed = sync.NewCond(&g.mu)
	g.closed, g.stop = context.WithCancelCause(ctx)
	return g
}

// enter waits until a run may start, and returns what it may spend, or zero for
// any amount. A price is known only afterwards, so under a cap the first run goes
// alone, each in flight counts as the dearest so far, and the next must fit at
// the average.
func (g *gate) enter() (allowance decimal.Decimal, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.closed.Err() == nil {
		if g.limit.IsZero() {
			g.running++
			return decimal.Zero, nil
		}
		left := g.limit.Sub(g.spent).Sub(g.dearest.Mul(decimal.NewFromInt(g.running)))
		fits := left.IsPositive() && left.Mul(decimal.NewFromInt(g.billed)).GreaterThanOrEqual(g.spent)
		switch {
		case fits && (g.billed > 0 || g.running == 0):
			g.running++
			return left, nil
		case g.running == 0:
			g.stop(g.capReached())
		default:
			g.changed.Wait() // for a run in flight, which a stop does not leave hanging
		}
	}
	return decimal.Zero, errStopped
}

// prove tells the gate of a value from an earlier batch.
func (g *gate) prove() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.proven = true
}

func (g *gate) capReached() error {
	return &problem{fmt.Sprintf("the cap of %s does not cover another input", money(g.limit)), "--max-cents counts from zero each time."}
}

// leave counts a run that entered. It reports whether err is the batch's cause
// for stopping, and so no fault of the input.
func (g *gate) leave(c cost, err error) (stops bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	defer g.changed.Broadcast()
	g.running--
	if c.cents.IsPositive() {
		g.spent, g.dearest = g.spent.Add(c.cents), decimal.Max(g.dearest, c.cents)
		g.billed++
	} else if c.unknown > 0 {
		g.spent = g.spent.Add(g.dearest)
	}

	reason := reasonOf(err)
	g.proven = g.proven || err == nil
	if g.outage++; outages[reason] == "" && (g.proven || suspects[reason] == "") {
		g.outage = 0
	}
	if g.outage >= outageRuns {
		p := explain(err)
		g.stop(&problem{fmt.Sprintf("%d runs in a row failed: %s", outageRuns, p.what), p.cure + suspects[reason]})
	}
	if cures[reason] != "" {
		g.stop(err)
		return true
	}
	return false
}
