package terra_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

var (
	twoTools = []terra.Tool{
		{Name: "clock", Description: "Tell the time.", InputSchema: json.RawMessage(`{"type":"object"}`)},
		{Name: "weather", Description: "Tell the weather.", InputSchema: json.RawMessage(citySchema)},
	}
	withTools = terra.TurnRequest{Input: "Hello.", Model: terra.DefaultModel, Tools: twoTools}
	clockCall = fake.Call("clock", `{}`)
	bothCalls = fake.Round{Calls: []fake.ToolCall{{Name: "weather", Arguments: `{"city":"Oslo"}`}, clockCall.Calls[0]}, Usage: clockCall.Usage}
)

// A transcript is all that a turn yielded.
type transcript struct {
	terra.Completed
	lines []string
	text  string
	calls []*terra.ToolCall
}

// turn plays a turn to its end. A nil answer says "fine" to every call.
func (r *rig) turn(request terra.TurnRequest, answer func(*terra.ToolCall) string) (transcript, error) {
	r.tb.Helper()
	request.Model = cmp.Or(request.Model, terra.DefaultModel)
	return playTurn(r.tb.Context(), r.client(), request, answer)
}

func playTurn(ctx context.Context, c *terra.Client, request terra.TurnRequest, answer func(*terra.ToolCall) string) (got transcript, _ error) {
	for event, err := range c.Turn(ctx, request) {
		switch event := event.(type) {
		case nil:
			return got, err
		case terra.ProviderInput:
			got.lines = append(got.lines, event.Line)
		case terra.TextDelta:
			got.text += event.Text
		case terra.Completed:
			got.Completed = event
		case *terra.ToolCall:
			got.calls = append(got.calls, event)
			result := terra.ToolResult{Success: true, Text: "fine"}
			if answer != nil {
				result.Text = answer(event)
			}
			_ = event.Respond(result) // if it is too late, the turn's own error follows
		}
	}
	return got, nil
}

func (r *rig) mustTurn(request terra.TurnRequest, answer func(*terra.ToolCall) string) transcript {
	r.tb.Helper()
	got, err := r.turn(request, answer)
	if err != nil {
		r.tb.Fatal(err)
	}
	return got
}

// atFirstCall runs a turn, and leaves the loop if do says so at the first call.
func (r *rig) atFirstCall(ctx context.Context, do func(*terra.ToolCall) (leave bool)) error {
	for event, err := range r.client().Turn(ctx, withTools) {
		if call, ok := event.(*terra.ToolCall); err != nil || ok && do(call) {
			return err
		}
	}
	return nil
}

func TestTurnAndResume(t *testing.T) {
	onBoth(t, func(t *testing.T, on backend) {
		noLeaks(t)
		r := on(t, rounds(bothCalls, fake.Say("Sunny at noon."), using(clockCall, fake.Usage{Input: 3000, Cached: 2000, Output: 7}), done))
		request := withTools
		request.Instructions, request.Labels = "Be kind.", map[string]string{"tenant": "acme"}
		first := r.mustTurn(request, func(c *terra.ToolCall) string { return "from " + c.Name })
		testenv.Equal(t, "calls", fmt.Sprintf("%d %s %s %s", len(first.calls), first.calls[0].Name, first.calls[0].Arguments, first.calls[1].Name),
			`2 weather {"city":"Oslo"} clock`)
		testenv.Equal(t, "text", first.text+"|"+first.Answer, "Sunny at noon.|Sunny at noon.")
		testenv.Equal(t, "the first bill", fmt.Sprintln(first.Bill.Operation, first.Bill.Labels, cents(first.Usage), first.Bill.Completeness),
			"run turn map[tenant:acme] 0.285 complete\n")

		big := strings.Repeat("0123456789", 50_000)
		next := r.mustTurn(terra.TurnRequest{Input: "Again.", ThreadID: first.ThreadID}, func(*terra.ToolCall) string { return big })
		testenv.Equal(t, "the thread", next.ThreadID, first.ThreadID)
		testenv.Equal(t, "a new turn", next.TurnID != first.TurnID, true)
		testenv.Equal(t, "the second bill", fmt.Sprint(next.Bill.Rounds, next.Bill.Completeness), "[{3000 2000 0 7 0} {1100 1000 0 5 0}]complete")
		testenv.Equal(t, "the latest counts", fmt.Sprint(next.Total, next.Last), "{6200 4200 300 67 20} {1100 1000 0 5 0}")
		testenv.Equal(t, "events", len(r.Ledger.Events()), 2)
		testenv.Equal(t, "totals", fmt.Sprint(r.Ledger.Totals()), "map[cached input tokens:{4200 0.084 false} input tokens:{2000 0.415 false} "+
			"output tokens:{47 0.0564 false} reasoning tokens:{20 0.024 false}]")
		lacks(t, "what the resume wrote", strings.Join(next.lines, ""), "Hello.", "Be kind.", "dynamicTools", "Instructions")

		if r.provider != nil {
			contains(t, "the developer's messages", r.prompt(0).text("developer"), "Be kind.")
			contains(t, "the second request", string(r.provider.Requests()[1]), "from weather", "from clock")
			testenv.Equal(t, "the big result", r.prompt(3).lastResult(), big)
			testenv.Equal(t, "the user's messages", r.prompt(3).text("user"), "Hello.|Again.")
			testenv.Equal(t, "the developer's messages on resume", r.prompt(3).text("developer"), r.prompt(0).text("developer"))
		}
	})
}

