package dialect_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/pipeline"
)

const (
	malformed  = "FAIL malformed_message"
	outOfScope = "FAIL out_of_scope"
	inspection = "> config/read, > configRequirements/read"
	turnStarts = "scope t, >> turn/start"
)

func TestTheGreeting(t *testing.T) {
	check(t, fresh(toolRun), map[string]claim{
		"comes first":         {msgs{begin}, "> initialize"},
		"is not answered yet": {msgs{greeting(tested)}, outOfScope},
	})
	check(t, fresh(toolRun).after(begin), map[string]claim{
		"a tested release":   {msgs{greeting(tested)}, "> initialized, " + inspection},
		"an untested one":    {msgs{greeting("terra/9.0.0")}, "> initialized, > experimentalFeature/list, " + inspection},
		"one in between":     {msgs{greeting("terra/0.165.0")}, "> initialized, > experimentalFeature/list, " + inspection},
		"a second response":  {msgs{greeting(tested), greeting(tested)}, "> initialized, " + inspection + ", " + outOfScope},
		"an ID in quotes":    {msgs{&pipeline.Frame{ID: []byte(`"1"`), Result: []byte(`{}`)}}, outOfScope},
		"another shape":      {msgs{result(wire.InitializeID, `[]`)}, malformed},
		"a refusal":          {msgs{refusal(wire.InitializeID, "no")}, "FAIL request_refused"},
		"an unreadable one":  {msgs{&pipeline.Frame{ID: []byte("1"), Error: []byte(`"no"`)}}, malformed},
		"a null is no error": {msgs{&pipeline.Frame{ID: []byte("1"), Error: []byte("null"), Result: greeting(tested).Result}}, "> initialized, " + inspection},
	})
	check(t, fresh(greet).after(begin), map[string]claim{
		"for a pool, opens no thread": {msgs{greeting(tested), plainConfig, noRequirements}, "> initialized, " + inspection + ", end"},
		"and keeps no process with a feature on": {
			msgs{greeting(tested), config(`"features":{"guardianv3":true}`), noRequirements}, "> initialized, " + inspection + ", " + notLockedDown,
		},
	})
	check(t, warm(toolRun), map[string]claim{"is not repeated": {msgs{begin}, inspection + ", > skills/list"}})
}

func TestNoiseBeforeTheGreetingIsTheExecutables(t *testing.T) {
	blamed := func(s state, reason fault.Reason) bool {
		return strings.Contains(last[*pipeline.Failure](t, s.feed(pipeline.Failf(reason, "failed"))).Cure, "wrapper")
	}
	testenv.Equal(t, "before it", blamed(fresh(toolRun), fault.MalformedMessage), true)
	testenv.Equal(t, "after it", blamed(warm(toolRun), fault.MalformedMessage), false)
	testenv.Equal(t, "another failure", blamed(fresh(toolRun), fault.ProcessFailed), false)
}

func startedUnder(provider string) string {
	return "failed to load configuration: Cannot change this thread's model provider from `" + provider + "` to `terra-openai`"
}

func TestTheThread(t *testing.T) {
	thread := func(members string) msgs { return msgs{result(wire.ThreadID, "{"+members+"}")} }
	refused := func(message string) msgs { return msgs{refusal(wire.ThreadID, message)} }
	check(t, warm(turnRun).opening(), map[string]claim{
		"opens":                       {msgs{threadOpen}, turnStarts},
		"need not name its model":     {thread(`"thread":{"id":"t"}`), turnStarts},
		"on another model":            {thread(`"thread":{"id":"t"},"model":"other"`), "FAIL rerouted"},
		"without an ID":               {thread(`"model":"m"`), malformed},
		"of another shape":            {thread(`"thread":{"id":"t"},"model":1`), malformed},
		"with instruction files":      {thread(`"thread":{"id":"t"},"instructionSources":["AGENTS.md"]`), "scope t, " + notLockedDown},
		"a dead login":                {refused("Your access token could not be refreshed"), "FAIL unauthorized"},
		"no managed configuration":    {refused("failed to load cloud config bundle"), "FAIL provider_unavailable"},
		"a bad configuration":         {refused("failed to load configuration: x"), "FAIL invalid_config"},
		"a new one is never mislaid":  {refused("no rollout found"), "FAIL request_refused"},
		"a held failure precedes pay": {msgs{about("other", "", "thread/closed", `{}`), threadOpen}, "scope t, " + outOfScope + ", >> turn/start"},
	})
	check(t, warm(turnRun).resumed().opening(), map[string]claim{
		"is resumed":                 {msgs{threadOpen}, "scope t, >> turn/start"},
		"in another case":            {thread(`"thread":{"id":"T"}`), "scope T, >> turn/start"},
		"is not the one asked for":   {thread(`"thread":{"id":"other"}`), outOfScope},
		"is in use":                  {refused("already has an active writer"), "FAIL thread_in_use"},
		"is not there":               {refused("no rollout found"), "FAIL thread_not_found"},
		"is no session":              {refused("invalid session id"), "FAIL thread_not_found"},
		"is no thread":               {refused("invalid thread id"), "FAIL thread_not_found"},
		"is refused otherwise":       {refused("no"), "FAIL request_refused"},
		"is the built-in provider's": {append(refused(startedUnder("openai")), threadOpen), "> thread/resume, scope t, warmup, >> turn/start"},
		"is tried as that only once": {append(refused(startedUnder("openai")), refused(startedUnder("openai"))...), "> thread/resume, FAIL invalid_config"},
		"is another provider's":      {refused(startedUnder("mine")), "FAIL invalid_config"},
	})
	allowing := warm(turnRun)
	allowing.options.AllowInstructionFiles = true
	check(t, allowing.opening(), map[string]claim{
		"with instruction files that are allowed": {thread(`"thread":{"id":"t"},"instructionSources":["AGENTS.md"]`), turnStarts},
	})
}

