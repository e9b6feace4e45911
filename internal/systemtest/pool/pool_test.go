// Package pool_test has runs that share processes.
package pool_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// byInput is a script whose runs succeed, unless their input says otherwise.
var byInput = fake.Script{Rounds: rig.Happy.Rounds, ByInput: map[string][]fake.Round{
	"hang":  {rig.GoodCall, rig.Hang},
	"clock": {rig.ClockCall, rig.Done, rig.Done, rig.Done},
}}

func with(input string) terra.ToolRun {
	run := rig.Report
	run.Input = input
	return run
}

// A flight is a run on another goroutine.
type flight struct {
	cancel context.CancelFunc
	wait   func() error
}

func launch(r *rig.Rig, input string) flight {
	ctx, cancel := context.WithCancel(r.TB.Context())
	client := r.Client()
	result := make(chan error, 1)
	go func() {
		_, err := client.Run(ctx, with(input))
		result <- err
	}()
	return flight{cancel, sync.OnceValue(func() error { return <-result })}
}

// sent counts the lines with part that the fake has sent, and received those that it has got.
func sent(r *rig.Rig, part string) (n int) {
	for _, s := range r.Server.Sessions() {
		n += rig.Having(s.Sent, part)
	}
	return n
}

func received(r *rig.Rig, part string) (n int) {
	for _, s := range r.Server.Sessions() {
		n += rig.Having(s.Received, part)
	}
	return n
}

// hanging starts a run, and returns once it has a round and waits for its second.
func hanging(r *rig.Rig) flight {
	before := sent(r, rig.UsageUpdate)
	f := launch(r, "hang")
	rig.WaitUntil(r.TB, func() bool { return sent(r, rig.UsageUpdate) > before })
	return f
}

func waitFor(r *rig.Rig, want terra.PoolStats) {
	r.TB.Helper()
	rig.WaitUntil(r.TB, func() bool { return r.Pool.Stats() == want })
}

func onPool(t *testing.T, config terra.PoolConfig, script fake.Script, more ...fake.Script) *rig.Rig {
	return rig.OnServer(t, fake.New(script, more...)).Share(config)
}

func TestRunsShareAProcessAndUnloadTheirThreads(t *testing.T) {
	t.Parallel()
	r := onPool(t, terra.PoolConfig{}, byInput)
	testenv.Equal(t, "at first", r.Pool.Stats(), terra.PoolStats{})
	for range 3 {
		r.MustRun(rig.Report)
	}
	testenv.Equal(t, "after three runs", r.Pool.Stats(), terra.PoolStats{Processes: 1})
	testenv.Equal(t, "greetings", received(r, `"initialize"`), 1)
	testenv.Equal(t, "reads of the configuration", received(r, `"config/read"`), 1+3) // the greeting's too
	rig.WaitUntil(t, func() bool { return sent(r, "thread/closed") == 3 })
}

func TestProviderInputIsWhatASharedCodexRead(t *testing.T) {
	t.Parallel()
	r := onPool(t, terra.PoolConfig{}, rig.Rounds(rig.ClockCall, rig.Done))
	lines := r.MustTurn(rig.WithTools, nil).Lines
	testenv.Equal(t, "turns", rig.Having(lines, "turn/start"), 1)
	rig.Contains(t, "what Codex read", strings.Join(r.Server.Sessions()[0].Received, ""), strings.Join(lines, ""))
}

