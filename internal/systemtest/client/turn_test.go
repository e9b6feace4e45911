package client_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

func TestTurnAndResume(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(rig.BothCalls, fake.Say("Sunny at noon."), rig.Using(rig.ClockCall, fake.Usage{Input: 3000, Cached: 2000, Output: 7}), rig.Done))
		request := rig.WithTools
		request.Instructions = "Be kind."
		request.Labels = map[string]string{"tenant": "acme"}
		first := r.MustTurn(request, func(c *terra.ToolCall) string { return "from " + c.Name })
		var calls []string
		for _, call := range first.Calls {
			calls = append(calls, call.Name+string(call.Arguments))
		}
		slices.Sort(calls) // Codex hands over the calls of a round in any order
		testenv.Equal(t, "calls", strings.Join(calls, " "), `clock{} weather{"city":"Oslo"}`)
		testenv.Equal(t, "text", first.Text+"|"+first.Answer, "Sunny at noon.|Sunny at noon.")
		testenv.Equal(t, "the first bill", fmt.Sprintln(first.Bill.Operation, first.Bill.Labels, rig.Cents(first.Usage), first.Bill.Completeness),
			"run turn map[tenant:acme] 0.285 complete\n")

		big := strings.Repeat("0123456789", 50_000)
		next := r.MustTurn(terra.TurnRequest{Input: "Again.", ThreadID: first.ThreadID}, func(*terra.ToolCall) string { return big })
		testenv.Equal(t, "the thread", next.ThreadID, first.ThreadID)
		testenv.Equal(t, "a new turn", next.TurnID != first.TurnID, true)
		testenv.Equal(t, "the second bill", fmt.Sprint(next.Bill.Rounds, next.Bill.Completeness), "[{3000 2000 0 7 0} {1100 1000 0 5 0}]complete")
		testenv.Equal(t, "the latest counts", fmt.Sprint(next.Total, next.Last), "{6200 4200 300 67 20} {1100 1000 0 5 0}")
		testenv.Equal(t, "events", len(r.Ledger.Events()), 2)
		testenv.Equal(t, "totals", fmt.Sprint(r.Ledger.Totals()), "map[cached input tokens:{4200 0.084 false} input tokens:{2000 0.415 false} "+
			"output tokens:{47 0.0564 false} reasoning tokens:{20 0.024 false}]")
		rig.Lacks(t, "what the resume wrote", strings.Join(next.Lines, ""), "Hello.", "Be kind.", "dynamicTools", "Instructions")

		if r.Provider != nil {
			rig.Contains(t, "the developer's messages", r.Prompt(0).Text("developer"), "Be kind.")
			rig.Contains(t, "the second request", string(r.Provider.Requests()[1]), "from weather", "from clock")
			testenv.Equal(t, "the big result", r.Prompt(3).LastResult(), big)
			testenv.Equal(t, "the user's messages", r.Prompt(3).Text("user"), "Hello.|Again.")
			testenv.Equal(t, "the developer's messages on resume", r.Prompt(3).Text("developer"), r.Prompt(0).Text("developer"))
		}
	})
}

func TestProviderInputIsWhatCodexRead(t *testing.T) {
	t.Parallel()
	r := rig.OnFake(t, rig.Rounds(rig.BothCalls, rig.Done))
	got := r.MustTurn(rig.WithTools, nil)
	testenv.Equal(t, "turns", rig.Having(got.Lines, "turn/start"), 1)
	testenv.Equal(t, "results", rig.Having(got.Lines, "contentItems"), 2)
	testenv.Equal(t, "bytes", strings.Join(got.Lines, "|"), strings.Join(r.Server.Sessions()[0].Received, "|"))
}

