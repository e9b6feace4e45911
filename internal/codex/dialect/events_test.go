package dialect_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/pipeline"
)

const forbidden = "FAIL forbidden_event"

func request(method string) *pipeline.Frame {
	f := event(method, `{}`)
	f.ID = []byte("0")
	return f
}

func ended(turn, members string) *pipeline.Frame {
	return about("t", "", "turn/completed", `{"turn":{"id":"`+turn+`",`+members+`}}`)
}

func repairable() state {
	s := warm(oneRound)
	s.policy.Input = ""
	s.policy.Attempts = 2
	s.policy.Answer = &schema.Schema{}
	return s
}

func TestWhichMethodsAreExpected(t *testing.T) {
	for _, kind := range []kind{toolRun, turnRun} {
		check(t, warm(kind).running(), map[string]claim{
			"usage is translated":   {msgs{usage}, "totals"},
			"other messages pass":   {msgs{pipeline.Output{}}, "output"},
			"chatter is dropped":    {msgs{about("", "", "warning", `{}`), event("model/verification", `{}`)}, ""},
			"a built-in ability":    {msgs{event("hook/started", `{}`)}, forbidden},
			"an unknown request":    {msgs{request("new")}, forbidden},
			"a call that asks none": {msgs{event(wire.ToolCall, `{}`)}, forbidden},
		})
	}
	check(t, warm(toolRun), map[string]claim{"an unknown event fails a run at once": {msgs{event("new", `{}`)}, "FAIL unknown_event"}})
	check(t, warm(turnRun), map[string]claim{"a turn logs it": {msgs{event("new", `{}`)}, "WARN"}})
}

func TestWhoseAFrameIs(t *testing.T) {
	of := func(thread, turn, method string) msgs { return msgs{about(thread, turn, method, `{}`)} }
	check(t, warm(turnRun).running(), map[string]claim{
		"another thread's":        {of("other", "u", wire.TokenUsage), outOfScope},
		"another turn's":          {of("t", "other", wire.TokenUsage), outOfScope},
		"no thread's":             {of("", "u", wire.TokenUsage), outOfScope},
		"no turn's":               {of("t", "", wire.TokenUsage), outOfScope},
		"the thread's":            {of("t", "", "thread/closed"), ""},
		"with another turn":       {of("t", "other", "thread/closed"), outOfScope},
		"a warning of the thread": {of("t", "", "warning"), ""},
		"a warning of another":    {of("other", "", "warning"), outOfScope},
		"the thread, one down":    {msgs{about("", "", "thread/started", `{"thread":{"id":"t"}}`)}, ""},
		"another, one down":       {msgs{about("", "", "thread/started", `{"thread":{"id":"other"}}`)}, outOfScope},
		"the turn, one down":      {msgs{about("t", "", "turn/started", `{"turn":{"id":"u"}}`)}, ""},
		"another turn's end":      {msgs{ended("other", `"status":"completed"`)}, outOfScope},
		"an ID of another type":   {msgs{about("t", "", "turn/started", `{"turn":{"id":7}}`)}, malformed},
	})
	check(t, warm(turnRun).resumed().running(), map[string]claim{
		"an earlier turn's usage":    {of("t", "other", wire.TokenUsage), "replay"},
		"this turn's":                {msgs{usage}, "totals"},
		"an earlier turn's other":    {of("t", "other", wire.RawCompleted), outOfScope},
		"another thread's, replayed": {of("other", "other", wire.TokenUsage), outOfScope},
	})
	check(t, warm(turnRun), map[string]claim{"no thread's, before there is one": {of("", "", "thread/closed"), outOfScope}})
}

func TestEarlyFramesWaitInOrder(t *testing.T) {
	stranger := about("other", "", "thread/closed", `{}`)
	check(t, warm(toolRun).opening(), map[string]claim{
		"for the turn":  {msgs{usage, threadOpen, event(wire.RawCompleted, `{}`), turnOpen}, turnStarts + ", scope t u, totals, counts"},
		"behind others": {msgs{threadOpen, usage, stranger, turnOpen}, turnStarts + ", scope t u, totals, " + outOfScope},
	})

	const limit, overhead = 32 << 20, 256
	sized := func(turn string, size int) *pipeline.Frame {
		f := about("t", turn, "warning", `{}`)
		f.Size = size - overhead
		return f
	}
	check(t, warm(toolRun).opening(), map[string]claim{
		"up to a limit": {msgs{sized("u", limit/2), sized("u", limit/2)}, ""},
		"and no more":   {msgs{sized("u", limit/2), sized("u", limit/2+1)}, "FAIL message_too_large"},
	})
	check(t, warm(toolRun).opening().after(sized("", limit), threadOpen), map[string]claim{
		"those let go make room": {msgs{sized("u", limit)}, ""},
		"and no more than that":  {msgs{sized("u", limit+1)}, "FAIL message_too_large"},
	})
}