func TestProviderInputIsWhatCodexRead(t *testing.T) {
	r := onFake(t, rounds(bothCalls, done))
	got := r.mustTurn(withTools, nil)
	testenv.Equal(t, "lines", len(got.lines), 8)
	testenv.Equal(t, "bytes", strings.Join(got.lines, "|"), strings.Join(r.server.Sessions()[0].Received, "|"))
}

func TestCallsComeOneAtATime(t *testing.T) {
	onBoth(t, func(t *testing.T, on backend) {
		var order []string
		answered := make(chan error, 2)
		for event, err := range on(t, rounds(bothCalls, done)).client().Turn(t.Context(), withTools) {
			testenv.Equal(t, "error", err, nil)
			switch event := event.(type) {
			case *terra.ToolCall:
				order = append(order, event.Name)
				// The loop goes on meanwhile, and would get the second call if it could.
				time.AfterFunc(50*time.Millisecond, func() { answered <- event.Respond(terra.ToolResult{Text: "late"}) })
			case terra.ProviderInput:
				if strings.Contains(event.Line, `"late"`) {
					order = append(order, "result")
				}
			}
		}
		testenv.Equal(t, "order", strings.Join(order, " "), "weather result clock result")
		testenv.Equal(t, "Respond", errors.Join(<-answered, <-answered), nil)
	})
}

func TestTheAnswerIsTheLastMessageThatIsNotCommentary(t *testing.T) {
	onBoth(t, func(t *testing.T, on backend) {
		last := fake.Round{Messages: []fake.Message{{Text: "Second. "}, {Text: "Aside.", Commentary: true}}, Usage: done.Usage}
		got := on(t, rounds(failing(fake.Say("First. "), fake.StreamCut), last)).mustTurn(withTools, nil)
		testenv.Equal(t, "answer", got.Answer, "Second. ")
		testenv.Equal(t, "text", got.text, "First. Second. Aside.")
	})
}

func TestInvalidArgumentsAreTheCallersToJudge(t *testing.T) {
	onBoth(t, func(t *testing.T, on backend) {
		got := on(t, rounds(fake.Call("weather", `{"city":7}`), fake.Call("other", `{}`), done)).mustTurn(withTools, nil)
		testenv.Equal(t, "violations", fmt.Sprint(len(got.calls), got.calls[0].Violations), "1 [{/city type got number, want string}]")
		testenv.Equal(t, "cents", cents(got.Usage), "0.524")
	})
}

func TestRespond(t *testing.T) {
	onBoth(t, func(t *testing.T, on backend) {
		var log bytes.Buffer
		r := on(t, rounds(clockCall, done))
		r.Logger = slog.New(slog.NewTextHandler(&log, nil))
		err := r.atFirstCall(t.Context(), func(call *terra.ToolCall) bool {
			refused := func(text, cause string) {
				t.Helper()
				contains(t, "the error", wantError(t, call.Respond(terra.ToolResult{Text: text}), terra.InvalidInput, terra.ReasonInvalidRequest).Error(), cause)
			}
			refused(strings.Repeat("x", 8<<20), "8 MiB")
			refused(strings.Repeat("\x00", 2<<20), "8 MiB")
			refused("\xff", "UTF-8")
			testenv.Equal(t, "the largest result", call.Respond(terra.ToolResult{Text: strings.Repeat("x", 8<<20-5<<10)}), nil)
			refused("again", "already")
			return false
		})
		testenv.Equal(t, "the turn's error", err, nil)
		contains(t, "the log", log.String(), "will cut a tool result")
	})
}