func TestCallsComeOneAtATime(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		var order []string
		answered := make(chan error, 2)
		for event, err := range on(t, rig.Rounds(rig.BothCalls, rig.Done)).Client().Turn(t.Context(), rig.WithTools) {
			testenv.Equal(t, "error", err, nil)
			switch event := event.(type) {
			case *terra.ToolCall:
				order = append(order, "call")
				// The loop goes on meanwhile, and would get the second call if it could.
				time.AfterFunc(50*time.Millisecond, func() { answered <- event.Respond(terra.ToolResult{Text: "late"}) })
			case terra.ProviderInput:
				if strings.Contains(event.Line, `"late"`) {
					order = append(order, "result")
				}
			}
		}
		testenv.Equal(t, "order", strings.Join(order, " "), "call result call result")
		testenv.Equal(t, "Respond", errors.Join(<-answered, <-answered), nil)
	})
}

func TestTheAnswerIsTheLastMessageThatIsNotCommentary(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		last := fake.Round{Messages: []fake.Message{{Text: "Second. "}, {Text: "Aside.", Commentary: true}}, Usage: rig.Done.Usage}
		got := on(t, rig.Rounds(rig.Failing(fake.Say("First. "), fake.StreamCut), last)).MustTurn(rig.WithTools, nil)
		testenv.Equal(t, "answer", got.Answer, "Second. ")
		testenv.Equal(t, "text", got.Text, "First. Second. Aside.")
	})
}

func TestInvalidArgumentsAreTheCallersToJudge(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		got := on(t, rig.Rounds(fake.Call("weather", `{"city":7}`), fake.Call("other", `{}`), rig.Done)).MustTurn(rig.WithTools, nil)
		testenv.Equal(t, "violations", fmt.Sprint(len(got.Calls), got.Calls[0].Violations), "1 [{/city type got number, want string}]")
		testenv.Equal(t, "cents", rig.Cents(got.Usage), "0.524")
	})
}

func TestRespond(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(rig.ClockCall, rig.Done))
		err := r.AtFirstCall(t.Context(), func(call *terra.ToolCall) bool {
			refused := func(text, cause string) {
				t.Helper()
				rig.Contains(t, "the error", rig.WantError(t, call.Respond(terra.ToolResult{Text: text}), terra.InvalidInput, terra.ReasonInvalidRequest).Error(), cause)
			}
			refused(strings.Repeat("x", largestResult+1), "864000")
			refused("\xff", "UTF-8")
			testenv.Equal(t, "the largest result", call.Respond(terra.ToolResult{Text: strings.Repeat("x", largestResult)}), nil)
			refused("again", "already")
			return false
		})
		testenv.Equal(t, "the turn's error", err, nil)
	})
}

// largestResult is the size above which Codex would cut a result in silence.
const largestResult = 864_000

func TestTheLargestResultReachesTheModelWhole(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Rounds(rig.ClockCall, rig.Done))
	result := strings.Repeat("x", largestResult)
	r.MustTurn(rig.WithTools, func(*terra.ToolCall) string { return result })
	testenv.Equal(t, "the result", r.Prompt(1).LastResult(), result)
}

func TestStoppingAtAPendingCallBillsItsRound(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"leave", "cancel", "timeout", "leave on resume"} {
		t.Run(way, func(t *testing.T) {
			rig.OnBoth(t, func(t *testing.T, on rig.Backend) { stopAtCall(t, on, way) })
		})
	}
}

