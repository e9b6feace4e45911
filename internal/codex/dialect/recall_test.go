package dialect_test

import (
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/pipeline"
)

// withTurns is the response for a thread with these turns, the latest first.
func withTurns(turns ...string) *pipeline.Frame {
	return result(wire.ThreadID, `{"thread":{"id":"t"},"initialTurnsPage":{"data":[`+strings.Join(turns, ",")+`]}}`)
}

func overflowed(id string) string {
	return `{"id":"` + id + `","status":"failed","error":{"codexErrorInfo":"contextWindowExceeded"}}`
}

const finished, unfinished = `{"status":"completed"}`, `{"status":"failed"}`

func TestAnOverflowIsTakenBack(t *testing.T) {
	s := warm(turnRun).resumed().opening()
	check(t, s, map[string]claim{
		"not before a turn that completed": {msgs{withTurns(finished, overflowed("a"))}, "scope t, >> turn/start"},
		"nor another failure":              {msgs{withTurns(unfinished)}, "scope t, > thread/turns/list"},
		"nor unasked":                      {msgs{threadOpen, about("t", "", "thread/reverted", `{}`)}, "scope t, >> turn/start, " + forbidden},
	})
	opened := withTurns(unfinished, overflowed("b"), overflowed("a"), finished)
	contains(t, lastLine(t, s.feed(opened)), "thread/revert", `"a"`)
	check(t, s.after(opened), map[string]claim{
		"with its counts": {
			msgs{about("t", "a", wire.TokenUsage, `{}`), about("t", "", "thread/reverted", `{}`), result(wire.RevertID, `{}`), result(wire.TurnsID, `{}`), turnOpen},
			"> thread/turns/list, >> turn/start, scope t u",
		},
		"if Codex can": {msgs{refusal(wire.RevertID, "no")}, "FAIL context_exceeded"},
	})
}

func TestAMessageWithoutAnAnswerIsNotSentAgain(t *testing.T) {
	s := warm(turnRun).resumed().opening().after(withTurns(unfinished))
	page := func(status, next string, items ...string) *pipeline.Frame {
		return result(wire.TurnsID, `{"nextCursor":"`+next+`","data":[{"status":"`+status+`","items":[`+strings.Join(items, ",")+`]}]}`)
	}
	const same = `{"type":"userMessage","content":[{"text":"$skill"}]}`
	for name, c := range map[string]struct {
		in   msgs
		sent bool
	}{
		"the same":          {msgs{page("failed", "", same)}, false},
		"two tries ago":     {msgs{page("failed", "more"), page("failed", "", same)}, false},
		"with a comment":    {msgs{page("failed", "", same, `{"type":"agentMessage","phase":"commentary"}`)}, false},
		"with an answer":    {msgs{page("failed", "", same, `{"type":"agentMessage","phase":"final_answer"}`)}, true},
		"in a whole turn":   {msgs{page("completed", "", same)}, true},
		"another text":      {msgs{page("failed", "", `{"type":"userMessage","content":[{"text":"other"}]}`)}, true},
		"with an image":     {msgs{page("failed", "", `{"type":"userMessage","content":[{"text":"$skill"},{"url":"data:"}]}`)}, true},
		"no message at all": {msgs{page("failed", "")}, true},
		"Codex cannot tell": {msgs{refusal(wire.TurnsID, "no")}, true},
	} {
		start := lastLine(t, s.feed(c.in...))
		contains(t, start, wire.StartTurnMethod)
		testenv.Equal(t, name+": the message is sent", strings.Contains(start, "$skill"), c.sent)
	}
	check(t, s, map[string]claim{"a list of another shape": {msgs{result(wire.TurnsID, `7`)}, malformed}})
}
