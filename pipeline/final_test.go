package pipeline_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A bench is the final stage alone, on synctest's clock. It is the stage's connection and
// its account, and notes what the stage does to them, and when.
type bench struct {
	frames chan []pipeline.Msg
	exited chan struct{}
	exit   func()
	cancel context.CancelFunc
	stream *pipeline.Stream // nil unless the test listens

	frozen  bool // the end of its input does not make it exit
	exitErr error
	spent   *pipeline.Failure // what its account says at a checkpoint
	stages  []pipeline.Stage

	start time.Time
	mu    sync.Mutex
	notes []string
}

func (b *bench) note(format string, args ...any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if since := time.Since(b.start); since > 0 {
		format += "@" + since.String()
	}
	b.notes = append(b.notes, fmt.Sprintf(format, args...))
}

func (b *bench) Frames() <-chan []pipeline.Msg { return b.frames }
func (b *bench) Peer() string                  { return "Codex" }
func (b *bench) Exited() <-chan struct{}       { return b.exited }
func (b *bench) CloseOutput()                  {}
func (b *bench) Close() (string, error)        { return "stderr", b.exitErr }

func (b *bench) Encode(command pipeline.Command) pipeline.Packet {
	line := "interrupt"
	switch command := command.(type) {
	case pipeline.StartTurn:
		line = cmp.Or(command.Repair, command.ThreadID)
	case pipeline.Reply:
		line = command.Text
	}
	return pipeline.Packet{Command: command, Line: []byte(line)}
}

func (b *bench) Send(packet pipeline.Packet) error {
	if string(packet.Line) == "broken" {
		return errors.New("broken pipe")
	}
	if string(packet.Line) != "start" {
		b.note("%s", packet.Line)
	}
	return nil
}

func (b *bench) CloseInput() {
	b.note("close")
	if !b.frozen {
		b.exit()
	}
}

func (b *bench) Kill() {
	b.note("kill")
	b.exit()
}

type account struct {
	pipeline.Account
	bench *bench
}

func (a account) Report(e ledger.Event) { a.bench.note("report(%d)", len(e.Rounds)) }
func (a account) Close(e ledger.Event)  { a.bench.note("billed(%s,%d)", e.Outcome, e.LostRequests) }

func (account) AwaitCaller(bool) {}

func (a account) Continue(context.Context, bool) *pipeline.Failure {
	a.bench.note("check")
	return a.bench.spent
}

// counting is the final cost of every bill here. It shows how many commands were sent.
func counting(commands int) pipeline.Cost { return pipeline.Cost{LostRequests: commands} }

// An act is a step of a test that is no message.
type act func(*bench)

type steps = []pipeline.Msg

// run plays the steps, each once the stage has come to rest, and then lets time pass.
func (b *bench) run(t *testing.T, script steps) (out pipeline.Outcome) {
	b.frames = make(chan []pipeline.Msg, 100)
	b.exited = make(chan struct{})
	b.start = time.Now()
	b.exit = sync.OnceFunc(func() { close(b.exited) })
	var ctx context.Context
	ctx, b.cancel = context.WithTimeout(t.Context(), time.Minute)
	defer b.cancel()
	var all sync.WaitGroup
	defer all.Wait()
	all.Go(func() {
		for _, step := range script {
			if do, ok := step.(act); ok {
				do(b)
			} else {
				b.frames <- steps{step}
			}
			synctest.Wait()
		}
		<-b.exited
		close(b.frames)
	})
	return pipeline.Chain{Connection: b, Stages: b.stages, Account: account{bench: b}, Stream: b.stream}.Run(ctx)
}

var (
	started   = steps{pipeline.Bill{Final: counting}, pipeline.StartTurn{ThreadID: "start"}, pipeline.Scope{ThreadID: "t", TurnID: "u"}}
	awaiting  = pipeline.Bill{Awaiting: true, Final: counting}
	billed    = pipeline.Bill{Rounds: []ledger.Counts{{Input: 1}}, Final: counting}
	check     = pipeline.Checkpoint{Bill: billed}
	again     = pipeline.StartTurn{Repair: "again"}
	end       = pipeline.End{Completed: true}
	noCall    = pipeline.Failf(fault.NoCall, "")
	odd       = &pipeline.Failure{Reason: fault.InvalidUsage, Provisional: true}
	rateLimit = &pipeline.Failure{Reason: fault.RateLimit, Provider: &pipeline.ProviderError{}}

	cancel  = act(func(b *bench) { b.cancel() })
	crash   = act(func(b *bench) { b.exit() })
	freeze  = act(func(b *bench) { b.frozen = true })
	badExit = act(func(b *bench) { b.exitErr = errors.New("exit status 1") })
	spend   = act(func(b *bench) { b.spent = pipeline.Failf(fault.OverBudget, "") })
	second  = act(func(*bench) { time.Sleep(time.Second) })
)

