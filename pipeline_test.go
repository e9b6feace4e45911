package terra_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A scenario is a whole run and what must come of it. One without faults can be
// caused by a provider, and runs on the real Codex as well.
type scenario struct {
	name   string
	script fake.Script
	adjust func(*terra.Config, *terra.ToolRun)
	needs  string // the oldest Codex on which it holds

	kind     terra.Kind // zero for success
	reason   terra.Reason
	noEvent  bool
	cents    string // empty for unknown
	partial  bool   // in a success: a request was lost
	complete bool   // in a failure: no request can have been lost

	// orPartial: the interrupt can overtake Codex's call, and a further request then cannot be ruled out.
	orPartial bool

	requests int                 // if not zero, how many the provider must get
	expires  func(*rig.Rig) bool // the timeout comes once this is true
	atExit   bool                // the failure is in the process's exit, which a run in a pool does not await
	check    func(*testing.T, *terra.Error)
}

func nested(levels int) fake.Round {
	return fake.Call("report", `{"city":`+strings.Repeat("[", levels-1)+strings.Repeat("]", levels-1)+`}`)
}

// paddedLine returns a harmless line of exactly size bytes.
func paddedLine(size int) string {
	empty := rig.Notification("warning", `"message":""`)
	return rig.Notification("warning", `"message":"`+strings.Repeat("x", size-len(empty))+`"`)
}

func shortTimeout(c *terra.Config, _ *terra.ToolRun)  { c.Timeout = 500 * time.Millisecond }
func threeAttempts(_ *terra.Config, r *terra.ToolRun) { r.Attempts = 3 }

func says(parts ...string) func(*testing.T, *terra.Error) {
	return func(t *testing.T, e *terra.Error) {
		t.Helper()
		rig.Contains(t, "the error", e.Error(), parts...)
	}
}

