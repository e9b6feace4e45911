package usage_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/usage"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func breakdown(c ledger.Counts) string {
	return fmt.Sprintf(`{"inputTokens":%d,"cachedInputTokens":%d,"cacheWriteInputTokens":%d,"outputTokens":%d,"reasoningOutputTokens":%d,"totalTokens":%d}`,
		c.Input, c.Cached, c.CacheWrite, c.Output, c.Reasoning, c.Input+c.Output)
}

func update(total, last string) *pipeline.Frame {
	return &pipeline.Frame{Method: codex.TokenUsage, Params: fmt.Appendf(nil, `{"tokenUsage":{"total":%s,"last":%s}}`, total, last)}
}

func reconcile(c usage.Config, messages ...pipeline.Msg) (bill pipeline.Bill, failure *pipeline.Failure) {
	stage := usage.New(c)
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

func TestCountsMustBeWholeAndPresent(t *testing.T) {
	const rest = `"cachedInputTokens":0,"outputTokens":0,"reasoningOutputTokens":0`
	for counts, valid := range map[string]bool{
		`{"inputTokens":5,"totalTokens":5,` + rest + `}`:                                     true, // cache writes are optional
		`{"totalTokens":5,` + rest + `}`:                                                     false,
		`{"inputTokens":null,"totalTokens":0,` + rest + `}`:                                  false,
		`{"inputTokens":"5","totalTokens":5,` + rest + `}`:                                   false,
		`{"inputTokens":5.5,"totalTokens":5.5,` + rest + `}`:                                 false,
		`{"inputTokens":5,"totalTokens":6,` + rest + `}`:                                     false,
		`{"inputTokens":9223372036854775807,"totalTokens":9223372036854775807,` + rest + `}`: false,
		`null`: false,
	} {
		bill, failure := reconcile(usage.Config{Strict: true}, update(counts, counts))
		if (failure == nil) != valid || (len(bill.Rounds) == 1) != valid {
			t.Errorf("%s: rounds %v, failure %v", counts, bill.Rounds, failure)
		}
	}
}

// FuzzReconciler plays a thread whose rounds are true, among repeats, stale
// updates, raw events and bytes of any kind. Each program byte is one step.
func FuzzReconciler(f *testing.F) {
	f.Add([]byte{0, 1, 2, 8, 3, 4, 16, 2, 5}, []byte(`{}`), false)
	f.Add([]byte{1, 9, 6, 2, 17, 3, 7, 0}, []byte(`{"tokenUsage":{"total":{"inputTokens":-1}}}`), true)
	f.Fuzz(func(t *testing.T, program, noise []byte, resumed bool) {
		var (
			total    ledger.Counts
			rounds   []ledger.Counts
			messages []pipeline.Msg
			noisy    bool
		)
		if resumed {
			total = ledger.Counts{Input: 700, Output: 70}
			messages = append(messages, pipeline.Replay{Params: update(breakdown(total), breakdown(total)).Params})
		}
		updates := []pipeline.Msg{update(breakdown(total), breakdown(total))}
		for _, step := range program {
			n := int64(step / 8)
			round := ledger.Counts{Input: 3*n + 1, Cached: n, CacheWrite: n, Output: 2 * n, Reasoning: n}
			switch step % 8 {
			case 0:
				messages = append(messages, &pipeline.Frame{Method: codex.RawCompleted, Params: []byte(`{"usage":` + breakdown(round) + `}`)})
				fallthrough
			case 1:
				total = ledger.Counts{
					Input: total.Input + round.Input, Cached: total.Cached + n, CacheWrite: total.CacheWrite + n,
					Output: total.Output + round.Output, Reasoning: total.Reasoning + n,
				}
				rounds, updates = append(rounds, round), append(updates, update(breakdown(total), breakdown(round)))
				messages = append(messages, updates[len(updates)-1])
			case 2:
				messages = append(messages, update(breakdown(total), breakdown(round)))
			case 3:
				messages = append(messages, updates[int(n)%len(updates)])
			case 4, 5, 6:
				messages = append(messages, []pipeline.Msg{pipeline.Output{}, pipeline.Retry{}, &pipeline.Call{}}[step%8-4])
			default:
				noisy = true
				messages = append(messages, &pipeline.Frame{Method: []string{codex.TokenUsage, codex.RawCompleted}[n%2], Params: noise})
			}
		}
		one := decimal.NewFromInt(1_000_000)
		bill, _ := reconcile(usage.Config{
			Resumed: resumed, Tariff: func(int64) usage.Rates { return usage.Rates{Input: one, CacheWrite: one, Cached: one, Output: one} },
		}, append(messages, pipeline.End{Completed: true})...)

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
		if cents, _ := bill.Usage.Cents(); !cents.Equal(tokens) {
			t.Errorf("%v cents at one a token, for %v tokens", cents, tokens)
		}
	})
}
