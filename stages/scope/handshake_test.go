package scope_test

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/scope"
)

const (
	malformed  = "FAIL malformed_message"
	outOfScope = "FAIL out_of_scope"
	inspection = "scope, > config/read, > configRequirements/read"
	turnStarts = "scope t, >> turn/start"
)

func TestTheGreeting(t *testing.T) {
	check(t, fresh(flow.Tool), map[string]claim{
		"comes first":         {msgs{begin}, "> initialize"},
		"is not answered yet": {msgs{greeting(tested)}, outOfScope},
	})
	check(t, fresh(flow.Tool).after(begin), map[string]claim{
		"a tested release":   {msgs{greeting(tested)}, "> initialized, " + inspection},
		"an untested one":    {msgs{greeting("terra/9.0.0")}, "> initialized, > experimentalFeature/list, " + inspection},
		"a second response":  {msgs{greeting(tested), greeting(tested)}, "> initialized, " + inspection + ", " + outOfScope},
		"an ID in quotes":    {msgs{&pipeline.Frame{ID: []byte(`"1"`), Result: []byte(`{}`)}}, outOfScope},
		"another shape":      {msgs{result(codex.InitializeID, `[]`)}, malformed},
		"a refusal":          {msgs{refusal(codex.InitializeID, "no")}, "FAIL request_refused"},
		"an unreadable one":  {msgs{&pipeline.Frame{ID: []byte("1"), Error: []byte(`"no"`)}}, malformed},
		"a null is no error": {msgs{&pipeline.Frame{ID: []byte("1"), Error: []byte("null"), Result: greeting(tested).Result}}, "> initialized, " + inspection},
	})
	check(t, fresh(flow.Greeting).after(begin), map[string]claim{
		"for a pool, opens no thread": {msgs{greeting(tested), plainConfig, noRequirements}, "> initialized, " + inspection + ", end"},
		"and keeps no process with a feature on": {
			msgs{greeting(tested), config(`"features":{"guardianv3":true}`), noRequirements}, "> initialized, " + inspection + ", scope, " + notLockedDown,
		},
	})
	check(t, warm(flow.Tool), map[string]claim{"is not repeated": {msgs{begin}, inspection + ", > skills/list"}})
}

func TestNoiseBeforeTheGreetingIsTheExecutables(t *testing.T) {
	blamed := func(s state, reason fault.Reason) bool {
		return errors.Is(last[*pipeline.Failure](t, s.feed(pipeline.Failf(reason, "failed"))).Cause, codex.ErrNoise)
	}
	testenv.Equal(t, "before it", blamed(fresh(flow.Tool), fault.MalformedMessage), true)
	testenv.Equal(t, "after it", blamed(warm(flow.Tool), fault.MalformedMessage), false)
	testenv.Equal(t, "another failure", blamed(fresh(flow.Tool), fault.ProcessFailed), false)
}

func TestTheThread(t *testing.T) {
	thread := func(members string) msgs { return msgs{result(codex.ThreadID, "{"+members+"}")} }
	refused := func(message string) msgs { return msgs{refusal(codex.ThreadID, message)} }
	check(t, warm(flow.Turn).opening(), map[string]claim{
		"opens":                       {msgs{threadOpen}, turnStarts},
		"need not name its model":     {thread(`"thread":{"id":"t"}`), turnStarts},
		"on another model":            {thread(`"thread":{"id":"t"},"model":"other"`), "FAIL rerouted"},
		"without an ID":               {thread(`"model":"m"`), malformed},
		"of another shape":            {thread(`"thread":{"id":"t"},"model":1`), malformed},
		"with instruction files":      {thread(`"thread":{"id":"t"},"instructionSources":["AGENTS.md"]`), "scope t, WARN, >> turn/start"},
		"a dead login":                {refused("Your access token could not be refreshed"), "FAIL unauthorized"},
		"no managed configuration":    {refused("failed to load cloud config bundle"), "FAIL provider_unavailable"},
		"a bad configuration":         {refused("failed to load configuration: x"), "FAIL invalid_config"},
		"a new one is never mislaid":  {refused("no rollout found"), "FAIL request_refused"},
		"a held failure precedes pay": {msgs{about("other", "", "thread/closed", `{}`), threadOpen}, "scope t, " + outOfScope + ", >> turn/start"},
	})
	check(t, warm(flow.Turn).resumed().opening(), map[string]claim{
		"is resumed":               {msgs{threadOpen}, "scope t, stored, >> turn/start"},
		"in another case":          {thread(`"thread":{"id":"T"}`), "scope T, stored, >> turn/start"},
		"is not the one asked for": {thread(`"thread":{"id":"other"}`), outOfScope},
		"is in use":                {refused("already has an active writer"), "FAIL thread_in_use"},
		"is not there":             {refused("no rollout found"), "FAIL thread_not_found"},
		"is no session":            {refused("invalid session id"), "FAIL thread_not_found"},
		"is no thread":             {refused("invalid thread id"), "FAIL thread_not_found"},
		"is refused otherwise":     {refused("no"), "FAIL request_refused"},
	})
}