var modelScenarios = []scenario{
	{name: "one valid call", script: rig.Happy, cents: rig.HappyCents, requests: 2},
	{name: "prose around the call is discarded", cents: rig.HappyCents, script: rig.Rounds(fake.Round{
		Messages: []fake.Message{{Text: "Let me see.", Commentary: true}}, Calls: rig.GoodCall.Calls, Usage: rig.GoodCall.Usage,
	}, rig.Done)},
	{
		name: "each round has its own tier", cents: "163.2004",
		script: rig.Rounds(rig.Using(rig.GoodCall, fake.Usage{Input: 272_000}), rig.Using(rig.Done, fake.Usage{Input: 272_001})),
	},
	{
		name: "no call", script: rig.Rounds(rig.Done),
		kind: terra.Protocol, reason: terra.ReasonNoCall, cents: rig.DoneCents, complete: true,
	},
	{
		name:   "two calls in a round",
		script: rig.Rounds(fake.Round{Calls: append(rig.GoodCall.Calls, rig.GoodCall.Calls...), Usage: rig.GoodCall.Usage}, rig.Done),
		kind:   terra.Protocol, reason: terra.ReasonSeveralCalls, cents: rig.CallCents, complete: true,
	},
	{
		name: "a second call in the next round", script: rig.Rounds(rig.GoodCall, rig.GoodCall, rig.Done),
		kind: terra.Protocol, reason: terra.ReasonSeveralCalls, cents: "0.478", complete: true, requests: 2,
	},
	{
		name: "invalid arguments buy no second round", script: rig.Rounds(rig.BadCall, rig.Done),
		kind: terra.Protocol, reason: terra.ReasonInvalidArguments, cents: rig.CallCents, complete: true, requests: 1,
		check: func(t *testing.T, e *terra.Error) {
			testenv.Equal(t, "arguments", string(e.Arguments), `{"city":7}`)
			testenv.Equal(t, "violations", fmt.Sprint(e.Violations), "[{/city type got number, want string}]")
		},
	},
	{
		name: "a number that would panic the validator", script: rig.Rounds(fake.Call("report", `{"city":1e999999999}`), rig.Hang),
		kind: terra.Protocol, reason: terra.ReasonInvalidArguments, cents: rig.CallCents, complete: true, check: says("exponent"),
	},
	{
		name: "arguments that are not JSON", script: rig.Rounds(fake.Call("report", `{"city":`), rig.Hang),
		kind: terra.Protocol, reason: terra.ReasonInvalidArguments, cents: rig.CallCents,
		check: func(t *testing.T, e *terra.Error) { testenv.Equal(t, "arguments", string(e.Arguments), `{"city":`) },
	},
	{
		name: "arguments too deep for Codex", script: rig.Rounds(nested(128), rig.Hang),
		kind: terra.Protocol, reason: terra.ReasonInvalidArguments, cents: rig.CallCents, check: says("too deep"),
	},
	{
		name: "the deepest that it reads", script: rig.Rounds(nested(127), rig.Hang),
		kind: terra.Protocol, reason: terra.ReasonInvalidArguments, cents: rig.CallCents, complete: true, check: says(`"type" fails`),
	},
	{
		name: "an unknown tool", script: rig.Rounds(fake.Call("exec", `{}`), rig.Hang),
		kind: terra.Protocol, reason: terra.ReasonWrongTool, cents: rig.CallCents,
	},
	{
		name: "a repair is billed with all its rounds", script: rig.Rounds(rig.BadCall, rig.BadCall, rig.GoodCall, rig.Done),
		adjust: threeAttempts, cents: "0.763", requests: 4,
	},
	{
		name: "broken JSON is repaired too", script: rig.Rounds(fake.Call("report", `{`), rig.GoodCall, rig.Done),
		adjust: threeAttempts, cents: "0.524", requests: 3,
	},
	{
		name: "repair stops at its last attempt", script: rig.Rounds(rig.BadCall, rig.BadCall, rig.BadCall, rig.GoodCall, rig.Done), adjust: threeAttempts,
		kind: terra.Protocol, reason: terra.ReasonInvalidArguments, cents: "0.717", complete: true, requests: 3,
	},
	{
		name: "the model gives up on a repair", script: rig.Rounds(rig.BadCall, rig.Done), adjust: threeAttempts,
		kind: terra.Protocol, reason: terra.ReasonInvalidArguments, cents: rig.HappyCents, complete: true,
	},
}

