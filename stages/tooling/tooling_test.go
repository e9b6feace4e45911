package tooling_test

import (
	"context"
	"runtime"
	"testing"

	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/tooling"
)

func TestOneCall(t *testing.T) {
	check(t, policy(pipeline.ToolRun, 1), map[string]claim{
		"a valid call is acknowledged":   {msgs{call("a", good), completed}, `accepted {"n":1}, reply ok, end`},
		"an invalid one gets no reply":   {msgs{call("a", bad)}, `call {"n":9}!, FAIL invalid_arguments {"n":9}`},
		"a second call fails":            {msgs{call("a", good), call("b", `{"n":2}`)}, `accepted {"n":1}, reply ok, FAIL several_calls {"n":2}`},
		"no call":                        {msgs{completed}, "FAIL no_call, end"},
		"an unfinished turn is not ours": {msgs{interrupted}, "end"},
		"another tool":                   {msgs{callOf("a", "exec", good)}, `FAIL wrong_tool {"n":1}`},
		"after a failure, no reply":      {msgs{failure, call("a", good), completed}, "FAIL upstream, end"},
		"nor after its own":              {msgs{callOf("a", "exec", `1`), call("b", good)}, "FAIL wrong_tool 1"},
		"other messages pass":            {msgs{pipeline.Counts{}, pipeline.RequestFailed{}}, "counts, requestfailed"},

		"an announced call is awaited":   {msgs{announced("a", good), call("a", good)}, `announced a, accepted {"n":1}, reply ok`},
		"a hidden call of another tool":  {msgs{hidden("a", "exec")}, `announced a, FAIL wrong_tool {`},
		"a hidden call that is not JSON": {msgs{hidden("a", "count")}, `announced a, call {!, FAIL invalid_arguments {`},
	})
}

func TestRepair(t *testing.T) {
	const rejected = `call {"n":9}!, repair, `
	check(t, policy(pipeline.ToolRun, 2), map[string]claim{
		"the second call is valid":  {msgs{call("a", bad), call("b", good), completed}, rejected + `accepted {"n":1}, reply ok, end`},
		"the attempts run out":      {msgs{call("a", bad), call("b", `{}`)}, rejected + `call {}!, FAIL invalid_arguments {}`},
		"the model gives up":        {msgs{call("a", bad), completed}, rejected + `FAIL invalid_arguments {"n":9}, end`},
		"Codex answers broken JSON": {msgs{hidden("a", "count"), call("b", bad)}, `announced a, call {!, call {"n":9}!, FAIL invalid_arguments {"n":9}`},
	})

	out := feed(tooling.New(t.Context(), policy(pipeline.ToolRun, 2)), call("a", `{"n":9,"note":["private"]}`), completed)
	reply := out[1].(pipeline.Reply)
	testenv.Equal(t, "the ID", string(reply.Call.RequestID), "7")
	testenv.Equal(t, "the text", reply.Text, `The call was rejected and does not count. Call the tool again with these corrected:
- at "/n": got 9, want at most 5
- at "/note": got array, want string`)
	testenv.Equal(t, "the failure", out[2].(*pipeline.Failure).Message, `invalid arguments: "maximum" fails at "/n", and 1 more`)
}

func TestTheConsumerAnswers(t *testing.T) {
	check(t, policy(pipeline.TurnRun, 0), map[string]claim{
		"calls pass, valid or not":     {msgs{call("a", good), call("b", bad), call("c", good)}, `call {"n":1}, call {"n":9}!, call {"n":1}`},
		"no call is needed":            {msgs{completed}, "end"},
		"the model may correct itself": {msgs{hidden("a", "exec")}, "announced a"},
		"a tool that was not offered":  {msgs{callOf("a", "exec", good)}, `call {"n":1}`},
	})
	check(t, &pipeline.Policy{Kind: pipeline.TurnRun, ThreadID: "t"}, map[string]claim{
		"a resumed thread has its own tools": {msgs{pipeline.Tools{"count": compile(counter)}, call("a", bad)}, `tools, call {"n":9}!`},
	})
}

func TestMaxCalls(t *testing.T) {
	p := policy(pipeline.TurnRun, 0)
	p.MaxCalls = 2
	check(t, p, map[string]claim{
		"each counts once, in either order": {
			msgs{announced("a", good), call("a", good), call("b", good), announced("b", good)}, `announced a, call {"n":1}, call {"n":1}, announced b`,
		},
		"one more is not passed on": {msgs{call("a", good), call("a", good), call("a", good)}, `call {"n":1}, call {"n":1}, FAIL too_many_calls`},
		"hidden ones count":         {msgs{hidden("a", "x"), hidden("b", "x"), hidden("c", "x")}, "announced a, announced b, FAIL too_many_calls, announced c"},
	})
}

func TestCheck(t *testing.T) {
	p := policy(pipeline.ToolRun, 2)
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
	check(t, p, map[string]claim{
		"passes":                 {msgs{call("a", good)}, `accepted {"n":1}, reply ok`},
		"is repaired":            {msgs{call("a", `{"n":2}`)}, `call {"n":2}!!, repair`},
		"comes after the schema": {msgs{call("a", bad)}, `call {"n":9}!, repair`},
		"a panic is not":         {msgs{call("a", `{"n":3}`)}, `FAIL internal {"n":3}`},
		"does not return":        {msgs{call("a", `{"n":4}`)}, `FAIL internal {"n":4}`},
	})

	byMessage := outputPolicy(2, counter)
	byMessage.Check = p.Check
	byMessage.Callers = p.Callers
	check(t, byMessage, map[string]claim{
		"a message is checked too": {msgs{pipeline.Answer(`{"n":2}`), completed}, `answer, call {"n":2}!!, discard, again`},
	})
}

func TestNothingIsAcceptedOnceTheContextHasEnded(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	got := feed(tooling.New(ctx, policy(pipeline.ToolRun, 1)), call("a", good), completed)
	testenv.Equal(t, "a call", transcript(got), "end")
	got = feed(tooling.New(ctx, outputPolicy(2, counter)), pipeline.Answer(good), completed)
	testenv.Equal(t, "a message", transcript(got), "answer, end")
}
