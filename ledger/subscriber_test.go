package ledger_test

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

func TestTopic(t *testing.T) {
	t.Run("gives each subscriber every event, in the order recorded", func(t *testing.T) {
		l := ledger.New(ledger.WithWindow(2000))
		a := drain(subscribe(t.Context(), l), 0)
		b := drain(subscribe(t.Context(), l), 0)
		var recorders sync.WaitGroup
		for i := range 4 {
			recorders.Go(func() { record(l, i*500, (i+1)*500) })
		}
		recorders.Wait()
		is(t, l.Shutdown(t.Context()), nil)
		testenv.Equal(t, "events", len(l.Events()), 2000)
		testenv.Equal(t, "the first subscriber's", ids(<-a), ids(l.Events()))
		testenv.Equal(t, "the second's", ids(<-b), ids(l.Events()))
	})
	testenv.Bubble(t, "keeps nothing for a subscriber that is absent", func(t *testing.T) {
		l := ledger.New(ledger.WithBacklogLimit(0))
		record(l, 0, 5)
		is(t, admit(l, nil), nil)
		late := drain(subscribe(t.Context(), l), 0)
		record(l, 5, 8)
		is(t, l.Shutdown(t.Context()), nil)
		testenv.Equal(t, "events", ids(<-late), numbers(5, 8))
	})
	testenv.Bubble(t, "lets a slow or stuck subscriber delay nobody", func(t *testing.T) {
		l := ledger.New()
		began := time.Now()
		subscribe(t.Context(), l) // never read
		unacked := subscribe(t.Context(), l)
		slow := drain(subscribe(t.Context(), l), time.Second)
		record(l, 0, 1)
		<-unacked
		quick := subscribe(t.Context(), l)
		record(l, 1, 50)
		for range 49 {
			(<-quick).Ack()
		}
		testenv.Equal(t, "time spent waiting", time.Since(began), 0)

		testenv.Equal(t, "undelivered", ids(giveUp(t, l).Events), numbers(0, 50))
		testenv.Equal(t, "the slow subscriber's events", ids(<-slow), numbers(0, 50))
	})
	testenv.Bubble(t, "redelivers after a nack, with growing pauses", func(t *testing.T) {
		l := ledger.New()
		messages := subscribe(t.Context(), l)
		record(l, 0, 2)
		msg := <-messages
		for n, pauses := range [][]time.Duration{{10, 20, 40, 80, 160, 320, 640, 1280, 2560, 2560}, {10}} {
			for _, want := range pauses {
				nacked := time.Now()
				msg.Nack()
				msg = <-messages
				testenv.Equal(t, "pause", time.Since(nacked), want*time.Millisecond)
				testenv.Equal(t, "event", msg.UUID, strconv.Itoa(n))
			}
			if msg.Ack(); n == 0 {
				msg = <-messages
			}
		}
		is(t, l.Shutdown(t.Context()), nil)
	})
	testenv.Bubble(t, "refuses runs over the backlog limit, and drops no bill", func(t *testing.T) {
		l := ledger.New(ledger.WithBacklogLimit(3))
		messages := subscribe(t.Context(), l)
		record(l, 0, 3)
		is(t, admit(l, nil), nil)
		record(l, 3, 4)
		is(t, admit(l, nil), ledger.ErrBacklog)
		record(l, 4, 10)

		events := drain(messages, 0)
		synctest.Wait()
		is(t, admit(l, nil), nil)
		is(t, l.Shutdown(t.Context()), nil)
		testenv.Equal(t, "events", ids(<-events), numbers(0, 10))
	})
}

func TestEndingASubscription(t *testing.T) {
	testenv.Bubble(t, "discards its backlog at once", func(t *testing.T) {
		l := ledger.New(ledger.WithBacklogLimit(1))
		ctx, cancel := context.WithCancel(t.Context())
		subscribe(ctx, l)
		record(l, 0, 5)
		cancel()
		is(t, admit(l, nil), nil)
		is(t, l.Shutdown(t.Context()), nil)
	})
	testenv.Bubble(t, "lets a waiting Shutdown succeed", func(t *testing.T) {
		l := ledger.New()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		subscribe(ctx, l)
		record(l, 0, 5)
		is(t, l.Shutdown(t.Context()), nil)
	})
	testenv.Bubble(t, "by Close leaves other subscribers alone", func(t *testing.T) {
		l := ledger.New()
		sub := l.Subscriber()
		other := drain(subscribe(t.Context(), l), 0)
		messages := testenv.Must(sub.Subscribe(t.Context(), ledger.Topic))
		is(t, sub.Close(), nil)
		is(t, sub.Close(), nil)
		record(l, 0, 3)
		is(t, l.Shutdown(t.Context()), nil)
		testenv.Equal(t, "the closed subscriber's events", len(<-drain(messages, 0)), 0)
		testenv.Equal(t, "the other's", ids(<-other), numbers(0, 3))
	})
}

func TestSubscribeRefuses(t *testing.T) {
	l := ledger.New()
	sub := l.Subscriber()
	_, err := sub.Subscribe(t.Context(), "another topic")
	testenv.Equal(t, "another topic is refused", err != nil, true)

	is(t, sub.Close(), nil)
	_, err = sub.Subscribe(t.Context(), ledger.Topic)
	testenv.Equal(t, "a closed subscriber refuses", err != nil, true)

	is(t, l.Shutdown(t.Context()), nil)
	_, err = l.Subscriber().Subscribe(t.Context(), ledger.Topic)
	is(t, err, ledger.ErrShutdown)
}