var providerScenarios = []scenario{
	{
		name: "a reroute", script: rig.Rounds(fake.Round{Calls: rig.GoodCall.Calls, Usage: rig.GoodCall.Usage, Rerouted: "gpt-5.6-sol"}, rig.Done),
		kind: terra.Protocol, reason: terra.ReasonRerouted, cents: "0.458", complete: true, orPartial: true, requests: 1, check: says("gpt-5.6-sol"),
	},
	{
		name: "unauthorized", script: rig.Rounds(fake.Round{Failure: fake.Unauthorized}),
		kind: terra.Protocol, reason: terra.ReasonUnauthorized, cents: "0", complete: true,
		check: func(t *testing.T, e *terra.Error) { testenv.Equal(t, "status", e.HTTPStatus, 401) },
	},
	{
		name: "the usage limit", script: rig.Rounds(fake.Round{Failure: fake.UsageLimit}),
		kind: terra.Protocol, reason: terra.ReasonUsageLimit, cents: "0", complete: true,
		check: func(t *testing.T, e *terra.Error) {
			testenv.Equal(t, "code", e.ProviderCode, "usageLimitExceeded")
			testenv.Equal(t, "reset", e.ResetsAt.Unix(), fake.ResetsAt)
		},
	},
	{name: "a rate limit", script: rig.Rounds(fake.Round{Failure: fake.RateLimit}), kind: terra.Protocol, reason: terra.ReasonRateLimit, cents: "0", complete: true},
	{name: "an overload", script: rig.Rounds(fake.Round{Failure: fake.Overloaded}), kind: terra.Protocol, reason: terra.ReasonProviderUnavailable, cents: "0", complete: true},
	{
		name: "a server error keeps the first round", script: rig.Rounds(rig.GoodCall, fake.Round{Failure: fake.ServerError}),
		kind: terra.Protocol, reason: terra.ReasonProviderUnavailable, cents: rig.CallCents, complete: true,
		check: func(t *testing.T, e *terra.Error) {
			testenv.Equal(t, "arguments", string(e.Arguments), `{"city":"Oslo"}`)
		},
	},
	{
		name: "context overflow outranks the reset totals", script: rig.Rounds(rig.GoodCall, fake.Round{Failure: fake.ContextExceeded}),
		kind: terra.Protocol, reason: terra.ReasonContextExceeded, cents: rig.CallCents, complete: true,
	},
	{
		name: "an incomplete response outranks its odd update", script: rig.Rounds(rig.GoodCall, rig.Failing(rig.Done, fake.Incomplete)),
		kind: terra.Protocol, reason: terra.ReasonOutputCut, cents: rig.HappyCents, complete: true, needs: rig.ReportsCutAnswers,
	},
	{
		name: "a stream cut after the call", script: rig.Rounds(rig.Failing(rig.GoodCall, fake.StreamCut), rig.Done),
		kind: terra.Protocol, reason: terra.ReasonMissingUsage, cents: rig.DoneCents,
	},
	{
		name:   "a retried last round succeeds with a partial bill",
		script: rig.Rounds(rig.GoodCall, rig.Failing(rig.Done, fake.StreamCut), rig.Done), cents: rig.HappyCents, partial: true,
	},
	{
		name: "no terminal usage", script: rig.Rounds(rig.GoodCall, rig.Using(rig.Done, fake.Usage{})),
		kind: terra.Protocol, reason: terra.ReasonMissingUsage, cents: rig.CallCents,
	},
	{
		name: "negative usage", script: rig.Rounds(rig.GoodCall, rig.Using(rig.Done, fake.Usage{Input: -5, Output: 1})),
		kind: terra.Protocol, reason: terra.ReasonInvalidUsage, cents: rig.CallCents,
	},
	{
		name: "more cached than input", script: rig.Rounds(rig.GoodCall, rig.Using(rig.Done, fake.Usage{Input: 10, Cached: 11})),
		kind: terra.Protocol, reason: terra.ReasonInvalidUsage, cents: rig.CallCents,
	},
	{
		name: "a provider that hangs", script: rig.Rounds(rig.GoodCall, rig.Hang), expires: inSecondRound,
		kind: terra.Timeout, reason: terra.ReasonTimeout, cents: rig.CallCents,
	},
}