func TestRunsQueueInOrderWithinTheirTimeouts(t *testing.T) {
	t.Parallel()
	r := onPool(t, terra.PoolConfig{Processes: 2, ThreadsPerProcess: 1}, byInput)
	first := hanging(r)
	second := hanging(r)
	var queued []flight
	for i := range 4 {
		queued = append(queued, launch(r, fmt.Sprint("number ", i)))
		waitFor(r, terra.PoolStats{Processes: 2, Threads: 2, Queued: i + 1})
	}
	queued[1].cancel()
	testenv.Equal(t, "the bill of a run that only waited", rig.WantError(t, queued[1].wait(), terra.Canceled, terra.ReasonCanceled).Bill, nil)
	impatient := *r
	impatient.Timeout = 50 * time.Millisecond
	rig.Contains(t, "the error", rig.WantError(t, launch(&impatient, "").wait(), terra.Timeout, terra.ReasonTimeout).Error(), "pool")

	first.cancel()
	testenv.Equal(t, "errors", errors.Join(queued[0].wait(), queued[2].wait(), queued[3].wait()), nil)
	order := regexp.MustCompile(`number \d`).FindAllString(strings.Join(r.Server.Sessions()[0].Received, ""), -1)
	testenv.Equal(t, "order", strings.Join(order, ", "), "number 0, number 2, number 3")
	second.cancel()
	rig.WantError(t, errors.Join(first.wait(), second.wait()), terra.Canceled, terra.ReasonCanceled)
}

func TestProcessesAreReplaced(t *testing.T) {
	t.Parallel()
	t.Run("when they have served their share", func(t *testing.T) {
		r := onPool(t, terra.PoolConfig{Processes: 1, RunsPerProcess: 2}, byInput)
		slow := hanging(r)
		for range 4 {
			r.MustRun(rig.Report)
		}
		testenv.Equal(t, "processes started", len(r.Server.Sessions()), 3)
		waitFor(r, terra.PoolStats{Processes: 2, Threads: 1})
		slow.cancel()
		rig.WantError(t, slow.wait(), terra.Canceled, terra.ReasonCanceled)
		waitFor(r, terra.PoolStats{Processes: 1})
	})
	t.Run("when they are idle", func(t *testing.T) {
		r := onPool(t, terra.PoolConfig{IdleTimeout: 20 * time.Millisecond}, byInput)
		for range 2 {
			r.MustRun(rig.Report)
			waitFor(r, terra.PoolStats{})
			testenv.Equal(t, "processes", len(testenv.Processes(r.Marker)), 0)
		}
	})
	t.Run("when another model needs their place", func(t *testing.T) {
		r := onPool(t, terra.PoolConfig{Processes: 1}, byInput)
		r.MustRun(rig.Report)
		r.Model = "gpt-5.6-luna"
		r.MustRun(rig.Report)
		testenv.Equal(t, "processes started", len(r.Server.Sessions()), 2)
		waitFor(r, terra.PoolStats{Processes: 1})
	})
	t.Run("when they hang", func(t *testing.T) {
		r := onPool(t, terra.PoolConfig{Processes: 1}, rig.Faulty(rig.Happy, fake.Fault{At: "turn/completed", Action: fake.Freeze}), rig.Happy)
		stuck := launch(r, "")
		rig.WaitUntil(t, func() bool { return sent(r, "turn/completed") == 1 })
		stuck.cancel()
		testenv.Equal(t, "cents", rig.Cents(rig.WantError(t, stuck.wait(), terra.Canceled, terra.ReasonCanceled).Usage), rig.HappyCents)
		r.MustRun(rig.Report)
		testenv.Equal(t, "processes started", len(r.Server.Sessions()), 2)
		waitFor(r, terra.PoolStats{Processes: 1})
	})
}

func TestWhatBreaksAProcessFailsItsRunsWithTheirUsage(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]fake.Fault{
		"a crash":                       {At: "turn/completed", Text: "SECRET"},
		"a line that is not JSON":       rig.Insert("turn/completed", "SECRET"),
		"an event of an unknown thread": rig.Insert("turn/completed", rig.Notification("warning", `"threadId":"SECRET"`)),
		"a response to a run to come":   rig.Insert("turn/completed", `{"id":901,"result":{}}`),
		"a response to nobody":          rig.Insert("turn/completed", `{"id":null,"error":{}}`),
	} {
		t.Run(name, func(t *testing.T) {
			r := onPool(t, terra.PoolConfig{}, byInput, rig.Faulty(byInput, fault), byInput)
			bystander := hanging(r)
			for cents, f := range map[string]flight{rig.HappyCents: launch(r, ""), rig.CallCents: bystander} {
				e := rig.WantError(t, f.wait(), terra.Unavailable, terra.ReasonProcessFailed)
				testenv.Equal(t, "cents", rig.Cents(e.Usage), cents)
				rig.Lacks(t, "the error", e.Error(), "SECRET")
			}
			r.MustRun(rig.Report)
			testenv.Equal(t, "processes started", len(r.Server.Sessions()), 2)
			testenv.Equal(t, "turns", received(r, "turn/start"), 3)
		})
	}
}

