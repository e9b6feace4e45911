package ledger_test

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ThreeDotsLabs/watermill/pubsub/gochannel"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/ledger/internal/storetest"
)

// picky returns a broker that refuses the bills with these IDs until it relents.
func picky(refused ...string) (b *storetest.Broker, relent func()) {
	var relented atomic.Bool
	refuses := func(e ledger.Event) bool { return !relented.Load() && slices.Contains(refused, e.ID) }
	return &storetest.Broker{Refuses: refuses}, func() { relented.Store(true) }
}

func health(t *testing.T, l *ledger.Ledger) ledger.Health { return testenv.Must(l.Check(soon(t))) }

func TestABillThatTheBrokerRefuses(t *testing.T) {
	testenv.Bubble(t, "is kept and reported, and the others go on", func(t *testing.T) {
		b, _ := picky("1")
		log := new(logbook)
		l := ledger.New(ledger.WithPublisher(b), logTo(log))
		record(l, 0, 4)
		after(2 * time.Second)
		testenv.Equal(t, "while it may be an outage", ids(b.Events()), "[0]")
		testenv.Equal(t, "health", health(t, l), ledger.Health{Unpublished: 3})
		after(time.Second)
		testenv.Equal(t, "afterwards", ids(b.Events()), "[0 3 2]")
		testenv.Equal(t, "health", health(t, l), ledger.Health{Unpublished: 1, Refused: 1})
		testenv.Equal(t, "reports", log.count("not 1, which is kept"), 1)

		record(l, 4, 6)
		is(t, l.Flush(soon(t), "4", "5"), nil)
		is(t, l.Flush(soon(t), "1"), ledger.ErrRefused)
		is(t, l.Flush(soon(t)), ledger.ErrRefused)
		testenv.Equal(t, "the later ones", ids(b.Events()), "[0 3 2 4 5]")

		report := giveUp(t, l)
		is(t, report, ledger.ErrShutdown)
		testenv.Equal(t, "handed back", ids(report.Events), "[1]")
	})
	testenv.Bubble(t, "is tried again once a minute", func(t *testing.T) {
		b, relent := picky("0", "1")
		l := ledger.New(ledger.WithPublisher(b))
		record(l, 0, 3)
		after(10 * time.Second)
		tries := b.Tries.Load()
		after(10 * time.Minute)
		testenv.Equal(t, "tries", b.Tries.Load()-tries, 20)
		relent()
		after(time.Minute)
		testenv.Equal(t, "events", ids(b.Events()), "[2 0 1]")
		testenv.Equal(t, "health", health(t, l), ledger.Health{})
	})
	testenv.Bubble(t, "gets a last try from Shutdown, after the runs in flight", func(t *testing.T) {
		b, relent := picky("0")
		l := ledger.New(ledger.WithPublisher(b))
		record(l, 0, 2)
		after(10 * time.Second)
		done := startRun(l)
		time.AfterFunc(time.Second, func() { record(l, 2, 3) })
		time.AfterFunc(2*time.Second, func() { relent(); done() })
		began := time.Now()
		is(t, l.Shutdown(soon(t)), nil)
		testenv.Equal(t, "it took", time.Since(began), 2*time.Second)
		testenv.Equal(t, "events", ids(b.Events()), "[1 2 0]")
	})
	testenv.Bubble(t, "hides no good one, wherever that is among others like it", func(t *testing.T) {
		all := []string{"0", "1", "2", "3", "4", "5"}
		for good := 1; good < len(all); good++ {
			b, _ := picky(slices.Delete(slices.Clone(all), good, good+1)...)
			l := ledger.New(ledger.WithPublisher(b))
			record(l, 0, len(all))
			after(time.Minute)
			testenv.Equal(t, "events", ids(b.Events()), numbers(good, good+1))
			testenv.Equal(t, "health", health(t, l), ledger.Health{Unpublished: 5, Refused: good})
			testenv.Equal(t, "handed back", len(giveUp(t, l).Events), 5)
		}
	})
	testenv.Bubble(t, "is overtaken by the next that comes, however much later", func(t *testing.T) {
		b, _ := picky("0", "1")
		l := ledger.New(ledger.WithPublisher(b))
		for n := range 2 {
			record(l, n, n+1)
			after(time.Hour)
		}
		record(l, 2, 3)
		after(3 * time.Second)
		testenv.Equal(t, "events", ids(b.Events()), "[2]")
		testenv.Equal(t, "handed back", ids(giveUp(t, l).Events), "[0 1]")
	})
}

