package worker_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/worker"
)

// The worker has more places than the pool has threads, so some jobs queue there.
func TestJobsShareAProcess(t *testing.T) {
	const jobs = 8
	city := func(id string) string { return fmt.Sprintf(`{"city":"City %s"}`, id) }
	script := fakeserver.Script{ByInput: map[string][]fakeserver.Round{}}
	for i := range jobs {
		script.ByInput[fmt.Sprint("order ", i)] = []fakeserver.Round{fakeserver.Call("report", city(fmt.Sprint(i))), rig.Done}
	}
	for oneRound, cost := range map[bool]string{false: rig.HappyCents, true: rig.CallCents} {
		t.Run(fmt.Sprint("OneRound=", oneRound), func(t *testing.T) {
			rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
				r := on(t, script).Share(terra.PoolConfig{Processes: 1, ThreadsPerProcess: 3})
				r.OneRound = oneRound
				w, b := newWorker(worker.Config{Run: r.Client().Run, Concurrency: 5})
				var handled []<-chan error
				for i := range jobs {
					job := newJob(fmt.Sprint(i))
					job.Input = fmt.Sprint("order ", i)
					handled = append(handled, start(w, testenv.Must(worker.EncodeJob(job))))
				}
				for _, done := range handled {
					testenv.Equal(t, "Handle", <-done, nil)
				}
				testenv.Equal(t, "Shutdown", w.Shutdown(t.Context()), nil)
				testenv.Equal(t, "the pool", r.Pool.Stats(), terra.PoolStats{Processes: 1})

				billOf := map[string]string{}
				for _, bill := range b.bills() {
					billOf[bill.Metadata[worker.JobIDKey]] = bill.ID
				}
				results := decodeAll(b.on(worker.ResultTopic), worker.DecodeResult)
				testenv.Equal(t, "results", len(results), jobs)
				testenv.Equal(t, "bills", len(b.bills()), jobs)
				testenv.Equal(t, "unbilled attempts", b.unbilled(), 0)
				for _, result := range results {
					cents, _ := result.Usage.Cents()
					testenv.Equal(t, "arguments", string(result.Arguments), city(result.JobID))
					testenv.Equal(t, "cents", cents.String(), cost)
					testenv.Equal(t, "its bills", fmt.Sprint(result.BillIDs), "["+billOf[result.JobID]+"]")
				}
			})
		})
	}
}

func TestAJobFallsBackInOneRound(t *testing.T) {
	job := newJob("j")
	job.InputSchema = []byte(rig.CitySchema) // unlike the other jobs', it fits strict mode
	job.Model = "gpt-5.6-luna"
	job.Fallbacks = []string{terra.DefaultModel}
	script := fakeserver.Script{Rounds: succeeds.Rounds, ByModel: map[string][]fakeserver.Round{job.Model: {rig.BadCall}}}
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		r := rig.Pooled(on)(t, script)
		r.OneRound = true
		w, b := newWorker(worker.Config{Run: r.Client().Run})
		testenv.Equal(t, "Handle", w.Handle(testenv.Must(worker.EncodeJob(job))), nil)
		testenv.Equal(t, "arguments", string(b.result(t).Arguments), answer)
		var tries []string
		for _, bill := range b.bills() {
			tries = append(tries, fmt.Sprint(bill.Source, " ", bill.Outcome, " ", len(bill.Rounds), " ", bill.Mode == ledger.ModeOutputSchema))
		}
		testenv.Equal(t, "tries", fmt.Sprint(tries), "[gpt-5.6-luna invalid_arguments 1 true "+terra.DefaultModel+" ok 1 true]")
	})
}

func TestAPooledJobOutlivesItsProcess(t *testing.T) {
	dying := rig.Faulty(succeeds, fakeserver.Fault{At: "turn/started"})
	r := rig.OnServer(t, fakeserver.New(dying, succeeds)).Share(terra.PoolConfig{Processes: 1})
	r.OneRound = true
	w, b := newWorker(worker.Config{Run: r.Client().Run, Backoff: time.Millisecond})
	testenv.Equal(t, "jobs answered", answered(t, w, b, 4), 4)
	testenv.Equal(t, "processes", len(r.Server.Sessions()), 2)
	testenv.Equal(t, "published", fmt.Sprint(billIDs(b.bills())), fmt.Sprint(billIDs(r.Ledger.Events())))
	testenv.Equal(t, "some are of failed attempts", len(b.bills()) > 4, true)
	testenv.Equal(t, "unbilled attempts", b.unbilled(), 0)
}

func TestShutdownEndsPooledJobs(t *testing.T) {
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rounds(rig.Hang)).Share(terra.PoolConfig{Processes: 1, ThreadsPerProcess: 1})
		r.OneRound = true
		w, b := newWorker(worker.Config{Run: r.Client().Run})
		jobs := []*message.Message{jobMessage("a"), jobMessage("b")}
		for _, msg := range jobs {
			start(w, msg)
		}
		rig.WaitUntil(t, func() bool {
			if r.Pool.Stats().Queued == 0 {
				return false
			} else if r.Provider != nil {
				return len(r.Provider.Requests()) == 1
			}
			sessions := r.Server.Sessions()
			return len(sessions) == 1 && rig.Having(sessions[0].Sent, "turn/started") == 1
		})
		testenv.Equal(t, "Shutdown gave up", shutdownAtOnce(t, w) != nil, true)
		testenv.Equal(t, "the jobs", state(jobs[0])+" "+state(jobs[1]), "nacked nacked")
		testenv.Equal(t, "published", fmt.Sprint(billIDs(b.bills())), "["+r.Bill().ID+"]")
		testenv.Equal(t, "unbilled attempts", b.unbilled(), 0)
		testenv.Equal(t, "runs in the pool", r.Pool.Stats().Threads+r.Pool.Stats().Queued, 0)
	})
}