func TestItems(t *testing.T) {
	both := func(members string) msgs {
		return msgs{event("item/started", `{"item":{`+members+`}}`), event("item/completed", `{"item":{`+members+`}}`)}
	}
	message := func(phase string) msgs {
		return both(`"type":"agentMessage","id":"a","text":"Hi","phase":"` + phase + `"`)
	}
	delta := event("item/agentMessage/delta", `{"delta":"Hi"}`)
	for _, kind := range []kind{toolRun, oneRound, turnRun} {
		check(t, warm(kind).running(), map[string]claim{
			"the input is no output": {both(`"type":"userMessage"`), ""},
			"reasoning is":           {both(`"type":"reasoning"`), "output"},
			"a built-in tool":        {both(`"type":"commandExecution"`), forbidden + ", " + forbidden},
			"an unknown type":        {both(`"type":"new"`), forbidden + ", " + forbidden},
			"another shape":          {both(`"type":7`), malformed + ", " + malformed},
			"another model":          {msgs{event("model/rerouted", `{"toModel":"other"}`)}, "served other, output, FAIL rerouted"},
		})
	}
	check(t, warm(toolRun).running(), map[string]claim{
		"a run has no text": {slices.Concat(message("final_answer"), msgs{delta}, both(`"type":"dynamicToolCall"`)), "output, output"},
	})
	check(t, warm(oneRound).running(), map[string]claim{
		"one round has its answer": {append(message("final_answer"), delta), "output, messageend a final_answer Hi, answer Hi"},
	})
	check(t, warm(turnRun).running(), map[string]claim{
		"an answer":         {message("final_answer"), "output, messagestart a final_answer, messageend a final_answer Hi, answer Hi"},
		"commentary":        {message("commentary"), "output, messagestart a commentary, messageend a commentary Hi"},
		"a delta":           {msgs{delta}, "delta Hi"},
		"a malformed delta": {msgs{event("item/agentMessage/delta", `{"delta":7}`)}, malformed},
		"a malformed text":  {both(`"type":"agentMessage","text":7`)[1:], malformed},
		"a reply is taken":  {both(`"type":"dynamicToolCall","contentItems":[{"text":"abc"},{"type":"inputImage"}]`), "output, echoed 5 1"},
	})
}

func TestABuiltInToolShowsInRawItems(t *testing.T) {
	s := warm(turnRun).offering("clock")
	stored := warm(turnRun).resumed().after(pipeline.Tools{"weather": {}})
	for _, c := range []struct {
		state                   state
		namespace, name, output string
		ran                     bool
	}{
		{s, "", "clock", "noon", false},
		{s, "functions", "clock", "noon", false},
		{s, "", "wait", "done", true},
		{s, "time", "clock", "noon", true},
		{s, "", "nothing", "unsupported call: nothing", false},
		{s, "", "wait", "aborted", false},
		{stored, "", "weather", "rain", false},
		{stored, "", "wait", "done", true},
		{stored, "time", "clock", "noon", true},
	} {
		got := transcript(c.state.running().feed(
			event(wire.RawItem, fmt.Sprintf(`{"item":{"type":"function_call","call_id":"c","namespace":%q,"name":%q}}`, c.namespace, c.name)),
			event(wire.RawItem, fmt.Sprintf(`{"item":{"type":"function_call_output","call_id":"c","output":%q}}`, c.output))))
		testenv.Equal(t, c.namespace+"."+c.name, strings.Contains(got, forbidden), c.ran)
	}
}

func TestTheEndOfATurn(t *testing.T) {
	end := func(members string) msgs { return msgs{ended("u", members)} }
	done := ended("u", `"status":"completed"`)
	next := result(wire.TurnID, `{"turn":{"id":"v"}}`)
	check(t, warm(toolRun).running(), map[string]claim{
		"completed":            {end(`"status":"completed","items":[{"type":"agentMessage"}]`), "completed"},
		"with a built-in tool": {end(`"status":"completed","items":[{"type":"agentMessage"},{"type":"webSearch"}]`), forbidden + ", completed"},
		"failed":               {end(`"status":"failed","error":{"codexErrorInfo":"contextWindowExceeded"}`), "refused, FAIL context_exceeded, end"},
		"interrupted":          {end(`"status":"interrupted"`), "FAIL interrupted, end"},
		"in progress":          {end(`"status":"inProgress"`), malformed + ", end"},
		"of another shape":     {end(`"status":7`), malformed + ", end"},
		"no turn follows":      {msgs{done, next}, "completed, " + outOfScope},
	})
	check(t, warm(turnRun).running(), map[string]claim{
		"in a message that never ends": {msgs{event("item/started", `{"item":{"type":"agentMessage"}}`), done}, "output, messagestart, FAIL refusal, completed"},
	})
	check(t, repairable().running().after(done), map[string]claim{
		"a repair follows":     {msgs{about("t", "v", wire.TokenUsage, `{}`), next}, "scope t v, totals"},
		"and the old one ends": {msgs{next, usage}, "scope t v, " + outOfScope},
	})
}
