package tooling_test

import (
	"testing"

	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/tooling"
)

func TestOneRoundByTool(t *testing.T) {
	check(t, policy(pipeline.Kind{OneCall: true, OneRound: true}, 2), map[string]claim{
		"a valid call stops the turn": {msgs{announced("a", good), call("a", good), interrupted}, `announced a, accepted {"n":1}, stop, end`},
		"without raw events":          {msgs{call("a", good)}, `accepted {"n":1}, stop blind`},
		"a repair is a reply":         {msgs{call("a", bad), completed}, `call {"n":9}!, repair, FAIL invalid_arguments {"n":9}, end`},
		"prose":                       {msgs{pipeline.Answer(good), completed}, "answer, FAIL no_call, end"},
		"silence":                     {msgs{completed}, "FAIL refusal, end"},
		"a second call that the interrupt overtakes": {
			msgs{announced("a", good), announced("b", bad), call("a", good), interrupted},
			`announced a, announced b, accepted {"n":1}, stop, FAIL several_calls {"n":9}, end`,
		},
		"a call that a failure overtakes": {msgs{announced("a", good), interrupted}, "announced a, end"},
	})
}

func TestOneRoundByMessage(t *testing.T) {
	type say = pipeline.Answer
	const accepted = `accepted {"n":1}, end`
	check(t, outputPolicy(1, counter), map[string]claim{
		"the message is restored":    {msgs{say(`{"n": 1, "note": null}`), completed}, "answer, " + accepted},
		"and validated":              {msgs{say(bad), completed}, `answer, call {"n":9}!, discard, FAIL invalid_arguments {"n":9}, end`},
		"the last one counts":        {msgs{say(bad), say(good), completed}, "answer, answer, " + accepted},
		"broken JSON":                {msgs{say(`{"n`), completed}, `answer, call {"n!, discard, FAIL invalid_arguments {"n, end`},
		"JSON of another type":       {msgs{say(`7`), completed}, `answer, call 7!, discard, FAIL invalid_arguments 7, end`},
		"prose":                      {msgs{say("Hello."), completed}, "answer, call Hello.!, discard, FAIL no_call, end"},
		"silence":                    {msgs{completed}, "FAIL refusal, end"},
		"a retry discards it":        {msgs{say(good), pipeline.RequestFailed{}, completed}, "answer, requestfailed, FAIL refusal, end"},
		"an unfinished turn":         {msgs{say(good), interrupted}, "answer, end"},
		"a failed run":               {msgs{say(good), failure, completed}, "answer, FAIL upstream, end"},
		"no tool is offered":         {msgs{hidden("a", "count")}, `announced a, FAIL wrong_tool {`},
		"a blank one does not count": {msgs{say(good), say(" "), completed}, "answer, " + accepted},
		"a fence is taken off":       {msgs{say("```json\n" + good + "\n```"), completed}, "answer, " + accepted},
	})
	const again = `answer, call {"n":9}!, discard, again, `
	check(t, outputPolicy(2, counter), map[string]claim{
		"a valid answer ends the run": {msgs{say(good), completed}, "answer, " + accepted},
		"a further turn repairs":      {msgs{say(bad), completed, say(good), completed}, again + "answer, " + accepted},
		"the attempts run out":        {msgs{say(bad), completed, say(`{}`), completed}, again + "answer, call {}!, discard, FAIL invalid_arguments {}, end"},
		"the repair is refused":       {msgs{say(bad), completed, completed}, again + "FAIL refusal, end"},
	})
}

func TestAConversationsTurnNeedsAnAnswer(t *testing.T) {
	p := policy(pipeline.TurnRun, 1)
	p.History = &history.History{}
	check(t, p, map[string]claim{
		"none":               {msgs{completed}, "FAIL no_answer, end"},
		"an empty one":       {msgs{pipeline.Answer(""), completed}, "FAIL no_answer, end"},
		"a real one earlier": {msgs{pipeline.Answer("Yes."), pipeline.Answer(""), completed}, "answer, end"},
		"a suspended turn":   {msgs{interrupted}, "end"},
	})
}

func TestTheRepairTurn(t *testing.T) {
	p := outputPolicy(2, `{"type":"array","items":{"type":"null"}}`)
	out := feed(tooling.New(t.Context(), p), pipeline.Scope{ThreadID: "t"}, pipeline.Answer(`{"answer":[1]}`), completed)
	turn := out[4].(pipeline.StartTurn)
	testenv.Equal(t, "the thread", turn.ThreadID, "t")
	testenv.Equal(t, "the input", turn.Repair, `That answer was rejected and does not count. Give the whole answer again, with these corrected:
- at "/answer/0": got number, want null`)
}
