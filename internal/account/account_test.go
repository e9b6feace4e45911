package account_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/account"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/usage"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A transport says how a run's cost is limited.
type transport string

const (
	codex  transport = "Codex"  // by a forecast
	direct transport = "direct" // by a limit on each request
)

var acme = map[string]string{"tenant": "acme"}

// tariff makes a thousand tokens cost a cent.
func tariff(int64) usage.Rates {
	rate := decimal.NewFromInt(1000)
	return usage.Rates{Input: rate, CacheWrite: rate, Cached: rate, Output: rate}
}

// booksOf returns a ledger in which acme has so many cents.
func booksOf(cents int64) *ledger.Ledger {
	book := ledger.New()
	book.SetBudget("tenant", "acme", decimal.NewFromInt(cents))
	return book
}

// start takes a run of acme's as far as its first request.
func start(ctx context.Context, book *ledger.Ledger, on transport, caps ...*account.Cap) (context.Context, *account.Account, *pipeline.Failure) {
	terms := account.Terms{Ledger: book, Caps: caps, Tariff: tariff, Reserves: on == direct}
	ctx, a, failure := account.Open(ctx, &pipeline.Policy{}, ledger.Event{Labels: acme}, terms)
	if failure != nil || on == codex {
		return ctx, a, failure
	}
	if _, failure := a.Reserve(ctx, pipeline.Need{}); failure != nil {
		a.Release()
		return ctx, nil, failure
	}
	return ctx, a, nil
}

// finish ends a run that has cost a cent.
func finish(a *account.Account) {
	a.Close(ledger.Event{Outcome: ledger.OutcomeOK, Usage: usage.Tariff(tariff).Price(ledger.Counts{Output: 1000})})
	a.Release()
}

// run makes a whole run, which takes a second.
func run(ctx context.Context, t *testing.T, book *ledger.Ledger, on transport, caps ...*account.Cap) {
	t.Helper()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	_, a, failure := start(ctx, book, on, caps...)
	if failure != nil {
		t.Errorf("a run on %s failed: %s", on, failure.Message)
		return
	}
	time.Sleep(time.Second)
	finish(a)
}

// The amounts are so small that each run holds all of the cap and of the budget.
func TestACapBesideABudget(t *testing.T) {
	for _, nested := range []transport{codex, direct} {
		for _, other := range []transport{codex, direct} {
			name := fmt.Sprintf("a nested run on %s does not wait for one on %s that waits for its parent", nested, other)
			testenv.Bubble(t, name, func(t *testing.T) {
				book := booksOf(10)
				shared := account.NewCap(decimal.NewFromInt(10))
				inTool, parent, _ := start(t.Context(), book, codex)
				var others sync.WaitGroup
				others.Go(func() { run(t.Context(), t, book, other, shared) })
				synctest.Wait()
				run(inTool, t, book, nested, shared)
				finish(parent)
				others.Wait()
				testenv.Equal(t, "the cap leaves", shared.Left().String(), "8")
			})
		}
	}
	for _, on := range []transport{codex, direct} {
		testenv.Bubble(t, fmt.Sprintf("a run on %s that has waited for the budget still waits for the cap", on), func(t *testing.T) {
			book := booksOf(10)
			shared := account.NewCap(decimal.NewFromInt(10))
			_, holdsBudget, _ := start(t.Context(), book, codex)
			var waiting sync.WaitGroup
			waiting.Go(func() { run(t.Context(), t, book, on, shared) })
			synctest.Wait()
			_, holdsCap, failure := start(t.Context(), ledger.New(), on, shared)
			testenv.Equal(t, "the failure of the cap's other run", failure, nil)
			finish(holdsBudget)
			time.Sleep(10 * time.Second)
			testenv.Equal(t, "bills while the cap is held", len(book.Events()), 1)
			finish(holdsCap)
			waiting.Wait()
			testenv.Equal(t, "bills at the end", len(book.Events()), 2)
		})
	}
}
