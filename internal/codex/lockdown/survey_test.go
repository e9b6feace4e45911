package lockdown

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// survey has these members in its configuration, from a layer of this type, and in
// its requirements.
func survey(t *testing.T, source, config, requirements string) *Survey {
	t.Helper()
	layers := []string{`{"name":{"type":"sessionFlags"}}`, fmt.Sprintf(`{"name":{"type":%q},"config":{%s}}`, source, config)}
	if source == "managed" {
		layers[0], layers[1] = layers[1], layers[0]
	}
	var s Survey
	text := fmt.Sprintf(`{"Config":{"config":{%s},"layers":[%s]},"Requirements":{"requirements":{%s}}}`, config, strings.Join(layers, ","), requirements)
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		t.Fatal(err)
	}
	return &s
}

func TestWhatIsNotKnownIsRefused(t *testing.T) {
	for _, c := range []struct{ source, config, requirements, want string }{
		{"user", `"new":{"a":1}`, ``, "new"},
		{"user", `"new":false,"newer":{"enabled":false},"model":"m"`, ``, ""},
		{"user", ``, `"new":[1],"newer":null,"allowedSandboxModes":[]`, "new"},
		{"user", `"features":{"a\"b":true}`, ``, `features.a"b`},
		{"user", `"features":{"a":{"b&c":true}}`, ``, "features.a"},
		{"user", `"features":{"new":true},"web_search":"live"`, ``, ""},
		{"managed", `"features":{"new":true,"sqlite":true},"web_search":"live"`, ``, "features.new web_search"},
	} {
		var got []string
		for _, breach := range survey(t, c.source, c.config, c.requirements).Plan().Breaches {
			got = append(got, breach.Setting)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestWhatTheNextProcessStartsWithout(t *testing.T) {
	for _, c := range []struct {
		features string
		defaults []string
		off      Off
		want     string // empty: this process will do
	}{
		{features: `"a":false,"b":{"enabled":false},"c":null,"sqlite":true`},
		{features: `"a.b":true,"c":{}`, want: `features={"a.b"=false,"c"=false}`},
		{features: `"a":{"enabled":false,"b":true,"c":1}`, want: `features={"a"={"b"=false,"enabled"=false}}`},
		{features: `"a":{"c":true}`, off: Off{"a": {"b", "enabled"}, "d": nil}, want: `features={"a"={"b"=false,"c"=false,"enabled"=false},"d"=false}`},
		{defaults: []string{"a"}, want: `features={"a"=false}`},
		{defaults: []string{"a"}, off: Off{"a": nil}},
	} {
		s := survey(t, "user", `"features":{`+c.features+`}`, ``)
		got := ""
		s.Defaults = c.defaults
		s.Off = c.off
		if restart := s.Plan().Restart; restart != nil {
			got = Flags(restart.Off)[1]
		}
		if got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

// A later flag could replace the table that switches the parts off.
func TestAFeatureIsInOneFlag(t *testing.T) {
	for _, off := range []Off{nil, {"multi_agent_v2": {"enabled", "part"}}} {
		if flags := fmt.Sprint(Flags(off)); strings.Count(flags, "multi_agent_v2") != 1 {
			t.Error(flags)
		}
	}
}

func TestAWarmUpIsAvoidedOrOwnedUp(t *testing.T) {
	const own = `"model_provider":"p","model_providers":{"p":{"supports_websockets":true}}`
	for _, c := range []struct{ source, config, requirements, want string }{
		{"user", ``, ``, "terra-openai 1 false"},
		{"user", ``, `"modelProvider":"openai"`, " 0 true"},
		{"user", ``, `"allowedModelProviders":["openai"]`, " 0 true"},
		{"user", own, ``, " 1 false"},
		{"managed", own, ``, " 0 true"},
		{"user", `"model_provider":"p"`, ``, " 0 false"},
	} {
		p := survey(t, c.source, c.config, c.requirements).Plan()
		if got := fmt.Sprintf("%s %d %v", p.Provider, len(p.Overrides.Providers), p.WarmUp); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
