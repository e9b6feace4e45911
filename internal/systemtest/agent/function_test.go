package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

func TestInvalidArgumentsNeverReachAFunction(t *testing.T) {
	t.Parallel()
	rig.Everywhere(t, func(t *testing.T, on rig.Backend) {
		invalid := together(fake.Call("look_up", `{"order":0}`), fake.Call("look_up", `{"order":1e30}`), fake.Call("raw", `{"city":7}`))
		r := on(t, rig.Rounds(rig.Done, invalid, fake.Call("raw", `{"city":"Oslo"}`), rig.Done))
		s := &shop{}
		agent := s.agent(r)
		agent.Tools[1] = terra.RawFunc(terra.Tool{Name: "raw", Description: "A tool.", InputSchema: json.RawMessage(rig.CitySchema)},
			func(_ context.Context, arguments json.RawMessage) (string, error) { return string(arguments), nil })
		messages := mustReply(t, agent, mustReply(t, agent, nothing, hello).Conversation, hello).Conversation.Last(1).Messages()

		testenv.Equal(t, "runs", s.runs(), "")
		for i, place := range []string{`"/order"`, `"/order"`, `"/city"`} {
			testenv.Equal(t, "failed", messages[1+i].Failed, true)
			rig.Contains(t, "the result", messages[1+i].Text, "invalid", place)
		}
		testenv.Equal(t, "the valid call's result", messages[4].Text, `{"city":"Oslo"}`)
		if r.Provider != nil {
			testenv.Equal(t, "what the model was told", r.Prompt(2).LastResult(), messages[3].Text)
		}
	})
}

func TestWhateverAFunctionDoesBecomesAResult(t *testing.T) {
	t.Parallel()
	type receipt struct {
		Text string `json:"text"`
	}
	for want, run := range map[string]func() (any, error){
		`look_up: {"text":"<a>"}`:                      func() (any, error) { return receipt{"<a>"}, nil },
		"look_up: a\uFFFD":                             func() (any, error) { return "a\xff", nil },
		"look_up failed: Error: the tool failed.":      func() (any, error) { return nil, errors.New("no stock") },
		"look_up failed: Error: the tool broke down":   func() (any, error) { panic("private") },
		"Error: the tool broke down":                   func() (any, error) { runtime.Goexit(); return "unreachable", nil },
		"the tool ran, but its result cannot be shown": func() (any, error) { return make(chan int), nil },
		"the tool ran, but its result of 9437184":      func() (any, error) { return strings.Repeat("a", 9<<20), nil },
	} {
		t.Run(want, func(t *testing.T) {
			r := rig.OnFake(t, rig.Rounds(lookUp, rig.Done))
			log := &strings.Builder{}
			r.Logger = slog.New(slog.NewTextHandler(log, nil))
			tool := terra.Func("look_up", "A tool.", func(context.Context, order) (any, error) { return run() })
			got := listing(mustReply(t, terra.Agent{Client: r.Client(), Tools: []terra.Function{tool}}, nothing, hello).Conversation)
			rig.Contains(t, "the messages", got, want, "assistant: done")
			rig.Lacks(t, "the messages and the log", got+log.String(), "private")
			testenv.Equal(t, "a stack in the log", strings.Contains(log.String(), "function_test.go"), strings.Contains(want, "broke"))
		})
	}
}

func TestCallsOfOneRoundRunTogetherUnderTheTurnsTrace(t *testing.T) {
	t.Parallel()
	rig.Everywhere(t, func(t *testing.T, on rig.Backend) {
		needNewest(t, on, "sends one call at a time")
		type traceKey struct{}
		r := on(t, rig.Rounds(together(lookUp, lookUp, lookUp), rig.Done))
		r.Observer = func(ctx context.Context, _ terra.Operation) (context.Context, func(*ledger.Event, error)) {
			return context.WithValue(ctx, traceKey{}, "trace "), func(*ledger.Event, error) {}
		}
		var arrived sync.WaitGroup
		arrived.Add(3)
		tool := new(shop).tool("look_up", func(ctx context.Context, _ order) (string, error) {
			arrived.Done()
			arrived.Wait()
			return ctx.Value(traceKey{}).(string) + terra.CallID(ctx), nil
		})
		messages := mustReply(t, terra.Agent{Client: r.Client(), Tools: []terra.Function{tool}}, nothing, hello).Conversation.Messages()
		for _, m := range messages[1:4] {
			testenv.Equal(t, "a result", m.Text, "trace "+m.Call.ID)
		}
	})
}