// wireScenarios is a function so that its long lines do not stay on the heap.
func wireScenarios() []scenario {
	return []scenario{
		{name: "events before the thread response", script: rig.Faulty(rig.Happy, rig.Postpone("thread/start")), cents: rig.HappyCents},
		{name: "the call before the turn response", script: rig.Faulty(rig.Happy, rig.Postpone("turn/start")), cents: rig.HappyCents},
		{name: "responses out of order", script: rig.Faulty(rig.Happy, rig.Postpone("config/read")), cents: rig.HappyCents},
		{name: "no raw events", script: rig.WithoutRaw(rig.Happy), cents: rig.HappyCents},
		{
			name: "the first update before the call", cents: rig.HappyCents,
			script: rig.Faulty(rig.WithoutRaw(rig.Happy), rig.Insert(rig.ToolCall, rig.Update(rig.GoodCall.Usage, rig.GoodCall.Usage)), rig.Replace(rig.UsageUpdate, "")),
		},
		{
			name: "a hidden round is no terminal usage", script: rig.WithoutRaw(rig.Rounds(fake.Call("exec", `{}`), rig.GoodCall, rig.Using(rig.Done, fake.Usage{}))),
			kind: terra.Protocol, reason: terra.ReasonMissingUsage, cents: "0.478",
		},
		{name: "a repeat with another last", script: rig.Faulty(rig.Happy, rig.Insert("account/rateLimits/updated", rig.Update(rig.GoodCall.Usage, fake.Usage{}))), cents: rig.HappyCents},
		{name: "blank lines and CRLF", script: rig.Faulty(rig.Happy, rig.Insert("turn/started", "\n \r\n"+paddedLine(80)+"\r")), cents: rig.HappyCents},
		{name: "a line of exactly 8 MiB", script: rig.Faulty(rig.Happy, rig.Insert("turn/started", paddedLine(8<<20))), cents: rig.HappyCents},
		{name: "unknown fields", script: rig.Faulty(rig.Happy, rig.Insert("turn/started", `{"method":"warning","new":1,"params":{"new":[]}}`)), cents: rig.HappyCents},
		{
			name: "an unknown event, allowed", script: rig.Faulty(rig.Happy, rig.Insert("turn/started", rig.Notification("new/thing", rig.IDs))),
			adjust: func(c *terra.Config, _ *terra.ToolRun) { c.AllowUnknownEvents = true }, cents: rig.HappyCents,
		},
		{
			name: "an unknown event", script: rig.Faulty(rig.Happy, rig.Insert(rig.ToolCall, rig.Notification("new/thing", rig.IDs))),
			kind: terra.Protocol, reason: terra.ReasonUnknownEvent, cents: rig.CallCents, complete: true, check: says("new/thing", "AllowUnknownEvents"),
		},
		{
			name: "a forbidden event before the turn", script: rig.Faulty(rig.Happy, rig.Insert("thread/start", rig.Notification("mcpServer/startupStatus/updated", ""))),
			kind: terra.Protocol, reason: terra.ReasonForbiddenEvent, noEvent: true,
		},
		{
			name: "a built-in tool", script: rig.Faulty(rig.Happy, rig.Insert(rig.ToolCall, rig.Notification("item/started", rig.IDs+`,"item":{"type":"commandExecution"}`))),
			adjust: func(c *terra.Config, _ *terra.ToolRun) { c.AllowUnknownEvents = true },
			kind:   terra.Protocol, reason: terra.ReasonForbiddenEvent, cents: rig.CallCents, complete: true,
		},
		{
			name: "an unexpected request", script: rig.Faulty(rig.Happy, rig.Insert(rig.ToolCall, `{"id":9,"method":"item/fileChange/requestApproval","params":{}}`)),
			adjust: func(c *terra.Config, _ *terra.ToolRun) { c.AllowUnknownEvents = true },
			kind:   terra.Protocol, reason: terra.ReasonForbiddenEvent, cents: rig.CallCents, complete: true,
		},
		{
			name:   "a request for another tool",
			script: rig.Faulty(rig.Happy, rig.Replace(rig.ToolCall, `{"id":0,"method":"item/tool/call","params":{`+rig.IDs+`,"callId":"c","tool":"other","arguments":{}}}`)),
			kind:   terra.Protocol, reason: terra.ReasonWrongTool, cents: rig.CallCents, complete: true,
		},
		{
			name:   "a request without arguments",
			script: rig.Faulty(rig.Happy, rig.Replace(rig.ToolCall, `{"id":0,"method":"item/tool/call","params":{`+rig.IDs+`,"callId":"c","tool":"report"}}`)),
			kind:   terra.Protocol, reason: terra.ReasonMalformedMessage, cents: rig.CallCents, complete: true,
		},
		{
			name: "invalid arguments without raw events", script: rig.WithoutRaw(rig.Rounds(rig.BadCall, rig.Done)),
			kind: terra.Protocol, reason: terra.ReasonInvalidArguments, cents: rig.CallCents, complete: true,
		},
		{
			name: "hidden calls without raw events", script: rig.WithoutRaw(rig.Rounds(fake.Call("exec", `{}`), fake.Call("exec", `{}`), rig.Hang)),
			kind: terra.Protocol, reason: terra.ReasonNoCall, cents: "0.478",
		},
		{
			name:   "more than eight rounds",
			script: rig.WithoutRaw(rig.Rounds(append(append([]fake.Round{rig.GoodCall}, slices.Repeat([]fake.Round{fake.Call("exec", `{}`)}, 8)...), rig.Hang)...)),
			kind:   terra.Protocol, reason: terra.ReasonTooManyRounds, cents: "2.151",
		},
		{
			name: "a response to no request", script: rig.Faulty(rig.Happy, rig.Replace("initialize", `{"id":77,"result":{}}`)),
			kind: terra.Protocol, reason: terra.ReasonOutOfScope, noEvent: true,
		},
		{
			name: "a turn that Codex refuses is free", script: rig.Faulty(rig.Rounds(rig.Hang), rig.Replace("turn/start", `{"id":$ID,"error":{"code":-1,"message":"no"}}`)),
			kind: terra.Protocol, reason: terra.ReasonRequestRefused, cents: "0", complete: true,
		},
		{
			name: "a configuration error is not quoted", script: rig.Faulty(rig.Happy, rig.Replace("config/read", `{"id":$ID,"error":{"code":-1,"message":"SECRET"}}`)),
			kind: terra.Protocol, reason: terra.ReasonRequestRefused, noEvent: true,
			check: func(t *testing.T, e *terra.Error) { rig.Lacks(t, "the error", e.Error(), "SECRET") },
		},
		{
			name: "a thread on another model", script: rig.Faulty(rig.Happy, rig.Replace("thread/start", `{"id":$ID,"result":{"thread":{"id":"$THREAD"},"model":"x"}}`)),
			kind: terra.Protocol, reason: terra.ReasonRerouted, noEvent: true,
		},
		{
			name: "a held frame of another thread", script: rig.Faulty(rig.Happy, rig.Insert("thread/start", rig.Notification("thread/started", `"thread":{"id":"other"}`))),
			kind: terra.Protocol, reason: terra.ReasonOutOfScope, noEvent: true,
		},
		{
			name: "a held frame of another turn", script: rig.Faulty(rig.Happy, rig.Insert("turn/start", rig.Notification("turn/started", `"threadId":"$THREAD","turn":{"id":"other"}`))),
			kind: terra.Protocol, reason: terra.ReasonOutOfScope, cents: rig.CallCents, complete: true,
		},
		{
			name:   "usage of another turn is not billed",
			script: rig.Faulty(rig.Happy, rig.Insert(rig.ToolCall, strings.Replace(rig.Update(rig.Done.Usage, rig.Done.Usage), "$TURN", "other", 1))),
			kind:   terra.Protocol, reason: terra.ReasonOutOfScope, cents: rig.CallCents, complete: true,
		},
		{
			name: "a delta that names no turn", script: rig.Faulty(rig.Happy, rig.Insert(rig.ToolCall, rig.Notification("item/agentMessage/delta", `"threadId":"$THREAD"`))),
			kind: terra.Protocol, reason: terra.ReasonOutOfScope, cents: rig.CallCents, complete: true,
		},
		{
			name: "too much to hold", script: rig.Faulty(rig.Happy, fake.Fault{
				At: "thread/start", Action: fake.Insert, Times: 5,
				Text: rig.Notification("warning", `"threadId":"$THREAD","message":"`+strings.Repeat("x", 7<<20)+`"`),
			}),
			kind: terra.Protocol, reason: terra.ReasonMessageTooLarge, noEvent: true,
		},
		{
			name: "a line over 8 MiB", script: rig.Faulty(rig.Happy, rig.Insert(rig.ToolCall, paddedLine(8<<20+1))),
			kind: terra.Protocol, reason: terra.ReasonMessageTooLarge, cents: rig.CallCents, complete: true,
		},
		{
			name: "a line that is not JSON", script: rig.Faulty(rig.Happy, rig.Insert(rig.ToolCall, "SECRET")),
			kind: terra.Protocol, reason: terra.ReasonMalformedMessage, cents: rig.CallCents, complete: true,
			check: func(t *testing.T, e *terra.Error) { rig.Lacks(t, "the error", e.Error(), "SECRET") },
		},
		{
			name: "totals that fall", script: rig.Faulty(rig.Happy, rig.Second(rig.Replace(rig.UsageUpdate, rig.Update(fake.Usage{Input: 5}, fake.Usage{Input: 5})))),
			kind: terra.Protocol, reason: terra.ReasonInvalidUsage, cents: rig.CallCents,
		},
		{
			name:   "a last round that is not the growth",
			script: rig.Faulty(rig.Happy, rig.Second(rig.Replace(rig.UsageUpdate, rig.Update(fake.Usage{Input: 2100, Cached: 1200, CacheWrite: 300, Output: 55, Reasoning: 20}, rig.GoodCall.Usage)))),
			kind:   terra.Protocol, reason: terra.ReasonInvalidUsage, cents: rig.CallCents,
		},
		{
			name:   "an interrupted turn",
			script: rig.Faulty(rig.Happy, rig.Replace("turn/completed", rig.Notification("turn/completed", `"threadId":"$THREAD","turn":{"id":"$TURN","status":"interrupted"}`))),
			kind:   terra.Protocol, reason: terra.ReasonInterrupted, cents: rig.HappyCents,
		},
	}
}

