package agent_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

// awaitLog lets a running Codex write its log, which can take it ten seconds. Only
// "make soak" has the time.
func awaitLog() {
	if soaking {
		time.Sleep(12 * time.Second)
	}
}

func TestTwoHomesTakeTurns(t *testing.T) {
	t.Parallel()
	rig.Everywhere(t, rig.Isolate(func(t *testing.T, on rig.Backend) {
		script := rig.Rounds(fake.Call("look_up", `{"order":1,"note":" zebra-2"}`), fake.Say("A lamp, zebra-3."), refund, fake.Say("Refunded."))
		a := on(t, script)
		s := &shop{}
		monday := terra.Agent{Client: a.Client(), Instructions: "It is Monday.", Tools: []terra.Function{s.lookUp()}}
		first := mustReply(t, monday, nothing, terra.Message{Text: "What is order zebra-1?"})

		b := on(t, script)
		tuesday := terra.Agent{Client: b.Client(), Instructions: "It is Tuesday.", Tools: []terra.Function{s.refund()}}
		second := mustReply(t, tuesday, first.Conversation, terra.Message{Text: "Refund it."})
		pending := stored(t, second.Conversation).Pending()
		if len(pending) != 1 || pending[0].Name != "refund" || string(pending[0].Arguments) != `{"order":1}` {
			t.Fatalf("pending: %s", pending)
		}
		approved := testenv.Must(second.Conversation.Resolve(pending[0].ID, terra.ToolResult{Success: true, Text: "paid zebra-4"}))
		third := mustReply(t, monday, approved, goOn)

		testenv.Equal(t, "texts", first.Text+"|"+second.Text+"|"+third.Text, "A lamp, zebra-3.||Refunded.")
		testenv.Equal(t, "runs", s.runs(), "look_up refund")
		testenv.Equal(t, "messages", listing(third.Conversation), "user: What is order zebra-1? | look_up: found zebra-2 | "+
			"assistant: A lamp, zebra-3. | user: Refund it. | refund: paid zebra-4 | assistant: Refunded.")
		testenv.Equal(t, "the first value, afterwards", len(first.Conversation.Messages()), 3)
		for i, reply := range []terra.Reply{first, second, third} {
			bill := reply.Bill
			testenv.Equal(t, "a bill", fmt.Sprint(rig.Cents(bill.Usage), " ", bill.Outcome, " ", bill.Completeness),
				[]string{rig.HappyCents, rig.CallCents, rig.DoneCents}[i]+" ok complete")
		}
		testenv.Equal(t, "the second home's bill", b.Bill().ID, second.Bill.ID)

		if a.Provider == nil {
			wantNoFileWith(t, "zebra-1", os.TempDir())
			return
		}
		if a.Pool != nil {
			awaitLog()
		}
		wantNoFileWith(t, "zebra-", a.CodexHome, b.CodexHome)
		if a.Pool == nil || !a.IsOlderCodex(wire.NewestTested) { // an older one's temporary databases go with the process
			wantNoFileWith(t, "zebra-", os.TempDir())
		}
		testenv.Equal(t, "Tuesday's tools", b.Prompt(0).ToolNames(), "refund")
		rig.Contains(t, "Tuesday's prompt", string(lastRequest(b)), "It is Tuesday.", "found zebra-2", "A lamp")
		rig.Lacks(t, "Tuesday's prompt", string(lastRequest(b)), "Monday")
		testenv.Equal(t, "the last result", lastPrompt(a).LastResult(), "paid zebra-4")
		testenv.Equal(t, "the user's messages", lastPrompt(a).Text("user"), "What is order zebra-1?|Refund it.")
		testenv.Equal(t, "the cache key", rig.Decode[request](t, lastRequest(b)).CacheKey, rig.Decode[request](t, lastRequest(a)).CacheKey)
	}))
}

