package storetest

import (
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

var outboxClaims = []claim{
	{"the outbox goes on after a broker's outage and a restart", func(b *Books) {
		broker := new(Broker)
		p := b.Start(ledger.WithPublisher(broker))
		p.Pay(Bill("a", "1"))
		Eventually(b, "the stream", broker.Summary, "a ok complete 1")
		broker.Down.Store(true)
		p.Pay(Bill("b", "2"))
		Is(b, p.Shutdown(b.Context()), nil)
		b.Start().Pay(Bill("c", "3")) // a process without a publisher

		next := b.Start(ledger.WithPublisher(broker))
		Eventually(b, "health", next.Health, ledger.Health{Unpublished: 2, Refused: 2})
		broker.Down.Store(false)
		Eventually(b, "health", next.Health, ledger.Health{})
		testenv.Equal(b, "published", len(broker.Events()), 3)
	}},
	{"a fleet publishes each entry once, to each of its publishers", func(b *Books) {
		brokers := []*Broker{{}, {}}
		var fleet sync.WaitGroup
		for n := range 3 {
			p := b.Start(ledger.WithPublisher(brokers[0]), ledger.WithPublisher(brokers[1]))
			fleet.Go(func() {
				for i := range 100 {
					p.Record(Bill(fmt.Sprint(n, "-", i), "1"))
				}
				Is(b, p.Shutdown(b.Context()), nil)
			})
		}
		fleet.Wait()
		for _, broker := range brokers {
			ids := map[string]bool{}
			for _, e := range broker.Events() {
				ids[e.ID] = true
			}
			testenv.Equal(b, "messages and IDs", [2]int{len(broker.Events()), len(ids)}, [2]int{300, 300})
		}
	}},
	{"what a dead process had claimed is published by another", func(b *Books) {
		stuck := make(chan struct{})
		broker := new(Broker)
		defer close(stuck)
		hanging := &Broker{Refuses: func(ledger.Event) bool { <-stuck; return true }}
		p := b.Start(ledger.WithPublisher(hanging), shortLease)
		p.Pay(Bill("a", "1"))
		Eventually(b, "tries", hanging.Tries.Load, 1)
		p.Kill()
		b.Start(ledger.WithPublisher(broker))
		Eventually(b, "the stream", broker.Summary, "a ok complete 1")
	}},
	{"bills that the broker refuses are kept and reported, and the others go on", func(b *Books) {
		broker := &Broker{Refuses: func(e ledger.Event) bool { return e.ID != "good" }}
		p := b.Start(ledger.WithPublisher(broker))
		for n := range 100 {
			p.Record(Bill(strconv.Itoa(n), "1"))
		}
		p.Pay(Bill("good", "1"))
		Eventually(b, "health", p.Health, ledger.Health{Unpublished: 100, Refused: 100})
		testenv.Equal(b, "the stream", broker.Summary(), "good ok complete 1")
		Is(b, p.Shutdown(b.Context()), nil)
	}},
	{"a bill that replaces an abandoned entry is published, even in mid-publish", func(b *Books) {
		slow := b.Start(shortLease)
		entry := slow.Begin(after(0))
		entry.Report(after(1))
		slow.Health()
		slow.Store.Set(Down)
		broker := &Broker{Refuses: func(ledger.Event) bool {
			slow.Store.Set(Works)
			entry.Close(b.Context(), after(2))
			return false
		}}
		b.Start(ledger.WithPublisher(broker), ledger.WithLease(4*time.Second))
		Eventually(b, "the stream", broker.Summary, "a abandoned partial 2, a ok complete 4")

		// Whoever consumes the stream ends with the whole cost, in any order.
		broker.Add(broker.Events()[0])
		stored := b.Kind.Books(b.TB).Start()
		inMemory := ledger.New()
		Is(b, stored.Consume(b.Context(), broker), nil)
		Is(b, inMemory.Consume(b.Context(), broker), nil)
		testenv.Equal(b, "in a store", stored.Summary(), "a ok complete 4")
		testenv.Equal(b, "in memory", fmt.Sprint(inMemory.Totals(), inMemory.TotalsBy("tenant")["acme"], len(inMemory.Events())), fmt.Sprint(Costing("4"), Costing("4"), 1))
	}},
	{"runs that were taken for abandoned and then spent nothing cost a consumer nothing", func(b *Books) {
		slow := b.Start(shortLease)
		entry := slow.Begin(after(0))
		reopened := slow.Begin(Bill("b", "0"))
		slow.Store.Set(Down)
		broker := new(Broker)
		b.Start(ledger.WithPublisher(broker), shortLease)
		Eventually(b, "abandoned bills", func() int { return len(broker.Events()) }, 2)
		slow.Store.Set(Works)
		entry.Withdraw(b.Context())
		reopened.Report(ledger.Event{})
		testenv.Equal(b, "open again", slow.Health().Open, 1)
		reopened.Withdraw(b.Context())
		Eventually(b, "messages", func() int { return len(broker.Events()) }, 4)

		consumer := &Process{Ledger: ledger.New(), tb: b}
		Is(b, consumer.Consume(b.Context(), broker), nil)
		testenv.Equal(b, "the consumer's statement", consumer.money(ledger.Query{}), "0 and 0 estimated")
	}},
	{"Consume stores each ID once, remembers none and publishes none", func(b *Books) {
		stream := new(Broker)
		broker := new(Broker)
		stream.Add(Whole(), Whole())
		p := b.Start(ledger.WithPublisher(broker), ledger.WithWindow(0))
		p.Pay(Bill("own", "1"))
		p.Store.Set(Down)
		Is(b, p.Consume(Within(b, 50*time.Millisecond), stream), nil)
		time.AfterFunc(50*time.Millisecond, func() { p.Store.Set(Works) })
		Is(b, p.Consume(b.Context(), stream), nil)
		Is(b, p.Shutdown(b.Context()), nil)
		testenv.Equal(b, "entries", p.Summary(), summary(Whole())+", own ok complete 1")
		testenv.Equal(b, "in memory", fmt.Sprint(p.Totals()), fmt.Sprint(Costing("1")))
		testenv.Equal(b, "published", broker.Summary(), "own ok complete 1")
		p.Kill()
		Is(b, p.Consume(b.Context(), stream), ledger.ErrUnavailable)
	}},
}
