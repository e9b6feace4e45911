package rig

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
)

const CitySchema = `{"type":"object","properties":{"city":{"type":"string"}},"required":["city"],"additionalProperties":false}`

var (
	Report = terra.ToolRun{
		Input: "I live in Oslo.", ToolName: "report", ToolDescription: "Report the city.",
		InputSchema: json.RawMessage(CitySchema),
	}
	GoodCall = fake.Call("report", `{"city":"Oslo"}`)
	BadCall  = fake.Call("report", `{"city":7}`)
	Done     = fake.Say("done")
	Hang     = fake.Round{Failure: fake.Hang}
	Happy    = Rounds(GoodCall, Done)
)

// The prices of GoodCall or BadCall, of Done, and of both.
const CallCents, DoneCents, HappyCents = "0.239", "0.046", "0.285"

func Rounds(r ...fake.Round) fake.Script { return fake.Script{Rounds: r} }

func Faulty(script fake.Script, faults ...fake.Fault) fake.Script {
	script.Faults = faults
	return script
}

const (
	UsageUpdate = "thread/tokenUsage/updated"
	ToolCall    = "item/tool/call"
	IDs         = `"threadId":"$THREAD","turnId":"$TURN"`
)

func Insert(at, line string) fake.Fault { return fake.Fault{At: at, Action: fake.Insert, Text: line} }

func Replace(at, line string) fake.Fault {
	return fake.Fault{At: at, Action: fake.Replace, Text: line}
}

func Postpone(at string) fake.Fault { return fake.Fault{At: at, Action: fake.Postpone} }

func Second(f fake.Fault) fake.Fault {
	f.Skip = 1
	return f
}

func Notification(method, params string) string {
	return fmt.Sprintf(`{"method":%q,"params":{%s}}`, method, params)
}

func Counts(u fake.Usage) string {
	return fmt.Sprintf(`{"inputTokens":%d,"cachedInputTokens":%d,"cacheWriteInputTokens":%d,"outputTokens":%d,"reasoningOutputTokens":%d,"totalTokens":%d}`,
		u.Input, u.Cached, u.CacheWrite, u.Output, u.Reasoning, u.Input+u.Output)
}

func Update(total, last fake.Usage) string {
	return Notification(UsageUpdate, IDs+`,"tokenUsage":{"total":`+Counts(total)+`,"last":`+Counts(last)+`}`)
}

func Using(r fake.Round, u fake.Usage) fake.Round {
	r.Usage = u
	return r
}

func Failing(r fake.Round, f fake.Failure) fake.Round {
	r.Failure = f
	return r
}

func WithoutRaw(script fake.Script) fake.Script {
	script.NoRawEvents = true
	return script
}

// Endings are scripts for the ways in which a model or a provider can end a run
// of [Report], short of hanging.
func Endings() []fake.Script {
	scripts := []fake.Script{
		Happy, Rounds(Done), Rounds(BadCall, Done), Rounds(GoodCall, GoodCall, Done),
		Rounds(fake.Call("report", `{"city":`), Hang), Rounds(fake.Call("exec", `{}`), Hang),
		Rounds(fake.Round{Calls: slices.Repeat(GoodCall.Calls, 2), Usage: GoodCall.Usage}, Done),
		Rounds(fake.Round{Messages: []fake.Message{{Text: "Hm.", Commentary: true}}, Calls: GoodCall.Calls, Usage: GoodCall.Usage}, Done),
		Rounds(fake.Round{Calls: GoodCall.Calls, Usage: GoodCall.Usage, Rerouted: "gpt-5.2"}, Done),
		Rounds(GoodCall, Using(Done, fake.Usage{})), Rounds(GoodCall, Using(Done, fake.Usage{Input: -5, Output: 1})),
	}
	for failure := fake.Unauthorized; failure <= fake.StreamCut; failure++ {
		scripts = append(scripts, Rounds(Failing(GoodCall, failure), Done), Rounds(GoodCall, Failing(Done, failure), Done))
	}
	return scripts
}