var processScenarios = []scenario{
	{
		name: "a missing executable", script: rig.Faulty(rig.Happy, fake.Fault{}),
		adjust: func(c *terra.Config, _ *terra.ToolRun) { c.Executable = "./no-such-codex" },
		kind:   terra.Unavailable, reason: terra.ReasonStartFailed, noEvent: true, check: says("no-such-codex"),
	},
	{
		name: "a missing working directory", script: rig.Faulty(rig.Happy, fake.Fault{}),
		adjust: func(c *terra.Config, _ *terra.ToolRun) { c.WorkingDirectory += "/gone" },
		kind:   terra.Unavailable, reason: terra.ReasonStartFailed, noEvent: true, check: says("working directory"),
	},
	{
		name: "a crash at the start", script: rig.Faulty(rig.Happy, fake.Fault{Text: strings.Repeat("noise\n", 50_000) + "\x1b[31mbad config\x1b[0m"}),
		kind: terra.Unavailable, reason: terra.ReasonProcessFailed, noEvent: true,
		check: func(t *testing.T, e *terra.Error) {
			if !strings.HasSuffix(e.Stderr, "noise\nbad config") || len(e.Stderr) > 2048 {
				t.Errorf("stderr = %q", e.Stderr)
			}
			rig.Contains(t, "the error", e.Error(), "exit status 1", "bad config")
		},
	},
	{
		name: "a crash after the first round", script: rig.Faulty(rig.Happy, fake.Fault{At: "account/rateLimits/updated"}),
		kind: terra.Unavailable, reason: terra.ReasonProcessFailed, cents: rig.CallCents,
	},
	{
		name: "a last line cut off", script: rig.Faulty(rig.Happy, fake.Fault{At: "turn/completed", Action: fake.Cut}),
		kind: terra.Unavailable, reason: terra.ReasonProcessFailed, cents: rig.HappyCents,
	},
	{
		name: "a failed shutdown", script: rig.Faulty(rig.Happy, fake.Fault{At: "exit"}),
		kind: terra.Unavailable, reason: terra.ReasonProcessFailed, cents: rig.HappyCents, complete: true, atExit: true,
	},
	{
		name: "an error outranks a failed shutdown", script: rig.Faulty(rig.Rounds(rig.Done), fake.Fault{At: "exit"}),
		kind: terra.Protocol, reason: terra.ReasonNoCall, cents: rig.DoneCents, complete: true,
	},
	{name: "a process that will not exit is killed", script: rig.Faulty(rig.Happy, fake.Fault{At: "exit", Action: fake.Freeze}), cents: rig.HappyCents},
	{
		name: "the timeout covers shutdown", script: rig.Faulty(rig.Happy, fake.Fault{At: "exit", Action: fake.Freeze}), expires: shuttingDown,
		kind: terra.Timeout, reason: terra.ReasonTimeout, cents: rig.HappyCents, complete: true, atExit: true, check: says("shutting down"),
	},
	{
		name: "an error outranks a timeout in shutdown", script: rig.Faulty(rig.Rounds(rig.Done), fake.Fault{At: "exit", Action: fake.Freeze}), expires: shuttingDown,
		kind: terra.Protocol, reason: terra.ReasonNoCall, cents: rig.DoneCents, complete: true,
	},
	{
		name: "the timeout covers startup", script: rig.Faulty(rig.Happy, fake.Fault{Action: fake.Freeze}), adjust: shortTimeout,
		kind: terra.Timeout, reason: terra.ReasonTimeout, noEvent: true,
	},
	{
		name:   "a turn/start that is not written whole is not billed",
		script: rig.Faulty(rig.Happy, fake.Fault{At: "thread/start", Action: fake.Freeze, Text: `{"id":$ID,"result":{"thread":{"id":"$THREAD"}}}`}),
		adjust: func(_ *terra.Config, r *terra.ToolRun) { r.Input = strings.Repeat("x", 1<<20) }, expires: soonAfter("approvalsReviewer"),
		kind: terra.Timeout, reason: terra.ReasonTimeout, noEvent: true,
	},
	{
		name: "a timeout names the last retry", script: rig.WithoutRaw(rig.Rounds(fake.Round{Failure: fake.StreamCut}, rig.Hang)), expires: soonAfter("willRetry"),
		kind: terra.Timeout, reason: terra.ReasonTimeout, check: says("stream disconnected"),
	},
	{
		name: "a panic in the log handler", script: rig.Faulty(rig.Happy, rig.Insert(rig.ToolCall, rig.Notification("new/thing", rig.IDs))),
		adjust: func(c *terra.Config, _ *terra.ToolRun) {
			c.AllowUnknownEvents = true
			c.Logger = slog.New(panicky{slog.DiscardHandler})
		},
		cents: rig.HappyCents,
	},
}

