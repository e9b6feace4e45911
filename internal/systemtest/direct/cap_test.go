package direct_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

func greedy(round fake.Round) fake.Round {
	round.UseAllOutput = true
	round.Usage = fake.Usage{Input: 1000, CacheWrite: 1000, Output: 1} // the dearest kind of input
	return round
}

// charged is what the provider would charge, at the default model's prices.
func charged(provider *fake.Provider) (sum decimal.Decimal) {
	for _, exchange := range provider.Exchanges() {
		u := exchange.Charged
		sum = sum.Add(decimal.New((u.Input-u.Cached-u.CacheWrite)*200+u.CacheWrite*250+u.Cached*20+u.Output*1200, -6))
	}
	return sum
}

func outputLimits(t *testing.T, provider *fake.Provider) (limits []int64) {
	for _, body := range provider.Requests() {
		limits = append(limits, rig.Decode[struct {
			Limit int64 `json:"max_output_tokens"`
		}](t, body).Limit)
	}
	return limits
}

func wantBetween(t *testing.T, what string, got decimal.Decimal, least, most string) {
	t.Helper()
	if got.LessThan(cents(least)) || got.GreaterThan(cents(most)) {
		t.Errorf("%s is %s cents, want %s to %s", what, got, least, most)
	}
}

func TestMaxCentsIsUsedAndNeverPassed(t *testing.T) {
	t.Parallel()
	invalid := greedy(fake.Call("record", `{"title":7}`))
	provider := serve(t, invalid, greedy(answer))
	config := onOpenAI(provider.URL)
	config.MaxOutputTokens = 2500 // 3 cents
	_, err := terra.Extract[ticket](t.Context(), clientOf(config), terra.Extraction{MaxCents: cents("6"), Attempts: 2})
	if err != nil {
		t.Fatal(err)
	}
	testenv.Equal(t, "the first limit", outputLimits(t, provider)[0], 2500)
	wantBetween(t, "the charge", charged(provider), "5", "6")
}

func TestInputThatMayCostMoreThanTheCapIsNotSent(t *testing.T) {
	t.Parallel()
	provider := serve(t, answer)
	client := clientOf(onOpenAI(provider.URL))
	for _, e := range []terra.Extraction{
		{Input: strings.Repeat("ꙮ", 1500)}, // each byte of it can be a token
		{Instructions: strings.Repeat("ꙮ", 1500)},
		{Images: [][]byte{sample.PNG(sample.Quarters(8, 8))}},
	} {
		e.MaxCents = cents("1")
		_, err := terra.Extract[ticket](t.Context(), client, e)
		if bill := wantReason(t, err, terra.ReasonOverCap).Bill; bill != nil {
			t.Errorf("got the bill %+v", bill)
		}
	}
	testenv.Equal(t, "requests", len(provider.Requests()), 0)
}

func TestWhatAConversationCarriesCountsAgainstTheCap(t *testing.T) {
	t.Parallel()
	thoughtful := fake.Say("Hello.")
	thoughtful.Reasoning = strings.Repeat("x", 20_000)
	agent := terra.Agent{Client: clientOf(onOpenAI(serve(t, thoughtful).URL))}
	reply := testenv.Must(agent.Reply(t.Context(), terra.Conversation{}, terra.Message{Text: "Hi"}))
	agent.MaxCents = cents("3")
	_, err := agent.Reply(t.Context(), reply.Conversation, terra.Message{Text: "And?"})
	_ = wantReason(t, err, terra.ReasonOverCap)

	// A repair reads the first round's output, which has cost 12 cents, for up to 2.5 more.
	provider := serve(t, rig.Using(fake.Call("record", `{"title":7}`), fake.Usage{Input: 100, Output: 10_000}), answer)
	_, err = terra.Extract[ticket](t.Context(), clientOf(onOpenAI(provider.URL)), terra.Extraction{MaxCents: cents("14"), Attempts: 2})
	_ = wantReason(t, err, terra.ReasonOverCap)
	testenv.Equal(t, "requests", len(provider.Requests()), 1)
}

