package worker_test

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/worker"
)

// account is a model that is at its usage limit until a time.
type account struct {
	model
	until, says time.Time // when the limit resets, and when the provider says so
	reason      terra.Reason
	refused     atomic.Int64
}

func limitedFor(d time.Duration) *account {
	return &account{until: time.Now().Add(d), says: time.Now().Add(d), reason: terra.ReasonUsageLimit}
}

func (a *account) Run(ctx context.Context, run terra.ToolRun) (terra.ToolRunResult, error) {
	if !time.Now().Before(a.until) {
		return a.model.Run(ctx, run)
	}
	time.Sleep(time.Second)
	bill := ledger.Event{ID: fmt.Sprint("empty-", a.refused.Add(1)), Outcome: string(a.reason)}
	return terra.ToolRunResult{}, &terra.Error{Kind: terra.Protocol, Reason: a.reason, Retryable: retryable(a.reason), ResetsAt: a.says, Bill: &bill}
}

// answered handles jobs at once, and returns how many got their arguments.
func answered(t *testing.T, w *worker.Worker, b *broker, jobs int) (n int) {
	t.Helper()
	var handled []<-chan error
	for i := range jobs {
		handled = append(handled, start(w, jobMessage(fmt.Sprint(i))))
	}
	for _, done := range handled {
		testenv.Equal(t, "Handle", <-done, nil)
	}
	for _, result := range decodeAll(b.on(worker.ResultTopic), worker.DecodeResult) {
		if string(result.Arguments) == answer {
			n++
		}
	}
	return n
}

func TestAUsageLimitLosesNoJob(t *testing.T) {
	testenv.Bubble(t, "the worker waits until the reset", func(t *testing.T) {
		a := limitedFor(5 * time.Hour)
		log, logged := newLog()
		w, b := newWorker(worker.Config{Run: a.Run, Logger: log})
		testenv.Equal(t, "jobs answered", answered(t, w, b, 200), 200)
		testenv.Equal(t, "runs refused", a.refused.Load(), 4)
		testenv.Equal(t, "the first run after it", a.starts[0].Sub(a.until), 0)
		testenv.Equal(t, "unbilled attempts", b.unbilled(), 0)
		testenv.Equal(t, "the log says until when", strings.Contains(logged.String(), "until="+a.until.Format("2006-01-02T15:04")), true)
	})
	for name, says := range map[string]time.Time{"no reset": {}, "a reset that has passed": time.Unix(1, 0)} {
		testenv.Bubble(t, "given "+name+", it tries ever more rarely, and uses up no attempt", func(t *testing.T) {
			a := limitedFor(time.Hour)
			a.says = says
			w, b := newWorker(worker.Config{Run: a.Run, MaxAttempts: 2})
			testenv.Equal(t, "jobs answered", answered(t, w, b, 20), 20)
			if n, late := a.refused.Load()/4, a.starts[0].Sub(a.until); n < 12 || n > 19 || late > 11*time.Minute {
				t.Errorf("each place was refused %d times, and went on %v late", n, late)
			}

			// The next limit starts from the shortest pause again.
			a.until = time.Now().Add(time.Second)
			testenv.Equal(t, "Handle", w.Handle(jobMessage("later")), nil)
			testenv.Equal(t, "it went on soon", a.starts[20].Sub(a.until) < 3*time.Second, true)
		})
	}
	testenv.Bubble(t, "an absurd reset is checked after a week", func(t *testing.T) {
		a := limitedFor(time.Hour)
		a.says = time.Unix(1<<50, 0)
		w, b := newWorker(worker.Config{Run: a.Run})
		testenv.Equal(t, "jobs answered", answered(t, w, b, 1), 1)
		testenv.Equal(t, "the pause", a.starts[0].Sub(a.until).Round(24*time.Hour), 7*24*time.Hour)
	})
	testenv.Bubble(t, "even if Config.Run hides the error", func(t *testing.T) {
		a := limitedFor(time.Hour)
		w, b := newWorker(worker.Config{Run: func(ctx context.Context, run terra.ToolRun) (terra.ToolRunResult, error) {
			return hidden(tallied(ctx, run, a.Run))
		}})
		testenv.Equal(t, "jobs answered", answered(t, w, b, 5), 5)
	})
	testenv.Bubble(t, "with one attempt, only the job that met it fails", func(t *testing.T) {
		w, b := newWorker(worker.Config{Run: limitedFor(time.Hour).Run, MaxAttempts: 1, Concurrency: 1})
		testenv.Equal(t, "jobs answered", answered(t, w, b, 5), 4)
	})
}

