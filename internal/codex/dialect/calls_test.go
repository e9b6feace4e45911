package dialect_test

import (
	"fmt"
	"testing"

	"github.com/codex-terra/terra/internal/codex/rollout"
	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/pipeline"
)

func rawItem(members string) *pipeline.Frame { return event(wire.RawItem, `{"item":{`+members+`}}`) }

func rawCall(name, arguments string) msgs {
	return msgs{rawItem(fmt.Sprintf(`"type":"function_call","call_id":"c","name":%q,"arguments":%q`, name, arguments))}
}

func TestCalls(t *testing.T) {
	call := func(members string) msgs {
		f := event(wire.ToolCall, "{"+members+"}")
		f.ID = []byte("0")
		return msgs{f}
	}
	check(t, warm(toolRun).offering("count").running(), map[string]claim{
		"a call":              {call(`"callId":"c","tool":"count","arguments":{"n": 1}`), `asks, call count {"n": 1}`},
		"the usual namespace": {call(`"callId":"c","tool":"count","arguments":1,"namespace":"functions"`), "asks, call count 1"},
		"another namespace":   {call(`"callId":"c","tool":"count","arguments":1,"namespace":"mcp"`), "asks, FAIL wrong_tool"},
		"another tool":        {call(`"callId":"c","tool":"exec","arguments":1`), "asks, FAIL wrong_tool"},
		"without an ID":       {call(`"tool":"count","arguments":1`), "asks, " + malformed},
		"without a name":      {call(`"callId":"c","arguments":1`), "asks, " + malformed},
		"without arguments":   {call(`"callId":"c","tool":"count"`), "asks, " + malformed},

		"a raw call":            {rawCall("count", `{}`), "announced count"},
		"of another tool":       {rawCall("exec", `{}`), "hidden exec"},
		"that is not JSON":      {rawCall("count", `{`), "hidden count"},
		"of another type":       {msgs{rawItem(`"type":"custom_tool_call","call_id":"c","name":"count"`)}, "hidden custom_tool_call.count"},
		"other items are quiet": {msgs{rawItem(`"type":"function_call_output","call_id":"c"`), event(wire.RawItem, `[]`)}, ""},
	})
	for arguments, want := range map[string]string{"": "empty", " ": "empty", "{": "not JSON"} {
		out := warm(toolRun).offering("count").running().feed(rawCall("count", arguments)...)
		contains(t, last[pipeline.Announced](t, out).Call.Violations[0].Message, want)
	}
}

func TestARawMessageOutranksTheShownOne(t *testing.T) {
	raw := func(role, phase string) *pipeline.Frame {
		return rawItem(fmt.Sprintf(`"type":"message","role":%q,"phase":%q,"content":[{"text":"a"},{"text":"b"}]`, role, phase))
	}
	shown := event("item/completed", `{"item":{"type":"agentMessage","id":"m","text":"cut"}}`)
	check(t, repairable().running(), map[string]claim{
		"after it":         {msgs{shown, raw("assistant", "")}, "messageend m  cut, answer cut, answer ab"},
		"before it":        {msgs{raw("assistant", ""), shown}, "answer ab, messageend m  cut"},
		"not commentary":   {msgs{raw("assistant", "commentary")}, ""},
		"nor a user's one": {msgs{raw("user", "")}, ""},
	})
}

func TestAnAnswerMustBeInTheConversationsFile(t *testing.T) {
	said := warm(turnRun).running().after(event("item/completed", `{"item":{"type":"agentMessage","id":"m"}}`))
	done := ended("u", `"status":"completed"`)
	recorded := pipeline.Item{Item: history.Item{Kind: history.Assistant, ID: "m"}}
	testenv.Equal(t, "missing", transcript(said.after(done).feed(rollout.EndOfFile{})), malformed)
	testenv.Equal(t, "there", transcript(said.after(done, recorded).feed(rollout.EndOfFile{})), "")
	testenv.Equal(t, "in a turn that broke off", transcript(said.feed(rollout.EndOfFile{})), "")
}

func TestCountsMustBeWholeAndPresent(t *testing.T) {
	const rest = `"cachedInputTokens":0,"outputTokens":0,"reasoningOutputTokens":0`
	for counts, readable := range map[string]bool{
		`{"inputTokens":5,"totalTokens":5,` + rest + `}`:     true, // cache writes are optional
		`{"totalTokens":5,` + rest + `}`:                     false,
		`{"inputTokens":null,"totalTokens":0,` + rest + `}`:  false,
		`{"inputTokens":"5","totalTokens":5,` + rest + `}`:   false,
		`{"inputTokens":5.5,"totalTokens":5.5,` + rest + `}`: false,
		`null`: false,
	} {
		out := warm(toolRun).running().feed(
			event(wire.TokenUsage, `{"tokenUsage":{"total":`+counts+`,"last":`+counts+`}}`), event(wire.RawCompleted, `{"usage":`+counts+`}`))
		testenv.Equal(t, "totals of "+counts, last[pipeline.Totals](t, out).Total != nil, readable)
		testenv.Equal(t, "counts of "+counts, last[pipeline.Counts](t, out).Tokens != nil, readable)
	}
}
