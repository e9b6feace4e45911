package agent_test

import (
	"context"
	"fmt"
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

func TestTryingAgainRepeatsNeitherTheMessageNorATool(t *testing.T) {
	t.Parallel()
	rig.Everywhere(t, func(t *testing.T, on rig.Backend) {
		limited := on(t, rig.Rounds(lookUp, fake.Round{Failure: fake.RateLimit}))
		s := &shop{}
		c := nothing
		for range 2 {
			reply, err := s.agent(limited).Reply(t.Context(), c, hello)
			testenv.Equal(t, "the bill", rig.WantError(t, err, terra.Protocol, terra.ReasonRateLimit).Bill.ID, reply.Bill.ID)
			c = stored(t, reply.Conversation)
		}
		free := on(t, rig.Rounds(lookUp, rig.Done))
		testenv.Equal(t, "messages", listing(mustReply(t, s.agent(free), c, hello).Conversation), "user: Hello. | look_up: found | assistant: done")
		testenv.Equal(t, "runs", s.runs(), "look_up")
		testenv.Equal(t, "cents", rig.Cents(limited.Ledger.Totals())+" "+rig.Cents(free.Ledger.Totals()), rig.CallCents+" "+rig.DoneCents)
		if free.Provider != nil {
			testenv.Equal(t, "the user's messages", lastPrompt(free).Text("user"), "Hello.")
		}
	})
}

func TestAStoppedTurnKeepsWhatItsFunctionsDid(t *testing.T) {
	t.Parallel()
	for want, late := range map[string]func(context.Context) (string, error){
		"look_up: paid": func(context.Context) (string, error) { return "paid", nil },
		"look_up failed: Error: the tool failed.": func(ctx context.Context) (string, error) { return "", ctx.Err() },
	} {
		t.Run(want, func(t *testing.T) {
			rig.Everywhere(t, func(t *testing.T, on rig.Backend) {
				r := on(t, rig.Rounds(lookUp, rig.Done))
				s := &shop{}
				ctx, expire := rig.Expirable(t)
				agent := s.agent(r)
				agent.Tools[0] = s.tool("look_up", func(ctx context.Context, _ order) (string, error) {
					expire()
					rig.WaitUntil(t, func() bool { return len(r.Ledger.Events()) == 1 }) // the bill does not wait for it
					return late(ctx)
				})
				reply, err := agent.Reply(ctx, nothing, hello)
				rig.WantError(t, err, terra.Timeout, terra.ReasonTimeout)
				result := reply.Conversation.Messages()[1]
				testenv.Equal(t, "a word of doubt", strings.Contains(result.Text, "may or may not"), result.Failed)

				testenv.Equal(t, "messages", listing(mustReply(t, agent, reply.Conversation, hello).Conversation), "user: Hello. | "+want+" | assistant: done")
				if r.Provider != nil {
					testenv.Equal(t, "what the model was told", lastPrompt(r).LastResult(), result.Text)
					rig.Lacks(t, "the prompt", string(lastRequest(r)), "interrupted", "aborted", "cancelled")
				}
			})
		})
	}
}

func TestACrashLosesNeitherAResultNorARound(t *testing.T) {
	t.Parallel()
	testenv.NeedProc(t)
	rig.Everywhere(t, rig.Isolate(func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(lookUp, rig.Done))
		s := &shop{}
		agent := s.agent(r)
		agent.Tools[0] = s.tool("look_up", func(ctx context.Context, _ order) (string, error) {
			rig.WaitUntil(t, func() bool { return strings.Contains(scratchFile(), "token_usage_record") })
			for _, pid := range testenv.Processes(r.Marker) {
				process := testenv.Must(os.FindProcess(pid))
				_, _ = process.Kill(), process.Release()
			}
			<-ctx.Done()
			return "paid", nil
		})
		reply, err := agent.Reply(t.Context(), nothing, hello)
		rig.WantError(t, err, terra.Unavailable, terra.ReasonProcessFailed)
		testenv.Equal(t, "messages", listing(reply.Conversation), "user: Hello. | look_up: paid")
		testenv.Equal(t, "cents", rig.Cents(r.Bill().Usage), rig.CallCents)
	}))
}

func scratchFile() string {
	paths, _ := filepath.Glob(filepath.Join(os.TempDir(), "terra-conversation-*", "*.jsonl"))
	return string(testenv.Must(os.ReadFile(paths[0])))
}

func TestALostFileIsAnErrorAndKeepsTheResults(t *testing.T) {
	t.Parallel()
	rig.Isolated(t, func() {
		r := rig.OnFake(t, rig.Rounds(lookUp, lookUp, rig.Done))
		s := &shop{}
		agent := s.agent(r)
		agent.Tools[0] = s.tool("look_up", func(context.Context, order) (string, error) {
			paths, _ := filepath.Glob(filepath.Join(os.TempDir(), "terra-conversation-*", "*.jsonl"))
			for _, path := range paths {
				_ = os.Remove(path) // the fake goes on in a new file, which nobody reads
			}
			return "paid", nil
		})
		reply, err := agent.Reply(t.Context(), nothing, hello)
		rig.WantError(t, err, terra.Protocol, terra.ReasonMalformedMessage)
		testenv.Equal(t, "messages", listing(stored(t, reply.Conversation)), "user: Hello. | look_up: paid | look_up: paid")
	})
}

