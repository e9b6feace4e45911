package worker_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/worker"
)

func billIDs(bills []ledger.Event) (ids []string) {
	for _, bill := range bills {
		ids = append(ids, bill.ID)
	}
	slices.Sort(ids)
	return ids
}

func TestEveryBillIsPublished(t *testing.T) {
	type result = terra.ToolRunResult
	invalid := rounds(fakeserver.Call("report", `{"city":7}`))
	for name, test := range map[string]struct {
		script fakeserver.Script
		bills  int
		around func(context.Context, terra.ToolRun, runFunc) (result, error)
	}{
		"makes two runs, one without the metadata": {succeeds, 2, func(ctx context.Context, run terra.ToolRun, do runFunc) (result, error) {
			first, _ := do(ctx, run)
			run.Metadata = nil
			_, err := do(ctx, run)
			return first, err
		}},
		"hides a billed failure": {invalid, 1, func(ctx context.Context, run terra.ToolRun, do runFunc) (result, error) {
			return hidden(do(ctx, run))
		}},
		"changes the bill": {succeeds, 1, func(ctx context.Context, run terra.ToolRun, do runFunc) (result, error) {
			out, err := do(ctx, run)
			clear(out.Bill.Usage)
			clear(out.Bill.Metadata)
			return out, err
		}},
		"panics after a run": {succeeds, 1, func(ctx context.Context, run terra.ToolRun, do runFunc) (result, error) {
			_, _ = do(ctx, run)
			panic("oops")
		}},
		"ends its goroutine after a run": {succeeds, 1, func(ctx context.Context, run terra.ToolRun, do runFunc) (result, error) {
			defer runtime.Goexit()
			return do(ctx, run)
		}},
		"runs under a context of its own": {invalid, 2, func(_ context.Context, run terra.ToolRun, do runFunc) (result, error) {
			run.Metadata = nil
			run.Fallbacks = []string{terra.DefaultModel}
			return do(context.Background(), run)
		}},
	} {
		t.Run("if Config.Run "+name, func(t *testing.T) {
			book := ledger.New()
			client := fakeClient(t, book, test.script)
			w, b := newWorker(worker.Config{Run: func(ctx context.Context, run terra.ToolRun) (result, error) {
				return test.around(ctx, run, client.Run)
			}})
			testenv.Equal(t, "Handle", w.Handle(jobMessage("j")), nil)

			recorded := billIDs(book.Events())
			testenv.Equal(t, "runs", len(recorded), test.bills)
			testenv.Equal(t, "published", fmt.Sprint(billIDs(b.bills())), fmt.Sprint(recorded))
			testenv.Equal(t, "in the result", fmt.Sprint(slices.Sorted(slices.Values(b.result(t).BillIDs))), fmt.Sprint(recorded))
			testenv.Equal(t, "usage", string(testenv.Must(json.Marshal(b.result(t).Usage))), string(testenv.Must(json.Marshal(book.Totals()))))
			testenv.Equal(t, "markers", len(b.markers()), 1)
			for _, bill := range b.bills() {
				testenv.Equal(t, "the bill's job", bill.Metadata[worker.JobIDKey], "j")
				testenv.Equal(t, "the bill's attempt", bill.Metadata[worker.AttemptIDKey], b.markers()[0].AttemptID)
			}
		})
	}
	testenv.Bubble(t, "if Config.Run leaves a run behind", func(t *testing.T) {
		m := new(model)
		began := time.Now()
		lingering := func(ctx context.Context, run terra.ToolRun) (result, error) {
			defer time.Sleep(time.Second) // its process takes a moment to end
			return m.Run(ctx, run)
		}
		w, b := newWorker(worker.Config{Run: func(ctx context.Context, run terra.ToolRun) (result, error) {
			time.AfterFunc(50*time.Second, func() { _, _ = tallied(ctx, run, lingering) })
			return tallied(ctx, run, m.Run)
		}})
		testenv.Equal(t, "Handle", w.Handle(jobMessage("j")), nil)
		testenv.Equal(t, "bills", fmt.Sprint(billIDs(b.bills())), "[bill-0 bill-1]")
		testenv.Equal(t, "the time taken", time.Since(began), 61*time.Second)
	})
	testenv.Bubble(t, "if Config.Run blocks after a run, and Shutdown gives up on it", func(t *testing.T) {
		stuck := make(chan struct{})
		msg := jobMessage("j")
		defer close(stuck)
		w, b := newWorker(worker.Config{Run: func(ctx context.Context, run terra.ToolRun) (result, error) {
			defer func() { <-stuck }()
			return tallied(ctx, run, new(model).Run)
		}})
		start(w, msg)
		synctest.Wait()
		testenv.Equal(t, "Shutdown gave up", errors.Is(shutdownAtOnce(t, w), context.Canceled), true)
		testenv.Equal(t, "the job", state(msg), "nacked")
		testenv.Equal(t, "bills", len(b.bills()), 1)
	})
}

func TestAPaidAnswerIsKept(t *testing.T) {
	script := rounds(fakeserver.Call("report", answer), fakeserver.Round{Failure: fakeserver.RateLimit})
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		w, b := newWorker(worker.Config{Run: on(t, script).Client().Run})
		testenv.Equal(t, "Handle", w.Handle(jobMessage("j")), nil)
		testenv.Equal(t, "arguments", string(b.result(t).Arguments), answer)
		testenv.Equal(t, "bills", len(b.bills()), 1)
		testenv.Equal(t, "the bill's outcome", b.bills()[0].Outcome, "rate_limit")
	})
}

func TestWhichAnswersOutliveAFailure(t *testing.T) {
	for _, test := range []struct {
		reason      terra.Reason
		arguments   string
		valid, kept bool
	}{
		{terra.ReasonUsageLimit, answer, true, true},
		{terra.ReasonProcessFailed, answer, true, true},
		{terra.ReasonOverCap, answer, true, true},
		{terra.ReasonMissingUsage, answer, true, true},
		{terra.ReasonSeveralCalls, answer, true, false},
		{terra.ReasonRerouted, answer, true, false},
		{terra.ReasonForbiddenEvent, answer, true, false},
		{terra.ReasonNotLockedDown, answer, true, false},
		{terra.ReasonTimeout, answer, false, false},
		{terra.ReasonRateLimit, `{"another":"schema"}`, true, false},
	} {
		testenv.Bubble(t, string(test.reason), func(t *testing.T) {
			w, b := newWorker(worker.Config{MaxAttempts: 1, Run: func(context.Context, terra.ToolRun) (terra.ToolRunResult, error) {
				return terra.ToolRunResult{}, &terra.Error{Reason: test.reason, Retryable: retryable(test.reason), Arguments: []byte(test.arguments), ArgumentsValid: test.valid}
			}})
			testenv.Equal(t, "Handle", w.Handle(jobMessage("j")), nil)
			testenv.Equal(t, "has arguments", string(b.result(t).Arguments) == test.arguments, test.kept)
			testenv.Equal(t, "has an error", b.result(t).Error != nil, !test.kept)
		})
	}
}