// panicky is a log handler that panics at the warning about an unknown event.
type panicky struct{ slog.Handler }

func (panicky) Enabled(context.Context, slog.Level) bool { return true }
func (p panicky) WithAttrs([]slog.Attr) slog.Handler     { return p }
func (panicky) Handle(_ context.Context, r slog.Record) error {
	if strings.Contains(r.Message, "unknown event") {
		panic("the handler broke")
	}
	return nil
}

func TestScenarios(t *testing.T) {
	t.Parallel()
	for _, s := range slices.Concat(modelScenarios, providerScenarios, wireScenarios(), processScenarios) {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			if s.script.Faults == nil && !s.script.NoRawEvents {
				rig.Everywhere(t, s.run)
			} else {
				rig.AloneAndPooled(t, rig.OnFake, s.run)
			}
		})
	}
}

func (s scenario) run(t *testing.T, on rig.Backend) {
	r := on(t, s.script)
	r.Needs(s.needs)
	run := rig.Report
	run.Labels = map[string]string{"tenant": "acme"}
	if s.adjust != nil {
		s.adjust(&r.Config, &run)
	}
	if s.atExit && r.Pool != nil {
		s.kind = 0
		s.reason = ""
	}
	ctx, expire := rig.Expirable(t)
	if s.expires != nil {
		rig.When(t, func() bool { return s.expires(r) }, expire)
	}
	result, err := r.Client().Run(ctx, run)

	usage := result.Usage
	bill := &result.Bill
	threadID := result.ThreadID
	turnID := result.TurnID
	if s.kind == 0 {
		if err != nil {
			t.Fatal(err)
		}
		testenv.Equal(t, "arguments", string(result.Arguments), `{"city":"Oslo"}`)
		testenv.Equal(t, "the IDs are set", threadID != "" && turnID != "", true)
	} else {
		e := rig.WantError(t, err, s.kind, s.reason)
		usage = e.Usage
		bill = e.Bill
		threadID = e.ThreadID
		turnID = e.TurnID
		testenv.Equal(t, "errors.Is DeadlineExceeded", errors.Is(err, context.DeadlineExceeded), s.kind == terra.Timeout)
		if s.check != nil {
			s.check(t, e)
		}
	}
	testenv.Equal(t, "cents", rig.Cents(usage), s.cents)
	if r.Provider != nil && s.requests != 0 {
		testenv.Equal(t, "provider requests", len(r.Provider.Requests()), s.requests)
	}
	if s.noEvent {
		testenv.Equal(t, "events", len(r.Ledger.Events()), 0)
		testenv.Equal(t, "the error's bill", bill, nil)
		return
	}

	event := r.Bill()
	testenv.Equal(t, "event", fmt.Sprint(event.ID, event.Source, event.Operation, event.ThreadID, event.TurnID, event.Labels),
		fmt.Sprint(bill.ID, "gpt-5.6-terra", "run tool", threadID, turnID, run.Labels))
	testenv.Equal(t, "the event's cents", rig.Cents(event.Usage), s.cents)
	testenv.Equal(t, "outcome", event.Outcome, cmp.Or(string(s.reason), ledger.OutcomeOK))
	if !s.orPartial || event.Completeness != ledger.Partial {
		testenv.Equal(t, "completeness", event.Completeness, s.completeness())
	}
	if r.Provider != nil && event.Completeness == ledger.Complete {
		testenv.Equal(t, "the rounds of a complete bill", fmt.Sprint(event.Rounds), fmt.Sprint(rig.Charged(r.Provider.Exchanges())))
	}
}