func TestCodexCutsResultsOnlyAboveTheLoggedSize(t *testing.T) {
	for size, cut := range map[int]bool{864_000: false, 864_001: true} {
		var log bytes.Buffer
		r := onCodex(t, rounds(clockCall, done))
		r.Logger = slog.New(slog.NewTextHandler(&log, nil))
		result := strings.Repeat("x", size)
		r.mustTurn(withTools, func(*terra.ToolCall) string { return result })
		testenv.Equal(t, fmt.Sprint(size, " bytes are cut"), r.prompt(1).lastResult() != result, cut)
		testenv.Equal(t, fmt.Sprint(size, " bytes are logged"), strings.Contains(log.String(), "will cut"), cut)
	}
}

func TestStoppingAtAPendingCallBillsItsRound(t *testing.T) {
	for _, way := range []string{"leave", "cancel", "timeout", "leave on resume"} {
		t.Run(way, func(t *testing.T) {
			onBoth(t, func(t *testing.T, on backend) { stopAtCall(t, on, way) })
		})
	}
}

func stopAtCall(t *testing.T, on backend, way string) {
	noLeaks(t)
	var r *rig
	request := withTools
	if way == "leave on resume" {
		r = on(t, rounds(done, clockCall, done))
		request = terra.TurnRequest{Model: terra.DefaultModel, ThreadID: r.mustTurn(withTools, nil).ThreadID}
		r.Ledger = ledger.New()
	} else {
		r = on(t, rounds(clockCall, done))
	}
	ctx, expire := expirable(t)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var call *terra.ToolCall
	var last error
	for event, err := range r.client().Turn(ctx, request) {
		last = err
		if event, ok := event.(*terra.ToolCall); ok {
			call = event
			if strings.HasPrefix(way, "leave") {
				break
			}
			map[string]func(){"cancel": cancel, "timeout": expire}[way]()
			waitUntil(t, func() bool { return len(r.Ledger.Events()) == 1 }) // the loop body is stalled
		}
	}

	outcome := terra.ReasonCanceled
	switch way {
	case "cancel":
		wantError(t, last, terra.Canceled, outcome)
	case "timeout":
		outcome = terra.ReasonTimeout
		contains(t, "the error", wantError(t, last, terra.Timeout, outcome).Error(), "tool call had no result")
	}
	testenv.Equal(t, "the bill", r.bill().Outcome+" "+cents(r.bill().Usage), string(outcome)+" "+callCents)
	wantError(t, call.Respond(terra.ToolResult{}), terra.Unavailable, terra.ReasonTurnOver)
}

func TestAStalledConsumerHoldsCodexBack(t *testing.T) {
	noLeaks(t)
	const deltas, size = 100_000, 1000
	r := onFake(t, faulty(rounds(done), fake.Fault{
		At: "item/agentMessage/delta", Action: fake.Insert, Times: deltas,
		Text: notification("item/agentMessage/delta", ids+`,"delta":"`+strings.Repeat("x", size)+`"`),
	}))
	r.Timeout = 2 * time.Second
	text := 0
	var last error
	for event, err := range r.client().Turn(t.Context(), withTools) {
		if delta, ok := event.(terra.TextDelta); ok {
			text += len(delta.Text)
			waitUntil(t, func() bool { return len(r.Ledger.Events()) == 1 })
		}
		last = err
	}
	wantError(t, last, terra.Timeout, terra.ReasonTimeout)
	if text > 2<<20 {
		t.Errorf("%d bytes were kept for the consumer", text)
	}
}

func TestTurnFailures(t *testing.T) {
	hidden := slices.Repeat([]fake.Round{fake.Call("other", `{}`)}, 9)
	for name, c := range map[string]struct {
		script fake.Script
		kind   terra.Kind
		reason terra.Reason
		cents  string
	}{
		"a 401":            {rounds(clockCall, fake.Round{Failure: fake.Unauthorized}), terra.Authentication, terra.ReasonUnauthorized, callCents},
		"context overflow": {rounds(clockCall, fake.Round{Failure: fake.ContextExceeded}), terra.Protocol, terra.ReasonContextExceeded, callCents},
		"a hidden loop":    {rounds(slices.Concat(hidden, []fake.Round{hang})...), terra.Protocol, terra.ReasonTooManyRounds, "2.151"},
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, on backend) {
				r := on(t, c.script)
				_, err := r.turn(withTools, nil)
				testenv.Equal(t, "the error's cents", cents(wantError(t, err, c.kind, c.reason).Usage), c.cents)
				testenv.Equal(t, "the event's cents", cents(r.bill().Usage), c.cents)
			})
		})
	}
}

