package agent_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

// inPhases returns a rig whose model plays first, and then once next is called, in the
// same Codex home. The fake changes over by itself, after the given number of turns.
func inPhases(t *testing.T, on rig.Backend, turns int, first, then fake.Script) (_ *rig.Rig, next func()) {
	t.Helper()
	r := on(t, first)
	if r.Provider == nil {
		return rig.OnServer(t, fake.New(first, append(slices.Repeat([]fake.Script{first}, turns-1), then)...)), func() {}
	}
	return r, func() {
		r.Provider = fake.NewProvider(then)
		t.Cleanup(r.Provider.Close)
		for _, name := range []string{"config.toml", ".env"} {
			rig.WriteFile(t, filepath.Join(r.CodexHome, name), string(testenv.Must(os.ReadFile(filepath.Join(r.Provider.Home, name)))))
		}
	}
}

func TestAnAcceptedResultIsInTheThread(t *testing.T) {
	t.Parallel()
	rig.Everywhere(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(rig.ClockCall, rig.Done, rig.Done))
		r.Needs(rig.KeepsAnEchoedResult)
		for try := range 4 {
			ctx, cancel := context.WithCancel(t.Context())
			_ = r.AtFirstCall(ctx, func(call *terra.ToolCall) (leave bool) {
				testenv.Equal(t, "Respond", call.Respond(terra.ToolResult{Success: true, Text: "refunded"}), nil)
				if try%2 == 0 {
					cancel()
				}
				return try%2 == 1
			})
			cancel()
			r.MustTurn(terra.TurnRequest{ThreadID: r.Ledger.Events()[2*try].ThreadID, Input: "And?"}, nil)
			if r.Provider != nil {
				testenv.Equal(t, "the result", lastPrompt(r).LastResult(), "refunded")
				continue
			}
			taken := 0 // the fake has no prompt, but echoes a result that it takes
			for _, session := range r.Server.Sessions() {
				taken += rig.Having(session.Sent, "refunded")
			}
			testenv.Equal(t, "results taken", taken, try+1)
		}
	})
}

func TestAThreadGoesOnAfterAnOverflow(t *testing.T) {
	t.Parallel()
	rig.Everywhere(t, func(t *testing.T, on rig.Backend) {
		overflow := fake.Round{Failure: fake.ContextExceeded}
		r, next := inPhases(t, on, 3, rig.Rounds(rig.Done, overflow), rig.Rounds(rig.Done, rig.ClockCall, rig.Done))
		log := &strings.Builder{}
		r.Logger = slog.New(slog.NewTextHandler(log, nil))
		thread := r.MustTurn(rig.WithTools, nil).ThreadID
		for range 2 {
			_, err := r.Turn(terra.TurnRequest{ThreadID: thread, Input: "Too much."}, nil)
			rig.WantError(t, err, terra.Protocol, terra.ReasonContextExceeded)
		}
		next()
		got := r.MustTurn(terra.TurnRequest{ThreadID: thread, Input: "Less."}, nil)
		testenv.Equal(t, "the bill", rig.Cents(got.Usage)+" "+string(got.Bill.Completeness), rig.HappyCents+" complete")
		rig.Contains(t, "the log", log.String(), "overflowed")
		if r.Provider != nil {
			testenv.Equal(t, "the user's messages", lastPrompt(r).Text("user"), "Hello.|Less.")
		}
	})
}

func TestATurnThatIsTriedAgainSendsItsMessageOnce(t *testing.T) {
	t.Parallel()
	rig.Everywhere(t, func(t *testing.T, on rig.Backend) {
		r, next := inPhases(t, on, 5, rig.Rounds(rig.Done, fake.Round{Failure: fake.RateLimit}), rig.Rounds(rig.Done, rig.Done, rig.Done))
		thread := r.MustTurn(rig.WithTools, nil).ThreadID
		var sent []int
		try := func(input string) {
			got, _ := r.Turn(terra.TurnRequest{ThreadID: thread, Input: input}, nil)
			sent = append(sent, rig.Having(got.Lines, input))
		}
		for _, input := range []string{"Hello.", "Again.", "Again.", "Again."} {
			try(input)
		}
		next()
		try("Again.")
		try("Again.") // that one had its answer
		if !slices.Equal(sent, []int{1, 1, 0, 0, 0, 1}) {
			t.Errorf("messages sent: %v", sent)
		}
		if r.Provider != nil {
			testenv.Equal(t, "the user's messages", r.Prompt(0).Text("user"), "Hello.|Hello.|Again.")
		}
	})
}

