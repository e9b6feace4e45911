package dialect_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/codex/dialect"
	"github.com/codex-terra/terra/internal/codex/lockdown"
	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

const notLockedDown = "FAIL not_locked_down"

var harmless = result(wire.FeaturesID, `{"data":[{"name":"sqlite","enabled":true},{"name":"shell_tool"}]}`)

func config(members string) *pipeline.Frame {
	return result(wire.ConfigID, `{"config":{`+members+`}}`)
}

func requirements(members string) *pipeline.Frame {
	return result(wire.RequirementsID, `{"requirements":{`+members+`}}`)
}

func TestSkillsAreListedIfAMessageCanNameOne(t *testing.T) {
	for name, c := range map[string]struct {
		state  state
		input  string
		listed bool
	}{
		"plain input":     {warm(toolRun), "Hello.", false},
		"a dollar":        {warm(toolRun), "Use $mine.", true},
		"a repair turn":   {repairable(), "Hello.", true},
		"a stored thread": {warm(turnRun), "Hello.", true},
	} {
		c.state.policy.Input = c.input
		testenv.Equal(t, name, strings.Contains(transcript(c.state.feed(begin)), "skills/list"), c.listed)
	}
}

func TestAConversationNeedsPrivateDatabasesOnAnOldCodex(t *testing.T) {
	s := warm(turnRun)
	s.policy.History = &history.History{}
	testenv.Equal(t, "on the newest", transcript(s.feed(begin)), inspection+", > skills/list")
	s.server.UserAgent = "terra/" + wire.OldestTested
	failure := last[*pipeline.Failure](t, s.feed(begin))
	testenv.Equal(t, "on the oldest", failure.Reconnect && errors.Is(failure.Cause, dialect.ErrLogsCalls), true)
	s.options.Private = true
	testenv.Equal(t, "with them", transcript(s.feed(begin)), inspection+", > skills/list")
}

func TestNoThreadOpensBeforeEveryAnswer(t *testing.T) {
	check(t, warm(toolRun).after(begin), map[string]claim{
		"all three":                {msgs{noSkills, plainConfig, noRequirements}, "> thread/start"},
		"no skills":                {msgs{plainConfig, noRequirements}, ""},
		"no requirements":          {msgs{plainConfig, noSkills}, ""},
		"malformed skills":         {msgs{result(wire.SkillsID, `7`), plainConfig, noRequirements}, malformed},
		"malformed requirements":   {msgs{result(wire.RequirementsID, `7`), plainConfig, noSkills}, malformed},
		"a malformed config":       {msgs{result(wire.ConfigID, `7`), noRequirements, noSkills}, malformed},
		"refused skills":           {msgs{refusal(wire.SkillsID, "no"), plainConfig, noRequirements}, "FAIL request_refused"},
		"a config without content": {msgs{result(wire.ConfigID, `{}`), noRequirements, noSkills}, notLockedDown},
	})
	for id, quoted := range map[wire.RequestID]bool{wire.ConfigID: false, wire.RequirementsID: false, wire.SkillsID: true} {
		failure := last[*pipeline.Failure](t, warm(toolRun).feed(begin, refusal(id, "SECRET")))
		testenv.Equal(t, failure.Message, strings.Contains(failure.Message, "SECRET"), quoted)
	}
}

func TestWhatTheThreadWouldInherit(t *testing.T) {
	check(t, warm(turnRun).after(begin, noSkills), map[string]claim{
		"a pinned feature":     {msgs{plainConfig, requirements(`"featureRequirements":{"code_mode":true}`)}, notLockedDown},
		"managed instructions": {msgs{plainConfig, requirements(`"additionalDeveloperInstructions":"x"`), threadOpen}, "> thread/start, scope t, " + notLockedDown},
		"base instructions":    {msgs{config(`"instructions":"x"`), noRequirements}, "> thread/start"},
	})
	check(t, warm(turnRun).resumed().inspecting(), map[string]claim{
		"nothing, on resuming":           {msgs{plainConfig}, "> thread/resume"},
		"base instructions, on resuming": {msgs{config(`"instructions":"x"`)}, "FAIL invalid_config"},
	})
	out := warm(toolRun).feed(begin, noRequirements, config(`"mcp_servers":{"mine":{}}`),
		result(wire.SkillsID, `{"data":[{"skills":[{"path":"/s"}]}]}`))
	contains(t, lastLine(t, out), `"mine":{"enabled":false}`, `{"path":"/s","enabled":false}`)
}