func TestAConversationStaysAsItWasIfNoTurnStarts(t *testing.T) {
	t.Parallel()
	r := rig.OnFake(t, rig.Rounds(rig.Done))
	r.Executable = "./no-such-codex"
	reply, err := terra.Agent{Client: r.Client()}.Reply(t.Context(), nothing, hello)
	rig.WantError(t, err, terra.Unavailable, terra.ReasonStartFailed)
	testenv.Equal(t, "turns", reply.Conversation.Turns(), 0)
}

func TestARefusalIsNotAnEmptyAnswer(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		agent := new(shop).agent(on(t, rig.Rounds(fake.Round{Refusal: "No.", Usage: rig.Done.Usage})))
		reply, err := agent.Reply(t.Context(), nothing, hello)
		rig.WantError(t, err, terra.Protocol, terra.ReasonRefusal)
		testenv.Equal(t, "the bill", reply.Bill.Outcome+" "+rig.Cents(reply.Bill.Usage), "refusal "+rig.DoneCents)
		testenv.Equal(t, "messages", listing(stored(t, reply.Conversation)), "user: Hello.")
	})
}

func TestReasoningThatLeadsNowhereIsNotKept(t *testing.T) {
	t.Parallel()
	call := lookUp
	call.Reasoning = "led-to-a-call"
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(call, fake.Round{Reasoning: "led-nowhere", Refusal: "No.", Usage: rig.Done.Usage}))
		reply, err := new(shop).agent(r).Reply(t.Context(), nothing, hello)
		rig.WantError(t, err, terra.Protocol, terra.ReasonRefusal)
		value := string(testenv.Must(reply.Conversation.MarshalJSON()))
		rig.Contains(t, "the conversation", value, "led-to-a-call")
		rig.Lacks(t, "the conversation", value, "led-nowhere")
	})
}

func TestMaxCallsStopsALoop(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		round    fake.Round
		maxCalls int
		runs     int
	}{
		"valid calls":       {lookUp, 3, 3},
		"invalid arguments": {fake.Call("look_up", `{}`), 3, 0},
		"an unknown tool":   {fake.Call("unknown", `{}`), 12, 0},
		"broken JSON":       {fake.Call("look_up", `{`), 3, 0},
		"the default":       {lookUp, 0, terra.DefaultMaxCalls},
	} {
		t.Run(name, func(t *testing.T) {
			backends := rig.OnBoth
			if name == "an unknown tool" { // hidden calls come from the file, in step with the line
				backends = rig.Everywhere
			}
			backends(t, func(t *testing.T, on rig.Backend) {
				limit := max(c.maxCalls, c.runs)
				r := on(t, rig.Rounds(append(slices.Repeat([]fake.Round{c.round}, limit+1), rig.Hang)...))
				s := &shop{}
				agent := s.agent(r)
				agent.MaxCalls = c.maxCalls
				reply, err := agent.Reply(t.Context(), nothing, hello)
				rig.WantError(t, err, terra.Protocol, terra.ReasonTooManyCalls)
				testenv.Equal(t, "runs", len(s.ran), c.runs)
				testenv.Equal(t, "rounds", len(r.Bill().Rounds), limit+1)
				messages := stored(t, reply.Conversation).Messages()
				testenv.Equal(t, "messages, and whether the last failed", fmt.Sprint(len(messages), messages[len(messages)-1].Failed), fmt.Sprint(limit+2, true))
			})
		})
	}
}

func TestMaxCallsAllowsThatMany(t *testing.T) {
	t.Parallel()
	r := rig.OnFake(t, rig.Rounds(together(lookUp, fake.Call("unknown", "{}")), lookUp, rig.Done))
	s := &shop{}
	agent := s.agent(r)
	agent.MaxCalls = 3
	testenv.Equal(t, "the text", mustReply(t, agent, nothing, hello).Text, "done")
}

func TestMaxCentsStopsALoop(t *testing.T) {
	t.Parallel()
	rig.Everywhere(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(slices.Repeat([]fake.Round{lookUp}, 200)...))
		s := &shop{}
		agent := s.agent(r)
		agent.MaxCents = decimal.NewFromInt(1)
		reply, err := agent.Reply(t.Context(), nothing, hello)
		rig.WantError(t, err, terra.Unavailable, terra.ReasonOverCap)
		testenv.Equal(t, "cents", rig.Cents(r.Bill().Usage), "1.195")
		testenv.Equal(t, "results", strings.Count(listing(reply.Conversation), "look_up: found"), len(s.ran))
	})
}