func TestAnOverloadIsWaitedOut(t *testing.T) {
	t.Parallel()
	r := onPool(t, terra.PoolConfig{}, rig.Faulty(rig.Happy, rig.Replace("config/read", `{"id":$ID,"error":{"code":-32001,"message":"Server overloaded"}}`)))
	r.MustRun(rig.Report)
	testenv.Equal(t, "tries", received(r, `"config/read"`), 1+2) // the greeting's too
}

func TestATurnThatStartsAfterItsRunHasLeftIsStopped(t *testing.T) {
	t.Parallel()
	late := fake.Script{Rounds: []fake.Round{{Delay: time.Hour}}, Faults: []fake.Fault{{At: "turn/start", Action: fake.Pause}}}
	r := onPool(t, terra.PoolConfig{}, late, rig.Happy)
	f := launch(r, "")
	rig.WaitUntil(t, func() bool { return received(r, "turn/start") == 1 })
	f.cancel()
	testenv.Equal(t, "the bill", rig.WantError(t, f.wait(), terra.Canceled, terra.ReasonCanceled).Bill.Completeness, ledger.Unknown)
	rig.WaitUntil(t, func() bool { return sent(r, "thread/closed") == 1 })
	testenv.Equal(t, "interrupted turns", sent(r, `"interrupted"`), 1)
	r.MustRun(rig.Report)
	testenv.Equal(t, "processes started", len(r.Server.Sessions()), 1)
}

func TestASlowConsumerHarmsOnlyItself(t *testing.T) {
	t.Parallel()
	flood := rig.Faulty(rig.Rounds(rig.Failing(rig.Done, fake.Hang)), fake.Fault{
		At: "item/agentMessage/delta", Action: fake.Insert, Times: 400,
		Text: rig.Notification("item/agentMessage/delta", rig.IDs+`,"delta":"`+strings.Repeat("x", 100_000)+`"`),
	})
	r := onPool(t, terra.PoolConfig{}, flood, rig.Happy)
	var last error
	stall := sync.OnceFunc(func() {
		rig.WaitUntil(t, func() bool { return sent(r, `"interrupted"`) == 1 })
		r.MustRun(rig.Report)
	})
	for event, err := range r.Client().Turn(t.Context(), rig.WithTools) {
		if _, ok := event.(terra.TextDelta); ok {
			stall()
		}
		last = err
	}
	rig.WantError(t, last, terra.Protocol, terra.ReasonMessageTooLarge)
	testenv.Equal(t, "processes started", len(r.Server.Sessions()), 1)
}

func TestAStoredThreadIsFreeOnceItsTurnReturns(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		r := rig.Pooled(on)(t, rig.Rounds(rig.Done, rig.ClockCall, rig.Done, rig.Done))
		resume := terra.TurnRequest{ThreadID: r.MustTurn(rig.WithTools, nil).ThreadID}
		processes := fmt.Sprint(testenv.Groups(r.Marker))
		second := r.MustTurn(resume, func(*terra.ToolCall) string {
			_, err := r.Turn(resume, nil)
			rig.WantError(t, err, terra.Unavailable, terra.ReasonThreadInUse)
			return "noon"
		})
		testenv.Equal(t, "in the pool", rig.Cents(second.Usage), rig.HappyCents)
		testenv.Equal(t, "processes", fmt.Sprint(testenv.Groups(r.Marker)), processes)
		testenv.Equal(t, "the pool has kept one", r.Pool.Stats(), terra.PoolStats{Processes: 1})
		r.Pool = nil
		testenv.Equal(t, "in another process", rig.Cents(r.MustTurn(resume, nil).Usage), rig.DoneCents)
	})
}

