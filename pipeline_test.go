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
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

// A scenario is a whole run and what must come of it. One without faults can be
// caused by a provider, and runs on the real Codex as well.
type scenario struct {
	name   string
	script fake.Script
	adjust func(*terra.Config, *terra.ToolRun)

	kind     terra.Kind // zero for success
	reason   terra.Reason
	noEvent  bool
	cents    string // empty for unknown
	partial  bool   // in a success; a failure before the turn's end always is
	complete bool   // in a failure
	requests int    // if not zero, how many the provider must get
	check    func(*testing.T, *terra.Error)
}

const (
	usageUpdate = "thread/tokenUsage/updated"
	toolCall    = "item/tool/call"
	ids         = `"threadId":"$THREAD","turnId":"$TURN"`
)

func insert(at, line string) fake.Fault { return fake.Fault{At: at, Action: fake.Insert, Text: line} }
func replace(at, line string) fake.Fault {
	return fake.Fault{At: at, Action: fake.Replace, Text: line}
}
func postpone(at string) fake.Fault { return fake.Fault{At: at, Action: fake.Postpone} }

func second(f fake.Fault) fake.Fault {
	f.Skip = 1
	return f
}

func notification(method, params string) string {
	return fmt.Sprintf(`{"method":%q,"params":{%s}}`, method, params)
}

func counts(u fake.Usage) string {
	return fmt.Sprintf(`{"inputTokens":%d,"cachedInputTokens":%d,"cacheWriteInputTokens":%d,"outputTokens":%d,"reasoningOutputTokens":%d,"totalTokens":%d}`,
		u.Input, u.Cached, u.CacheWrite, u.Output, u.Reasoning, u.Input+u.Output)
}

func update(total, last fake.Usage) string {
	return notification(usageUpdate, ids+`,"tokenUsage":{"total":`+counts(total)+`,"last":`+counts(last)+`}`)
}

func using(r fake.Round, u fake.Usage) fake.Round {
	r.Usage = u
	return r
}

func failing(r fake.Round, f fake.Failure) fake.Round {
	r.Failure = f
	return r
}

func nested(levels int) fake.Round {
	return fake.Call("report", `{"city":`+strings.Repeat("[", levels-1)+strings.Repeat("]", levels-1)+`}`)
}

func withoutRaw(script fake.Script) fake.Script {
	script.NoRawEvents = true
	return script
}

// paddedLine returns a harmless line of exactly size bytes.
func paddedLine(size int) string {
	empty := notification("warning", `"message":""`)
	return notification("warning", `"message":"`+strings.Repeat("x", size-len(empty))+`"`)
}

func shortTimeout(c *terra.Config, _ *terra.ToolRun)  { c.Timeout = 1500 * time.Millisecond }
func threeAttempts(_ *terra.Config, r *terra.ToolRun) { r.Attempts = 3 }

func says(parts ...string) func(*testing.T, *terra.Error) {
	return func(t *testing.T, e *terra.Error) {
		t.Helper()
		contains(t, "the error", e.Error(), parts...)
	}
}