func TestAPausedJobGoesBack(t *testing.T) {
	testenv.Bubble(t, "at its ack deadline, since another worker may then have it", func(t *testing.T) {
		a := limitedFor(time.Hour)
		msg := jobMessage("j")
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		defer cancel()
		msg.SetContext(ctx)
		w, b := newWorker(worker.Config{Run: a.Run})
		testenv.Equal(t, "Handle failed", w.Handle(msg) != nil, true)
		testenv.Equal(t, "the job", state(msg), "nacked")

		testenv.Equal(t, "the redelivery's Handle", w.Handle(jobMessage("j")), nil)
		testenv.Equal(t, "arguments", string(b.result(t).Arguments), answer)
		testenv.Equal(t, "runs refused", a.refused.Load(), 1)
	})
	for limit, want := range map[time.Duration]string{time.Minute: "acked", 9 * time.Minute: "nacked"} {
		testenv.Bubble(t, fmt.Sprint("if the pause took much of that deadline: ", limit), func(t *testing.T) {
			a := limitedFor(limit)
			msg := jobMessage("j")
			msg.SetContext(t.Context())
			w, _ := newWorker(worker.Config{Run: a.Run})
			testenv.Equal(t, "Handle failed", w.Handle(msg) != nil, want == "nacked")
			testenv.Equal(t, "the job", state(msg), want)
			testenv.Equal(t, "it ran", a.count() == 1, want == "acked")
			testenv.Equal(t, "it waited for the reset", time.Now().Before(a.until), false)
		})
	}
	testenv.Bubble(t, "at Shutdown, which does not wait for the reset", func(t *testing.T) {
		a := limitedFor(time.Hour)
		msg := jobMessage("j")
		w, _ := newWorker(worker.Config{Run: a.Run})
		start(w, msg)
		time.Sleep(time.Minute)
		testenv.Equal(t, "Shutdown", w.Shutdown(t.Context()), nil)
		testenv.Equal(t, "the job", state(msg), "nacked")
		testenv.Equal(t, "time left", time.Until(a.until), 59*time.Minute)
	})
}

func TestAFaultOfTheWorkersOwnLosesNoJob(t *testing.T) {
	for _, reason := range []terra.Reason{
		terra.ReasonUnauthorized, terra.ReasonNotLoggedIn,
		terra.ReasonLedgerUnavailable, terra.ReasonLedgerBacklog, terra.ReasonLedgerClosed,
		terra.ReasonStartFailed, terra.ReasonNotLockedDown, terra.ReasonPoolClosed, terra.ReasonInvalidConfig,
	} {
		testenv.Bubble(t, string(reason), func(t *testing.T) {
			a := limitedFor(3 * time.Hour)
			a.reason = reason
			a.says = time.Time{}
			w, b := newWorker(worker.Config{Run: a.Run})
			testenv.Equal(t, "jobs answered", answered(t, w, b, 8), 8)
			if n := a.refused.Load(); n > 4*40 {
				t.Errorf("%d runs were refused in three hours", n)
			}
		})
	}
}

// drain works through jobs as four subscriptions with ack deadlines do: a job that goes back
// comes again at once. It gives up after a day, and counts the results by their reasons.
func drain(w *worker.Worker, b *broker, jobs []worker.Job) string {
	ctx, cancel := context.WithTimeout(context.Background(), 24*time.Hour)
	defer cancel()
	queue := make(chan worker.Job, len(jobs))
	for _, job := range jobs {
		queue <- job
	}
	close(queue)
	var subscriptions sync.WaitGroup
	for range 4 {
		subscriptions.Go(func() {
			for job := range queue {
				for acked := false; !acked && ctx.Err() == nil; {
					msg := testenv.Must(worker.EncodeJob(job))
					msg.SetContext(ctx)
					acked = w.Handle(msg) == nil
				}
			}
		})
	}
	subscriptions.Wait()
	reasons := map[terra.Reason]int{}
	for _, result := range decodeAll(b.on(worker.ResultTopic), worker.DecodeResult) {
		reasons[cmp.Or(result.Error, &worker.Failure{Reason: "ok"}).Reason]++
	}
	return fmt.Sprint(reasons)
}

