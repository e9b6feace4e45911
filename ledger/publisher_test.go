package ledger_test

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

func TestForwarding(t *testing.T) {
	testenv.Bubble(t, "rides out an outage, in order and without a hot loop", func(t *testing.T) {
		b := new(broker)
		logged := new(strings.Builder)
		l := ledger.New(ledger.WithPublisher(b), ledger.WithBacklogLimit(50), ledger.WithLogger(slog.New(slog.NewTextHandler(logged, nil))))
		record(l, 0, 10)
		synctest.Wait()
		b.setDown(true)
		record(l, 10, 100)
		time.Sleep(time.Hour)
		is(t, admit(l, nil), ledger.ErrBacklog)

		b.setDown(false)
		is(t, l.Shutdown(soon(t)), nil)
		// The bill that finds the broker back may be any. The others keep their order.
		probe := b.messages[10]
		b.messages = slices.Insert(slices.Delete(b.messages, 10, 11), testenv.Must(strconv.Atoi(probe.UUID)), probe)
		testenv.Equal(t, "events", b.ids(), numbers(0, 100))
		testenv.Equal(t, "the outage is logged", strings.Contains(logged.String(), "the broker is down"), true)
		if b.refused > 1500 {
			t.Errorf("tried to publish %d times in an hour", b.refused)
		}
	})
	testenv.Bubble(t, "is not blocked by a time that JSON cannot hold", func(t *testing.T) {
		b := new(broker)
		e := bill(0)
		l := ledger.New(ledger.WithPublisher(b))
		e.Time = time.Unix(time.Now().UnixMilli(), 0)
		l.Record(e)
		record(l, 1, 3)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		is(t, l.Shutdown(ctx), nil)
		testenv.Equal(t, "events", b.ids(), numbers(0, 3))
	})
}

func TestShutdown(t *testing.T) {
	testenv.Bubble(t, "waits for a run in flight and delivers its bill", func(t *testing.T) {
		b := new(broker)
		l := ledger.New(ledger.WithPublisher(b))
		done := startRun(l)
		time.AfterFunc(time.Hour, func() {
			is(t, admit(l, nil), ledger.ErrShutdown)
			record(l, 0, 1)
			done()
			done()
		})
		is(t, l.Shutdown(t.Context()), nil)
		testenv.Equal(t, "events", b.ids(), numbers(0, 1))
		is(t, l.Shutdown(t.Context()), nil)
	})
	testenv.Bubble(t, "reports what it could not deliver, each time", func(t *testing.T) {
		b := new(broker)
		l := ledger.New(ledger.WithPublisher(b))
		record(l, 0, 2)
		synctest.Wait()
		b.setDown(true)
		record(l, 2, 5)
		done := startRun(l)

		report := giveUp(t, l)
		is(t, report, context.DeadlineExceeded)
		testenv.Equal(t, "undelivered", ids(report.Events), numbers(2, 5))
		testenv.Equal(t, "running", report.Running, 1)

		record(l, 5, 6)
		done()
		report = giveUp(t, l)
		is(t, report, ledger.ErrShutdown)
		testenv.Equal(t, "undelivered, the second time", ids(report.Events), numbers(2, 6))
		testenv.Equal(t, "cents", cents(l.Totals()), "0.6")
	})
	t.Run("has nothing to report of an idle ledger, even out of time", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		is(t, ledger.New(ledger.WithPublisher(new(broker))).Shutdown(ctx), nil)
	})
}
