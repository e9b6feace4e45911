package pool_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

// A stranger is one of many runs, with a text and token counts of its own.
type stranger struct {
	marker string
	rounds []fake.Round
	reason terra.Reason // empty for success
}

func newStranger(i int) stranger {
	s := stranger{marker: fmt.Sprintf("marker-%03d", i)}
	call := rig.Using(fake.Call("report", `{"city":"`+s.marker+`"}`), fake.Usage{Input: int64(1000 + i), Output: 1})
	s.rounds = []fake.Round{call, rig.Using(rig.Done, fake.Usage{Input: int64(2000 + i), Output: 2})}
	switch i % 20 {
	case 0, 10:
		s.rounds[1] = rig.Hang
		s.reason = terra.ReasonCanceled
	case 5:
		s.rounds[1] = fake.Round{Failure: fake.RateLimit}
		s.reason = terra.ReasonRateLimit
	case 15:
		s.rounds = []fake.Round{rig.Using(fake.Call("report", `{"town":"`+s.marker+`"}`), call.Usage)}
		s.reason = terra.ReasonInvalidArguments
	}
	return s
}

func TestTwoHundredRunsAtOnceStayStrangers(t *testing.T) {
	t.Parallel()
	var strangers []stranger
	script := fake.Script{ByInput: map[string][]fake.Round{}}
	for i := range 200 {
		s := newStranger(i)
		strangers = append(strangers, s)
		script.ByInput[s.marker] = s.rounds
	}
	markers := regexp.MustCompile(`marker-\d+`)

	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		r := on(t, script).Share(terra.PoolConfig{Processes: 1, ThreadsPerProcess: 200})
		client := r.Client()
		// The runs that hang are canceled when the others have ended, and so have their first round.
		hung, cancel := context.WithCancel(t.Context())
		defer cancel()
		ended := 0
		for job := range terra.Each(t.Context(), slices.Values(strangers), 200, func(ctx context.Context, s stranger) (terra.ToolRunResult, error) {
			if s.reason == terra.ReasonCanceled {
				ctx = hung
			}
			run := with(s.marker)
			run.Labels = map[string]string{"run": s.marker}
			return client.Run(ctx, run)
		}) {
			if ended++; ended == 180 {
				rig.WaitUntil(t, func() bool {
					return r.Provider != nil && len(r.Provider.Requests()) >= 390 || r.Server != nil && received(r, `"contentItems"`) == 190
				})
				cancel()
			}
			s := job.Job
			arguments := job.Result.Arguments
			bill := &job.Result.Bill
			if e, ok := errors.AsType[*terra.Error](job.Err); ok {
				arguments = e.Arguments
				bill = e.Bill
			}
			var want []ledger.Counts
			for _, round := range s.rounds {
				if round.Usage != (fake.Usage{}) {
					want = append(want, ledger.Counts(round.Usage))
				}
			}
			if bill == nil {
				t.Fatalf("%s: %v", s.marker, job.Err)
			}
			testenv.Equal(t, "the run", fmt.Sprint(markers.FindAllString(string(arguments), -1), bill.Labels["run"], bill.Outcome, bill.Rounds),
				fmt.Sprint([]string{s.marker}, s.marker, cmp.Or(string(s.reason), ledger.OutcomeOK), want))
		}
		testenv.Equal(t, "bills", len(r.Ledger.Events()), 200)
		if r.Provider != nil {
			testenv.Equal(t, "requests", len(r.Provider.Requests()), 390)
			for _, request := range r.Provider.Requests() {
				testenv.Equal(t, "markers in a request", len(slices.Compact(markers.FindAllString(string(request), -1))), 1)
			}
		}
	})
}

// hostVariable makes the test binary a host that keeps a pool until it is killed.
const hostVariable = "TERRA_TEST_POOL_HOST"

func TestNoProcessOutlivesAKilledHost(t *testing.T) {
	t.Parallel()
	testenv.NeedProc(t)
	if home := os.Getenv(hostVariable); home != "" {
		client := testenv.Must(terra.New(terra.Config{
			Ledger: ledger.New(), Executable: testenv.Codex(t), CodexHome: home, Timeout: time.Minute, Pool: terra.NewPool(terra.PoolConfig{}),
		}))
		_, err := client.Run(t.Context(), with("hang"))
		t.Fatal(err)
	}
	r := rig.OnCodex(t, byInput)
	host := exec.CommandContext(t.Context(), testenv.Must(os.Executable()), "-test.run=^"+t.Name()+"$")
	host.Env = slices.Concat(os.Environ(), r.Env, []string{hostVariable + "=" + r.CodexHome, "TMPDIR=" + t.TempDir()})
	testenv.Equal(t, "Start", host.Start(), nil)
	rig.WaitUntil(t, func() bool { return len(r.Provider.Requests()) == 2 })
	testenv.Equal(t, "the host and Codex run", len(testenv.Processes(r.Marker)) > 1, true)
	_, _ = host.Process.Kill(), host.Wait()
	rig.WaitUntil(t, func() bool { return len(testenv.Processes(r.Marker)) == 0 })
}