func TestFlush(t *testing.T) {
	testenv.Bubble(t, "waits for every publisher, and for no subscriber", func(t *testing.T) {
		up := new(broker)
		down := &broker{down: true}
		l := ledger.New(ledger.WithPublisher(up), ledger.WithPublisher(down))
		subscribe(t.Context(), l)
		record(l, 0, 1)
		is(t, l.Flush(soon(t), "another"), nil)
		is(t, l.Flush(storetest.Within(t, time.Second), "0"), context.DeadlineExceeded)
		down.setDown(false)
		is(t, l.Flush(soon(t)), nil)
		testenv.Equal(t, "events", down.ids(), "[0]")
		testenv.Equal(t, "health", health(t, l), ledger.Health{})
	})
	testenv.Bubble(t, "ends when Shutdown gives up", func(t *testing.T) {
		l := ledger.New(ledger.WithPublisher(&broker{down: true}), ledger.WithPublisher(&broker{down: true}))
		record(l, 0, 2)
		flushed := make(chan error)
		go func() { flushed <- l.Flush(soon(t)) }()
		testenv.Equal(t, "handed back, once each", ids(giveUp(t, l).Events), "[0 1]")
		is(t, <-flushed, ledger.ErrShutdown)
	})
}

// A gochannel that is closed in mid-publish returns nil, though nobody has the event.
func TestAPublishThatEndsAfterShutdownConfirmsNothing(t *testing.T) {
	testenv.Bubble(t, "gochannel", func(t *testing.T) {
		pubsub := gochannel.NewGoChannel(gochannel.Config{BlockPublishUntilSubscriberAck: true}, nil)
		testenv.Must(pubsub.Subscribe(t.Context(), ledger.Topic))
		log := new(logbook)
		l := ledger.New(ledger.WithPublisher(pubsub), logTo(log))
		record(l, 0, 1)
		is(t, giveUp(t, l), context.DeadlineExceeded)
		is(t, pubsub.Close(), nil)
		after(time.Second)
		testenv.Equal(t, "still undelivered", ids(giveUp(t, l).Events), "[0]")
		testenv.Equal(t, "promises to try again", log.count("trying again"), 0)
	})
}

type writerFunc func()

func (f writerFunc) Write(p []byte) (int, error) { f(); return len(p), nil }

func TestTheCallersCode(t *testing.T) {
	for name, crash := range map[string]func(){"panics": func() { panic("oops") }, "ends its goroutine": runtime.Goexit} {
		testenv.Bubble(t, "a publisher that "+name+" has failed, and so may the log", func(t *testing.T) {
			b := new(storetest.Broker)
			b.Refuses = func(ledger.Event) bool {
				if b.Tries.Load() == 1 {
					crash()
				}
				return false
			}
			l := ledger.New(ledger.WithPublisher(b), logTo(writerFunc(crash)))
			record(l, 0, 2)
			is(t, l.Shutdown(soon(t)), nil)
			testenv.Equal(t, "events", ids(b.Events()), "[0 1]")
		})
	}
	testenv.Bubble(t, "a log that blocks holds up one publish briefly, and is used again once it returns", func(t *testing.T) {
		var lines atomic.Int64
		b := &broker{down: true}
		stuck := make(chan struct{})
		l := ledger.New(ledger.WithPublisher(b), logTo(writerFunc(func() { lines.Add(1); <-stuck })))
		record(l, 0, 1)
		after(time.Second)
		b.setDown(false)
		is(t, l.Flush(storetest.Within(t, time.Second)), nil)
		close(stuck)
		after(0)
		testenv.Equal(t, "lines", lines.Load(), 1)

		b.setDown(true)
		record(l, 1, 2)
		after(0)
		testenv.Equal(t, "lines, later", lines.Load(), 2)
		testenv.Equal(t, "handed back", ids(giveUp(t, l).Events), "[1]")
	})
}
