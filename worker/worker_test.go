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
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/worker"
)

func TestAckComesLast(t *testing.T) {
	for i, topic := range topics {
		testenv.Bubble(t, "nothing passes an outage of "+topic, func(t *testing.T) {
			m := new(model)
			msg := jobMessage("j")
			w, b := newWorker(worker.Config{Run: m.Run})
			b.refuse(topic)
			done := start(w, msg)

			time.Sleep(time.Hour)
			testenv.Equal(t, "the job", state(msg), "pending")
			testenv.Equal(t, "runs", m.count(), min(i, 1))
			testenv.Equal(t, "results", len(b.on(worker.ResultTopic)), 0)

			b.refuse("")
			testenv.Equal(t, "Handle", <-done, nil)
			testenv.Equal(t, "the job", state(msg), "acked")
			testenv.Equal(t, "runs", m.count(), 1)
			testenv.Equal(t, "topics", fmt.Sprint(b.topics), fmt.Sprint(topics))
			if b.refused > 2000 {
				t.Errorf("tried to publish %d times in an hour", b.refused)
			}
		})
	}
}

func TestNoSecondRun(t *testing.T) {
	testenv.Bubble(t, "when an outage outlasts the ack deadline", func(t *testing.T) {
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
		testenv.Equal(t, "the redelivery", state(last), "pending")

		b.refuse("")
		testenv.Equal(t, "the redelivery's Handle", <-done, nil)
		testenv.Equal(t, "the first Handle", <-handled[0], nil)
		testenv.Equal(t, "an expired one's", errors.Is(<-handled[1], context.DeadlineExceeded), true)
		testenv.Equal(t, "runs", m.count(), 1)
		testenv.Equal(t, "arguments", string(b.result(t).Arguments), answer)
	})
	testenv.Bubble(t, "when the ack is lost, within the last 10,000 jobs", func(t *testing.T) {
		m := new(model)
		w, _ := newWorker(worker.Config{Run: m.Run})
		testenv.Equal(t, "Handle", w.Handle(jobMessage("j")), nil)
		refuse := func(n int) { _ = w.Handle(message.NewMessage(fmt.Sprint(n), nil)) }
		for n := range 9_999 {
			refuse(n)
		}
		again := jobMessage("j")
		testenv.Equal(t, "Handle", w.Handle(again), nil)
		testenv.Equal(t, "the redelivery", state(again), "acked")
		testenv.Equal(t, "runs", m.count(), 1)

		refuse(9_999)
		testenv.Equal(t, "Handle", w.Handle(jobMessage("j")), nil)
		testenv.Equal(t, "runs, once the job is forgotten", m.count(), 2)
	})
	testenv.Bubble(t, "but a job that was returned is not taken for finished", func(t *testing.T) {
		m := new(model)
		w, b := newWorker(worker.Config{Run: m.Run, Concurrency: 1})
		start(w, jobMessage("ahead"))
		synctest.Wait()
		expired := jobMessage("j")
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		expired.SetContext(ctx)
		testenv.Equal(t, "the first Handle failed", w.Handle(expired) != nil, true)
		testenv.Equal(t, "the second Handle", w.Handle(jobMessage("j")), nil)
		testenv.Equal(t, "results", len(b.on(worker.ResultTopic)), 2)
	})
	testenv.Bubble(t, "but other work under the same ID is not swallowed", func(t *testing.T) {
		m := new(model)
		other := newJob("j")
		other.Input = "something else"
		w, _ := newWorker(worker.Config{Run: m.Run})
		testenv.Equal(t, "Handle", errors.Join(w.Handle(jobMessage("j")), w.Handle(testenv.Must(worker.EncodeJob(other)))), nil)
		testenv.Equal(t, "runs", m.count(), 2)
	})
}