func inSecondRound(r *rig.Rig) bool {
	if r.Provider != nil {
		return len(r.Provider.Requests()) == 2
	}
	sessions := r.Server.Sessions()
	return len(sessions) > 0 && rig.Having(sessions[0].Sent, rig.UsageUpdate) > 0
}

func shuttingDown(r *rig.Rig) bool {
	sessions := r.Server.Sessions()
	return len(sessions) > 0 && sessions[0].InputEnded
}

// soonAfter gives the client a moment to act on a line of the fake's that has part.
func soonAfter(part string) func(*rig.Rig) bool {
	return func(r *rig.Rig) bool {
		sessions := r.Server.Sessions()
		if len(sessions) == 0 || rig.Having(sessions[0].Sent, part) == 0 {
			return false
		}
		time.Sleep(time.Second)
		return true
	}
}

func (s scenario) completeness() ledger.Completeness {
	switch {
	case s.cents == "":
		return ledger.Unknown
	case s.complete, s.kind == 0 && !s.partial:
		return ledger.Complete
	default:
		return ledger.Partial
	}
}

func TestConstructionCanary(t *testing.T) {
	path := strings.Repeat("p", 4095)
	config := terra.Config{Ledger: ledger.New(), Executable: path, WorkingDirectory: path, Timeout: time.Second}
	start := time.Now()
	for range 10_000 {
		if _, err := terra.New(config); err != nil {
			t.Fatal(err)
		}
	}
	if took := time.Since(start); took >= time.Second {
		t.Errorf("10,000 clients took %v", took)
	}
}

func TestRunCanary(t *testing.T) {
	r := rig.OnFake(t, rig.Happy)
	run := rig.Report
	run.Input = strings.Repeat("x", 64<<10)
	start := time.Now()
	r.MustRun(run)
	if took := time.Since(start); took >= 5*time.Second {
		t.Errorf("the run took %v", took)
	}
}
