package tooling_test

import (
	"testing"

	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/tooling"
)

func TestOneRoundByTool(t *testing.T) {
	check(t, func() *flow.Policy { return policy(flow.OneRound, 2, counter) }, map[string]claim{
		"a valid call stops the turn": {msgs{rawCall("a", "count", good), request("a", good), interrupted}, `announced a, output, accepted {"n":1}, stop, end`},
		"without raw events":          {msgs{request("a", good)}, `output, accepted {"n":1}, stop blind`},
		"a repair is a reply":         {msgs{request("a", bad), completed}, `output, call {"n":9}!, repair, FAIL invalid_arguments {"n":9}, end`},
		"prose":                       {msgs{pipeline.Answer(good), completed}, "answer, FAIL no_call, end"},
		"silence":                     {msgs{completed}, "FAIL refusal, end"},
		"a second call that the interrupt overtakes": {
			msgs{rawCall("a", "count", good), rawCall("b", "count", bad), request("a", good), interrupted},
			`announced a, announced b, output, accepted {"n":1}, stop, FAIL several_calls {"n":9}, end`,
		},
		"a call that a failure overtakes": {msgs{rawCall("a", "count", good), interrupted}, "announced a, end"},
	})
}

func TestOneRoundByMessage(t *testing.T) {
	type say = pipeline.Answer
	const accepted = `accepted {"n":1}, end`
	check(t, func() *flow.Policy { return outputPolicy(1, counter) }, map[string]claim{
		"the message is restored": {msgs{say(`{"n": 1, "note": null}`), completed}, "answer, " + accepted},
		"and validated":           {msgs{say(bad), completed}, `answer, call {"n":9}!, FAIL invalid_arguments {"n":9}, end`},
		"the last one counts":     {msgs{say(bad), say(good), completed}, "answer, answer, " + accepted},
		"broken JSON":             {msgs{say(`{"n`), completed}, `answer, call {"n!, FAIL invalid_arguments {"n, end`},
		"JSON of another type":    {msgs{say(`7`), completed}, `answer, call 7!, FAIL invalid_arguments 7, end`},
		"prose":                   {msgs{say("Hello."), completed}, "answer, call Hello.!, FAIL no_call, end"},
		"silence":                 {msgs{completed}, "FAIL refusal, end"},
		"a retry discards it":     {msgs{say(good), rawMessage("assistant", "", good), pipeline.Retry{}, completed}, "answer, retry, FAIL refusal, end"},
		"an unfinished turn":      {msgs{say(good), interrupted}, "answer, end"},
		"a failed run":            {msgs{say(good), failure, completed}, "answer, FAIL upstream, end"},
		"no tool is offered":      {msgs{rawCall("a", "count", good)}, `announced a, FAIL wrong_tool {"n":1}`},

		"the raw text outranks the shown": {msgs{rawMessage("assistant", "final_answer", `{"n"`, `:1}`), say(bad), completed}, "answer, " + accepted},
		"unless it is commentary":         {msgs{say(good), rawMessage("assistant", "commentary", bad), completed}, "answer, " + accepted},
		"or the user's":                   {msgs{rawMessage("user", "", good), completed}, "FAIL refusal, end"},
	})
	const again = `answer, call {"n":9}!, again, `
	check(t, func() *flow.Policy { return outputPolicy(2, counter) }, map[string]claim{
		"a valid answer ends the run": {msgs{say(good), completed}, "answer, " + accepted},
		"a further turn repairs":      {msgs{say(bad), rawMessage("assistant", "", bad), completed, say(good), completed}, again + "answer, " + accepted},
		"the attempts run out":        {msgs{say(bad), completed, say(`{}`), completed}, again + "answer, call {}!, FAIL invalid_arguments {}, end"},
		"the repair is refused":       {msgs{say(bad), completed, completed}, again + "FAIL refusal, end"},
	})
}

func TestTheRepairTurn(t *testing.T) {
	p := outputPolicy(2, `{"type":"array","items":{"type":"null"}}`)
	p.Effort = "low"
	out := feed(tooling.For(t.Context(), p), pipeline.Scope{ThreadID: "t"}, pipeline.Answer(`{"answer":[1]}`), completed)
	testenv.Equal(t, "the tool", out[2].(*pipeline.Call).Name, "count")
	turn := decode(out[3].(flow.Again).Line)
	testenv.Equal(t, "the request", turn.Method+" "+turn.Params.ThreadID+" "+turn.Params.Effort, "turn/start t low")
	testenv.Equal(t, "the schema", string(turn.Params.OutputSchema), string(p.Form.Schema))
	testenv.Equal(t, "the input", turn.Params.Input[0].Text, `That answer was rejected and does not count. Give the whole answer again, with these corrected:
- at "/answer/0": got number, want null`)
}