func TestRetries(t *testing.T) {
	testenv.Bubble(t, "pauses double up to their cap, and attempts are bounded", func(t *testing.T) {
		m := &model{failures: repeat(terra.ReasonRateLimit, 100)}
		w, b := newWorker(worker.Config{Run: m.Run, MaxAttempts: 9, Backoff: time.Second})
		testenv.Equal(t, "Handle", w.Handle(jobMessage("j")), nil)

		testenv.Equal(t, "runs", m.count(), 9)
		for i := range m.count() - 1 {
			got := m.starts[i+1].Sub(m.starts[i]) - time.Minute
			want := time.Second << min(i, 5)
			if (got - want).Abs() > want/4+1 {
				t.Errorf("pause %d = %v, want about %v", i, got, want)
			}
		}
		testenv.Equal(t, "reason", b.failure(t).Reason, terra.ReasonRateLimit)
		testenv.Equal(t, "passing", b.failure(t).Passing, true)
	})
	testenv.Bubble(t, "each attempt is billed once, and the result has their sum", func(t *testing.T) {
		m := &model{failures: []terra.Reason{terra.ReasonTimeout, terra.ReasonProcessFailed}}
		w, b := newWorker(worker.Config{Run: m.Run})
		testenv.Equal(t, "Handle", w.Handle(jobMessage("j")), nil)

		result := b.result(t)
		cents, _ := result.Usage.Cents()
		testenv.Equal(t, "error", result.Error, nil)
		testenv.Equal(t, "cents", cents.String(), "0.75")
		testenv.Equal(t, "bill IDs", fmt.Sprint(result.BillIDs), "[bill-0 bill-1 bill-2]")
		testenv.Equal(t, "bills", len(b.bills()), 3)
		for i, marker := range b.markers() {
			testenv.Equal(t, "the bill's attempt", b.bills()[i].Metadata[worker.AttemptIDKey], marker.AttemptID)
		}
	})
	testenv.Bubble(t, "one attempt means no retry", func(t *testing.T) {
		m := &model{failures: repeat(terra.ReasonRateLimit, 1)}
		w, b := newWorker(worker.Config{Run: m.Run, MaxAttempts: 1})
		testenv.Equal(t, "Handle", w.Handle(jobMessage("j")), nil)
		testenv.Equal(t, "reason", b.failure(t).Reason, terra.ReasonRateLimit)
	})
}

func TestWhichReasonsPass(t *testing.T) {
	for runs, reasons := range map[int]string{
		2: `rate_limit usage_limit provider_unavailable unauthorized start_failed process_failed timeout canceled
			ledger_backlog ledger_closed ledger_unavailable pool_closed not_locked_down not_logged_in invalid_config`,
		1: `invalid_request invalid_schema over_budget internal no_call several_calls
			wrong_tool invalid_arguments too_many_rounds context_exceeded turn_failed rerouted invalid_usage missing_usage
			malformed_message message_too_large out_of_scope unknown_event forbidden_event request_refused interrupted
			over_cap unpriced_model model_not_served refusal output_cut`,
	} {
		for reason := range strings.FieldsSeq(reasons) {
			testenv.Bubble(t, reason, func(t *testing.T) {
				m := &model{failures: repeat(terra.Reason(reason), 1)}
				w, b := newWorker(worker.Config{Run: m.Run})
				testenv.Equal(t, "Handle", w.Handle(jobMessage("j")), nil)
				testenv.Equal(t, "runs", m.count(), runs)
				testenv.Equal(t, "answered", b.result(t).Error == nil, runs == 2)
			})
		}
	}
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
			testenv.Equal(t, "runs begun", m.count(), want)
			time.Sleep(time.Minute)
		}
		synctest.Wait()
		testenv.Equal(t, "results", len(b.on(worker.ResultTopic)), 9)
	})
}