func write(line string) pipeline.Reply { return pipeline.Reply{Text: line} }

func inTurn(script ...pipeline.Msg) steps { return slices.Concat(started, script) }

func TestHowARunEnds(t *testing.T) {
	for name, c := range map[string]struct {
		script steps
		want   string
	}{
		"well":                       {inTurn(billed, billed, end), "report(1) close billed(ok,1)"},
		"before its turn":            {steps{write("hello"), noCall}, "hello close"},
		"with its start not written": {steps{pipeline.StartTurn{ThreadID: "broken"}}, "close"},
		"with a later line broken":   {inTurn(write("broken"), end), "close billed(process_failed,2)"},
		"in a crash":                 {inTurn(billed, crash), "report(1) close billed(process_failed,1)"},
		"in a failed exit":           {inTurn(badExit, end), "close billed(process_failed,1)"},
		"in an exit that we forced":  {inTurn(badExit, freeze, end), "close kill@2s billed(ok,1)@2s"},
		"with a line that we cut":    {inTurn(freeze, end, second, second, pipeline.Failf(fault.ProcessFailed, "")), "close kill@2s billed(ok,1)@2s"},

		"in a failure":                {inTurn(noCall, write("late"), end), "interrupt close billed(no_call,1)"},
		"in the first of two":         {inTurn(noCall, rateLimit, end), "interrupt close billed(no_call,1)"},
		"once the round is over":      {inTurn(awaiting, noCall, second, billed, end), "report(1)@1s interrupt@1s close@1s billed(no_call,1)@1s"},
		"with all its patience spent": {inTurn(freeze, awaiting, noCall), "interrupt@2s close@4s kill@6s billed(no_call,1)@6s"},
		"in the provider's error":     {inTurn(odd, rateLimit, end), "close billed(rate_limit,1)"},
		"in odd usage alone":          {inTurn(odd, second, end), "interrupt@100ms close@1s billed(invalid_usage,1)@1s"},
		"in a tool that was built in": {inTurn(pipeline.Failf(fault.WrongTool, ""), pipeline.Failf(fault.ForbiddenEvent, ""), end), "interrupt close billed(forbidden_event,1)"},
		"in a cancel":                 {inTurn(freeze, awaiting, cancel), "interrupt@100ms close@250ms kill@300ms billed(canceled,1)@300ms"},

		"stopped on purpose":        {inTurn(pipeline.Stop{}, pipeline.Failf(fault.OutOfScope, ""), billed, pipeline.Failf(fault.Interrupted, ""), end), "interrupt report(1) close billed(ok,1)"},
		"stopped, and then failing": {inTurn(pipeline.Stop{}, rateLimit, end), "interrupt close billed(rate_limit,1)"},
		"stopped by another":        {inTurn(awaiting, pipeline.Stop{}, pipeline.Failf(fault.Interrupted, ""), end), "close billed(interrupted,1)"},
		"stopped after a failure":   {inTurn(noCall, pipeline.Stop{}, billed, end), "interrupt report(1) close billed(no_call,1)"},
		"stopped in a long round":   {inTurn(awaiting, pipeline.Stop{}), "interrupt@10s close@20s billed(process_failed,1)@20s"},
		"stopped blind":             {inTurn(awaiting, pipeline.Stop{Blind: true}, second, second, end), "interrupt@2s close@2s billed(ok,1)@2s"},

		"after a further turn":        {inTurn(again, pipeline.Scope{TurnID: "v"}, noCall, end), "again interrupt close billed(no_call,2)"},
		"between two turns":           {inTurn(again, noCall), "again close billed(no_call,2)"},
		"instead of a further turn":   {inTurn(billed, noCall, again), "report(1) interrupt close billed(no_call,1)"},
		"a reply held for its cost":   {inTurn(pipeline.Pending{}, write("reply"), awaiting, second, check, billed, end), "report(1)@1s check@1s reply@1s close@1s billed(ok,2)@1s"},
		"a reply held in vain":        {inTurn(pipeline.Pending{}, write("reply"), second, pipeline.Pending{}, second, end), "reply@2s close@2s billed(ok,2)@2s"},
		"a reply that is not covered": {inTurn(spend, awaiting, pipeline.Pending{}, write("reply"), check, billed, end), "report(1) check interrupt close billed(over_budget,1)"},
		"no check once it is ending":  {inTurn(spend, noCall, check, end), "interrupt report(1) close billed(no_call,1)"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var b bench
			b.run(t, c.script)
			testenv.Equal(t, name, strings.Join(b.notes, " "), c.want)
		})
	}
}