func stopAtCall(t *testing.T, on rig.Backend, way string) {
	var r *rig.Rig
	request := rig.WithTools
	if way == "leave on resume" {
		r = on(t, rig.Rounds(rig.Done, rig.ClockCall, rig.Done))
		request = terra.TurnRequest{Model: terra.DefaultModel, ThreadID: r.MustTurn(rig.WithTools, nil).ThreadID}
		r.Ledger = ledger.New()
	} else {
		r = on(t, rig.Rounds(rig.ClockCall, rig.Done))
	}
	ctx, expire := rig.Expirable(t)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var call *terra.ToolCall
	var last error
	for event, err := range r.Client().Turn(ctx, request) {
		last = err
		if event, ok := event.(*terra.ToolCall); ok {
			call = event
			if strings.HasPrefix(way, "leave") {
				break
			}
			map[string]func(){"cancel": cancel, "timeout": expire}[way]()
			rig.WaitUntil(t, func() bool { return len(r.Ledger.Events()) == 1 }) // the loop body is stalled
		}
	}

	outcome := terra.ReasonCanceled
	switch way {
	case "cancel":
		rig.WantError(t, last, terra.Canceled, outcome)
	case "timeout":
		outcome = terra.ReasonTimeout
		rig.Contains(t, "the error", rig.WantError(t, last, terra.Timeout, outcome).Error(), "tool call had no result")
	}
	testenv.Equal(t, "the bill", r.Bill().Outcome+" "+rig.Cents(r.Bill().Usage), string(outcome)+" "+rig.CallCents)
	rig.WantError(t, call.Respond(terra.ToolResult{}), terra.Unavailable, terra.ReasonTurnOver)
}

func TestAStalledConsumerHoldsCodexBack(t *testing.T) {
	t.Parallel()
	const deltas, size = 100_000, 1000
	r := rig.OnFake(t, rig.Faulty(rig.Rounds(rig.Done), fake.Fault{
		At: "item/agentMessage/delta", Action: fake.Insert, Times: deltas,
		Text: rig.Notification("item/agentMessage/delta", rig.IDs+`,"delta":"`+strings.Repeat("x", size)+`"`),
	}))
	r.Timeout = 2 * time.Second
	text := 0
	var last error
	for event, err := range r.Client().Turn(t.Context(), rig.WithTools) {
		if delta, ok := event.(terra.TextDelta); ok {
			text += len(delta.Text)
			rig.WaitUntil(t, func() bool { return len(r.Ledger.Events()) == 1 })
		}
		last = err
	}
	rig.WantError(t, last, terra.Timeout, terra.ReasonTimeout)
	if text > 2<<20 {
		t.Errorf("%d bytes were kept for the consumer", text)
	}
}

func TestTurnFailures(t *testing.T) {
	t.Parallel()
	hidden := slices.Repeat([]fake.Round{fake.Call("other", `{}`)}, 9)
	dead := rig.Rounds(rig.ClockCall, fake.Round{Failure: fake.Unauthorized})
	dead.CustomProvider = true // TestScenarios waits for all of Codex's retries
	for name, c := range map[string]struct {
		script fake.Script
		kind   terra.Kind
		reason terra.Reason
		cents  string
	}{
		"a 401":            {dead, terra.Authentication, terra.ReasonUnauthorized, rig.CallCents},
		"context overflow": {rig.Rounds(rig.ClockCall, fake.Round{Failure: fake.ContextExceeded}), terra.Protocol, terra.ReasonContextExceeded, rig.CallCents},
		"a hidden loop":    {rig.Rounds(slices.Concat(hidden, []fake.Round{rig.Hang})...), terra.Protocol, terra.ReasonTooManyRounds, "2.151"},
	} {
		t.Run(name, func(t *testing.T) {
			rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
				r := on(t, c.script)
				_, err := r.Turn(rig.WithTools, nil)
				testenv.Equal(t, "the error's cents", rig.Cents(rig.WantError(t, err, c.kind, c.reason).Usage), c.cents)
				testenv.Equal(t, "the event's cents", rig.Cents(r.Bill().Usage), c.cents)
			})
		})
	}
}