var modelScenarios = []scenario{
	{name: "one valid call", script: happy, cents: happyCents, requests: 2},
	{name: "prose around the call is discarded", cents: happyCents, script: rounds(fake.Round{
		Messages: []fake.Message{{Text: "Let me see.", Commentary: true}}, Calls: goodCall.Calls, Usage: goodCall.Usage,
	}, done)},
	{
		name: "each round has its own tier", cents: "163.2004",
		script: rounds(using(goodCall, fake.Usage{Input: 272_000}), using(done, fake.Usage{Input: 272_001})),
	},
	{
		name: "no call", script: rounds(done),
		kind: terra.Protocol, reason: terra.ReasonNoCall, cents: doneCents, complete: true,
	},
	{
		name:   "two calls in a round",
		script: rounds(fake.Round{Calls: append(goodCall.Calls, goodCall.Calls...), Usage: goodCall.Usage}, done),
		kind:   terra.Protocol, reason: terra.ReasonSeveralCalls, cents: callCents,
	},
	{
		name: "a second call in the next round", script: rounds(goodCall, goodCall, done),
		kind: terra.Protocol, reason: terra.ReasonSeveralCalls, cents: "0.478", requests: 2,
	},
	{
		name: "invalid arguments buy no second round", script: rounds(badCall, done),
		kind: terra.Protocol, reason: terra.ReasonInvalidArguments, cents: callCents, requests: 1,
		check: func(t *testing.T, e *terra.Error) {
			testenv.Equal(t, "arguments", string(e.Arguments), `{"city":7}`)
			testenv.Equal(t, "violations", fmt.Sprint(e.Violations), "[{/city type got number, want string}]")
		},
	},
	{
		name: "a number that would panic the validator", script: rounds(fake.Call("report", `{"city":1e999999999}`), hang),
		kind: terra.Protocol, reason: terra.ReasonInvalidArguments, cents: callCents, check: says("exponent"),
	},
	{
		name: "arguments that are not JSON", script: rounds(fake.Call("report", `{"city":`), hang),
		kind: terra.Protocol, reason: terra.ReasonInvalidArguments, cents: callCents,
		check: func(t *testing.T, e *terra.Error) { testenv.Equal(t, "arguments", string(e.Arguments), `{"city":`) },
	},
	{
		name: "arguments too deep for Codex", script: rounds(nested(128), hang),
		kind: terra.Protocol, reason: terra.ReasonInvalidArguments, cents: callCents, check: says("too deep"),
	},
	{
		name: "the deepest that it reads", script: rounds(nested(127), hang),
		kind: terra.Protocol, reason: terra.ReasonInvalidArguments, cents: callCents, check: says(`"type" fails`),
	},
	{
		name: "an unknown tool", script: rounds(fake.Call("exec", `{}`), hang),
		kind: terra.Protocol, reason: terra.ReasonWrongTool, cents: callCents,
	},
	{
		name: "a repair is billed with all its rounds", script: rounds(badCall, badCall, goodCall, done),
		adjust: threeAttempts, cents: "0.763", requests: 4,
	},
	{
		name: "broken JSON is repaired too", script: rounds(fake.Call("report", `{`), goodCall, done),
		adjust: threeAttempts, cents: "0.524", requests: 3,
	},
	{
		name: "repair stops at its last attempt", script: rounds(badCall, badCall, badCall, goodCall, done), adjust: threeAttempts,
		kind: terra.Protocol, reason: terra.ReasonInvalidArguments, cents: "0.717", requests: 3,
	},
	{
		name: "the model gives up on a repair", script: rounds(badCall, done), adjust: threeAttempts,
		kind: terra.Protocol, reason: terra.ReasonInvalidArguments, cents: happyCents, complete: true,
	},
}

var providerScenarios = []scenario{
	{
		name: "a reroute", script: rounds(fake.Round{Calls: goodCall.Calls, Usage: goodCall.Usage, Rerouted: "gpt-5.2"}, done),
		kind: terra.Protocol, reason: terra.ReasonRerouted, cents: callCents, requests: 1, check: says("gpt-5.2"),
	},
	{
		name: "unauthorized", script: rounds(fake.Round{Failure: fake.Unauthorized}),
		kind: terra.Protocol, reason: terra.ReasonUnauthorized,
		check: func(t *testing.T, e *terra.Error) { testenv.Equal(t, "status", e.HTTPStatus, 401) },
	},
	{
		name: "the usage limit", script: rounds(fake.Round{Failure: fake.UsageLimit}),
		kind: terra.Protocol, reason: terra.ReasonUsageLimit,
		check: func(t *testing.T, e *terra.Error) {
			testenv.Equal(t, "code", e.ProviderCode, "usageLimitExceeded")
			testenv.Equal(t, "reset", e.ResetsAt.Unix(), fake.ResetsAt)
		},
	},
	{name: "a rate limit", script: rounds(fake.Round{Failure: fake.RateLimit}), kind: terra.Protocol, reason: terra.ReasonRateLimit},
	{name: "an overload", script: rounds(fake.Round{Failure: fake.Overloaded}), kind: terra.Protocol, reason: terra.ReasonProviderUnavailable},
	{
		name: "a server error keeps the first round", script: rounds(goodCall, fake.Round{Failure: fake.ServerError}),
		kind: terra.Protocol, reason: terra.ReasonProviderUnavailable, cents: callCents,
		check: func(t *testing.T, e *terra.Error) {
			testenv.Equal(t, "arguments", string(e.Arguments), `{"city":"Oslo"}`)
		},
	},
	{
		name: "context overflow outranks the reset totals", script: rounds(goodCall, fake.Round{Failure: fake.ContextExceeded}),
		kind: terra.Protocol, reason: terra.ReasonContextExceeded, cents: callCents,
	},
	{
		name: "an incomplete response outranks its odd update", script: rounds(goodCall, failing(done, fake.Incomplete)),
		kind: terra.Protocol, reason: terra.ReasonTurnFailed, cents: callCents,
	},
	{
		name: "a stream cut after the call", script: rounds(failing(goodCall, fake.StreamCut), done),
		kind: terra.Protocol, reason: terra.ReasonMissingUsage, cents: doneCents,
	},
	{
		name:   "a retried last round succeeds with a partial bill",
		script: rounds(goodCall, failing(done, fake.StreamCut), done), cents: happyCents, partial: true,
	},
	{
		name: "no terminal usage", script: rounds(goodCall, using(done, fake.Usage{})),
		kind: terra.Protocol, reason: terra.ReasonMissingUsage, cents: callCents,
	},
	{
		name: "negative usage", script: rounds(goodCall, using(done, fake.Usage{Input: -5, Output: 1})),
		kind: terra.Protocol, reason: terra.ReasonInvalidUsage, cents: callCents,
	},
	{
		name: "more cached than input", script: rounds(goodCall, using(done, fake.Usage{Input: 10, Cached: 11})),
		kind: terra.Protocol, reason: terra.ReasonInvalidUsage, cents: callCents,
	},
	{
		name: "a provider that hangs", script: rounds(goodCall, hang),
		adjust: func(c *terra.Config, _ *terra.ToolRun) { c.Timeout = 4 * time.Second },
		kind:   terra.Timeout, reason: terra.ReasonTimeout, cents: callCents,
	},
}