func TestOtherBaseInstructionsOnAResumedThreadAreWarnedOf(t *testing.T) {
	t.Parallel()
	rig.Everywhere(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(rig.Done, rig.Done, rig.Done))
		log := &strings.Builder{}
		r.BaseInstructions = "Be brief. Be kind."
		r.Logger = slog.New(slog.NewTextHandler(log, nil))
		resume := terra.TurnRequest{ThreadID: r.MustTurn(terra.TurnRequest{Instructions: "Speak French."}, nil).ThreadID}
		r.MustTurn(resume, nil)
		rig.Lacks(t, "the log", log.String(), "WARN")
		r.BaseInstructions = "Be brief."
		r.MustTurn(resume, nil)
		rig.Contains(t, "the log", log.String(), "WARN", "Config.BaseInstructions")
	})
}

func TestATimeoutIsNotBlamedOnTheUser(t *testing.T) {
	t.Parallel()
	rig.AloneAndPooled(t, rig.OnCodex, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(rig.Hang, rig.ClockCall, rig.Done))
		ctx, expire := rig.Expirable(t)
		rig.When(t, func() bool { return len(r.Provider.Requests()) > 0 }, expire)
		_, err := rig.PlayTurn(ctx, r.Client(), rig.WithTools, nil)
		resume := terra.TurnRequest{ThreadID: rig.WantError(t, err, terra.Timeout, terra.ReasonTimeout).ThreadID, Input: "And?", Model: terra.DefaultModel}

		ctx, expire = rig.Expirable(t)
		_, err = rig.PlayTurn(ctx, r.Client(), resume, func(*terra.ToolCall) string {
			expire()
			rig.WaitUntil(t, func() bool { return len(r.Ledger.Events()) == 2 })
			return "too late"
		})
		rig.WantError(t, err, terra.Timeout, terra.ReasonTimeout)
		r.MustTurn(resume, nil)
		// Of the unanswered call itself, Codex says "cancelled" or "aborted by user", as a race decides.
		rig.Lacks(t, "the prompt", string(lastRequest(r)), "interrupted", "turn_aborted", "too late")
	})
}

func TestAResumedThreadChecksArgumentsAsItsFirstTurnDid(t *testing.T) {
	t.Parallel()
	rig.Everywhere(t, func(t *testing.T, on rig.Backend) {
		request := terra.TurnRequest{Tools: rig.TwoTools}
		var calls []fake.Round
		for i, c := range [][3]string{
			{`{"type":"object","properties":{"n":{"type":"integer","minimum":3}}}`, `{"n":2}`, `{"n":3}`},
			{`{"$schema":"http://json-schema.org/draft-04/schema#","properties":{"n":{"items":[{"type":"string"}]}}}`, `{"n":[2]}`, `{"n":["a",2]}`},
			{`{"oneOf":[{"type":"object","required":["a"]},{"type":"object","required":["b"]}]}`, `{}`, `{"a":1}`},
			{`{"type":"object","properties":{"n":{"enum":[1,null]},"any":true}}`, `{"n":"1"}`, `{"n":null,"any":[]}`},
		} {
			name := strings.Repeat("t", i+1)
			request.Tools = append(slices.Clip(request.Tools), terra.Tool{Name: name, Description: "A tool.", InputSchema: json.RawMessage(c[0])})
			calls = append(calls, fake.Call(name, c[1]), fake.Call(name, c[2]))
		}
		round := together(append(calls, fake.Call("weather", `{"city":7}`), fake.Call("weather", `{"city":"Oslo"}`))...)
		r := on(t, rig.Rounds(round, rig.Done, round, rig.Done))
		first := r.MustTurn(request, nil)
		resumed := r.MustTurn(terra.TurnRequest{ThreadID: first.ThreadID}, nil)
		verdicts := func(calls []*terra.ToolCall) (all []string) {
			for _, call := range calls {
				// The thread may keep an equivalent of the schema, which breaks at another keyword.
				verdict := call.Name + string(call.Arguments)
				for _, v := range call.Violations {
					verdict += " invalid at " + v.Pointer
				}
				all = append(all, verdict)
			}
			return slices.Sorted(slices.Values(all))
		}
		testenv.Equal(t, "invalid calls", rig.Having(verdicts(first.Calls), "invalid"), 5)
		if want, got := verdicts(first.Calls), verdicts(resumed.Calls); !slices.Equal(got, want) {
			t.Errorf("the resumed turn has\n%q\nand the first had\n%q", got, want)
		}
	})
}

func TestATurnStopsAtItsCap(t *testing.T) {
	t.Parallel()
	rig.Everywhere(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(append([]fake.Round{rig.Done}, slices.Repeat([]fake.Round{rig.ClockCall}, 200)...)...))
		_, err := r.Turn(terra.TurnRequest{ThreadID: r.MustTurn(rig.WithTools, nil).ThreadID, MaxCents: decimal.NewFromInt(1)}, nil)
		if rounds := len(rig.WantError(t, err, terra.Unavailable, terra.ReasonOverCap).Bill.Rounds); rounds < 5 || rounds > 6 {
			t.Errorf("%d rounds, want the five that reach the cap, and perhaps the one that Codex had begun", rounds)
		}
	})
}
