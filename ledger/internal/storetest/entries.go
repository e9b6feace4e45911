package storetest

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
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
	{"a bill is whole in the books when Close returns", func(b *Books) {
		p := b.Start()
		p.Pay(Whole())
		p.Kill()
		next := b.Start()
		testenv.Equal(b, "entries", fmt.Sprint(next.All(ledger.Query{})), fmt.Sprint([]ledger.Event{Whole()}))
		testenv.Equal(b, "health", next.Health(), ledger.Health{Unpublished: 1})
	}},
	{"an entry is open from Begin, and Withdraw takes it back", func(b *Books) {
		p, other := b.Start(), b.Start()
		entry := p.Begin(after(0))
		testenv.Equal(b, "health", other.Health(), ledger.Health{Open: 1})
		entry.Report(after(1))
		entry.Withdraw(b.Context())
		entry.Report(after(2))
		entry.Close(b.Context(), after(3))
		Is(b, p.Shutdown(b.Context()), nil)
		testenv.Equal(b, "health", other.Health(), ledger.Health{})
	}},
	{"a dead process's entries are closed with the rounds that they have", func(b *Books) {
		p := b.Start(shortLease)
		p.Put(ample)
		first := after(2)
		first.Time, first.Metadata = At("1999-01-02T03:04:05Z"), map[string]string{"job": "7"}
		p.Begin(first).Report(first)
		p.Begin(Bill("b", "0"))
		testenv.Equal(b, "in flight", p.Standing(Acme), "spent 0 held 5 left 95")
		p.Kill()

		next := b.Start()
		Eventually(b, "entries", next.Summary, "a abandoned partial 4, b abandoned unknown 0")
		e := next.All(ledger.Query{})[0]
		testenv.Equal(b, "what it keeps", fmt.Sprint(e.Time, e.Labels, e.Metadata, e.Rounds), fmt.Sprint(first.Time, Acme, first.Metadata, first.Rounds))
		testenv.Equal(b, "afterwards", next.Standing(Acme), "spent 5 held 0 left 95")
		testenv.Equal(b, "open", next.Health().Open, 0)
	}},
	{"a slow owner ends with one entry and its whole cost", func(b *Books) {
		slow, other := b.Start(shortLease), b.Start()
		slow.Put(ample)
		entry, unspent := slow.Begin(after(0)), slow.Begin(Bill("b", "0"))
		slow.Store.Set(Down)
		Eventually(b, "entries", other.Summary, "a abandoned unknown 0, b abandoned unknown 0")
		slow.Store.Set(Works)

		entry.Report(after(1))
		unspent.Withdraw(b.Context())
		testenv.Equal(b, "after a round", slow.Summary(), "a abandoned partial 2")
		entry.Close(b.Context(), after(3))
		testenv.Equal(b, "at the end", other.Summary(), "a ok complete 6")
		testenv.Equal(b, "by label", len(other.All(ledger.Query{Labels: Acme})), 1)
		testenv.Equal(b, "the statement", testenv.Must(other.Statement(b.Context(), ledger.Query{})).Total.Cents.String(), "6")
		testenv.Equal(b, "the budget", other.Standing(Acme), "spent 6 held 0 left 94")
		testenv.Equal(b, "health", other.Health(), ledger.Health{Unpublished: 1})
	}},
	{"a store that is down refuses new runs, and gets the bill of one in flight later", func(b *Books) {
		p, other := b.Start(), b.Start()
		entry := p.Begin(after(0))
		p.Store.Set(Down)
		err := p.Ask(Acme, time.Time{})
		Is(b, err, ledger.ErrUnavailable)
		Says(b, err, "the store is down")
		entry.Close(Within(b, 50*time.Millisecond), after(1))
		health, err := p.Check(b.Context())
		Is(b, err, ledger.ErrUnavailable)
		testenv.Equal(b, "health", health, ledger.Health{Unstored: 1})
		testenv.Equal(b, "what it can still read", p.Summary(), "")

		p.Store.Set(Works)
		Eventually(b, "entries", other.Summary, "a ok complete 2")
		Is(b, p.Ask(Acme, time.Time{}), nil)
	}},
	{"Shutdown hands back what the store did not take", func(b *Books) {
		p := b.Start()
		entry, unspent := p.Begin(after(0)), p.Begin(Bill("b", "0"))
		p.Store.Set(Down)
		entry.Close(Within(b, 0), after(1))
		unspent.Withdraw(Within(b, 0))
		p.Record(Bill("c", "3"))
		report, ok := errors.AsType[*ledger.UndeliveredError](p.Shutdown(Within(b, 50*time.Millisecond)))
		if !ok {
			b.Fatal("Shutdown has nothing to report")
		}
		Is(b, report, context.DeadlineExceeded)

		next := b.Start()
		for _, e := range report.Events {
			next.Record(e)
		}
		testenv.Equal(b, "entries", next.Summary(), "a ok complete 2, c ok complete 3")
	}},
	{"a commit that only seems to fail doubles no bill and leaves no entry open", func(b *Books) {
		p := b.Start()
		p.Put(ample)
		entry := p.Begin(after(0))
		p.Store.Set(LosesAcks)
		entry.Close(Within(b, 50*time.Millisecond), after(1))
		Is(b, p.Ask(Acme, time.Time{}), ledger.ErrUnavailable)
		p.Store.Set(Works)
		Is(b, p.Flush(b.Context()), nil)
		testenv.Equal(b, "entries", p.Summary(), "a ok complete 2")
		testenv.Equal(b, "the budget", p.Standing(Acme), "spent 2 held 0 left 98")
	}},
	{"each ID counts once, in whichever process", func(b *Books) {
		var writers sync.WaitGroup
		for range 3 {
			p := b.Start()
			writers.Go(func() {
				for n := range 600 {
					p.Record(Bill(strconv.Itoa(n/2), "0.1"))
				}
				Is(b, p.Shutdown(b.Context()), nil)
			})
		}
		writers.Wait()
		p := b.Start()
		p.Put(ample)
		testenv.Equal(b, "entries", len(p.All(ledger.Query{})), 300)
		testenv.Equal(b, "by label", len(p.All(ledger.Query{Labels: Acme})), 300)
		testenv.Equal(b, "the budget", p.Standing(Acme), "spent 30 held 0 left 70")
	}},
	{"any text is a label or an ID, and no two are taken for one", func(b *Books) {
		p := b.Start()
		long := strings.Repeat("0123456789abcdef", 1000)
		texts := []string{"a\x00b", `a\x00b`, "'; DROP TABLE terra_entries; --", "?", `"`, "é", "É", "a", "a ", long, long + "!"}
		for _, text := range texts {
			e := Bill(text, "1")
			e.Labels, e.Source = map[string]string{text: text}, text
			p.Put(ledger.Budget{Label: text, Value: text, Cents: D("2")})
			p.Pay(e)
		}
		for _, text := range texts {
			labels := map[string]string{text: text}
			found := p.All(ledger.Query{Labels: labels, Models: []string{text}})
			testenv.Equal(b, "found", len(found) == 1 && found[0].ID == text, true)
			testenv.Equal(b, "the budget", p.Standing(labels), "spent 1 held 0 left 1")
		}
	}},
}

// startAtOnce needs the real clock: SQLite waits for a lock on it while it connects,
// which would stop a bubble's clock for the holder.
func startAtOnce(b *Books) {
	var starts sync.WaitGroup
	for range 4 {
		starts.Go(func() {
			store, err := b.Kind.Open(b.Context(), b.Where)
			if Is(b, err, nil); err == nil {
				Is(b, store.Close(), nil)
			}
		})
	}
	starts.Wait()
	b.Start().Pay(after(1))
}