func TestTurnTolerates(t *testing.T) {
	t.Parallel()
	t.Run("usage that does not reconcile", func(t *testing.T) {
		rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
			bill := on(t, rig.Rounds(rig.Using(rig.ClockCall, fake.Usage{Input: 10, Cached: 11}), rig.Done)).MustTurn(rig.WithTools, nil).Bill
			testenv.Equal(t, "bill", rig.Cents(bill.Usage)+" "+string(bill.Completeness), rig.DoneCents+" partial")
		})
	})
	t.Run("eight rounds after a call", func(t *testing.T) {
		rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
			hidden := slices.Repeat([]fake.Round{fake.Call("other", `{}`)}, 7)
			got := on(t, rig.Rounds(slices.Concat([]fake.Round{rig.ClockCall}, hidden, []fake.Round{rig.Done})...)).MustTurn(rig.WithTools, nil)
			testenv.Equal(t, "rounds", len(got.Bill.Rounds), 9)
		})
	})
	t.Run("an unknown event", func(t *testing.T) {
		var log bytes.Buffer
		r := rig.OnFake(t, rig.Faulty(rig.Rounds(rig.Done), rig.Insert("turn/started", rig.Notification("new/thing", rig.IDs))))
		r.Logger = slog.New(slog.NewTextHandler(&log, nil))
		r.MustTurn(rig.WithTools, nil)
		rig.Contains(t, "the log", log.String(), "new/thing")
	})
	t.Run("a context past the size at which Codex would compact", func(t *testing.T) {
		r := rig.OnCodex(t, rig.Rounds(rig.Using(rig.ClockCall, fake.Usage{Input: 900_000}), rig.Done))
		r.MustTurn(rig.WithTools, nil)
		testenv.Equal(t, "requests", len(r.Provider.Requests()), 2)
	})
}

func TestBadTurnStartsNothing(t *testing.T) {
	t.Parallel()
	for cause, spoil := range map[string]func(*terra.TurnRequest){
		"Model is required":  func(r *terra.TurnRequest) { r.Model = "" },
		"two tools":          func(r *terra.TurnRequest) { r.Tools = slices.Repeat(rig.TwoTools, 2) },
		"reserves":           func(r *terra.TurnRequest) { r.Tools = []terra.Tool{{Name: "mcp"}} },
		"the schema of tool": func(r *terra.TurnRequest) { r.Tools = []terra.Tool{{Name: "a", Description: "a"}} },
		"ThreadID and Ephemeral": func(r *terra.TurnRequest) {
			r.ThreadID = "t"
			r.Tools = nil
			r.Ephemeral = true
		},
		"Tools cannot": func(r *terra.TurnRequest) { r.ThreadID = "t" },
		"Instructions cannot": func(r *terra.TurnRequest) {
			r.ThreadID = "t"
			r.Tools = nil
			r.Instructions = "x"
		},
		"ThreadID must": func(r *terra.TurnRequest) {
			r.ThreadID = "t\n"
			r.Tools = nil
		},
	} {
		t.Run(cause, func(t *testing.T) {
			r := rig.OnFake(t, rig.Happy)
			request := rig.WithTools
			spoil(&request)
			_, err := rig.PlayTurn(t.Context(), r.Client(), request, nil)
			if e, ok := errors.AsType[*terra.Error](err); !ok || e.Kind != terra.InvalidInput || !strings.Contains(e.Error(), cause) {
				t.Errorf("error: %v", err)
			}
			r.WantNothingStarted()
		})
	}
}

func TestATurnRunsOnceAndOnlyWhenRangedOver(t *testing.T) {
	t.Parallel()
	r := rig.OnFake(t, rig.Rounds(rig.Done))
	turn := r.Client().Turn(t.Context(), rig.WithTools)
	r.WantNothingStarted()
	var last terra.TurnEvent
	for event, err := range turn {
		testenv.Equal(t, "error", err, nil)
		last = event
	}
	completed, _ := last.(terra.Completed)
	testenv.Equal(t, "the answer", completed.Answer, "done")
	refusals := 0
	for _, err := range turn {
		rig.WantError(t, err, terra.InvalidInput, terra.ReasonInvalidRequest)
		refusals++
	}
	testenv.Equal(t, "errors of the second loop", refusals, 1)
	testenv.Equal(t, "processes", len(r.Server.Sessions()), 1)
}
