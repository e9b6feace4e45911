package scope_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/lockdown"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

const notLockedDown = "FAIL not_locked_down"

var harmless = result(codex.FeaturesID, `{"data":[{"name":"sqlite","enabled":true},{"name":"shell_tool"}]}`)

func config(members string) *pipeline.Frame {
	return result(codex.ConfigID, `{"config":{`+members+`}}`)
}

func requirements(members string) *pipeline.Frame {
	return result(codex.RequirementsID, `{"requirements":{`+members+`}}`)
}

func TestSkillsAreListedIfAMessageCanNameOne(t *testing.T) {
	for name, c := range map[string]struct {
		policy flow.Policy
		listed bool
	}{
		"plain input":     {flow.Policy{Kind: flow.Tool, Attempts: 1, Input: "Hello."}, false},
		"a dollar":        {flow.Policy{Kind: flow.Tool, Attempts: 1, Input: "Use $mine."}, true},
		"a repair turn":   {*repairable(), true},
		"a stored thread": {flow.Policy{Kind: flow.Turn}, true},
	} {
		s := warm(c.policy.Kind)
		s.policy = c.policy
		testenv.Equal(t, name, strings.Contains(transcript(s.feed(begin)), "skills/list"), c.listed)
	}
}

func TestNoThreadOpensBeforeEveryAnswer(t *testing.T) {
	check(t, warm(flow.Tool).after(begin), map[string]claim{
		"all three":                {msgs{noSkills, plainConfig, noRequirements}, "> thread/start"},
		"no skills":                {msgs{plainConfig, noRequirements}, ""},
		"no requirements":          {msgs{plainConfig, noSkills}, ""},
		"malformed skills":         {msgs{result(codex.SkillsID, `7`), plainConfig, noRequirements}, malformed},
		"malformed requirements":   {msgs{result(codex.RequirementsID, `7`), plainConfig, noSkills}, malformed},
		"a malformed config":       {msgs{result(codex.ConfigID, `7`), noRequirements, noSkills}, malformed},
		"refused skills":           {msgs{refusal(codex.SkillsID, "no"), plainConfig, noRequirements}, "FAIL request_refused"},
		"a config without content": {msgs{result(codex.ConfigID, `{}`), noRequirements, noSkills}, "scope, " + notLockedDown},
	})
	for id, quoted := range map[codex.RequestID]bool{codex.ConfigID: false, codex.RequirementsID: false, codex.SkillsID: true} {
		failure := last[*pipeline.Failure](t, warm(flow.Tool).feed(begin, refusal(id, "SECRET")))
		testenv.Equal(t, failure.Message, strings.Contains(failure.Message, "SECRET"), quoted)
	}
}

func TestWhatTheThreadWouldInherit(t *testing.T) {
	check(t, warm(flow.Turn).after(begin, noSkills), map[string]claim{
		"a pinned feature":     {msgs{plainConfig, requirements(`"featureRequirements":{"code_mode":true}`)}, "scope, " + notLockedDown},
		"managed instructions": {msgs{plainConfig, requirements(`"additionalDeveloperInstructions":"x"`)}, "WARN, > thread/start"},
		"base instructions":    {msgs{config(`"instructions":"x"`), noRequirements}, "> thread/start"},
	})
	check(t, warm(flow.Turn).resumed().inspecting(), map[string]claim{
		"nothing, on resuming":           {msgs{plainConfig}, "> thread/resume"},
		"base instructions, on resuming": {msgs{config(`"instructions":"x"`)}, "FAIL invalid_config"},
	})
	out := warm(flow.Tool).feed(begin, noRequirements, config(`"mcp_servers":{"mine":{}}`),
		result(codex.SkillsID, `{"data":[{"skills":[{"path":"/s"}]}]}`))
	contains(t, string(last[pipeline.Write](t, out).Line), `"mine":{"enabled":false}`, `{"path":"/s","enabled":false}`)
}

func TestARefusalNamesFiveSettings(t *testing.T) {
	for settings, ending := range map[string]string{"a": ")", "abcde": ")", "abcdefg": "); and 2 more, which Client.Check lists"} {
		pins := `"` + strings.Join(strings.Split(settings, ""), `":true,"`) + `":true`
		out := warm(flow.Tool).feed(begin, noSkills, plainConfig, requirements(pins))
		message := last[*pipeline.Failure](t, out).Message
		testenv.Equal(t, message, strings.Count(message, "requirements.toml"), min(5, len(settings)))
		testenv.Equal(t, message, strings.HasSuffix(message, ending), true)
		testenv.Equal(t, "breaches", len(last[pipeline.Scope](t, out).Found.Breaches), len(settings))
	}
}

func TestCodexConfirmsWhatWasSwitchedOff(t *testing.T) {
	const asked = "scope t, > experimentalFeature/list, "
	features := func(body string) msgs { return msgs{threadOpen, result(codex.FeaturesID, body)} }
	restarted := warm(flow.Tool)
	restarted.server.Off = lockdown.Off{"guardianv3": nil}
	check(t, restarted.opening(), map[string]claim{
		"it is off":      {msgs{threadOpen, harmless}, asked + ">> turn/start"},
		"it is still on": {features(`{"data":[{"name":"guardianv3","enabled":true}]}`), asked + "scope t, " + notLockedDown},
		"an empty list":  {features(`{}`), asked + "scope t, " + notLockedDown},
		"another shape":  {features(`7`), asked + malformed},
		"no answer":      {msgs{threadOpen, refusal(codex.FeaturesID, "no")}, asked + "FAIL request_refused"},
	})

	untested := fresh(flow.Tool).after(begin, greeting("terra/9.0.0"), plainConfig, noRequirements)
	check(t, untested, map[string]claim{
		"an untested release":  {msgs{result(codex.DefaultsID, `{}`), threadOpen, harmless}, "> thread/start, " + asked + ">> turn/start"},
		"its malformed answer": {msgs{result(codex.DefaultsID, `7`)}, malformed},
	})
	out := untested.feed(result(codex.DefaultsID, `{"data":[{"name":"new_tool","defaultEnabled":true}]}`))
	restart, _ := errors.AsType[*lockdown.Restart](last[*pipeline.Failure](t, out).Cause)
	testenv.Equal(t, "what to start without", fmt.Sprint(restart.Off), "map[new_tool:[]]")
}

func TestAProcessOnDefaultsIsNotUsed(t *testing.T) {
	warning := func(summary string) msgs {
		return msgs{about("", "", "configWarning", fmt.Sprintf(`{"summary":%q,"details":"x"}`, summary))}
	}
	check(t, fresh(flow.Tool), map[string]claim{
		"it has not loaded its files": {warning("Invalid configuration; using defaults."), "FAIL invalid_config"},
		"another warning":             {warning("No bubblewrap."), ""},
	})
}

func TestTheLogin(t *testing.T) {
	s := fresh(flow.Tool)
	s.server.Login = ""
	login := func(in ...pipeline.Msg) ledger.Login {
		return last[pipeline.Scope](t, s.after(begin, greeting(tested), noRequirements).feed(append(in, threadOpen)...)).Found.Login
	}
	chatGPT := result(codex.LoginID, `{"authMethod":"chatgpt"}`)
	testenv.Equal(t, "ChatGPT", login(plainConfig, chatGPT), ledger.LoginSubscription)
	testenv.Equal(t, "no answer", login(plainConfig, refusal(codex.LoginID, "no")), "")
	testenv.Equal(t, "the provider's key", login(chatGPT, config(`"model_provider":"p","model_providers":{"p":{"env_key":"K"}}`)), ledger.LoginAPIKey)
}
