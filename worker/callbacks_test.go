package worker_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/worker"
)

var misdeeds = map[string]func(){"panics": func() { panic("oops") }, "ends its goroutine": runtime.Goexit}

// hookedLog is a log handler whose every method calls a function.
type hookedLog func()

func (h hookedLog) Enabled(context.Context, slog.Level) bool  { h(); return true }
func (h hookedLog) Handle(context.Context, slog.Record) error { h(); return nil }
func (h hookedLog) WithAttrs([]slog.Attr) slog.Handler        { h(); return h }
func (h hookedLog) WithGroup(string) slog.Handler             { h(); return h }

// hookedBroker calls a function before each publish.
type hookedBroker struct {
	*broker
	hook func(topic string)
}

func (h hookedBroker) Publish(topic string, messages ...*message.Message) error {
	h.hook(topic)
	return h.broker.Publish(topic, messages...)
}

// shutdownAtOnce is a Shutdown that has no time.
func shutdownAtOnce(t *testing.T, w *worker.Worker) error {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	return w.Shutdown(ctx)
}

func TestALogHandlerCostsNothing(t *testing.T) {
	for name, misbehave := range misdeeds {
		testenv.Bubble(t, "if it "+name, func(t *testing.T) {
			m := &model{failures: repeat(terra.ReasonRateLimit, 1)}
			msg := jobMessage("j")
			w, b := newWorker(worker.Config{Run: m.Run, Logger: slog.New(hookedLog(misbehave))})
			testenv.Equal(t, "Handle", w.Handle(msg), nil)
			testenv.Equal(t, "the job", state(msg), "acked")
			testenv.Equal(t, "runs", m.count(), 2)
			testenv.Equal(t, "arguments", string(b.result(t).Arguments), answer)
		})
	}
	testenv.Bubble(t, "if it blocks", func(t *testing.T) {
		stuck := make(chan struct{})
		defer close(stuck)
		m := &model{failures: repeat(terra.ReasonRateLimit, 1)}
		jobs := []*message.Message{jobMessage("a"), jobMessage("b")}
		w, b := newWorker(worker.Config{Run: m.Run, Concurrency: 1, Logger: slog.New(hookedLog(func() { <-stuck }))})
		for _, msg := range jobs {
			start(w, msg)
		}
		time.Sleep(time.Hour)
		testenv.Equal(t, "the jobs", state(jobs[0])+" "+state(jobs[1]), "acked acked")
		testenv.Equal(t, "bills", len(b.bills()), 3)
		testenv.Equal(t, "Shutdown", shutdownAtOnce(t, w), nil)
	})
}

func TestAPublisherCostsNothing(t *testing.T) {
	for name, misbehave := range misdeeds {
		for _, topic := range topics {
			testenv.Bubble(t, "if it "+name+" on "+topic, func(t *testing.T) {
				var tries atomic.Int64
				m := new(model)
				b := new(broker)
				w := testenv.Must(worker.New(worker.Config{Run: m.Run, Publisher: hookedBroker{b, func(to string) {
					if to == topic && tries.Add(1) <= 3 {
						misbehave()
					}
				}}}))
				testenv.Equal(t, "Handle", w.Handle(jobMessage("j")), nil)
				testenv.Equal(t, "runs", m.count(), 1)
				testenv.Equal(t, "topics", fmt.Sprint(b.topics), fmt.Sprint(topics))
			})
		}
	}
	testenv.Bubble(t, "and if it blocks, Shutdown still returns", func(t *testing.T) {
		stuck := make(chan struct{})
		msg := jobMessage("j")
		defer close(stuck)
		w := testenv.Must(worker.New(worker.Config{Run: new(model).Run, Publisher: hookedBroker{new(broker), func(string) { <-stuck }}}))
		start(w, msg)
		synctest.Wait()
		testenv.Equal(t, "Shutdown gave up", errors.Is(shutdownAtOnce(t, w), context.Canceled), true)
		testenv.Equal(t, "the job", state(msg), "nacked")
	})
}

func TestRunCanSayThatItsErrorPasses(t *testing.T) {
	down := errors.New("our database is down")
	testenv.Equal(t, "Passing(nil)", worker.Passing(nil), nil)
	testenv.Equal(t, "errors.Is finds the cause", errors.Is(worker.Passing(down), down), true)
	for name, test := range map[string]struct {
		err    error
		reason terra.Reason
		calls  int
	}{
		"unmarked":           {down, terra.ReasonInternal, 1},
		"marked":             {worker.Passing(down), terra.ReasonInternal, 4},
		"marked and wrapped": {fmt.Errorf("look up the order: %w", worker.Passing(down)), terra.ReasonInternal, 4},
		"the client's":       {worker.Passing(&terra.Error{Reason: terra.ReasonNoCall}), terra.ReasonNoCall, 4},
		"a nil *terra.Error": {(*terra.Error)(nil), terra.ReasonInternal, 1},
	} {
		testenv.Bubble(t, name, func(t *testing.T) {
			calls := 0
			w, b := newWorker(worker.Config{Run: func(context.Context, terra.ToolRun) (terra.ToolRunResult, error) {
				calls++
				return terra.ToolRunResult{}, test.err
			}})
			testenv.Equal(t, "Handle", w.Handle(jobMessage("j")), nil)
			testenv.Equal(t, "calls", calls, test.calls)
			testenv.Equal(t, "reason", b.failure(t).Reason, test.reason)
			testenv.Equal(t, "passing", b.failure(t).Passing, test.calls > 1)
		})
	}
}