func TestTurnTolerates(t *testing.T) {
	t.Run("usage that does not reconcile", func(t *testing.T) {
		onBoth(t, func(t *testing.T, on backend) {
			bill := on(t, rounds(using(clockCall, fake.Usage{Input: 10, Cached: 11}), done)).mustTurn(withTools, nil).Bill
			testenv.Equal(t, "bill", cents(bill.Usage)+" "+string(bill.Completeness), doneCents+" partial")
		})
	})
	t.Run("eight rounds after a call", func(t *testing.T) {
		onBoth(t, func(t *testing.T, on backend) {
			hidden := slices.Repeat([]fake.Round{fake.Call("other", `{}`)}, 7)
			got := on(t, rounds(slices.Concat([]fake.Round{clockCall}, hidden, []fake.Round{done})...)).mustTurn(withTools, nil)
			testenv.Equal(t, "rounds", len(got.Bill.Rounds), 9)
		})
	})
	t.Run("an unknown event", func(t *testing.T) {
		var log bytes.Buffer
		r := onFake(t, faulty(rounds(done), insert("turn/started", notification("new/thing", ids))))
		r.Logger = slog.New(slog.NewTextHandler(&log, nil))
		r.mustTurn(withTools, nil)
		contains(t, "the log", log.String(), "new/thing")
	})
	t.Run("a context past the size at which Codex would compact", func(t *testing.T) {
		r := onCodex(t, rounds(using(clockCall, fake.Usage{Input: 900_000}), done))
		r.mustTurn(withTools, nil)
		testenv.Equal(t, "requests", len(r.provider.Requests()), 2)
	})
}

func TestBadTurnStartsNothing(t *testing.T) {
	for cause, spoil := range map[string]func(*terra.TurnRequest){
		"Model is required":      func(r *terra.TurnRequest) { r.Model = "" },
		"two tools":              func(r *terra.TurnRequest) { r.Tools = slices.Repeat(twoTools, 2) },
		"reserves":               func(r *terra.TurnRequest) { r.Tools = []terra.Tool{{Name: "mcp"}} },
		"the schema of tool":     func(r *terra.TurnRequest) { r.Tools = []terra.Tool{{Name: "a", Description: "a"}} },
		"ThreadID and Ephemeral": func(r *terra.TurnRequest) { r.ThreadID, r.Tools, r.Ephemeral = "t", nil, true },
		"Tools cannot":           func(r *terra.TurnRequest) { r.ThreadID = "t" },
		"Instructions cannot":    func(r *terra.TurnRequest) { r.ThreadID, r.Tools, r.Instructions = "t", nil, "x" },
		"ThreadID must":          func(r *terra.TurnRequest) { r.ThreadID, r.Tools = "t\n", nil },
	} {
		t.Run(cause, func(t *testing.T) {
			r, request := onFake(t, happy), withTools
			spoil(&request)
			_, err := playTurn(t.Context(), r.client(), request, nil)
			if e, ok := errors.AsType[*terra.Error](err); !ok || e.Kind != terra.InvalidInput || !strings.Contains(e.Error(), cause) {
				t.Errorf("error: %v", err)
			}
			r.wantNothingStarted()
		})
	}
}

func TestATurnRunsOnceAndOnlyWhenRangedOver(t *testing.T) {
	r := onFake(t, rounds(done))
	turn := r.client().Turn(t.Context(), withTools)
	r.wantNothingStarted()
	for _, err := range turn {
		testenv.Equal(t, "error", err, nil)
	}
	for _, err := range turn {
		wantError(t, err, terra.InvalidInput, terra.ReasonInvalidRequest)
	}
	testenv.Equal(t, "processes", len(r.server.Sessions()), 1)
}

func TestAnObserversPanicReachesTheLoop(t *testing.T) {
	noLeaks(t)
	r := onFake(t, rounds(done))
	r.Observer = func(ctx context.Context, _ terra.Operation) (context.Context, func(*ledger.Event, error)) {
		return ctx, func(*ledger.Event, error) { panic("observer") }
	}
	defer func() {
		testenv.Equal(t, "the panic and the bill", fmt.Sprint(recover(), cents(r.bill().Usage)), "observer"+doneCents)
	}()
	r.mustTurn(withTools, nil)
}