func TestShutdown(t *testing.T) {
	testenv.Bubble(t, "finishes a running job and returns a waiting one", func(t *testing.T) {
		m := new(model)
		running := jobMessage("a")
		waiting := jobMessage("b")
		w, b := newWorker(worker.Config{Run: m.Run, Concurrency: 1})
		start(w, running)
		synctest.Wait()
		start(w, waiting)
		synctest.Wait()

		testenv.Equal(t, "Shutdown", w.Shutdown(t.Context()), nil)
		testenv.Equal(t, "the running job", state(running), "acked")
		testenv.Equal(t, "the waiting job", state(waiting), "nacked")
		testenv.Equal(t, "the result's job", b.result(t).JobID, "a")
		testenv.Equal(t, "a second Shutdown", w.Shutdown(t.Context()), nil)
	})
	testenv.Bubble(t, "returns a job between attempts", func(t *testing.T) {
		m := &model{failures: repeat(terra.ReasonRateLimit, 1)}
		msg := jobMessage("j")
		w, b := newWorker(worker.Config{Run: m.Run, Backoff: time.Hour})
		start(w, msg)
		time.Sleep(2 * time.Minute)

		testenv.Equal(t, "Shutdown", w.Shutdown(t.Context()), nil)
		testenv.Equal(t, "the job", state(msg), "nacked")
		testenv.Equal(t, "topics", fmt.Sprint(b.topics), "[terra.attempts terra.accounting]")
	})
	testenv.Bubble(t, "bills and returns a run that it must cancel", func(t *testing.T) {
		m := new(model)
		msg := jobMessage("j")
		w, b := newWorker(worker.Config{Run: m.Run, MaxAttempts: 1})
		start(w, msg)
		synctest.Wait()

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		testenv.Equal(t, "Shutdown timed out", errors.Is(w.Shutdown(ctx), context.DeadlineExceeded), true)
		testenv.Equal(t, "the job", state(msg), "nacked")
		testenv.Equal(t, "topics", fmt.Sprint(b.topics), "[terra.attempts terra.accounting]")
	})
	testenv.Bubble(t, "keeps an answer that comes as it cancels", func(t *testing.T) {
		m := new(model)
		msg := jobMessage("j")
		w, b := newWorker(worker.Config{Run: func(ctx context.Context, run terra.ToolRun) (terra.ToolRunResult, error) {
			return m.Run(context.WithoutCancel(ctx), run)
		}})
		start(w, msg)
		time.Sleep(time.Minute - time.Second)

		testenv.Equal(t, "Shutdown", shutdownAtOnce(t, w), nil)
		testenv.Equal(t, "the job", state(msg), "acked")
		testenv.Equal(t, "arguments", string(b.result(t).Arguments), answer)
	})
	testenv.Bubble(t, "logs and hands back a bill that it cannot publish", func(t *testing.T) {
		m := new(model)
		msg := jobMessage("j")
		log, logged := newLog()
		w, b := newWorker(worker.Config{Run: m.Run, Logger: log})
		b.refuse(ledger.Topic)
		start(w, msg)
		synctest.Wait()

		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		err := w.Shutdown(ctx)
		testenv.Equal(t, "Shutdown timed out", errors.Is(err, context.DeadlineExceeded), true)
		testenv.Equal(t, "the bills handed back", handedBack(err), "[bill-0]")
		testenv.Equal(t, "the job", state(msg), "nacked")
		testenv.Equal(t, "unbilled attempts", b.unbilled(), 1)
		testenv.Equal(t, "the log has the bill", strings.Contains(logged.String(), `\"price_cents\":\"0.25\"`), true)
	})
	testenv.Bubble(t, "refuses later jobs, but not in a hot loop", func(t *testing.T) {
		m := new(model)
		msg := jobMessage("j")
		w, _ := newWorker(worker.Config{Run: m.Run})
		testenv.Equal(t, "Shutdown", w.Shutdown(t.Context()), nil)
		done := start(w, msg)
		synctest.Wait()
		testenv.Equal(t, "the job at first", state(msg), "pending")
		testenv.Equal(t, "Handle failed", <-done != nil, true)
		testenv.Equal(t, "the job", state(msg), "nacked")
		testenv.Equal(t, "runs", m.count(), 0)
	})
}