func TestAFailureSaysWhatWasGoingOn(t *testing.T) {
	for want, script := range map[string]steps{
		"timed out while Codex was starting; stderr":                                      nil,
		"timed out during the turn; the last provider error was: cut; stderr":             inTurn(pipeline.RequestFailed{Retried: true, Cause: "cut"}),
		"the connection to Codex ended before the turn did (exit status 1); stderr":       inTurn(badExit, crash),
		"the turn completed, but Codex did not shut down cleanly (exit status 1); stderr": inTurn(badExit, end),
		"canceled during the turn; ":                                                      inTurn(badExit, cancel),
	} {
		synctest.Test(t, func(t *testing.T) {
			out := new(bench).run(t, script)
			testenv.Equal(t, "the failure", out.Failure.Message+"; "+out.Failure.Stderr, want)
		})
	}
}

func TestTheOutcomeHasTheAcceptedCallAndTheLastAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := new(bench).run(t, inTurn(
			&pipeline.Call{ID: "good", Accepted: true}, &pipeline.Call{ID: "bad"}, pipeline.Answer("one"), pipeline.Answer("two"), end))
		testenv.Equal(t, "the outcome", fmt.Sprintln(out.Accepted.ID, out.Answer, out.Event.ThreadID, out.Event.TurnID), "good two t u\n")
	})
}

func TestAPanicInAStageFailsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := bench{stages: []pipeline.Stage{func(pipeline.Msg, func(pipeline.Msg)) { panic("broken") }}}
		testenv.Equal(t, "the reason", b.run(t, steps{pipeline.Begin{}}).Failure.Reason, fault.Internal)
	})
}

// refusing is a transport that gives these failures, one for each connection.
type refusing struct {
	failures []*pipeline.Failure
	previous []*pipeline.Failure
}

func (r *refusing) Connect(_ context.Context, _ *pipeline.Policy, _ pipeline.Account, previous *pipeline.Failure,
) (pipeline.Connection, pipeline.Dialect, *pipeline.Failure) {
	r.previous = append(r.previous, previous)
	return nil, nil, r.failures[min(len(r.previous), len(r.failures))-1]
}

func TestConnectingAgain(t *testing.T) {
	policy := &pipeline.Policy{Log: slog.New(slog.DiscardHandler)}
	restart := &pipeline.Failure{Reconnect: true}
	once := &refusing{failures: []*pipeline.Failure{restart, noCall}}
	testenv.Equal(t, "the failure", pipeline.Run(t.Context(), once, policy, nil, nil).Failure, noCall)
	testenv.Equal(t, "what the transport was told", slices.Equal(once.previous, []*pipeline.Failure{nil, restart}), true)

	always := &refusing{failures: []*pipeline.Failure{restart}}
	testenv.Equal(t, "the last failure", pipeline.Run(t.Context(), always, policy, nil, nil).Failure, restart)
	testenv.Equal(t, "connections", len(always.previous), 5)
}

func TestARunThatHasStartedItsTurnNeverConnectsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport := &refusing{failures: []*pipeline.Failure{nil}}
		assemble := func(pipeline.Connection, pipeline.Dialect) pipeline.Chain {
			b := &bench{frames: make(chan []pipeline.Msg, 1), exited: make(chan struct{})}
			b.exit = sync.OnceFunc(func() {
				close(b.exited)
				close(b.frames)
			})
			b.frames <- inTurn(&pipeline.Failure{Reconnect: true})
			return pipeline.Chain{Connection: b, Account: account{bench: b}}
		}
		out := pipeline.Run(t.Context(), transport, &pipeline.Policy{Log: slog.New(slog.DiscardHandler)}, nil, assemble)
		testenv.Equal(t, "billed", out.Event != nil, true)
		testenv.Equal(t, "connections", len(transport.previous), 1)
	})
}
