package storetest

import (
	"strconv"
	"strings"
	"time"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

// Whole returns a bill with every field set.
func Whole() ledger.Event {
	return ledger.Event{
		ID: "6f1c0a52-8f0e-4d0b-9c57-3f2f1f6f7a10", Source: "gpt-5.6-terra", Operation: "run tool",
		Usage: ledger.Usage{
			ledger.InputTokens: {Units: D("60"), PriceCents: D("0.0135")}, ledger.CachedInputTokens: {Units: D("40"), PriceCents: D("0.0008")},
			ledger.OutputTokens: {Units: D("5"), PriceCents: D("0.006")}, ledger.ReasoningTokens: {Units: D("5"), PriceCents: D("0.006")},
		},
		Time: At("2026-12-25T18:30:00.500000001Z"), Duration: 1500 * time.Millisecond,
		Labels: Acme, Metadata: map[string]string{"job_id": "order-1041"},
		ThreadID: "thread-1", TurnID: "turn-1", Outcome: "timeout", Completeness: ledger.Partial,
		Rounds:     []ledger.Counts{{Input: 100, Cached: 40, CacheWrite: 30, Output: 10, Reasoning: 5}},
		PriceTable: "terra@2026-12-25", Login: ledger.LoginSubscription, Mode: "strict",
	}
}

// after returns acme's run "a" after so many rounds of 2 cents.
func after(rounds int) ledger.Event {
	e := Bill("a", strconv.Itoa(2*rounds))
	e.Rounds = make([]ledger.Counts, rounds)
	return e
}

var ample = ledger.Budget{Label: "tenant", Cents: D("100")}

var entryClaims = []claim{
	{"an entry is open from Begin, and Withdraw takes it back", func(b *Books) {
		p := b.Start()
		other := b.Start()
		entry := p.Begin(after(0))
		testenv.Equal(b, "health", other.Health(), ledger.Health{Open: 1})
		entry.Report(after(1))
		entry.Withdraw(b.Context())
		entry.Report(after(2))
		entry.Close(b.Context(), after(3))
		Is(b, p.Shutdown(b.Context()), nil)
		testenv.Equal(b, "health", other.Health(), ledger.Health{})
	}},
	{"any text is a label or an ID, and no two are taken for one", func(b *Books) {
		p := b.Start()
		long := strings.Repeat("0123456789abcdef", 1000)
		texts := []string{"a\x00b", `a\x00b`, "'; DROP TABLE terra_entries; --", "?", `"`, "é", "É", "a", "a ", long, long + "!"}
		for _, text := range texts {
			e := Bill(text, "1")
			e.Labels = map[string]string{text: text}
			e.Source = text
			p.Put(ledger.Budget{Label: text, Value: text, Cents: D("2")})
			p.Pay(e)
		}
		for _, text := range texts {
			labels := map[string]string{text: text}
			found := p.All(ledger.Query{Labels: labels, Models: []string{text}})
			testenv.Equal(b, "found", len(found) == 1 && found[0].ID == text, true)
			testenv.Equal(b, "the budget", p.Balance(labels), "spent 1 held 0 left 1")
		}
	}},
}
