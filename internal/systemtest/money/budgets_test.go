package money_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

func TestASpentBudgetStopsAnAgentBetweenRounds(t *testing.T) {
	t.Parallel()
	twoCents := rig.Using(rig.ClockCall, fake.Usage{Input: 10_000})
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(slices.Repeat([]fake.Round{twoCents}, 30)...))
		giveBudget(r, "5", "0")
		_, err := clockAgent(r.Client(), acme, noon).Reply(t.Context(), terra.Conversation{}, hello)
		rig.WantError(t, err, terra.Unavailable, terra.ReasonOverBudget)
		testenv.Equal(t, "spent", spent(r, acme).String(), "6")
		if r.Provider != nil {
			testenv.Equal(t, "requests", len(r.Provider.Requests()), 3)
		}
	})
}

func TestABudgetSpentWhileAToolWorksBuysNoFurtherRound(t *testing.T) {
	t.Parallel()
	rig.OnEveryTransport(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(rig.ClockCall, rig.Done))
		giveBudget(r, "100", "0")
		calls := 0
		agent := clockAgent(r.Client(), acme, func(context.Context) (string, error) {
			calls++
			giveBudget(r, "0.001", "0")
			return "noon", nil
		})
		reply, err := agent.Reply(t.Context(), terra.Conversation{}, hello)
		bill := rig.WantError(t, err, terra.Unavailable, terra.ReasonOverBudget).Bill
		testenv.Equal(t, "completeness", bill.Completeness, ledger.Complete)
		testenv.Equal(t, "requests", len(r.Provider.Requests()), 1)

		giveBudget(r, "100", "0")
		_, err = agent.Reply(t.Context(), reply.Conversation, terra.Message{})
		testenv.Equal(t, "the error of going on", err, nil)
		testenv.Equal(t, "calls", calls, 1)
		rig.Contains(t, "the next request", string(r.Provider.Exchanges()[1].Body), "noon")
	})
}

// longAnswer costs 5 cents, which is far more than its input suggests.
var longAnswer = fake.Round{Calls: rig.GoodCall.Calls, Usage: fake.Usage{Input: 1000, Output: 4000}, Delay: 100 * time.Millisecond}

func runTwenty(r *rig.Rig) string {
	r.OneRound = true
	client := r.Client()
	return fmt.Sprint(atOnce(20, func() error {
		_, err := client.Run(r.TB.Context(), runFor(acme))
		return err
	}))
}

func TestRunsThatCostAlikePassABudgetByLessThanOne(t *testing.T) {
	t.Parallel()
	r := rig.Pooled(rig.OnCodex)(t, rig.Rounds(longAnswer))
	giveBudget(r, "12", "0")
	testenv.Equal(t, "outcomes", runTwenty(r), "map[:3 over_budget:17]")
	testenv.Equal(t, "spent", spent(r, acme).String(), "15")
}

func TestSetBudgetHoldsAsPutBudgetDoes(t *testing.T) {
	t.Parallel()
	r := rig.Pooled(rig.OnCodex)(t, rig.Rounds(longAnswer))
	r.Ledger.SetBudget("tenant", "acme", cents("5"))
	testenv.Equal(t, "outcomes", runTwenty(r), "map[:1 over_budget:19]")
}

func TestRunsWithoutTheLabelShareOneDefaultBudget(t *testing.T) {
	t.Parallel()
	r := rig.OnFake(t, rig.Happy)
	giveBudget(r, "0.57", "0")
	r.MustRun(runFor(nil))
	r.MustRun(runFor(tenant("")))
	for _, labels := range []map[string]string{nil, tenant("")} {
		_, err := r.Client().Run(t.Context(), runFor(labels))
		rig.WantError(t, err, terra.Unavailable, terra.ReasonOverBudget)
	}
	r.MustRun(runFor(acme))
}

// The four chats hold the whole budget when their tools begin.
func TestANestedRunDoesNotWaitForItsParent(t *testing.T) {
	t.Parallel()
	script := fake.Script{Rounds: rig.Happy.Rounds, ByInput: map[string][]fake.Round{hello.Text: {rig.ClockCall, rig.Done}}}
	r := rig.Pooled(rig.OnCodex)(t, script)
	giveBudget(r, "100", "25")
	client := r.Client()
	var inTool sync.WaitGroup
	inTool.Add(4)
	agent := clockAgent(client, acme, func(ctx context.Context) (string, error) {
		inTool.Done()
		inTool.Wait()
		_, err := client.Run(ctx, runFor(acme))
		testenv.Equal(t, "the nested run's error", err, nil)
		return "noon", nil
	})
	reasons := atOnce(4, func() error {
		_, err := agent.Reply(t.Context(), terra.Conversation{}, hello)
		return err
	})
	testenv.Equal(t, "outcomes", fmt.Sprint(reasons), "map[:4]")
	testenv.Equal(t, "spent", spent(r, acme).String(), "2.28")
}

func TestARunInATurnsLoopDoesNotWaitForTheTurn(t *testing.T) {
	t.Parallel()
	request := rig.WithTools
	request.Labels = acme
	r := rig.OnCodex(t, fake.Script{Rounds: rig.Happy.Rounds, ByInput: map[string][]fake.Round{request.Input: {rig.ClockCall, rig.Done}}})
	giveBudget(r, "100", "100")
	client := r.Client()
	for event, err := range client.Turn(t.Context(), request) {
		testenv.Equal(t, "the turn's error", err, nil)
		if call, ok := event.(*terra.ToolCall); ok {
			_, err := client.Run(t.Context(), runFor(acme))
			testenv.Equal(t, "the nested run's error", err, nil)
			testenv.Equal(t, "Respond", call.Respond(terra.ToolResult{Success: true, Text: "noon"}), nil)
		}
	}
	testenv.Equal(t, "bills", len(r.Ledger.Events()), 2)
}

func TestANestedRunDoesNotWaitForARunThatWaitsForItsParent(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, fake.Script{Rounds: rig.Happy.Rounds, ByInput: map[string][]fake.Round{hello.Text: {rig.ClockCall, rig.Done}}})
	giveBudget(r, "100", "100")
	client := r.Client()
	run := runFor(acme)
	run.Cap = terra.NewCap(cents("50"))
	other := make(chan error, 1)
	agent := clockAgent(client, acme, func(ctx context.Context) (string, error) {
		go func() {
			_, err := client.Run(t.Context(), run)
			other <- err
		}()
		time.Sleep(300 * time.Millisecond) // it takes the cap, and waits for the budget
		_, err := client.Run(ctx, run)
		testenv.Equal(t, "the nested run's error", err, nil)
		return "noon", nil
	})
	_, err := agent.Reply(t.Context(), terra.Conversation{}, hello)
	testenv.Equal(t, "the reply's error", err, nil)
	testenv.Equal(t, "the other run's error", <-other, nil)
}
