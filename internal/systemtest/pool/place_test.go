package pool_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

// turnsByProcess says how many turns each process has had, oldest first.
func turnsByProcess(r *rig.Rig) string {
	var turns []int
	for _, s := range r.Server.Sessions() {
		turns = append(turns, rig.Having(s.Received, "turn/start"))
	}
	return fmt.Sprint(turns)
}

// occupy starts so many runs that hang, one after the other. They end with the test.
func occupy(t *testing.T, r *rig.Rig, n int) (flights []flight) {
	for range n {
		flights = append(flights, hanging(r))
	}
	t.Cleanup(func() { land(t, flights...) })
	return flights
}

func land(t *testing.T, flights ...flight) {
	for _, f := range flights {
		f.cancel()
		rig.WantError(t, f.wait(), terra.Canceled, terra.ReasonCanceled)
	}
}

func TestRunsAreSpreadOverProcesses(t *testing.T) {
	t.Parallel()
	r := onPool(t, terra.PoolConfig{Processes: 2}, byInput)
	first := occupy(t, r, 4)
	testenv.Equal(t, "a few", turnsByProcess(r), "[4]")
	more := occupy(t, r, 4)
	testenv.Equal(t, "a few more", turnsByProcess(r), "[4 4]")
	more = append(more, occupy(t, r, 2)...)
	testenv.Equal(t, "with no process left to start", turnsByProcess(r), "[5 5]")

	land(t, slices.Concat(first[1:], more)...)
	rig.WaitUntil(t, func() bool { return sent(r, "thread/closed") == 9 })
	r.MustRun(rig.Report)
	testenv.Equal(t, "when the second can fall idle", turnsByProcess(r), "[6 5]")
}

func TestABurstOnAColdPoolStartsOneProcess(t *testing.T) {
	t.Parallel()
	r := onPool(t, terra.PoolConfig{}, rig.Faulty(byInput, fake.Fault{At: "initialize", Action: fake.Freeze}))
	var flights []flight
	for range 10 {
		flights = append(flights, launch(r, ""))
	}
	rig.WaitUntil(t, func() bool { return r.Pool.Stats().Threads == 10 })
	testenv.Equal(t, "processes", r.Pool.Stats().Processes, 1)
	land(t, flights...)
}

func TestAnotherModelDoesNotWaitBehindSpreadRuns(t *testing.T) {
	t.Parallel()
	r := onPool(t, terra.PoolConfig{Processes: 2}, byInput)
	occupy(t, r, 5)
	other := rig.Report
	other.Model = "gpt-5.6-luna"
	r.MustRun(other)
	testenv.Equal(t, "turns", turnsByProcess(r), "[4 1 1]")
	testenv.Equal(t, "runs still in flight", r.Pool.Stats().Threads, 5)
}

func TestTheRunsOfARetiredProcessStillCount(t *testing.T) {
	t.Parallel()
	r := onPool(t, terra.PoolConfig{Processes: 1, ThreadsPerProcess: 1, RunsPerProcess: 1}, byInput)
	last := occupy(t, r, 1)
	next := launch(r, "")
	waitFor(r, terra.PoolStats{Processes: 1, Threads: 1, Queued: 1})
	land(t, last...)
	testenv.Equal(t, "the run that waited", next.wait(), nil)
}

// A home holds the login, so a run on the wrong process would spend another account's money.
func TestClientsWithDifferentHomesShareNoProcess(t *testing.T) {
	t.Parallel()
	theirs := rig.OnCodex(t, rig.Happy)
	r := rig.Pooled(rig.OnCodex)(t, rig.Happy)
	r.MustRun(rig.Report)
	other := *r
	other.CodexHome = theirs.CodexHome
	other.MustRun(rig.Report)
	testenv.Equal(t, "requests of the first home", len(r.Provider.Requests()), 2)
	testenv.Equal(t, "requests of the second", len(theirs.Provider.Requests()), 2)
}
