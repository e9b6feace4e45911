package defaults_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

var (
	hello   = terra.Message{Text: "Hello."}
	nothing terra.Conversation
)

// agentWith has one tool, which always gives the same.
func agentWith(r *rig.Rig, name, result string, err error) terra.Agent {
	tool := terra.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}
	return terra.Agent{Client: r.Client(), Tools: []terra.Function{
		terra.RawFunc(tool, func(context.Context, json.RawMessage) (string, error) { return result, err }),
	}}
}

func lastRequest(r *rig.Rig) string {
	requests := r.Provider.Requests()
	return string(requests[len(requests)-1])
}

func TestAToolsErrorGoesToTheCallerAndNotToTheModel(t *testing.T) {
	t.Parallel()
	secret := errors.New("dial postgres://shop:hunter2@db")
	for told, err := range map[string]error{
		"Error: the tool failed.": secret,
		"Error: no such order":    fmt.Errorf("%w: %w", terra.ModelError("no such order"), secret),
	} {
		r := rig.OnCodex(t, rig.Rounds(fake.Call("look_up", `{}`), rig.Done))
		reply := testenv.Must(agentWith(r, "look_up", "", err).Reply(t.Context(), nothing, hello))
		testenv.Equal(t, "what the model is told", r.Prompt(1).LastResult(), told)
		testenv.Equal(t, "the caller's error", reply.Failures[0].Err, err)
		rig.Lacks(t, "what leaves the process", lastRequest(r)+string(testenv.Must(json.Marshal(reply))), "hunter2")
	}
}

func TestAToolMayHaveAnyName(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Rounds(fake.Call("kb_search", `{}`), rig.Done, rig.Done))
	agent := agentWith(r, "kb.search", "found", nil)
	var called string
	reply := testenv.Must(agent.Stream(t.Context(), nothing, hello, func(event terra.TurnEvent) {
		if call, ok := event.(terra.FunctionCall); ok {
			called = call.Name
		}
	}))
	result := reply.Conversation.Messages()[1]
	testenv.Equal(t, "what the caller sees", called+" "+result.Call.Name+" "+result.Text, "kb.search kb.search found")
	testenv.Must(agent.Reply(t.Context(), reply.Conversation, terra.Message{Text: "More."}))
	rig.Lacks(t, "the next prompt", lastRequest(r), `"name":"kb.search"`)
}

func TestAReplyHasARealAnswerOrFails(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		answerAndCall := fake.Round{Messages: []fake.Message{{Text: "It ships today."}}, Calls: rig.ClockCall.Calls, Usage: rig.Done.Usage}
		reply, err := agentWith(on(t, rig.Rounds(answerAndCall, fake.Say(""))), "clock", "noon", nil).Reply(t.Context(), nothing, hello)
		testenv.Equal(t, "before an empty message", fmt.Sprint(reply.Text, err), "It ships today.<nil>")

		remark := fake.Round{Messages: []fake.Message{{Text: "Let me check.", Commentary: true}}, Usage: rig.Done.Usage}
		for _, round := range []fake.Round{fake.Say(""), remark} {
			reply, err = terra.Agent{Client: on(t, rig.Rounds(round)).Client()}.Reply(t.Context(), nothing, hello)
			rig.WantError(t, err, terra.Protocol, terra.ReasonNoAnswer)
			testenv.Equal(t, "the bill", reply.Bill.Outcome, "no_answer")
		}
	})
}

func TestTheModelIsToldOfARefusalWithoutText(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Rounds(fake.Call("refund", `{}`), rig.Done))
	agent := agentWith(r, "refund", "", terra.ErrSuspend)
	waiting := testenv.Must(agent.Reply(t.Context(), nothing, hello)).Conversation
	testenv.Must(agent.Reply(t.Context(), testenv.Must(waiting.Resolve(waiting.Pending()[0].ID, terra.ToolResult{})), terra.Message{}))
	rig.Contains(t, "the result", r.Prompt(1).LastResult(), "refused")
}

func TestAConversationGoesOnWithoutReasoningThatIsRefused(t *testing.T) {
	t.Parallel()
	first := rig.Done
	first.Reasoning = "of-another-account"
	refusal := fake.Round{Times: 1, Error: fake.Error{Status: 400, Code: "invalid_encrypted_content", Message: "It could not be verified."}}
	r := rig.OnCodex(t, rig.Rounds(first, refusal, fake.Say("Still here.")))
	agent := terra.Agent{Client: r.Client()}
	reply := testenv.Must(agent.Reply(t.Context(), nothing, hello))
	reply, err := agent.Reply(t.Context(), reply.Conversation, terra.Message{Text: "More."})
	testenv.Equal(t, "the reply", fmt.Sprint(reply.Text, reply.Conversation.Turns(), err), "Still here.2 <nil>")
	rig.Lacks(t, "the last request", lastRequest(r), "of-another-account")
}

func TestAResultThatOverflowsTheContextIsCutForTheNextTry(t *testing.T) {
	t.Parallel()
	overflow := fake.Round{Failure: fake.ContextExceeded, Times: 1}
	r := rig.OnCodex(t, rig.Rounds(fake.Call("dump", `{}`), overflow, rig.Done))
	agent := agentWith(r, "dump", strings.Repeat("row ", 200_000), nil)
	reply, err := agent.Reply(t.Context(), nothing, hello)
	rig.WantError(t, err, terra.Protocol, terra.ReasonContextExceeded)
	testenv.Equal(t, "the next try", testenv.Must(agent.Reply(t.Context(), reply.Conversation, hello)).Text, "done")
	testenv.Equal(t, "its prompt is small", len(lastRequest(r)) < 32<<10, true)
}

type stock struct {
	Counts map[string]int8 `json:"counts"`
}

func TestATypedReplyIsRepairedAndTakesAnyType(t *testing.T) {
	t.Parallel()
	rig.Everywhere(t, testTypedRepair)
}

func testTypedRepair(t *testing.T, on rig.Backend) {
	r := on(t, rig.Rounds(fake.Say(`{"counts":{"private-word":300}}`), fake.Say(`{"counts":{"nails":30}}`)))
	value, reply, err := terra.ReplyAs[stock](t.Context(), terra.Agent{Client: r.Client(), Attempts: 2}, nothing, hello)
	testenv.Equal(t, "the value", fmt.Sprint(value.Counts, err), "map[nails:30] <nil>")
	testenv.Equal(t, "rounds and messages", fmt.Sprint(len(reply.Bill.Rounds), len(reply.Conversation.Messages())), "2 2")
	if r.Provider == nil {
		return
	}
	rig.Contains(t, "the repair", lastRequest(r), "/counts/private-word", "JSON Schema")

	testenv.Equal(t, "searching the home", filepath.WalkDir(r.CodexHome, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && bytes.Contains(testenv.Must(os.ReadFile(path)), []byte("private-word")) {
			t.Errorf("%s quotes the conversation", path)
		}
		return err
	}), nil)
}
