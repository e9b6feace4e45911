package integration_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/worker"
)

// fakeWorker starts a worker on a scripted Codex of its own.
func fakeWorker(t *testing.T, s *site, spec workerSpec, first fakeserver.Script, more ...fakeserver.Script) (process, *fakeserver.Server) {
	fake := fakeserver.New(first, more...)
	t.Cleanup(fake.Close)
	spec.Executable = fake.Executable
	spec.Env = fake.Env
	return startWorker(t, s.url, spec), fake
}

func slow(delay time.Duration) fakeserver.Script {
	s := script()
	s.ByInput["Oslo"][0].Delay = delay
	return s
}

func TestAnUnspentAttemptIsPublished(t *testing.T) {
	onEachBroker(t, func(t *testing.T, s *site) {
		job := newJob("j", "Ship it to Oslo", nil)
		job.InputSchema = []byte(`{"type":7}`)
		s.submit(job)
		w, _ := fakeWorker(t, s, workerSpec{AckWait: longAckWait}, script())
		s.awaitAcks(t)
		testenv.Equal(t, "the exit", w.stop(), nil)
		testenv.Equal(t, "reason", s.results()[0].Error.Reason, terra.ReasonInvalidSchema)
		testenv.Equal(t, "markers", len(s.markers()), 2)
		testenv.Equal(t, "unbilled attempts", len(worker.Unbilled(s.markers(), s.bills())), 0)
	})
}

func TestShutdownHandsOverEveryJobOnce(t *testing.T) {
	const jobs = 30
	onEachBroker(t, func(t *testing.T, s *site) {
		s.submitOslo(jobs, nil)
		started := 0
		for _, left := range []int{jobs - concurrency, 0} {
			w, fake := fakeWorker(t, s, workerSpec{}, script())
			await(t, "the worker has done its share", func() bool { return s.unacked() <= left })
			testenv.Equal(t, "its exit", w.stop(), nil)
			started += turns(fake)
		}
		testenv.Equal(t, "jobs answered", s.answered(), jobs)
		testenv.Equal(t, "results", len(s.results()), jobs)
		testenv.Equal(t, "bills", len(s.bills()), jobs)
		testenv.Equal(t, "turns", started, jobs)
	})
}

// Each run is well within the ack deadline, but three in a row are not. So a job
// that a subscriber has read ahead must not go to the idle worker too.
func TestJobsThatWaitRunOnce(t *testing.T) {
	const jobs, deadline = 3 * concurrency, 8 * time.Second
	onEachBroker(t, func(t *testing.T, s *site) {
		s.submitOslo(jobs, nil)
		busy, first := fakeWorker(t, s, workerSpec{AckWait: deadline}, slow(deadline/2))
		await(t, "the first worker is busy", func() bool { return turns(first) >= concurrency })
		idle, second := fakeWorker(t, s, workerSpec{AckWait: deadline}, script())
		s.awaitAcks(t)
		testenv.Equal(t, "the exits", fmt.Sprint(busy.stop(), idle.stop()), "<nil> <nil>")
		testenv.Equal(t, "jobs answered", s.answered(), jobs)
		testenv.Equal(t, "turns", turns(first)+turns(second), jobs)
	})
}

func TestAKillAndARestartLoseNoJob(t *testing.T) {
	const jobs = 40
	testenv.NeedProc(t)
	onEachBroker(t, func(t *testing.T, s *site) {
		s.submitOslo(jobs, nil)
		victim, frozen := fakeWorker(t, s, workerSpec{Name: "victim"}, script(fakeserver.Fault{At: "item/tool/call", Action: fakeserver.Freeze}))
		await(t, "the victim is stuck", func() bool { return turns(frozen) == concurrency })
		victim.kill()

		w, fake := fakeWorker(t, s, workerSpec{Name: "steady"}, slow(200*time.Millisecond))
		await(t, "the other is at work", func() bool { return turns(fake) > concurrency })
		s.restart()
		s.awaitAcks(t)
		testenv.Equal(t, "the exit", w.stop(), nil)

		testenv.Equal(t, "jobs answered", s.answered(), jobs)
		unbilled := worker.Unbilled(s.markers(), s.bills())
		billed := map[string]bool{}
		testenv.Equal(t, "unbilled attempts", len(unbilled), concurrency)
		for _, marker := range unbilled {
			testenv.Equal(t, "the worker of an unbilled attempt", marker.Worker, "victim")
		}
		for _, bill := range s.bills() {
			billed[bill.ID] = true
		}
		testenv.Equal(t, "bills", len(billed), turns(fake))
		testenv.Equal(t, "turns", turns(fake), jobs)
	})
}

// The pause outlasts the ack deadline, so the broker takes jobs back in the middle.
func TestAUsageLimitLosesNoJob(t *testing.T) {
	const jobs = 20
	onEachBroker(t, func(t *testing.T, s *site) {
		s.submitOslo(jobs, nil)
		reset := time.Now().Add(2 * ackWait).Truncate(time.Second)
		limited := fakeserver.Script{
			Rounds: []fakeserver.Round{{Failure: fakeserver.UsageLimit}},
			Faults: []fakeserver.Fault{{At: "account/rateLimits/updated", Action: fakeserver.Replace, Text: fmt.Sprintf(
				`{"method":"account/rateLimits/updated","params":{"rateLimits":{"primary":{"usedPercent":100,"resetsAt":%d}}}}`, reset.Unix())}},
		}
		// Each worker's first runs meet the limit.
		var workers []process
		for range 2 {
			w, _ := fakeWorker(t, s, workerSpec{}, limited, limited, limited, script())
			workers = append(workers, w)
		}
		s.awaitAcks(t)
		for _, w := range workers {
			testenv.Equal(t, "an exit", w.stop(), nil)
		}

		testenv.Equal(t, "jobs answered", s.answered(), jobs)
		testenv.Equal(t, "results", len(s.results()), jobs)
		outcomes := map[string]int{}
		for _, bill := range s.bills() {
			outcomes[bill.Outcome]++
			testenv.Equal(t, "a run began in the pause", bill.Outcome == "ok" && bill.Time.Before(reset), false)
		}
		testenv.Equal(t, "paid runs", outcomes["ok"], jobs)
		if n := outcomes["usage_limit"]; n == 0 || n > 2*concurrency {
			t.Errorf("%d runs met the limit, want at most one for each place", n)
		}
	})
}