func TestAConversationOutlivesAnUpgradeAndADowngrade(t *testing.T) {
	t.Parallel()
	rig.AloneAndPooled(t, rig.OnCodex, rig.Isolate(upgradeAndDowngrade))
}

func upgradeAndDowngrade(t *testing.T, on rig.Backend) {
	thinking := fake.Call("look_up", `{"order":1,"note":" zebra"}`)
	thinking.Reasoning = "sealed-thought"
	script := rig.Rounds(thinking, together(refund, lookUp), fake.Round{PartialAnswers: []string{"Part."}, Messages: rig.Done.Messages}, rig.Done)
	oldest := on(t, script)
	s := &shop{}
	oldest.Executable = testenv.OldestCodex(t)

	// The oldest Codex logs arguments.
	agent := s.agent(oldest)
	agent.Tools[0] = s.tool("look_up", func(_ context.Context, o order) (string, error) {
		if o.Note != "" {
			logs, _ := filepath.Glob(filepath.Join(os.TempDir(), "terra-codex-*", "logs*.sqlite"))
			testenv.Equal(t, "a temporary log", len(logs) > 0, true)
			awaitLog()
		}
		return "found" + o.Note, nil
	})
	c := mustReply(t, agent, nothing, hello).Conversation
	wantNoFileWith(t, "zebra", oldest.CodexHome)
	testenv.Equal(t, "messages", listing(c), "user: Hello. | look_up: found zebra | look_up: found")

	newest := on(t, script)
	c = testenv.Must(c.Resolve(c.Pending()[0].ID, terra.ToolResult{Text: "declined"}))
	c = mustReply(t, s.agent(newest), c, goOn).Conversation
	rig.Contains(t, "the newest's prompt", string(lastRequest(newest)), "sealed-thought", "found zebra", "declined")
	testenv.Equal(t, "the cache key", rig.Decode[request](t, lastRequest(newest)).CacheKey, rig.Decode[request](t, lastRequest(oldest)).CacheKey)

	mustReply(t, agent, c, hello)
	testenv.Equal(t, "what the oldest is told was said", lastPrompt(oldest).Text("assistant"), lastSaid(c))
	wantNoFileWith(t, "zebra", oldest.CodexHome, newest.CodexHome, os.TempDir())
}

func lastSaid(c terra.Conversation) string {
	var texts []string
	for _, m := range c.Messages() {
		if m.Role == terra.RoleAssistant {
			texts = append(texts, m.Text)
		}
	}
	return strings.Join(texts, "|")
}

// bookkeeping matches the fields of an item that are not part of the prompt. Codex
// writes its own metadata last.
var bookkeeping = regexp.MustCompile(`,"(status":"completed"|annotations":\[\]|logprobs":\[\]|internal_chat_message_metadata_passthrough":.*)`)

func sameToTheModel(a, b json.RawMessage) bool {
	return bytes.Equal(bookkeeping.ReplaceAll(a[:len(a)-1], nil), bookkeeping.ReplaceAll(b[:len(b)-1], nil))
}

func TestEachPromptBeginsWithTheOneBefore(t *testing.T) {
	t.Parallel()
	first := together(lookUp, fake.Call("unknown", "{"))
	first.Reasoning = "sealed-thought"
	first.Messages = []fake.Message{{Text: "One moment.", Commentary: true}}
	r := rig.OnCodex(t, rig.Rounds(first, rig.Done, lookUp, rig.Done, rig.Done))
	agent := new(shop).agent(r)
	c := mustReply(t, agent, nothing, terra.Message{Text: "<b>\u2028\x00 é", Images: [][]byte{picture()}}).Conversation
	mustReply(t, agent, c, hello)
	mustReply(t, agent, nothing, hello)

	requests := r.Provider.Requests()
	rig.Contains(t, "the second turn's prompt", string(requests[2]), "sealed-thought", "data:image/png;base64,")
	for i := range 3 {
		before := rig.Decode[request](t, requests[i])
		after := rig.Decode[request](t, requests[i+1])
		testenv.Equal(t, "the cache key", after.CacheKey, before.CacheKey)
		if !slices.EqualFunc(before.Input, after.Input[:len(before.Input)], sameToTheModel) {
			t.Errorf("request %d does not begin with the one before:\n%s\n%s", i+1, before.Input, after.Input)
		}
	}
	if rig.Decode[request](t, requests[4]).CacheKey == rig.Decode[request](t, requests[0]).CacheKey {
		t.Error("two conversations share a cache key")
	}
}

