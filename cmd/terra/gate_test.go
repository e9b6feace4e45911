package main

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

func TestGate(t *testing.T) {
	// through offers the gate 50 runs at once. The nth to start costs price(n).
	through := func(t *testing.T, limit int64, price func(n int64) cost) (runs int64, took time.Duration) {
		g, began := newGate(t.Context(), decimal.NewFromInt(limit)), time.Now()
		var started atomic.Int64
		var all sync.WaitGroup
		for range 50 {
			all.Go(func() {
				if _, err := g.enter(); err == nil {
					n := started.Add(1)
					time.Sleep(time.Second)
					g.leave(price(n), nil)
				}
			})
		}
		all.Wait()
		return started.Load(), time.Since(began)
	}
	two := func(int64) cost { return cost{cents: decimal.NewFromInt(2)} }
	for _, c := range []struct {
		claim       string
		limit, runs int64
		price       func(int64) cost
		took        time.Duration
	}{
		{"without a cap all run at once", 0, 50, two, time.Second},
		{"one run goes first, then all that fit", 21, 10, two, 2 * time.Second},
		{"a cap can be spent to the cent", 20, 10, two, 2 * time.Second},
		{"unknown usage is not free", 20, 10, func(n int64) cost {
			if n > 1 {
				return cost{unknown: 1}
			}
			return two(n)
		}, 2 * time.Second},
	} {
		testenv.Bubble(t, c.claim, func(t *testing.T) {
			runs, took := through(t, c.limit, c.price)
			testenv.Equal(t, "runs", runs, c.runs)
			testenv.Equal(t, "time", took, c.took)
		})
	}

	t.Run("a failure that may be the input's stops it only if none has succeeded", func(t *testing.T) {
		refused := &terra.Error{Reason: terra.ReasonTurnFailed}
		for before, stops := range map[string]bool{"nothing": true, "a value": false, "an earlier value": false} {
			g := newGate(t.Context(), decimal.Zero)
			switch before {
			case "a value":
				testenv.Must(g.enter())
				g.leave(cost{}, nil)
			case "an earlier value":
				g.prove()
			}
			for range outageRuns {
				testenv.Must(g.enter())
				g.leave(cost{}, refused)
			}
			testenv.Equal(t, "stopped after "+before, g.closed.Err() != nil, stops)
		}
	})

	t.Run("only outages in a row stop it", func(t *testing.T) {
		g, outage := newGate(t.Context(), decimal.Zero), &terra.Error{Reason: terra.ReasonRateLimit}
		for _, err := range []error{outage, outage, outage, outage, nil, outage, outage, outage, outage, outage} {
			testenv.Must(g.enter())
			testenv.Equal(t, "the failure is the batch's", g.leave(cost{}, err), false)
		}
		_, err := g.enter()
		testenv.Equal(t, "stopped", errors.Is(err, errStopped), true)
		contains(t, explain(context.Cause(g.closed)).cure, "--parallel")
	})
}

func TestCostIsNeverFalselyExact(t *testing.T) {
	one := decimal.NewFromInt(1)
	priced := ledger.Usage{ledger.InputTokens: {Units: one, PriceCents: decimal.New(1505, -1)}}
	for want, bills := range map[string][]ledger.Event{
		"0 0 cents":                 nil,
		"150.5 150.5 cents ($1.51)": {{Usage: priced, Completeness: ledger.Complete}},
		"150.5 partial at least 150.5 cents ($1.51) (1 run with partial usage)": {{Usage: priced, Completeness: ledger.Partial}},
		"null unknown unknown (2 runs with unknown usage)":                      {{}, {}},
		"null unpriced unknown (1 run without a price)":                         {{Usage: ledger.Usage{ledger.InputTokens: {Units: one, Unpriced: true}}}},
	} {
		c, got := costOf(bills...), "null "
		cents, usage := c.fields()
		if cents != nil {
			got = *cents + " "
		}
		if usage != "" {
			got += usage + " "
		}
		testenv.Equal(t, "cost", got+c.String(), want)
	}
}

func TestStatusLine(t *testing.T) {
	now := time.Now()
	resumed := tally{total: 100, earlier: 40, done: 9, failed: 1, began: now.Add(-20 * time.Second), cost: cost{cents: decimal.New(2391, -3)}}
	testenv.Equal(t, "line", resumed.status(now)[0], "[██████████          ] 50/100  1 failed  2.39 cents  1m40s left")
	resumed.total = 0
	testenv.Equal(t, "line of a pipe", resumed.status(now)[0], "50 so far  1 failed  2.39 cents")
}
