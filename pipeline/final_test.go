package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

// A bench is the final stage alone, on synctest's clock. It is the stage's line and
// its entry, and notes what the stage does to them, and when.
type bench struct {
	frames chan []pipeline.Msg
	exited chan struct{}
	exit   func()
	cancel context.CancelFunc
	stream *pipeline.Stream // nil unless the test listens

	frozen  bool // the end of its input does not make it exit
	exitErr error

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
func (b *bench) Address(line []byte) []byte    { return line }
func (b *bench) Exited() <-chan struct{}       { return b.exited }
func (b *bench) CloseOutput()                  {}
func (b *bench) Close() (string, error)        { return "stderr", b.exitErr }

func (b *bench) Write(line []byte) (int, error) {
	switch text := string(line); {
	case text == "broken":
		return 0, errors.New("broken pipe")
	case strings.Contains(text, "turn/interrupt"):
		b.note("interrupt")
	case text != "start":
		b.note("%s", text)
	}
	return len(line), nil
}

func (b *bench) CloseInput() {
	if b.note("close"); !b.frozen {
		b.exit()
	}
}

func (b *bench) Kill() {
	b.note("kill")
	b.exit()
}

type entry struct{ *bench }

func (e entry) Report(event ledger.Event) { e.note("report(%d)", len(event.Rounds)) }
func (e entry) Close(event ledger.Event)  { e.note("billed(%s,%s)", event.Outcome, event.Completeness) }

// An act is a step of a test that is no message.
type act func(*bench)

func (act) Flows() {}

type steps = []pipeline.Msg

// run plays the steps, each once the stage has come to rest, and then lets time pass.
func (b *bench) run(t *testing.T, script steps) (out pipeline.Outcome) {
	b.frames, b.exited, b.start = make(chan []pipeline.Msg, 100), make(chan struct{}), time.Now()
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
	return pipeline.Chain{Line: b, Entry: entry{b}, Stream: b.stream}.Run(ctx)
}

var (
	started   = steps{pipeline.Write{Line: []byte("start"), StartsTurn: true}, pipeline.Scope{ThreadID: "t", TurnID: "u"}}
	round     = []ledger.Counts{{Input: 1}}
	awaiting  = pipeline.Bill{Awaiting: true}
	billed    = pipeline.Bill{Rounds: round, Reconciled: true}
	complete  = pipeline.Bill{Rounds: round, Reconciled: true, Complete: true}
	end       = pipeline.End{Completed: true}
	noCall    = pipeline.Failf(fault.NoCall, "")
	odd       = &pipeline.Failure{Reason: fault.InvalidUsage, Provisional: true}
	rateLimit = &pipeline.Failure{Reason: fault.RateLimit, Provider: &pipeline.ProviderError{}}

	cancel  = act(func(b *bench) { b.cancel() })
	crash   = act(func(b *bench) { b.exit() })
	freeze  = act(func(b *bench) { b.frozen = true })
	badExit = act(func(b *bench) { b.exitErr = errors.New("exit status 1") })
	second  = act(func(*bench) { time.Sleep(time.Second) })
)

func write(line string) pipeline.Write { return pipeline.Write{Line: []byte(line)} }

func inTurn(script ...pipeline.Msg) steps { return slices.Concat(started, script) }

func TestHowARunEnds(t *testing.T) {
	for name, c := range map[string]struct {
		script steps
		want   string
	}{
		"well":                        {inTurn(billed, complete, end), "report(1) close billed(ok,complete)"},
		"without usage":               {inTurn(end), "close billed(ok,unknown)"},
		"after an unbilled warm-up":   {inTurn(pipeline.Scope{Found: flow.Findings{WarmUp: true}}, complete, end), "report(1) close billed(ok,partial)"},
		"before its turn":             {steps{write("hello"), noCall}, "hello close"},
		"with turn/start not written": {steps{pipeline.Write{Line: []byte("broken"), StartsTurn: true}}, "close"},
		"with a later line broken":    {inTurn(write("broken"), end), "close billed(process_failed,unknown)"},
		"in a crash":                  {inTurn(billed, crash), "report(1) close billed(process_failed,partial)"},
		"in a failed exit":            {inTurn(badExit, end), "close billed(process_failed,unknown)"},
		"in an exit that we forced":   {inTurn(badExit, freeze, end), "close kill@2s billed(ok,unknown)@2s"},
		"with a line that we cut":     {inTurn(freeze, end, second, second, pipeline.Failf(fault.ProcessFailed, "")), "close kill@2s billed(ok,unknown)@2s"},

		"in a failure":                {inTurn(noCall, write("late"), end), "interrupt close billed(no_call,unknown)"},
		"in the first of two":         {inTurn(noCall, rateLimit, end), "interrupt close billed(no_call,unknown)"},
		"once the round is over":      {inTurn(awaiting, noCall, second, billed, end), "report(1)@1s interrupt@1s close@1s billed(no_call,partial)@1s"},
		"with all its patience spent": {inTurn(freeze, awaiting, noCall), "interrupt@2s close@4s kill@6s billed(no_call,unknown)@6s"},
		"in the provider's error":     {inTurn(odd, rateLimit, end), "close billed(rate_limit,unknown)"},
		"in odd usage alone":          {inTurn(odd, second, end), "interrupt@100ms close@1s billed(invalid_usage,unknown)@1s"},
		"in a tool that was built in": {inTurn(pipeline.Failf(fault.WrongTool, ""), pipeline.Failf(fault.ForbiddenEvent, ""), end), "interrupt close billed(forbidden_event,unknown)"},
		"in a cancel":                 {inTurn(freeze, awaiting, cancel), "interrupt@100ms close@250ms kill@300ms billed(canceled,unknown)@300ms"},

		"stopped on purpose":        {inTurn(flow.Stop{}, pipeline.Failf(fault.OutOfScope, ""), billed, pipeline.Failf(fault.Interrupted, ""), end), "interrupt report(1) close billed(ok,complete)"},
		"stopped, and then failing": {inTurn(flow.Stop{}, rateLimit, end), "interrupt close billed(rate_limit,unknown)"},
		"stopped by another":        {inTurn(awaiting, flow.Stop{}, pipeline.Failf(fault.Interrupted, ""), end), "close billed(interrupted,unknown)"},
		"stopped after a failure":   {inTurn(noCall, flow.Stop{}, billed, end), "interrupt report(1) close billed(no_call,partial)"},
		"stopped in a long round":   {inTurn(awaiting, flow.Stop{}), "interrupt@10s close@20s billed(process_failed,unknown)@20s"},
		"stopped blind":             {inTurn(awaiting, flow.Stop{Blind: true}, second, second, end), "interrupt@2s close@2s billed(ok,unknown)@2s"},

		"after a further turn":        {inTurn(flow.Again{Line: []byte("again")}, pipeline.Scope{TurnID: "v"}, noCall, end), "again interrupt close billed(no_call,unknown)"},
		"between two turns":           {inTurn(flow.Again{Line: []byte("again")}, noCall), "again close billed(no_call,unknown)"},
		"instead of a further turn":   {inTurn(billed, noCall, flow.Again{Line: []byte("again")}), "report(1) interrupt close billed(no_call,complete)"},
		"a reply held for its cost":   {inTurn(flow.Hold{}, write("reply"), awaiting, second, billed, end), "report(1)@1s reply@1s close@1s billed(ok,partial)@1s"},
		"a reply held in vain":        {inTurn(flow.Hold{}, write("reply"), second, flow.Hold{}, second, end), "reply@2s close@2s billed(ok,unknown)@2s"},
		"a reply held, and then lost": {inTurn(awaiting, flow.Hold{}, write("reply"), noCall, billed, end), "report(1) interrupt close billed(no_call,partial)"},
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
		"timed out during the turn; the last provider error was: cut; stderr":             inTurn(pipeline.Retry{Cause: "cut"}),
		"the connection to Codex ended before the turn did (exit status 1); stderr":       inTurn(badExit, crash),
		"the turn completed, but Codex did not shut down cleanly (exit status 1); stderr": inTurn(badExit, end),
		"canceled; ": inTurn(badExit, cancel),
	} {
		synctest.Test(t, func(t *testing.T) {
			out := new(bench).run(t, script)
			testenv.Equal(t, "the failure", out.Failure.Message+"; "+out.Stderr, want)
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
	out := pipeline.Chain{Process: newRecording(nil), Stages: []pipeline.Stage{func(pipeline.Msg, func(pipeline.Msg)) { panic("broken") }}}.Run(t.Context())
	testenv.Equal(t, "the reason", out.Failure.Reason, fault.Internal)
}