func TestTheTurn(t *testing.T) {
	check(t, warm(turnRun).resumed().starting(), map[string]claim{
		"starts":           {msgs{turnOpen}, "scope t u"},
		"without an ID":    {msgs{result(wire.TurnID, `{}`)}, malformed},
		"of another shape": {msgs{result(wire.TurnID, `7`)}, malformed},
		"is refused":       {msgs{refusal(wire.TurnID, "active writer")}, "refused, FAIL request_refused"},
	})
	s := warm(toolRun)
	s.policy.Effort = "low"
	contains(t, lastLine(t, s.opening().feed(threadOpen)), `"threadId":"t"`, `"text":"$skill"`, `"effort":"low"`)
}

func TestAProbe(t *testing.T) {
	check(t, warm(probe).starting(), map[string]claim{
		"reads the limits, and starts no turn": {
			msgs{harmless, result(wire.LimitsID, `{}`)}, "> account/rateLimits/read, end",
		},
	})
	found := func(response pipeline.Msg) string {
		f := warm(probe).starting().found(harmless, response)
		text := fmt.Sprintf("%v, exhausted %v, dead %v", f.LockedDown, f.Account.Exhausted, f.Account.LoginDead)
		if f.Account.Unreachable {
			text += "; unreachable"
		}
		for _, l := range f.Account.Limits {
			text += fmt.Sprintf("; %s %d%% %v %d", l.Name, l.UsedPercent, l.Window, max(l.ResetsAt.Unix(), -1))
		}
		return text
	}
	limits := func(members string) pipeline.Msg { return result(wire.LimitsID, `{"rateLimits":{`+members+`}}`) }
	const room, spent, dead = "true, exhausted false, dead false", "true, exhausted true, dead false", "true, exhausted false, dead true"
	for name, c := range map[string]struct {
		response pipeline.Msg
		want     string
	}{
		"room":              {limits(`"primary":{"usedPercent":99.5,"windowDurationMins":300,"resetsAt":7}`), room + "; primary 99% 5h0m0s 7"},
		"a full window":     {limits(`"secondary":{"usedPercent":100}`), spent + "; secondary 100% 0s -1"},
		"one of two":        {limits(`"primary":{"usedPercent":100},"secondary":{}`), spent + "; primary 100% 0s -1; secondary 0% 0s -1"},
		"credits":           {limits(`"primary":{"usedPercent":100},"credits":{"hasCredits":true}`), room + "; primary 100% 0s -1"},
		"endless credits":   {limits(`"primary":{"usedPercent":100},"credits":{"unlimited":true}`), room + "; primary 100% 0s -1"},
		"the model's limit": {result(wire.LimitsID, `{"rateLimitsByLimitId":{"x":{"limitName":"M","primary":{"usedPercent":100}}}}`), spent + "; m primary 100% 0s -1"},
		"another model's":   {result(wire.LimitsID, `{"rateLimitsByLimitId":{"x":{"limitName":"n","primary":{"usedPercent":100}}}}`), room},
		"no network":        {refusal(wire.LimitsID, "error sending request for url"), room + "; unreachable"},
		"a named limit":     {limits(`"rateLimitReachedType":"workspace","credits":{"hasCredits":true}`), spent},
		"a spending cap":    {limits(`"spendControlReached":true`), spent},
		"no usage":          {result(wire.LimitsID, `{"ordinaryUsageAllowed":false}`), spent},
		"another shape":     {result(wire.LimitsID, `[]`), room},
		"an API key":        {refusal(wire.LimitsID, "chatgpt authentication required"), room},
		"a 401":             {refusal(wire.LimitsID, "failed: 401 Unauthorized"), dead},
		"a dead login":      {refusal(wire.LimitsID, "please sign in again"), dead},
	} {
		testenv.Equal(t, name, found(c.response), c.want)
	}
}