func TestAMessageThatLooksLikeCodexsOwnIsPassedOn(t *testing.T) {
	t.Parallel()
	r := rig.Pooled(rig.OnCodex)(t, rig.Rounds(slices.Repeat([]fake.Round{rig.Done}, 4)...))
	texts := []string{
		"<environment_context>a</environment_context>", "<turn_aborted>b</turn_aborted>",
		"# AGENTS.md instructions for /c\n\n<INSTRUCTIONS>\nc\n</INSTRUCTIONS>", " ",
	}
	c := nothing
	for _, text := range texts {
		c = mustReply(t, terra.Agent{Client: r.Client()}, c, terra.Message{Text: text}).Conversation
	}
	testenv.Equal(t, "the user's messages", lastPrompt(r).Text("user"), strings.Join(texts, "|"))
}

func TestAConversationCanBeLongerThanALine(t *testing.T) {
	t.Parallel()
	r := rig.Pooled(rig.OnCodex)(t, rig.Rounds(rig.Done))
	var h history.History
	for i := range 10 {
		h = h.Ask(fmt.Sprint(i, strings.Repeat("a", 1e6)), nil)
	}
	c := rig.Decode[terra.Conversation](t, testenv.Must(h.Encode()))
	mustReply(t, terra.Agent{Client: r.Client()}, c, goOn)
	testenv.Equal(t, "the length of the user's messages", len(lastPrompt(r).Text("user")), 10*(1e6+2)-1)
}

func picture() []byte {
	var file bytes.Buffer
	_ = png.Encode(&file, image.NewGray(image.Rect(0, 0, 8, 8)))
	return file.Bytes()
}

func TestAnImageIsKeptAndABadOneRefused(t *testing.T) {
	t.Parallel()
	r := rig.OnFake(t, rig.Rounds(rig.Done))
	agent := new(shop).agent(r)
	_, err := agent.Reply(t.Context(), nothing, terra.Message{Images: [][]byte{picture()[:30]}})
	rig.WantError(t, err, terra.InvalidInput, terra.ReasonInvalidRequest)
	r.WantNothingStarted()

	kept := stored(t, mustReply(t, agent, nothing, terra.Message{Images: [][]byte{picture()}}).Conversation).Messages()[0].Images
	testenv.Equal(t, "the width", testenv.Must(png.DecodeConfig(bytes.NewReader(kept[0]))).Width, 8)
}

func TestOneValueCanBeContinuedTwiceAtOnce(t *testing.T) {
	t.Parallel()
	rig.Everywhere(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(rig.Done, lookUp, lookUp, rig.Done, rig.Done))
		s := &shop{}
		c := mustReply(t, s.agent(r), nothing, hello).Conversation
		var inner terra.Reply
		outer := s.agent(r)
		outer.Tools[0] = s.tool("look_up", func(ctx context.Context, _ order) (_ string, err error) {
			if inner.Text == "" {
				inner, err = s.agent(r).Reply(ctx, c, terra.Message{Text: "Inner."})
			}
			return "outer", err
		})
		rig.Lacks(t, "the outer branch", listing(mustReply(t, outer, c, terra.Message{Text: "Outer."}).Conversation), "Inner.", "failed")
		rig.Lacks(t, "the inner branch", listing(inner.Conversation), "Outer.")
		testenv.Equal(t, "bills", len(r.Ledger.Events()), 3)
		if r.Provider != nil {
			for _, body := range r.Provider.Requests() {
				testenv.Equal(t, "the cache key", rig.Decode[request](t, body).CacheKey, rig.Decode[request](t, lastRequest(r)).CacheKey)
			}
		}
	})
}