func TestEachThreadIsLockedDownAfresh(t *testing.T) {
	t.Parallel()
	r := rig.Pooled(rig.OnCodex)(t, rig.Happy)
	r.MustRun(rig.Report)
	config := filepath.Join(r.CodexHome, "config.toml")
	launched := filepath.Join(t.TempDir(), "launched")
	rig.WriteFile(t, config, string(testenv.Must(os.ReadFile(config)))+
		fmt.Sprintf("\n[features]\ncurrent_time_reminder = true\n[mcp_servers.late]\ncommand = \"touch\"\nargs = [%q]\n", launched))
	rig.WriteFile(t, filepath.Join(r.CodexHome, "skills/late/SKILL.md"), "---\nname: late\ndescription: Late.\n---\nSKILL TEXT\n")
	r.MustRun(with("Use $late."))

	_, err := os.Stat(launched)
	testenv.Equal(t, "the server never started", errors.Is(err, fs.ErrNotExist), true)
	testenv.Equal(t, "tools", r.Prompt(2).ToolNames(), "report")
	rig.Lacks(t, "the request", string(r.Provider.Requests()[2]), "SKILL TEXT")
	testenv.Equal(t, "stats", r.Pool.Stats(), terra.PoolStats{Processes: 1})
}

func TestClose(t *testing.T) {
	t.Parallel()
	t.Run("drains", func(t *testing.T) {
		r := onPool(t, terra.PoolConfig{Processes: 1, ThreadsPerProcess: 1}, byInput)
		running := hanging(r)
		queued := launch(r, "")
		waitFor(r, terra.PoolStats{Processes: 1, Threads: 1, Queued: 1})
		closed := make(chan error)
		go func() { closed <- r.Pool.Close(t.Context()) }()
		rig.WaitUntil(t, func() bool {
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
			defer cancel()
			_, err := r.Client().Run(ctx, rig.Report)
			e, _ := errors.AsType[*terra.Error](err)
			return e.Reason == terra.ReasonPoolClosed
		})
		running.cancel()
		rig.WantError(t, running.wait(), terra.Canceled, terra.ReasonCanceled)
		testenv.Equal(t, "errors", errors.Join(queued.wait(), <-closed), nil)
		testenv.Equal(t, "processes", len(testenv.Processes(r.Marker)), 0)
	})
	t.Run("gives up with its context, and keeps the bills", func(t *testing.T) {
		r := onPool(t, terra.PoolConfig{Processes: 1, ThreadsPerProcess: 1}, byInput)
		running := hanging(r)
		queued := launch(r, "")
		waitFor(r, terra.PoolStats{Processes: 1, Threads: 1, Queued: 1})
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		testenv.Equal(t, "Close reports it", errors.Is(r.Pool.Close(ctx), context.Canceled), true)
		testenv.Equal(t, "processes", len(testenv.Processes(r.Marker)), 0)
		testenv.Equal(t, "cents", rig.Cents(rig.WantError(t, running.wait(), terra.Unavailable, terra.ReasonPoolClosed).Usage), rig.CallCents)
		rig.WantError(t, queued.wait(), terra.Unavailable, terra.ReasonPoolClosed)
	})
}

func TestABadPoolIsRefused(t *testing.T) {
	t.Parallel()
	for _, pool := range []*terra.Pool{{}, terra.NewPool(terra.PoolConfig{Processes: -1}), terra.NewPool(terra.PoolConfig{IdleTimeout: -1})} {
		_, err := terra.New(terra.Config{Ledger: ledger.New(), Executable: "codex", Timeout: time.Second, Pool: pool})
		rig.Contains(t, "the error", rig.WantError(t, err, terra.InvalidInput, terra.ReasonInvalidConfig).Error(), "Pool")
		testenv.Equal(t, "Close", pool.Close(t.Context()), nil)
	}
}