func TestTheTurn(t *testing.T) {
	check(t, warm(flow.Turn).resumed().starting(), map[string]claim{
		"starts":           {msgs{turnOpen}, "scope t u"},
		"without an ID":    {msgs{result(codex.TurnID, `{}`)}, malformed},
		"of another shape": {msgs{result(codex.TurnID, `7`)}, malformed},
		"is refused":       {msgs{refusal(codex.TurnID, "active writer")}, "FAIL request_refused"},
	})
	s := warm(flow.Tool)
	s.policy.Effort = "low"
	contains(t, string(last[pipeline.Write](t, s.opening().feed(threadOpen)).Line), `"threadId":"t"`, `"text":"$skill"`, `"effort":"low"`)
}

func TestAProbe(t *testing.T) {
	check(t, warm(flow.Probe).starting(), map[string]claim{
		"reads the limits, and starts no turn": {
			msgs{harmless, result(codex.LimitsID, `{}`)}, "scope t, > account/rateLimits/read, scope t, end",
		},
	})
	found := func(response pipeline.Msg) string {
		f := last[pipeline.Scope](t, warm(flow.Probe).starting().feed(harmless, response)).Found
		text := fmt.Sprintf("%v, exhausted %v, dead %v", f.LockedDown, f.Exhausted, f.LoginDead)
		for _, l := range f.Limits {
			text += fmt.Sprintf("; %s %d%% %v %d", l.Name, l.UsedPercent, l.Window, max(l.ResetsAt.Unix(), -1))
		}
		return text
	}
	limits := func(members string) pipeline.Msg { return result(codex.LimitsID, `{"rateLimits":{`+members+`}}`) }
	const room, spent, dead = "true, exhausted false, dead false", "true, exhausted true, dead false", "true, exhausted false, dead true"
	for name, c := range map[string]struct {
		response pipeline.Msg
		want     string
	}{
		"room":           {limits(`"primary":{"usedPercent":99.5,"windowDurationMins":300,"resetsAt":7}`), room + "; primary 99% 5h0m0s 7"},
		"a full window":  {limits(`"secondary":{"usedPercent":100}`), spent + "; secondary 100% 0s -1"},
		"one of two":     {limits(`"primary":{"usedPercent":100},"secondary":{}`), spent + "; primary 100% 0s -1; secondary 0% 0s -1"},
		"credits":        {limits(`"primary":{"usedPercent":100},"credits":{"hasCredits":true}`), room + "; primary 100% 0s -1"},
		"a named limit":  {limits(`"rateLimitReachedType":"workspace","credits":{"hasCredits":true}`), spent},
		"a spending cap": {limits(`"spendControlReached":true`), spent},
		"no usage":       {result(codex.LimitsID, `{"ordinaryUsageAllowed":false}`), spent},
		"another shape":  {result(codex.LimitsID, `[]`), room},
		"an API key":     {refusal(codex.LimitsID, "chatgpt authentication required"), room},
		"a 401":          {refusal(codex.LimitsID, "failed: 401 Unauthorized"), dead},
		"a dead login":   {refusal(codex.LimitsID, "please sign in again"), dead},
	} {
		testenv.Equal(t, name, found(c.response), c.want)
	}
}

func TestNew(t *testing.T) {
	run := func(c scope.Config, in ...pipeline.Msg) string {
		c.Thread.Model, c.Log = "m", slog.New(slog.DiscardHandler)
		var out msgs
		stage := scope.New(c)
		for _, m := range append(msgs{begin, greeting(tested), result(codex.LoginID, `{}`), plainConfig, noRequirements, noSkills, threadOpen}, in...) {
			stage(m, func(m pipeline.Msg) { out = append(out, m) })
		}
		_, rest, _ := strings.Cut(transcript(out), "> thread/start, scope t, ")
		return rest
	}
	events := msgs{turnOpen, event("item/agentMessage/delta", `{"delta":"Hi"}`), event("new", `{}`)}
	testenv.Equal(t, "the default", run(scope.Config{}, events...), ">> turn/start, scope t u, FAIL unknown_event")
	testenv.Equal(t, "text", run(scope.Config{Text: true, AllowUnknown: true}, events...), ">> turn/start, scope t u, delta Hi")
	testenv.Equal(t, "a probe", run(scope.Config{Probe: true}), "> experimentalFeature/list")
}
