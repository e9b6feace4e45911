package tooling_test

import (
	"context"
	"runtime"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/tooling"
)

func TestOneCall(t *testing.T) {
	const malformed = "output, FAIL malformed_message"
	check(t, func() *flow.Policy { return policy(flow.Tool, 1, counter) }, map[string]claim{
		"a valid call is acknowledged":   {msgs{request("a", good), completed}, `output, accepted {"n":1}, reply ok, end`},
		"an invalid one gets no reply":   {msgs{request("a", bad)}, `output, call {"n":9}!, FAIL invalid_arguments {"n":9}`},
		"a second call fails":            {msgs{request("a", good), request("b", `{"n":2}`)}, `output, accepted {"n":1}, reply ok, output, FAIL several_calls {"n":2}`},
		"no call":                        {msgs{completed}, "FAIL no_call, end"},
		"an unfinished turn is not ours": {msgs{interrupted}, "end"},
		"another tool":                   {msgs{requestOf("a", "", "exec", good)}, `output, FAIL wrong_tool {"n":1}`},
		"another namespace":              {msgs{requestOf("a", "mcp", "count", good)}, `output, FAIL wrong_tool {"n":1}`},
		"the usual namespace":            {msgs{requestOf("a", "functions", "count", good)}, `output, accepted {"n":1}, reply ok`},
		"after a failure, no reply":      {msgs{failure, request("a", good), completed}, "FAIL upstream, output, end"},
		"nor after its own":              {msgs{requestOf("a", "", "exec", `1`), request("b", good)}, "output, FAIL wrong_tool 1, output"},
		"other frames pass":              {msgs{frame(codex.TokenUsage, `{}`), pipeline.Retry{}}, codex.TokenUsage + ", retry"},

		"a call without an ID":     {msgs{request("", good)}, malformed},
		"a call without a name":    {msgs{requestOf("a", "", "", good)}, malformed},
		"a call without arguments": {msgs{frame(codex.ToolCall, `{"callId":"a","tool":"count"}`)}, malformed},
		"a call of another shape":  {msgs{frame(codex.ToolCall, `{"callId":"a","tool":"count","arguments":{},"namespace":1}`)}, malformed},

		"a raw call waits for its request": {msgs{rawCall("a", "count", good), request("a", good)}, `announced a, output, accepted {"n":1}, reply ok`},
		"a raw call of another tool":       {msgs{rawCall("a", "exec", good)}, `announced a, FAIL wrong_tool {"n":1}`},
		"a raw call of another type":       {msgs{rawItem(`"type":"custom_tool_call","call_id":"a","name":"count","arguments":"1"`)}, "announced a, FAIL wrong_tool 1"},
		"a raw call that is not JSON":      {msgs{rawCall("a", "count", `{"n`)}, `announced a, call {"n!, FAIL invalid_arguments {"n`},
		"other raw items are dropped":      {msgs{rawItem(`"type":"function_call_output"`), rawMessage("assistant", "", good), frame(codex.RawItem, `[]`)}, ""},
	})
}

func TestEmptyArgumentsAreToldFromBrokenOnes(t *testing.T) {
	for arguments, empty := range map[string]bool{"": true, " ": true, "{": false} {
		out := feed(tooling.For(t.Context(), policy(flow.Tool, 1, counter)), rawCall("a", "count", arguments))
		message := out[2].(*pipeline.Failure).Message
		testenv.Equal(t, message, strings.Contains(message, "empty"), empty)
	}
}

func TestRepair(t *testing.T) {
	const rejected = `output, call {"n":9}!, repair, `
	check(t, func() *flow.Policy { return policy(flow.Tool, 2, counter) }, map[string]claim{
		"the second call is valid":  {msgs{request("a", bad), request("b", good), completed}, rejected + `output, accepted {"n":1}, reply ok, end`},
		"the attempts run out":      {msgs{request("a", bad), request("b", `{}`)}, rejected + `output, call {}!, FAIL invalid_arguments {}`},
		"the model gives up":        {msgs{request("a", bad), completed}, rejected + `FAIL invalid_arguments {"n":9}, end`},
		"Codex answers broken JSON": {msgs{rawCall("a", "count", `{`), request("b", bad)}, `announced a, call {!, output, call {"n":9}!, FAIL invalid_arguments {"n":9}`},
	})

	out := feed(tooling.For(t.Context(), policy(flow.Tool, 2, counter)), request("a", `{"n":9,"note":["private"]}`), completed)
	reply := decode(out[2].(pipeline.Write).Line)
	testenv.Equal(t, "the ID", string(reply.ID), "7")
	testenv.Equal(t, "the text", reply.Result.ContentItems[0].Text, `The call was rejected and does not count. Call the tool again with these corrected:
- at "/n": got 9, want at most 5
- at "/note": got array, want string`)
	testenv.Equal(t, "the failure", out[3].(*pipeline.Failure).Message, `invalid arguments: "maximum" fails at "/n", and 1 more`)
}

