// Package money_test holds bills, caps and budgets to the provider's own count.
package money_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var (
	acme  = tenant("acme")
	cents = decimal.RequireFromString
	hello = terra.Message{Text: "Hello."}
)

func tenant(name string) map[string]string { return map[string]string{"tenant": name} }

// prose returns a text of about so many tokens.
func prose(tokens int) string { return strings.Repeat("the ", tokens) }

func runFor(labels map[string]string) terra.ToolRun {
	run := rig.Report
	run.Labels = labels
	return run
}

// giveBudget gives every tenant a budget. A hold of "0" is the default.
func giveBudget(r *rig.Rig, amount, hold string) {
	r.TB.Helper()
	budget := ledger.Budget{Label: "tenant", Cents: cents(amount), Hold: cents(hold)}
	if err := r.Ledger.PutBudget(r.TB.Context(), budget); err != nil {
		r.TB.Fatal(err)
	}
}

// spent returns what the budget has counted, once no run is in flight.
func spent(r *rig.Rig, labels map[string]string) decimal.Decimal {
	r.TB.Helper()
	balances, err := r.Ledger.Balances(r.TB.Context(), labels)
	if err != nil || len(balances) != 1 {
		r.TB.Fatalf("the balances: %v, %v", balances, err)
	}
	testenv.Equal(r.TB, "cents still held", balances[0].Held.String(), "0")
	return balances[0].Spent
}

func wantBetween(tb testing.TB, what string, got decimal.Decimal, least, most string) {
	tb.Helper()
	if got.LessThan(cents(least)) || got.GreaterThan(cents(most)) {
		tb.Errorf("%s = %v, want %s to %s", what, got, least, most)
	}
}

func reason(err error) terra.Reason {
	if e, ok := errors.AsType[*terra.Error](err); ok {
		return e.Reason
	}
	return ""
}

// atOnce makes n calls together, and counts them by the reason of their errors.
func atOnce(n int, call func() error) map[terra.Reason]int {
	errs := make([]error, n)
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() { errs[i] = call() })
	}
	calls.Wait()
	reasons := map[terra.Reason]int{}
	for _, err := range errs {
		reasons[reason(err)]++
	}
	return reasons
}

// clockAgent has one tool, which [rig.ClockCall] calls.
func clockAgent(client *terra.Client, labels map[string]string, clock func(context.Context) (string, error)) terra.Agent {
	tool := terra.Func("clock", "Tell the time.", func(ctx context.Context, _ struct{}) (string, error) { return clock(ctx) })
	return terra.Agent{Client: client, Labels: labels, Tools: []terra.Function{tool}}
}

func noon(context.Context) (string, error) { return "noon", nil }

// times returns a failing round that answers n requests.
func times(n int, round fake.Round) fake.Round {
	round.Times = n
	return round
}