// wireScenarios is a function so that its long lines do not stay on the heap.
func wireScenarios() []scenario {
	return []scenario{
		{name: "events before the thread response", script: faulty(happy, postpone("thread/start")), cents: happyCents},
		{name: "the call before the turn response", script: faulty(happy, postpone("turn/start")), cents: happyCents},
		{name: "responses out of order", script: faulty(happy, postpone("config/read")), cents: happyCents},
		{name: "no raw events", script: withoutRaw(happy), cents: happyCents},
		{
			name: "the first update before the call", cents: happyCents,
			script: faulty(withoutRaw(happy), insert(toolCall, update(goodCall.Usage, goodCall.Usage)), replace(usageUpdate, "")),
		},
		{
			name: "a hidden round is no terminal usage", script: withoutRaw(rounds(fake.Call("exec", `{}`), goodCall, using(done, fake.Usage{}))),
			kind: terra.Protocol, reason: terra.ReasonMissingUsage, cents: "0.478",
		},
		{name: "a repeat with another last", script: faulty(happy, insert("account/rateLimits/updated", update(goodCall.Usage, fake.Usage{}))), cents: happyCents},
		{name: "blank lines and CRLF", script: faulty(happy, insert("turn/started", "\n \r\n"+paddedLine(80)+"\r")), cents: happyCents},
		{name: "a line of exactly 8 MiB", script: faulty(happy, insert("turn/started", paddedLine(8<<20))), cents: happyCents},
		{name: "unknown fields", script: faulty(happy, insert("turn/started", `{"method":"warning","new":1,"params":{"new":[]}}`)), cents: happyCents},
		{
			name: "an unknown event, allowed", script: faulty(happy, insert("turn/started", notification("new/thing", ids))),
			adjust: func(c *terra.Config, _ *terra.ToolRun) { c.AllowUnknownEvents = true }, cents: happyCents,
		},
		{
			name: "an unknown event", script: faulty(happy, insert(toolCall, notification("new/thing", ids))),
			kind: terra.Protocol, reason: terra.ReasonUnknownEvent, cents: callCents, check: says("new/thing", "AllowUnknownEvents"),
		},
		{
			name: "a forbidden event before the turn", script: faulty(happy, insert("thread/start", notification("mcpServer/startupStatus/updated", ""))),
			kind: terra.Protocol, reason: terra.ReasonForbiddenEvent, noEvent: true,
		},
		{
			name: "a built-in tool", script: faulty(happy, insert(toolCall, notification("item/started", ids+`,"item":{"type":"commandExecution"}`))),
			adjust: func(c *terra.Config, _ *terra.ToolRun) { c.AllowUnknownEvents = true },
			kind:   terra.Protocol, reason: terra.ReasonForbiddenEvent, cents: callCents,
		},
		{
			name: "an unexpected request", script: faulty(happy, insert(toolCall, `{"id":9,"method":"item/fileChange/requestApproval","params":{}}`)),
			adjust: func(c *terra.Config, _ *terra.ToolRun) { c.AllowUnknownEvents = true },
			kind:   terra.Protocol, reason: terra.ReasonForbiddenEvent, cents: callCents,
		},
		{
			name:   "a request for another tool",
			script: faulty(happy, replace(toolCall, `{"id":0,"method":"item/tool/call","params":{`+ids+`,"callId":"c","tool":"other","arguments":{}}}`)),
			kind:   terra.Protocol, reason: terra.ReasonWrongTool, cents: callCents,
		},
		{
			name:   "a request without arguments",
			script: faulty(happy, replace(toolCall, `{"id":0,"method":"item/tool/call","params":{`+ids+`,"callId":"c","tool":"report"}}`)),
			kind:   terra.Protocol, reason: terra.ReasonMalformedMessage, cents: callCents,
		},
		{
			name: "invalid arguments without raw events", script: withoutRaw(rounds(badCall, done)),
			kind: terra.Protocol, reason: terra.ReasonInvalidArguments, cents: callCents,
		},
		{
			name: "hidden calls without raw events", script: withoutRaw(rounds(fake.Call("exec", `{}`), fake.Call("exec", `{}`), hang)),
			kind: terra.Protocol, reason: terra.ReasonNoCall, cents: "0.478",
		},
		{
			name:   "more than eight rounds",
			script: withoutRaw(rounds(append(append([]fake.Round{goodCall}, slices.Repeat([]fake.Round{fake.Call("exec", `{}`)}, 8)...), hang)...)),
			kind:   terra.Protocol, reason: terra.ReasonTooManyRounds, cents: "2.151",
		},
		{
			name: "a response to no request", script: faulty(happy, replace("initialize", `{"id":77,"result":{}}`)),
			kind: terra.Protocol, reason: terra.ReasonOutOfScope, noEvent: true,
		},
		{
			name: "a refused turn is billed as unknown", script: faulty(rounds(hang), replace("turn/start", `{"id":5,"error":{"code":-1,"message":"no"}}`)),
			kind: terra.Protocol, reason: terra.ReasonRequestRefused,
		},
		{
			name: "a configuration error is not quoted", script: faulty(happy, replace("config/read", `{"id":2,"error":{"code":-1,"message":"SECRET"}}`)),
			kind: terra.Protocol, reason: terra.ReasonRequestRefused, noEvent: true,
			check: func(t *testing.T, e *terra.Error) { lacks(t, "the error", e.Error(), "SECRET") },
		},
		{
			name: "a thread on another model", script: faulty(happy, replace("thread/start", `{"id":4,"result":{"thread":{"id":"$THREAD"},"model":"x"}}`)),
			kind: terra.Protocol, reason: terra.ReasonRerouted, noEvent: true,
		},
		{
			name: "a held frame of another thread", script: faulty(happy, insert("thread/start", notification("thread/started", `"thread":{"id":"other"}`))),
			kind: terra.Protocol, reason: terra.ReasonOutOfScope, noEvent: true,
		},
		{
			name: "a held frame of another turn", script: faulty(happy, insert("turn/start", notification("turn/started", `"threadId":"$THREAD","turn":{"id":"other"}`))),
			kind: terra.Protocol, reason: terra.ReasonOutOfScope, cents: callCents,
		},
		{
			name:   "usage of another turn is not billed",
			script: faulty(happy, insert(toolCall, strings.Replace(update(done.Usage, done.Usage), "$TURN", "other", 1))),
			kind:   terra.Protocol, reason: terra.ReasonOutOfScope, cents: callCents,
		},
		{
			name: "a delta that names no turn", script: faulty(happy, insert(toolCall, notification("item/agentMessage/delta", `"threadId":"$THREAD"`))),
			kind: terra.Protocol, reason: terra.ReasonOutOfScope, cents: callCents,
		},
		{
			name: "too much to hold", script: faulty(happy, fake.Fault{
				At: "thread/start", Action: fake.Insert, Times: 5,
				Text: notification("warning", `"threadId":"$THREAD","message":"`+strings.Repeat("x", 7<<20)+`"`),
			}),
			kind: terra.Protocol, reason: terra.ReasonMessageTooLarge, noEvent: true,
		},
		{
			name: "a line over 8 MiB", script: faulty(happy, insert(toolCall, paddedLine(8<<20+1))),
			kind: terra.Protocol, reason: terra.ReasonMessageTooLarge, cents: callCents,
		},
		{
			name: "a line that is not JSON", script: faulty(happy, insert(toolCall, "SECRET")),
			kind: terra.Protocol, reason: terra.ReasonMalformedMessage, cents: callCents,
			check: func(t *testing.T, e *terra.Error) { lacks(t, "the error", e.Error(), "SECRET") },
		},
		{
			name: "totals that fall", script: faulty(happy, second(replace(usageUpdate, update(fake.Usage{Input: 5}, fake.Usage{Input: 5})))),
			kind: terra.Protocol, reason: terra.ReasonInvalidUsage, cents: callCents,
		},
		{
			name:   "a last round that is not the growth",
			script: faulty(happy, second(replace(usageUpdate, update(fake.Usage{Input: 2100, Cached: 1200, CacheWrite: 300, Output: 55, Reasoning: 20}, goodCall.Usage)))),
			kind:   terra.Protocol, reason: terra.ReasonInvalidUsage, cents: callCents,
		},
		{
			name:   "an interrupted turn",
			script: faulty(happy, replace("turn/completed", notification("turn/completed", `"threadId":"$THREAD","turn":{"id":"$TURN","status":"interrupted"}`))),
			kind:   terra.Protocol, reason: terra.ReasonInterrupted, cents: happyCents,
		},
	}
}

