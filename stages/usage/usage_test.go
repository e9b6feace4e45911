package usage_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/usage"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func summed(c ledger.Counts) *pipeline.Tokens {
	return &pipeline.Tokens{Counts: c, Sum: c.Input + c.Output}
}

func update(total, last ledger.Counts) pipeline.Totals {
	return pipeline.Totals{Total: summed(total), Last: summed(last)}
}

// reconcile prices every model by tariff, but for those named "dear" and "unpriced".
func reconcile(p pipeline.Policy, tariff usage.Tariff, messages ...pipeline.Msg) (bill pipeline.Bill, failure *pipeline.Failure) {
	stage := usage.New(&p, func(model string) usage.Tariff {
		switch model {
		case "dear":
			return func(int64) usage.Rates { return usage.Rates{Input: decimal.New(1, 7)} }
		case "unpriced":
			return nil
		}
		return tariff
	}, false)
	for _, m := range messages {
		stage(m, func(m pipeline.Msg) {
			if b, ok := m.(pipeline.Bill); ok {
				bill = b
			} else if f, ok := m.(*pipeline.Failure); ok && failure == nil {
				failure = f
			}
		})
	}
	return bill, failure
}

func TestTheCountsOfARoundMustAddUp(t *testing.T) {
	for counts, valid := range map[pipeline.Tokens]bool{
		*summed(ledger.Counts{Input: 5, Cached: 3, CacheWrite: 2}): true,
		*summed(ledger.Counts{Input: 5, Cached: 3, CacheWrite: 3}): false,
		*summed(ledger.Counts{Input: 1, Output: 2, Reasoning: 2}):  true,
		*summed(ledger.Counts{Input: 1, Output: 2, Reasoning: 3}):  false,
		*summed(ledger.Counts{Input: 1, Cached: -1}):               false,
		*summed(ledger.Counts{Input: 1 << 53}):                     true,
		*summed(ledger.Counts{Input: 1<<53 + 1}):                   false,
		{Counts: ledger.Counts{Input: 5}, Sum: 6}:                  false,
	} {
		for _, messages := range []msgs{{pipeline.Totals{Total: &counts, Last: &counts}}, {sent, pipeline.Counts{Tokens: &counts}}} {
			bill, failure := reconcile(pipeline.Policy{Kind: pipeline.ToolRun}, nil, messages...)
			if (failure == nil) != valid || slices.Equal(bill.Rounds, []ledger.Counts{counts.Counts}) != valid {
				t.Errorf("%+v: rounds %v, failure %v", counts, bill.Rounds, failure)
			}
		}
	}
}

func TestEachKindOfTokenHasItsRate(t *testing.T) {
	counts := ledger.Counts{Input: 9, Cached: 2, CacheWrite: 3, Output: 6, Reasoning: 1}
	var tariff usage.Tariff = func(input int64) usage.Rates {
		testenv.Equal(t, "the input that chooses the rates", input, 9)
		return usage.Rates{Input: decimal.New(1, 6), CacheWrite: decimal.New(1, 7), Cached: decimal.New(1, 8), Output: decimal.New(1, 9)}
	}
	testenv.Equal(t, "priced", fmt.Sprint(tariff.Price(counts)),
		"map[cached input tokens:{2 200 false} input tokens:{7 34 false} output tokens:{5 5000 false} reasoning tokens:{1 1000 false}]")
	testenv.Equal(t, "unpriced", fmt.Sprint(usage.Tariff(nil).Price(counts)[ledger.InputTokens]), "{7 0 true}")
}

