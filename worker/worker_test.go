package worker_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/worker"
)

// bubble is a subtest on synctest's clock, where a sleep takes no time.
func bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func TestAckComesLast(t *testing.T) {
	order := []string{worker.MarkerTopic, ledger.Topic, worker.ResultTopic}
	for i, topic := range order {
		bubble(t, "nothing passes an outage of "+topic, func(t *testing.T) {
			m, msg := new(model), jobMessage("j")
			w, b := newWorker(worker.Config{Run: m.Run})
			b.refuse(topic)
			done := start(w, msg)

			time.Sleep(time.Hour)
			equal(t, "the job", state(msg), "pending")
			equal(t, "runs", m.count(), min(i, 1))
			equal(t, "results", len(b.on(worker.ResultTopic)), 0)

			b.refuse("")
			equal(t, "Handle", <-done, nil)
			equal(t, "the job", state(msg), "acked")
			equal(t, "runs", m.count(), 1)
			equal(t, "topics", fmt.Sprint(b.topics), fmt.Sprint(order))
			if b.refused > 2000 {
				t.Errorf("tried to publish %d times in an hour", b.refused)
			}
		})
	}
}

func TestNoSecondRun(t *testing.T) {
	bubble(t, "when an outage outlasts the ack deadline", func(t *testing.T) {
		m := new(model)
		w, b := newWorker(worker.Config{Run: m.Run})
		b.refuse(worker.ResultTopic)
		var handled []<-chan error
		for range 3 {
			msg := jobMessage("j")
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second) // even the run outlasts it
			defer cancel()
			msg.SetContext(ctx)
			handled = append(handled, start(w, msg))
			time.Sleep(5 * time.Minute)
		}
		last := jobMessage("j")
		done := start(w, last)
		synctest.Wait()
		equal(t, "the redelivery", state(last), "pending")

		b.refuse("")
		equal(t, "the redelivery's Handle", <-done, nil)
		equal(t, "the first Handle", <-handled[0], nil)
		equal(t, "an expired one's", errors.Is(<-handled[1], context.DeadlineExceeded), true)
		equal(t, "runs", m.count(), 1)
		equal(t, "arguments", string(b.result(t).Arguments), answer)
	})
	bubble(t, "when the ack is lost, within the last 10,000 jobs", func(t *testing.T) {
		m := new(model)
		w, _ := newWorker(worker.Config{Run: m.Run})
		equal(t, "Handle", w.Handle(jobMessage("j")), nil)
		refuse := func(n int) { _ = w.Handle(message.NewMessage(fmt.Sprint(n), nil)) }
		for n := range 9_999 {
			refuse(n)
		}
		again := jobMessage("j")
		equal(t, "Handle", w.Handle(again), nil)
		equal(t, "the redelivery", state(again), "acked")
		equal(t, "runs", m.count(), 1)

		refuse(9_999)
		equal(t, "Handle", w.Handle(jobMessage("j")), nil)
		equal(t, "runs, once the job is forgotten", m.count(), 2)
	})
	bubble(t, "but other work under the same ID is not swallowed", func(t *testing.T) {
		m, other := new(model), newJob("j")
		other.Input = "something else"
		w, _ := newWorker(worker.Config{Run: m.Run})
		equal(t, "Handle", errors.Join(w.Handle(jobMessage("j")), w.Handle(must(worker.EncodeJob(other)))), nil)
		equal(t, "runs", m.count(), 2)
	})
}

func TestRetries(t *testing.T) {
	bubble(t, "pauses double up to their cap, and attempts are bounded", func(t *testing.T) {
		m := &model{failures: repeat(terra.ReasonRateLimit, 100)}
		w, b := newWorker(worker.Config{Run: m.Run, MaxAttempts: 9, Backoff: time.Second})
		equal(t, "Handle", w.Handle(jobMessage("j")), nil)

		equal(t, "runs", m.count(), 9)
		for i := range m.count() - 1 {
			got, want := m.starts[i+1].Sub(m.starts[i])-time.Minute, time.Second<<min(i, 5)
			if (got - want).Abs() > want/4+1 {
				t.Errorf("pause %d = %v, want about %v", i, got, want)
			}
		}
		equal(t, "reason", b.failure(t).Reason, terra.ReasonRateLimit)
		equal(t, "passing", b.failure(t).Passing, true)
	})
	bubble(t, "each attempt is billed once, and the result has their sum", func(t *testing.T) {
		m := &model{failures: []terra.Reason{terra.ReasonTimeout, terra.ReasonProcessFailed}}
		w, b := newWorker(worker.Config{Run: m.Run})
		equal(t, "Handle", w.Handle(jobMessage("j")), nil)

		result := b.result(t)
		cents, _ := result.Usage.Cents()
		equal(t, "error", result.Error, nil)
		equal(t, "cents", cents.String(), "0.75")
		equal(t, "bill IDs", fmt.Sprint(result.BillIDs), "[bill-0 bill-1 bill-2]")
		equal(t, "bills", len(b.bills()), 3)
		for i, marker := range b.markers() {
			equal(t, "the bill's attempt", b.bills()[i].Metadata[worker.AttemptIDKey], marker.AttemptID)
		}
	})
	bubble(t, "one attempt means no retry", func(t *testing.T) {
		m := &model{failures: repeat(terra.ReasonRateLimit, 1)}
		w, b := newWorker(worker.Config{Run: m.Run, MaxAttempts: 1})
		equal(t, "Handle", w.Handle(jobMessage("j")), nil)
		equal(t, "reason", b.failure(t).Reason, terra.ReasonRateLimit)
	})
}

func TestConcurrencyIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := new(model)
		w, b := newWorker(worker.Config{Run: m.Run, Concurrency: 3})
		for i := range 9 {
			start(w, jobMessage(fmt.Sprint(i)))
		}
		for _, want := range []int{3, 6, 9} {
			synctest.Wait()
			equal(t, "runs begun", m.count(), want)
			time.Sleep(time.Minute)
		}
		synctest.Wait()
		equal(t, "results", len(b.on(worker.ResultTopic)), 9)
	})
}

func TestShutdown(t *testing.T) {
	bubble(t, "finishes a running job and returns a waiting one", func(t *testing.T) {
		m, running, waiting := new(model), jobMessage("a"), jobMessage("b")
		w, b := newWorker(worker.Config{Run: m.Run, Concurrency: 1})
		start(w, running)
		synctest.Wait()
		start(w, waiting)
		synctest.Wait()

		equal(t, "Shutdown", w.Shutdown(t.Context()), nil)
		equal(t, "the running job", state(running), "acked")
		equal(t, "the waiting job", state(waiting), "nacked")
		equal(t, "the result's job", b.result(t).JobID, "a")
		equal(t, "a second Shutdown", w.Shutdown(t.Context()), nil)
	})
	bubble(t, "returns a job between attempts", func(t *testing.T) {
		m, msg := &model{failures: repeat(terra.ReasonRateLimit, 1)}, jobMessage("j")
		w, b := newWorker(worker.Config{Run: m.Run, Backoff: time.Hour})
		start(w, msg)
		time.Sleep(2 * time.Minute)

		equal(t, "Shutdown", w.Shutdown(t.Context()), nil)
		equal(t, "the job", state(msg), "nacked")
		equal(t, "topics", fmt.Sprint(b.topics), "[terra.attempts terra.accounting]")
	})
	bubble(t, "bills and returns a run that it must cancel", func(t *testing.T) {
		m, msg := new(model), jobMessage("j")
		w, b := newWorker(worker.Config{Run: m.Run, MaxAttempts: 1})
		start(w, msg)
		synctest.Wait()

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		equal(t, "Shutdown timed out", errors.Is(w.Shutdown(ctx), context.DeadlineExceeded), true)
		equal(t, "the job", state(msg), "nacked")
		equal(t, "topics", fmt.Sprint(b.topics), "[terra.attempts terra.accounting]")
	})
	bubble(t, "logs a bill that it cannot publish", func(t *testing.T) {
		m, msg := new(model), jobMessage("j")
		log, logged := newLog()
		w, b := newWorker(worker.Config{Run: m.Run, Logger: log})
		b.refuse(ledger.Topic)
		start(w, msg)
		synctest.Wait()

		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		equal(t, "Shutdown timed out", errors.Is(w.Shutdown(ctx), context.DeadlineExceeded), true)
		equal(t, "the job", state(msg), "nacked")
		equal(t, "unbilled attempts", b.unbilled(), 1)
		equal(t, "the log has the bill", strings.Contains(logged.String(), `\"price_cents\":\"0.25\"`), true)
	})
	bubble(t, "refuses later jobs, but not in a hot loop", func(t *testing.T) {
		m, msg := new(model), jobMessage("j")
		w, _ := newWorker(worker.Config{Run: m.Run})
		equal(t, "Shutdown", w.Shutdown(t.Context()), nil)
		done := start(w, msg)
		synctest.Wait()
		equal(t, "the job at first", state(msg), "pending")
		equal(t, "Handle failed", <-done != nil, true)
		equal(t, "the job", state(msg), "nacked")
		equal(t, "runs", m.count(), 0)
	})
}