var processScenarios = []scenario{
	{
		name: "a missing executable", script: faulty(happy, fake.Fault{}),
		adjust: func(c *terra.Config, _ *terra.ToolRun) { c.Executable = "./no-such-codex" },
		kind:   terra.Unavailable, reason: terra.ReasonStartFailed, noEvent: true, check: says("no-such-codex"),
	},
	{
		name: "a missing working directory", script: faulty(happy, fake.Fault{}),
		adjust: func(c *terra.Config, _ *terra.ToolRun) { c.WorkingDirectory += "/gone" },
		kind:   terra.Unavailable, reason: terra.ReasonStartFailed, noEvent: true, check: says("working directory"),
	},
	{
		name: "a crash at the start", script: faulty(happy, fake.Fault{Text: strings.Repeat("noise\n", 50_000) + "\x1b[31mbad config\x1b[0m"}),
		kind: terra.Unavailable, reason: terra.ReasonProcessFailed, noEvent: true,
		check: func(t *testing.T, e *terra.Error) {
			if !strings.HasSuffix(e.Stderr, "noise\nbad config") || len(e.Stderr) > 2048 {
				t.Errorf("stderr = %q", e.Stderr)
			}
			contains(t, "the error", e.Error(), "exit status 1", "bad config")
		},
	},
	{
		name: "a crash after the first round", script: faulty(happy, fake.Fault{At: "account/rateLimits/updated"}),
		kind: terra.Unavailable, reason: terra.ReasonProcessFailed, cents: callCents,
	},
	{
		name: "a last line cut off", script: faulty(happy, fake.Fault{At: "turn/completed", Action: fake.Cut}),
		kind: terra.Unavailable, reason: terra.ReasonProcessFailed, cents: happyCents,
	},
	{
		name: "a failed shutdown", script: faulty(happy, fake.Fault{At: "exit"}),
		kind: terra.Unavailable, reason: terra.ReasonProcessFailed, cents: happyCents, complete: true,
	},
	{
		name: "an error outranks a failed shutdown", script: faulty(rounds(done), fake.Fault{At: "exit"}),
		kind: terra.Protocol, reason: terra.ReasonNoCall, cents: doneCents, complete: true,
	},
	{name: "a process that will not exit is killed", script: faulty(happy, fake.Fault{At: "exit", Action: fake.Freeze}), cents: happyCents},
	{
		name: "the timeout covers shutdown", script: faulty(happy, fake.Fault{At: "exit", Action: fake.Freeze}), adjust: shortTimeout,
		kind: terra.Timeout, reason: terra.ReasonTimeout, cents: happyCents, complete: true, check: says("shutting down"),
	},
	{
		name: "an error outranks a timeout in shutdown", script: faulty(rounds(done), fake.Fault{At: "exit", Action: fake.Freeze}), adjust: shortTimeout,
		kind: terra.Protocol, reason: terra.ReasonNoCall, cents: doneCents, complete: true,
	},
	{
		name: "the timeout covers startup", script: faulty(happy, fake.Fault{Action: fake.Freeze}), adjust: shortTimeout,
		kind: terra.Timeout, reason: terra.ReasonTimeout, noEvent: true,
	},
	{
		name:   "a turn/start that is not written whole is not billed",
		script: faulty(happy, fake.Fault{At: "thread/start", Action: fake.Freeze, Text: `{"id":4,"result":{"thread":{"id":"$THREAD"}}}`}),
		adjust: func(c *terra.Config, r *terra.ToolRun) { shortTimeout(c, r); r.Input = strings.Repeat("x", 1<<20) },
		kind:   terra.Timeout, reason: terra.ReasonTimeout, noEvent: true,
	},
	{
		name: "a timeout names the last retry", script: withoutRaw(rounds(fake.Round{Failure: fake.StreamCut}, hang)), adjust: shortTimeout,
		kind: terra.Timeout, reason: terra.ReasonTimeout, check: says("stream disconnected"),
	},
	{
		name: "a panic in a stage", script: faulty(happy, insert(toolCall, notification("new/thing", ids))),
		adjust: func(c *terra.Config, _ *terra.ToolRun) {
			c.AllowUnknownEvents, c.Logger = true, slog.New(panicky{slog.DiscardHandler})
		},
		kind: terra.Unavailable, reason: terra.ReasonInternal, cents: callCents,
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
	for _, s := range slices.Concat(modelScenarios, providerScenarios, wireScenarios(), processScenarios) {
		t.Run(s.name, func(t *testing.T) {
			if s.script.Faults == nil && !s.script.NoRawEvents {
				onBoth(t, s.run)
			} else {
				s.run(t, onFake)
			}
		})
	}
}

func (s scenario) run(t *testing.T, on backend) {
	noLeaks(t)
	r, run := on(t, s.script), report
	run.Labels = map[string]string{"tenant": "acme"}
	if s.adjust != nil {
		s.adjust(&r.Config, &run)
	}
	result, err := r.client().Run(t.Context(), run)

	usage, bill, threadID, turnID := result.Usage, &result.Bill, result.ThreadID, result.TurnID
	if s.kind == 0 {
		if err != nil {
			t.Fatal(err)
		}
		testenv.Equal(t, "arguments", string(result.Arguments), `{"city":"Oslo"}`)
		testenv.Equal(t, "the IDs are set", threadID != "" && turnID != "", true)
	} else {
		e := wantError(t, err, s.kind, s.reason)
		usage, bill, threadID, turnID = e.Usage, e.Bill, e.ThreadID, e.TurnID
		testenv.Equal(t, "errors.Is DeadlineExceeded", errors.Is(err, context.DeadlineExceeded), s.kind == terra.Timeout)
		if s.check != nil {
			s.check(t, e)
		}
	}
	testenv.Equal(t, "cents", cents(usage), s.cents)
	if r.provider != nil && s.requests != 0 {
		testenv.Equal(t, "provider requests", len(r.provider.Requests()), s.requests)
	}
	if s.noEvent {
		testenv.Equal(t, "events", len(r.Ledger.Events()), 0)
		testenv.Equal(t, "the error's bill", bill, nil)
		return
	}

	event := r.bill()
	testenv.Equal(t, "event", fmt.Sprint(event.ID, event.Source, event.Operation, event.ThreadID, event.TurnID, event.Labels),
		fmt.Sprint(bill.ID, "gpt-5.6-terra", "run tool", threadID, turnID, run.Labels))
	testenv.Equal(t, "the event's cents", cents(event.Usage), s.cents)
	testenv.Equal(t, "outcome", event.Outcome, cmp.Or(string(s.reason), ledger.OutcomeOK))
	testenv.Equal(t, "completeness", event.Completeness, s.completeness())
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
	r, run := onFake(t, happy), report
	run.Input = strings.Repeat("x", 64<<10)
	start := time.Now()
	r.mustRun(run)
	if took := time.Since(start); took >= 5*time.Second {
		t.Errorf("the run took %v", took)
	}
}