func TestALostRequestCountsNoMoreThanItsCeiling(t *testing.T) {
	t.Parallel()
	config := onOpenAI(serve(t, fake.Round{Failure: fake.EarlyBreak}).URL)
	_, err := terra.Extract[ticket](t.Context(), clientOf(config), terra.Extraction{MaxCents: cents("0.8")})
	wantBetween(t, "the estimate", wantReason(t, err, terra.ReasonProviderUnavailable).Bill.EstimatedCents, "0.1", "0.8")
}

func TestAnAgentsLoopEndsWithinTheBudget(t *testing.T) {
	t.Parallel()
	var rounds []fake.Round
	for i := range 8 {
		rounds = append(rounds, greedy(fake.Call("look", fmt.Sprintf(`{"title":"%d"}`, i))))
	}
	provider := serve(t, rounds...)
	config := onOpenAI(provider.URL)
	config.Ledger.SetBudget("tenant", "acme", cents("50"))
	look := terra.Func("look", "Look it up", func(context.Context, ticket) (string, error) { return "nothing", nil })
	agent := terra.Agent{Client: clientOf(config), Tools: []terra.Function{look}, Labels: acme}
	_, err := agent.Reply(t.Context(), terra.Conversation{}, terra.Message{Text: "Find it."})
	_ = wantReason(t, err, terra.ReasonOverBudget)
	wantBetween(t, "the charge", charged(provider), "30", "50")
}

func TestALongAnswerGetsAllThatTheBudgetHas(t *testing.T) {
	t.Parallel()
	long := rig.Using(answer, fake.Usage{Input: 1000, Output: 40_000}) // 48 cents
	provider := serve(t, long)
	config := onOpenAI(provider.URL)
	config.Ledger.SetBudget("tenant", "acme", cents("100"))
	bill := mustExtract(t, clientOf(config))
	testenv.Equal(t, "the bill", rig.Cents(bill.Usage), charged(provider).String())
	testenv.Equal(t, "rounds", len(bill.Rounds), 2)

	// What is left now allows no more than the first try had.
	_, err := extract(t, clientOf(config))
	_ = wantReason(t, err, terra.ReasonOverBudget)
	testenv.Equal(t, "requests", len(provider.Requests()), 3)
	wantBetween(t, "the charge", charged(provider), "80", "100")
}

func TestTheCallersOwnLimitIsNotTriedAgain(t *testing.T) {
	t.Parallel()
	provider := serve(t, answer)
	config := onOpenAI(provider.URL)
	config.MaxOutputTokens = 20
	config.Ledger.SetBudget("tenant", "acme", cents("100"))
	_, err := extract(t, clientOf(config))
	_ = wantReason(t, err, terra.ReasonOutputCut)
	testenv.Equal(t, "the limits", fmt.Sprint(outputLimits(t, provider)), "[20]")
}

// whenAllHaveCome answers nothing until so many requests are in flight together.
func whenAllHaveCome(requests int32, answer http.HandlerFunc) http.HandlerFunc {
	var count atomic.Int32
	all := make(chan struct{})
	return func(w http.ResponseWriter, r *http.Request) {
		if count.Add(1) == requests {
			close(all)
		}
		select {
		case <-all:
			answer(w, r)
		case <-time.After(time.Minute):
		}
	}
}

func TestARoomyBudgetRunsAllAtOnce(t *testing.T) {
	t.Parallel()
	const runs = 64
	config := onOpenAI(handle(t, whenAllHaveCome(runs, func(w http.ResponseWriter, _ *http.Request) { sendAnswer(w, "") })))
	config.Ledger.SetBudget("tenant", "acme", cents("5000"))
	client := clientOf(config)
	var done sync.WaitGroup
	for range runs {
		done.Go(func() {
			if _, err := extract(t, client); err != nil {
				t.Error(err)
			}
		})
	}
	done.Wait()
}
