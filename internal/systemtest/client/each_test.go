package client_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

// A jobCounter is an endless supply of jobs, and a job that counts itself.
type jobCounter struct{ read, started, running atomic.Int64 }

func (c *jobCounter) jobs(yield func(int64) bool) {
	for more := true; more; {
		more = yield(c.read.Add(1))
	}
}

// do finishes the first job at once, and the others when they are canceled.
func (c *jobCounter) do(ctx context.Context, job int64) (int64, error) {
	c.started.Add(1)
	c.running.Add(1)
	defer c.running.Add(-1)
	if job > 1 {
		<-ctx.Done()
		time.Sleep(time.Second) // stopping takes a while
	}
	return job, ctx.Err()
}

func (c *jobCounter) String() string {
	return fmt.Sprintf("read %d, started %d, running %d", c.read.Load(), c.started.Load(), c.running.Load())
}

func TestEach(t *testing.T) {
	t.Parallel()
	nap := func(_ context.Context, seconds int) (int, error) {
		time.Sleep(time.Duration(seconds) * time.Second)
		if seconds == 2 {
			return 0, errors.New("two")
		}
		return -seconds, nil
	}
	naps := func(t *testing.T, parallel int, seconds ...int) string {
		return fmt.Sprint(slices.Collect(terra.Each(t.Context(), slices.Values(seconds), parallel, nap)))
	}

	testenv.Bubble(t, "yields each result or error with its job, as it finishes", func(t *testing.T) {
		testenv.Equal(t, "results", naps(t, 3, 3, 2, 1), "[{1 -1 <nil>} {2 0 two} {3 -3 <nil>}]")
	})
	testenv.Bubble(t, "starts a job only when a place is free", func(t *testing.T) {
		testenv.Equal(t, "results", naps(t, 2, 9, 5, 1), "[{5 -5 <nil>} {1 -1 <nil>} {9 -9 <nil>}]")
	})
	testenv.Bubble(t, "runs one job at a time below one", func(t *testing.T) {
		testenv.Equal(t, "results", naps(t, -1, 3, 1), "[{3 -3 <nil>} {1 -1 <nil>}]")
	})
	testenv.Bubble(t, "ends at once without jobs", func(t *testing.T) { testenv.Equal(t, "results", naps(t, 4), "[]") })

	testenv.Bubble(t, "reads one job ahead, and stops them all when the loop is left", func(t *testing.T) {
		var c jobCounter
		results := terra.Each(t.Context(), c.jobs, 4, c.do)
		synctest.Wait()
		testenv.Equal(t, "before the loop", c.String(), "read 0, started 0, running 0")
		for range results {
			synctest.Wait()
			testenv.Equal(t, "while the body stalls", c.String(), "read 5, started 4, running 3")
			break
		}
		testenv.Equal(t, "after the loop", c.String(), "read 5, started 4, running 0")
	})
	testenv.Bubble(t, "starts no job that arrives after the loop is left", func(t *testing.T) {
		var c jobCounter
		slowly := func(yield func(int64) bool) {
			c.jobs(func(job int64) bool {
				time.Sleep(time.Second)
				return yield(job)
			})
		}
		for range terra.Each(t.Context(), slowly, 4, c.do) {
			break
		}
		testenv.Equal(t, "after the loop", c.String(), "read 2, started 1, running 0")
	})
	testenv.Bubble(t, "stops the jobs when the body panics", func(t *testing.T) {
		var c jobCounter
		defer func() {
			testenv.Equal(t, "the panic and the running jobs", fmt.Sprint(recover(), c.running.Load()), "body0")
		}()
		for range terra.Each(t.Context(), c.jobs, 4, c.do) {
			panic("body")
		}
	})
	testenv.Bubble(t, "yields every job that it has read when the context ends", func(t *testing.T) {
		var c jobCounter
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		stopped := 0
		for result := range terra.Each(ctx, c.jobs, 4, c.do) {
			if errors.Is(result.Err, context.DeadlineExceeded) {
				stopped++
			}
		}
		testenv.Equal(t, "jobs that were stopped", stopped, 5)
		testenv.Equal(t, "after the loop", c.String(), "read 6, started 6, running 0")
	})

	testenv.Bubble(t, "turns a job that does not return into its error", func(t *testing.T) {
		jobs := slices.Values([]func(){func() { panic("broken") }, runtime.Goexit, func() {}})
		results := slices.Collect(terra.Each(t.Context(), jobs, 1, func(_ context.Context, job func()) (bool, error) {
			job()
			return true, nil
		}))
		rig.Contains(t, "the error", rig.WantError(t, results[0].Err, terra.Unavailable, terra.ReasonInternal).Error(), "broken", "each_test.go")
		_ = rig.WantError(t, results[1].Err, terra.Unavailable, terra.ReasonInternal)
		testenv.Equal(t, "the next job's result", results[2].Result, true)
	})
	testenv.Bubble(t, "raises a panic of the sequence in the loop", func(t *testing.T) {
		var jobs iter.Seq[int] = func(yield func(int) bool) {
			yield(1)
			panic("jobs")
		}
		seen := 0
		defer func() { testenv.Equal(t, "the panic and the results", fmt.Sprint(recover(), seen), "jobs1") }()
		for range terra.Each(t.Context(), jobs, 2, nap) {
			seen++
		}
	})
}

func TestLeavingEachEndsItsProcessesAndBillsThem(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		r := on(t, fake.Script{Rounds: rig.Happy.Rounds, ByInput: map[string][]fake.Round{"slow": {rig.GoodCall, rig.Hang}}})
		slow := rig.Report
		slow.Input = "slow"
		client := r.Client()
		if r.Provider != nil { // older releases of Codex race to set up a new home
			_, err := client.Check(t.Context())
			testenv.Equal(t, "the error of Check", err, nil)
		}
		for result := range terra.Each(t.Context(), slices.Values([]terra.ToolRun{slow, rig.Report, slow}), 2, client.Run) {
			testenv.Equal(t, "the first result", fmt.Sprint(result.Job.Input, string(result.Result.Arguments), result.Err), `I live in Oslo.{"city":"Oslo"}<nil>`)
			rig.WaitUntil(t, func() bool { // for the slow run's second round
				if r.Provider != nil {
					return len(r.Provider.Requests()) == 4
				}
				sessions := r.Server.Sessions()
				return len(sessions) == 2 && !slices.ContainsFunc(sessions, func(s fake.Session) bool {
					return !strings.Contains(strings.Join(s.Sent, ""), rig.UsageUpdate)
				})
			})
			break
		}
		var bills []string
		for _, event := range r.Ledger.Events() {
			bills = append(bills, event.Outcome, rig.Cents(event.Usage))
		}
		testenv.Equal(t, "bills", fmt.Sprint(bills), "[ok 0.285 canceled 0.239]")
	})
}