func TestASuspendedRoundKeepsItsOtherResults(t *testing.T) {
	t.Parallel()
	rig.Everywhere(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(together(refund, lookUp, refund, fake.Call("unknown", "{}")), rig.Done))
		s := &shop{}
		agent := s.agent(r)
		agent.Tools[0] = s.tool("look_up", func(ctx context.Context, _ order) (string, error) {
			rig.WaitUntil(t, func() bool { return len(r.Ledger.Events()) == 1 }) // Codex is done with the turn
			return "found", ctx.Err()
		})
		c := mustReply(t, agent, nothing, hello).Conversation
		rig.Contains(t, "the messages", listing(c), "look_up: found", "unknown failed: ")
		for range 2 {
			_, err := agent.Reply(t.Context(), c, hello)
			rig.Contains(t, "the error", rig.WantError(t, err, terra.InvalidInput, terra.ReasonInvalidRequest).Error(), "is pending")
			id := c.Pending()[0].ID
			c = testenv.Must(c.Resolve(id, terra.ToolResult{Text: "declined"}))
			_, err = c.Resolve(id, terra.ToolResult{})
			rig.WantError(t, err, terra.InvalidInput, terra.ReasonInvalidRequest)
		}
		reply := mustReply(t, agent, c, terra.Message{Text: "Never mind."})
		rig.Contains(t, "the messages", listing(reply.Conversation), "refund failed: declined | user: Never mind. | assistant: done")
		testenv.Equal(t, "runs", len(s.ran), 3)
		testenv.Equal(t, "cents", rig.Cents(r.Ledger.Totals()), rig.HappyCents)
	})
}

func TestAMistakeIsRefusedBeforeCodexStarts(t *testing.T) {
	t.Parallel()
	s := &shop{}
	for cause, spoil := range map[string]func(*terra.Agent, *terra.Message){
		"Client is required": func(a *terra.Agent, _ *terra.Message) { a.Client = nil },
		"MaxCalls":           func(a *terra.Agent, _ *terra.Message) { a.MaxCalls = -1 },
		"two tools":          func(a *terra.Agent, _ *terra.Message) { a.Tools[1] = s.lookUp() },
		"a name has":         func(a *terra.Agent, _ *terra.Message) { a.Tools[1] = terra.Function{} },
		"function is nil":    func(a *terra.Agent, _ *terra.Message) { a.Tools[1] = terra.Func[order, string]("f", "F.", nil) },
		"no unfinished turn": func(_ *terra.Agent, m *terra.Message) { m.Text = "" },
		"UTF-8":              func(_ *terra.Agent, m *terra.Message) { m.Text = "\xff" },
		"chan int": func(a *terra.Agent, _ *terra.Message) {
			a.Tools[1] = terra.Func("f", "F.", func(context.Context, chan int) (string, error) { return "", nil })
		},
	} {
		t.Run(cause, func(t *testing.T) {
			r := rig.OnFake(t, rig.Rounds(rig.Done))
			agent := s.agent(r)
			message := hello
			spoil(&agent, &message)
			reply, err := agent.Reply(t.Context(), nothing, message)
			if e, ok := errors.AsType[*terra.Error](err); !ok || e.Kind != terra.InvalidInput || !strings.Contains(e.Error(), cause) {
				t.Errorf("error: %v", err)
			}
			testenv.Equal(t, "turns", reply.Conversation.Turns(), 0)
			r.WantNothingStarted()
		})
	}
}

func TestAReplyCanBeAValue(t *testing.T) {
	t.Parallel()
	rig.Everywhere(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(lookUp, fake.Say(`{"order":0,"note":"wrong"}`), fake.Say(`{"order":7,"note":null}`)))
		s := &shop{}
		value, reply, err := terra.ReplyAs[order](t.Context(), s.agent(r), nothing, hello)
		testenv.Equal(t, "the violation", rig.WantError(t, err, terra.Protocol, terra.ReasonInvalidArguments).Violations[0].Pointer, "/order")
		testenv.Equal(t, "the invalid value", value, order{})
		testenv.Equal(t, "the outcome", reply.Bill.Outcome, "invalid_arguments")

		value, reply, err = terra.ReplyAs[order](t.Context(), s.agent(r), reply.Conversation, hello)
		testenv.Equal(t, "the error", err, nil)
		testenv.Equal(t, "the value", value, order{Number: 7})
		testenv.Equal(t, "messages", listing(reply.Conversation), `user: Hello. | look_up: found | assistant: {"order":7,"note":null}`)
		if r.Provider != nil {
			rig.Contains(t, "the request", string(lastRequest(r)), `"type":"json_schema"`, `"strict":true`)
		}

		_, _, err = terra.ReplyAs[chan int](t.Context(), s.agent(r), nothing, hello)
		rig.WantError(t, err, terra.InvalidInput, terra.ReasonInvalidSchema)
	})
}
