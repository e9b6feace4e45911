package ledger_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

func stream(numbers ...int) *broker {
	b := new(broker)
	for _, n := range numbers {
		b.messages = append(b.messages, testenv.Must(ledger.Encode(bill(n))))
	}
	return b
}

func settled(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func TestConsume(t *testing.T) {
	t.Run("counts each ID once, beyond the window and across replays", func(t *testing.T) {
		l := ledger.New(ledger.WithWindow(2))
		b := stream(0, 1, 1, 2, 3, 4, 0)
		record(l, 0, 1)
		is(t, l.Consume(t.Context(), b), nil)
		is(t, l.Consume(t.Context(), b), nil)
		record(l, 1, 2)
		testenv.Equal(t, "cents", cents(l.Totals()), "0.5")
		for _, msg := range b.messages {
			testenv.Equal(t, "acked", settled(msg.Acked()), true)
		}
	})
	t.Run("rebuilds totals and budgets, and publishes nothing again", func(t *testing.T) {
		b := new(broker)
		before := ledger.New(ledger.WithPublisher(b))
		record(before, 0, 10)
		is(t, before.Shutdown(t.Context()), nil)

		after := ledger.New(ledger.WithPublisher(b))
		after.SetBudget("tenant", "acme", decimal.NewFromInt(1))
		is(t, after.Consume(t.Context(), b), nil)
		is(t, admit(after, acme), ledger.ErrOverBudget)
		is(t, after.Shutdown(t.Context()), nil)
		testenv.Equal(t, "acme's cents", cents(after.TotalsBy("tenant")["acme"]), "1")
		testenv.Equal(t, "the stream", b.ids(), numbers(0, 10))
	})
	t.Run("skips what is no event, and stops at a newer one", func(t *testing.T) {
		junk := raw("hello")
		newer := raw(`{"version":2,"id":7}`)
		l := ledger.New()
		b := stream(0, 1)
		b.messages = []*message.Message{junk, b.messages[0], newer, b.messages[1]}
		testenv.Equal(t, "Consume failed", l.Consume(t.Context(), b) != nil, true)
		testenv.Equal(t, "events", ids(l.Events()), numbers(0, 1))
		testenv.Equal(t, "the junk is acked", settled(junk.Acked()), true)
		testenv.Equal(t, "the newer event is nacked", settled(newer.Nacked()), true)
	})
	t.Run("refuses to start once an ID is forgotten", func(t *testing.T) {
		l := ledger.New(ledger.WithWindow(1))
		record(l, 0, 2)
		testenv.Equal(t, "Consume failed", l.Consume(t.Context(), stream(0)) != nil, true)
		testenv.Equal(t, "cents", cents(l.Totals()), "0.2")
	})
	t.Run("reports a subscriber that is down", func(t *testing.T) {
		testenv.Equal(t, "Consume failed", ledger.New().Consume(t.Context(), &broker{down: true}) != nil, true)
	})
	testenv.Bubble(t, "follows a live topic until its context ends", func(t *testing.T) {
		source := ledger.New()
		l := ledger.New()
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan error)
		go func() { done <- l.Consume(ctx, source.Subscriber()) }()
		synctest.Wait()
		record(source, 0, 3)
		synctest.Wait()
		cancel()
		is(t, <-done, nil)
		testenv.Equal(t, "events", ids(l.Events()), numbers(0, 3))
	})
}