func TestARefusalNamesFiveSettings(t *testing.T) {
	for settings, ending := range map[string]string{"a": ")", "abcde": ")", "abcdefg": "); and 2 more, which a check lists"} {
		pins := `"` + strings.Join(strings.Split(settings, ""), `":true,"`) + `":true`
		out := warm(toolRun).feed(begin, noSkills, plainConfig, requirements(pins))
		message := last[*pipeline.Failure](t, out).Message
		testenv.Equal(t, message, strings.Count(message, "requirements.toml"), min(5, len(settings)))
		testenv.Equal(t, message, strings.HasSuffix(message, ending), true)
		testenv.Equal(t, "breaches", len(warm(toolRun).found(begin, noSkills, plainConfig, requirements(pins)).Breaches), len(settings))
	}
}

func TestCodexConfirmsWhatWasSwitchedOff(t *testing.T) {
	const asked = "scope t, > experimentalFeature/list, "
	features := func(body string) msgs { return msgs{threadOpen, result(wire.FeaturesID, body)} }
	restarted := warm(toolRun)
	restarted.server.Off = lockdown.Off{"guardianv3": nil}
	check(t, restarted.opening(), map[string]claim{
		"it is off":      {msgs{threadOpen, harmless}, asked + ">> turn/start"},
		"it is still on": {features(`{"data":[{"name":"guardianv3","enabled":true}]}`), asked + notLockedDown},
		"an empty list":  {features(`{}`), asked + notLockedDown},
		"another shape":  {features(`7`), asked + malformed},
		"no answer":      {msgs{threadOpen, refusal(wire.FeaturesID, "no")}, asked + "FAIL request_refused"},
	})

	untested := fresh(toolRun).after(begin, greeting("terra/9.0.0"), plainConfig, noRequirements)
	check(t, untested, map[string]claim{
		"an untested release":  {msgs{result(wire.DefaultsID, `{}`), threadOpen, harmless}, "> thread/start, " + asked + ">> turn/start"},
		"its malformed answer": {msgs{result(wire.DefaultsID, `7`)}, malformed},
	})
	out := untested.feed(result(wire.DefaultsID, `{"data":[{"name":"new_tool","defaultEnabled":true}]}`))
	restart, _ := errors.AsType[*lockdown.Restart](last[*pipeline.Failure](t, out).Cause)
	testenv.Equal(t, "what to start without", fmt.Sprint(restart.Off), "map[new_tool:[]]")
}

func TestAProcessOnDefaultsIsNotUsed(t *testing.T) {
	warning := func(summary string) msgs {
		return msgs{about("", "", "configWarning", fmt.Sprintf(`{"summary":%q,"details":"x"}`, summary))}
	}
	check(t, fresh(toolRun), map[string]claim{
		"it has not loaded its files": {warning("Invalid configuration; using defaults."), "FAIL invalid_config"},
		"another warning":             {warning("No bubblewrap."), ""},
	})
}

func TestTheLogin(t *testing.T) {
	s := fresh(toolRun)
	s.server.Login = ""
	login := func(in ...pipeline.Msg) ledger.Login {
		return last[pipeline.Scope](t, s.after(begin, greeting(tested), noRequirements).feed(append(in, threadOpen)...)).Login
	}
	chatGPT := result(wire.LoginID, `{"authMethod":"chatgpt"}`)
	testenv.Equal(t, "ChatGPT", login(plainConfig, chatGPT), ledger.LoginSubscription)
	testenv.Equal(t, "no answer", login(plainConfig, refusal(wire.LoginID, "no")), "")
	testenv.Equal(t, "the provider's key", login(chatGPT, config(`"model_provider":"p","model_providers":{"p":{"env_key":"K"}}`)), ledger.LoginAPIKey)
}