func TestAJobsOwnFaultDoesNotStopTheWorker(t *testing.T) {
	week := 7 * 24 * time.Hour
	for _, test := range []struct {
		name   string
		spoil  func(*worker.Job)
		reason terra.Reason
		reset  time.Duration
	}{
		{"a model that needs a login", func(j *worker.Job) { j.Model = "cloud" }, terra.ReasonUnauthorized, 0},
		{"a model at its own limit", func(j *worker.Job) { j.Model = "dear" }, terra.ReasonUsageLimit, week},
		{"a fallback at its own limit", func(j *worker.Job) { j.Fallbacks = []string{"dear"} }, terra.ReasonUsageLimit, week},
	} {
		testenv.Bubble(t, test.name, func(t *testing.T) {
			var jobs []worker.Job
			for n := range 200 {
				job := newJob(fmt.Sprint(n))
				if n%40 == 0 {
					job.Input = "spoilt"
					test.spoil(&job)
				}
				jobs = append(jobs, job)
			}
			var m model
			w, b := newWorker(worker.Config{Run: func(ctx context.Context, run terra.ToolRun) (terra.ToolRunResult, error) {
				if run.Input == "spoilt" {
					time.Sleep(time.Second)
					return terra.ToolRunResult{}, &terra.Error{Reason: test.reason, Retryable: true, ResetsAt: time.Now().Add(test.reset)}
				}
				return m.Run(ctx, run)
			}})
			testenv.Equal(t, "results", drain(w, b, jobs), fmt.Sprintf("map[ok:195 %s:5]", test.reason))
		})
	}
	testenv.Bubble(t, "an effort that Codex does not take", func(t *testing.T) {
		job := newJob("j")
		job.ReasoningEffort = "ultra"
		m := model{failures: repeat(terra.ReasonInvalidConfig, 1)}
		w, b := newWorker(worker.Config{Run: m.Run})
		testenv.Equal(t, "results", drain(w, b, []worker.Job{job}), "map[invalid_config:1]")
	})
}

func TestAnOutageIsBlamedOnNoJob(t *testing.T) {
	testenv.Bubble(t, "though three runs that began before it succeed, and two in its midst", func(t *testing.T) {
		a := limitedFor(time.Hour)
		a.says = time.Time{}
		w, b := newWorker(worker.Config{MaxAttempts: 2, Run: func(ctx context.Context, run terra.ToolRun) (terra.ToolRunResult, error) {
			if lasts, err := time.ParseDuration(run.Metadata[worker.JobIDKey]); err == nil {
				time.Sleep(lasts)
				return a.model.Run(ctx, run)
			}
			return a.Run(ctx, run)
		}})
		// A job whose ID is a duration succeeds after that time. The last two wait for a place.
		jobs := []worker.Job{newJob("1s"), newJob("10m"), newJob("20m"), newJob("refused"), newJob("2m"), newJob("3m")}
		testenv.Equal(t, "results", drain(w, b, jobs), "map[ok:6]")
	})
}

func TestLostRequestsCountAgainstAJobsCap(t *testing.T) {
	testenv.Bubble(t, "over its attempts", func(t *testing.T) {
		var caps []string
		w, b := newWorker(worker.Config{Run: func(_ context.Context, run terra.ToolRun) (terra.ToolRunResult, error) {
			caps = append(caps, run.MaxCents.String())
			bill := ledger.Event{ID: fmt.Sprint(len(caps)), LostRequests: 1, EstimatedCents: decimal.NewFromInt(20)}
			return terra.ToolRunResult{}, &terra.Error{Reason: terra.ReasonProviderUnavailable, Retryable: true, Bill: &bill}
		}})
		job := worker.Job{ID: "j", Input: "Oslo", MaxCents: decimal.NewFromInt(25)}
		testenv.Equal(t, "Handle", w.Handle(testenv.Must(worker.EncodeJob(job))), nil)
		testenv.Equal(t, "caps", fmt.Sprint(caps), "[25 5]")
		testenv.Equal(t, "reason", b.result(t).Error.Reason, terra.ReasonOverCap)
	})
}