func TestTheConsumerAnswers(t *testing.T) {
	check(t, func() *flow.Policy { return policy(flow.Turn, 0, counter) }, map[string]claim{
		"calls pass, valid or not":     {msgs{request("a", good), request("b", bad), request("c", good)}, `output, call {"n":1}, output, call {"n":9}!, output, call {"n":1}`},
		"no call is needed":            {msgs{completed}, "end"},
		"the model may correct itself": {msgs{rawCall("a", "exec", `{`)}, "announced a"},
		"a tool that was not offered":  {msgs{requestOf("a", "", "exec", good)}, `output, FAIL wrong_tool {"n":1}`},
	})
	check(t, func() *flow.Policy { return &flow.Policy{Kind: flow.Turn} }, map[string]claim{
		"unknown tools pass unchecked": {msgs{requestOf("a", "", "any", bad)}, `output, call {"n":9}`},
	})
}

func TestCheck(t *testing.T) {
	check(t, func() *flow.Policy {
		p := policy(flow.Tool, 2, counter)
		p.Check = func(arguments []byte) []schema.Violation {
			switch string(arguments) {
			case good:
				return nil
			case `{"n":3}`:
				return []schema.Violation{{Keyword: schema.Panicked}}
			case `{"n":4}`:
				runtime.Goexit()
			}
			return make([]schema.Violation, 2)
		}
		return p
	}, map[string]claim{
		"passes":                 {msgs{request("a", good)}, `output, accepted {"n":1}, reply ok`},
		"is repaired":            {msgs{request("a", `{"n":2}`)}, `output, call {"n":2}!!, repair`},
		"comes after the schema": {msgs{request("a", bad)}, `output, call {"n":9}!, repair`},
		"a panic is not":         {msgs{request("a", `{"n":3}`)}, `output, FAIL internal {"n":3}`},
		"does not return":        {msgs{request("a", `{"n":4}`)}, `output, FAIL internal {"n":4}`},
	})
}

func TestNothingIsAcceptedOnceTheContextHasEnded(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	got := feed(tooling.For(ctx, policy(flow.Tool, 1, counter)), request("a", good), completed)
	testenv.Equal(t, "a call", transcript(got), "output, end")
	got = feed(tooling.For(ctx, outputPolicy(2, counter)), pipeline.Answer(good), completed)
	testenv.Equal(t, "a message", transcript(got), "answer, end")
}

func TestNew(t *testing.T) {
	config := tooling.Config{Tools: policy(flow.Tool, 0, counter).Schemas}
	testenv.Equal(t, "no attempts", transcript(feed(tooling.New(t.Context(), config), request("a", good))), `output, call {"n":1}`)
	config.Attempts = 1
	testenv.Equal(t, "one", transcript(feed(tooling.New(t.Context(), config), request("a", good))), `output, accepted {"n":1}, reply ok`)
}

func TestReply(t *testing.T) {
	call := &pipeline.Call{RequestID: []byte(`"x"`), Arguments: make([]byte, codex.MaxLine-5<<10)} // which leaves 1 KiB
	fits := strings.Repeat("a", 1024-len(testenv.Must(tooling.Reply(call, false, ""))))
	reply := decode(testenv.Must(tooling.Reply(call, false, fits)))
	testenv.Equal(t, "the reply", string(reply.ID)+reply.Result.ContentItems[0].Text, `"x"`+fits)
	testenv.Equal(t, "success", reply.Result.Success, false)

	for text, cause := range map[string]string{
		fits + "a":                   "too large",
		strings.Repeat("\n", 600):    "too large", // once it is escaped
		strings.Repeat("\xff", 1025): "too large",
		strings.Repeat("\xff", 1024): "UTF-8",
	} {
		if _, err := tooling.Reply(call, false, text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%d bytes: got %v, want %q", len(text), err, cause)
		}
	}
}