func TestWhatARequestCosts(t *testing.T) {
	for want, messages := range map[string]msgs{
		"0 known, and 0":      {refused},
		"0 unknown, and 1100": {broken},
		"0 unknown, and 2100": {pipeline.Delta(strings.Repeat("x", 6000)), broken},
		"500 known, and 1500": {totals(500, 500), broken},
		"500 known, and 4500": {output, pipeline.Echoed{Images: 1}, totals(500, 500), output, stopped},
		"900 known, and 1400": {output, pipeline.Echoed{Bytes: 9000}, totals(500, 500), output, totals(900, 400), stopped},
		"50 known, and 0":     {pipeline.Served{Model: "dear"}, totals(5, 5), completed},
		"0 unknown, and 5":    {pipeline.Served{Model: "unpriced"}, totals(5, 5), completed},
	} {
		bill, _ := reconcile(pipeline.Policy{Input: strings.Repeat("x", 300)}, centEach, messages...)
		cost := bill.Final(0)
		cents, known := cost.Usage.Cents()
		testenv.Equal(t, "exact and estimated cents", fmt.Sprintf("%s %s, and %s", cents, map[bool]string{true: "known", false: "unknown"}[known], cost.EstimatedCents), want)
	}
}

func TestTheLeastThatAnInputUses(t *testing.T) {
	for input, want := range map[string]int64{"": 0, "one, two  and\nthree": 4, "it's 1,000": 2, "- - - -": 0, strings.Repeat("漢", 160): 10} {
		testenv.Equal(t, input, usage.Least(&pipeline.Policy{Input: input}).Input, want)
	}
}

// FuzzReconciler plays a thread whose rounds are true, among repeats, stale
// updates, raw events and counts of any kind. Each program byte is one step.
func FuzzReconciler(f *testing.F) {
	f.Add([]byte{0, 1, 2, 8, 3, 4, 16, 2, 5}, int64(5), false)
	f.Add([]byte{1, 9, 6, 2, 17, 3, 7, 0}, int64(-1), true)
	f.Fuzz(func(t *testing.T, program []byte, noise int64, resumed bool) {
		var (
			total    ledger.Counts
			rounds   []ledger.Counts
			messages []pipeline.Msg
			noisy    bool
		)
		if resumed {
			total = ledger.Counts{Input: 700, Output: 70}
			messages = append(messages, pipeline.Totals{Total: summed(total), Last: summed(total), Replayed: true})
		}
		updates := []pipeline.Msg{update(total, total)}
		for _, step := range program {
			n := int64(step / 8)
			round := ledger.Counts{Input: 3*n + 1, Cached: n, CacheWrite: n, Output: 2 * n, Reasoning: n}
			switch step % 8 {
			case 0:
				messages = append(messages, pipeline.Counts{Tokens: summed(round)})
				fallthrough
			case 1:
				total = ledger.Counts{
					Input: total.Input + round.Input, Cached: total.Cached + n, CacheWrite: total.CacheWrite + n,
					Output: total.Output + round.Output, Reasoning: total.Reasoning + n,
				}
				rounds = append(rounds, round)
				updates = append(updates, update(total, round))
				messages = append(messages, updates[len(updates)-1])
			case 2:
				messages = append(messages, update(total, round))
			case 3:
				messages = append(messages, updates[int(n)%len(updates)])
			case 4, 5, 6:
				messages = append(messages, []pipeline.Msg{pipeline.Output{}, brokenRetry, &pipeline.Call{}}[step%8-4])
			default:
				noisy = true
				messages = append(messages, msgs{totals(noise, n), raw(noise)}[n%2])
			}
		}
		policy := pipeline.Policy{ThreadID: map[bool]string{true: "t"}[resumed]}
		bill, _ := reconcile(policy, centEach, append(messages, completed)...)

		if !noisy && !slices.Equal(bill.Rounds, rounds) {
			t.Errorf("billed %v, want %v", bill.Rounds, rounds)
		}
		var tokens decimal.Decimal
		for _, r := range bill.Rounds {
			if min(r.Cached, r.CacheWrite, r.Reasoning, r.Input-r.Cached-r.CacheWrite, r.Output-r.Reasoning) < 0 {
				t.Errorf("billed the impossible round %v", r)
			}
			tokens = tokens.Add(decimal.NewFromInt(r.Input + r.Output))
		}
		if cents, _ := bill.SoFar.Usage.Cents(); !cents.Equal(tokens) {
			t.Errorf("%v cents at one a token, for %v tokens", cents, tokens)
		}
	})
}