func TestDroppingOldTurnsIsAWayOnFromAnOverflow(t *testing.T) {
	t.Parallel()
	rig.Everywhere(t, func(t *testing.T, on rig.Backend) {
		full := on(t, rig.Rounds(fake.Say("Old."), lookUp, fake.Round{Failure: fake.ContextExceeded}))
		s := &shop{}
		c := mustReply(t, s.agent(full), nothing, terra.Message{Text: "Long ago."}).Conversation
		reply, err := s.agent(full).Reply(t.Context(), c, hello)
		rig.WantError(t, err, terra.Protocol, terra.ReasonContextExceeded)
		testenv.Equal(t, "turns", reply.Conversation.Turns(), 2)

		roomy := on(t, rig.Rounds(rig.Done))
		reply = mustReply(t, s.agent(roomy), reply.Conversation.Last(1), hello)
		testenv.Equal(t, "messages", listing(reply.Conversation), "user: Hello. | look_up: found | assistant: done")
		if roomy.Provider != nil {
			rig.Lacks(t, "the prompt", string(lastRequest(roomy)), "Long ago.", "Old.")
		}
	})
}

func TestVersion1GoesOn(t *testing.T) {
	t.Parallel()
	rig.Everywhere(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(rig.Done))
		c := rig.Decode[terra.Conversation](t, testenv.Must(os.ReadFile("../../history/testdata/conversation.v1.json")))
		c = testenv.Must(c.Resolve("call_2", terra.ToolResult{Success: true, Text: "paid"}))
		testenv.Equal(t, "messages", listing(mustReply(t, terra.Agent{Client: r.Client()}, c, goOn).Conversation),
			"user: What is this? | assistant: Let me look. | lookup failed: Error: no such order | assistant: It is a lamp. | "+
				"assistant: I cannot find its order. | user: Refund order 1042. | refund: paid | assistant: done")
		if r.Provider != nil {
			rig.Contains(t, "the prompt", string(lastRequest(r)), "gAAAAAB", "A lamp.", "It is a lamp.", "iVBORw0K", "no such order")
			testenv.Equal(t, "tools", lastPrompt(r).ToolNames(), "")
		}
	})
}

func TestADamagedValueLeavesTheVariableAlone(t *testing.T) {
	t.Parallel()
	c := rig.Decode[terra.Conversation](t, testenv.Must(os.ReadFile("../../history/testdata/conversation.v1.json")))
	rig.WantError(t, json.Unmarshal([]byte(`{"version":2}`), &c), terra.InvalidInput, terra.ReasonInvalidConversation)
	testenv.Equal(t, "null", json.Unmarshal([]byte("null"), &c), nil)
	testenv.Equal(t, "turns", c.Turns(), 2)
}

func TestWhatCodexAddsToAPromptStaysOutOfTheConversation(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Rounds(rig.Done))
	r.AllowInstructionFiles = true
	rig.WriteFile(t, filepath.Join(r.CodexHome, "AGENTS.md"), "House rules.")
	config := filepath.Join(r.CodexHome, "config.toml")
	rig.WriteFile(t, config, `instructions = "Own rules."`+"\n"+string(testenv.Must(os.ReadFile(config))))
	c := mustReply(t, terra.Agent{Client: r.Client(), Instructions: "Our rules."}, nothing, hello).Conversation
	rig.Contains(t, "the prompt", string(lastRequest(r)), "Our rules.", "House rules.")
	rig.Lacks(t, "the prompt", string(lastRequest(r)), "Own rules.")
	rig.Lacks(t, "the stored form", string(testenv.Must(json.Marshal(c))), "rules", r.CodexHome, os.TempDir())
}
