package direct_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestAConfigurationIsRefusedByName(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "")
	const url = "http://127.0.0.1:1"
	pool := terra.NewPool(terra.PoolConfig{})
	defer pool.Close(t.Context()) //nolint:errcheck // it has no process
	openAI := func(p terra.OpenAI) func(*terra.Config) { return func(c *terra.Config) { c.Provider = p } }
	for name, change := range map[string]func(*terra.Config){
		"Executable":            func(c *terra.Config) { c.Executable = "codex" },
		"WorkingDirectory":      func(c *terra.Config) { c.WorkingDirectory = "." },
		"CodexHome":             func(c *terra.Config) { c.CodexHome = "home" },
		"Env":                   func(c *terra.Config) { c.Env = []string{"A=b"} },
		"Pool":                  func(c *terra.Config) { c.Pool = pool },
		"ModelCatalog":          func(c *terra.Config) { c.ModelCatalog = "models.json" },
		"AllowUnknownEvents":    func(c *terra.Config) { c.AllowUnknownEvents = true },
		"AllowInstructionFiles": func(c *terra.Config) { c.AllowInstructionFiles = true },
		"at least 16":           func(c *terra.Config) { c.MaxOutputTokens = 15 },
		"Model is required":     func(c *terra.Config) { c.Provider = terra.Ollama{URL: url} },
		"nil pointer":           func(c *terra.Config) { c.Provider = (*terra.OpenAI)(nil) },
		"OPENAI_API_KEY":        openAI(terra.OpenAI{}),
		"APIKey":                openAI(terra.OpenAI{BaseURL: url, APIKey: "secret\nsecret"}),
		"BaseURL":               openAI(terra.OpenAI{BaseURL: "secret.example/v1"}),
		"Headers":               openAI(terra.OpenAI{BaseURL: url, Headers: map[string]string{"api key": "secret"}}),
		"terra.Ollama":          openAI(terra.OpenAI{BaseURL: "http://ollama.invalid:11434/v1"}),
		"MaxOutputTokens": func(c *terra.Config) {
			c.Provider = nil
			c.Executable = "codex"
			c.MaxOutputTokens = 100
		},
	} {
		config := onOpenAI(url)
		change(&config)
		_, err := terra.New(config) // which makes no request
		message := wantReason(t, err, terra.ReasonInvalidConfig).Error()
		rig.Contains(t, "the error", message, name)
		rig.Lacks(t, "the error", message, "secret")
	}
}

func TestSettingsMayBeTypedAsPeopleDo(t *testing.T) {
	t.Parallel()
	url := serve(t, answer).URL
	for _, provider := range []terra.Provider{
		terra.OpenAI{BaseURL: url + "/v1/", APIKey: " " + fake.Key + "\r\n"},
		&terra.OpenAI{BaseURL: url + "/v1/responses?api-version=preview", APIKey: fake.Key},
		terra.OpenAI{BaseURL: url + "/v1", Headers: map[string]string{"authorization": "Bearer " + fake.Key}},
		terra.Ollama{URL: strings.TrimPrefix(url, "http://")},
		terra.Ollama{URL: url + "/v1/"},
		terra.Ollama{URL: " " + url + "/api\n"},
	} {
		config := onOllama("")
		config.Provider = provider
		mustExtract(t, clientOf(config))
	}
}

func TestATurnIsRefusedByName(t *testing.T) {
	t.Parallel()
	provider := serve(t, fake.Say("Hello."))
	var last error
	for _, err := range clientOf(onOpenAI(provider.URL)).Turn(t.Context(), terra.TurnRequest{Model: terra.DefaultModel, Input: "Hi"}) {
		last = err
	}
	rig.Contains(t, "the error", wantReason(t, last, terra.ReasonInvalidRequest).Error(), "Turn", "Agent")
	testenv.Equal(t, "requests", len(provider.Requests()), 0)
}

func TestOpenAndCheckSpendNothing(t *testing.T) {
	t.Parallel()
	provider := serve(t, answer)
	wrongKey := onOpenAI(provider.URL)
	wrongKey.Provider = terra.OpenAI{BaseURL: provider.URL + "/v1", APIKey: "sk-wrong-00000000"}
	noModel := handle(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":"model 'qwen3' not found"}`, http.StatusNotFound)
	})
	down := handle(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	for name, c := range map[string]struct {
		config terra.Config
		reason terra.Reason
		cure   string
	}{
		"OpenAI":           {config: onOpenAI(provider.URL)},
		"Ollama":           {config: onOllama(provider.URL)},
		"no list":          {config: onOpenAI(handle(t, http.NotFound))},
		"a wrong key":      {wrongKey, terra.ReasonUnauthorized, "API key"},
		"a missing model":  {onOllama(noModel), terra.ReasonModelNotServed, "ollama pull"},
		"a broken gateway": {onOpenAI(down), terra.ReasonProviderUnavailable, "base URL"},
	} {
		t.Run(name, func(t *testing.T) {
			readiness := testenv.Must(clientOf(c.config).Check(t.Context()))
			_, err := terra.Open(t.Context(), c.config)
			testenv.Equal(t, "bills", len(c.config.Ledger.Events()), 0)
			if c.reason == "" {
				if err != nil || len(readiness.Problems) > 0 || !readiness.LoggedIn || !readiness.LockedDown {
					t.Errorf("got %v and %+v", err, readiness)
				}
				return
			}
			_ = wantReason(t, err, c.reason)
			rig.Contains(t, "the cure", readiness.Problems[0].Cure, c.cure)
		})
	}
	testenv.Equal(t, "requests", len(provider.Requests()), 0)
}

func TestAMissingCodexTellsOfTheOtherProviders(t *testing.T) {
	t.Parallel()
	config := onOpenAI("")
	config.Provider = nil
	config.Executable = t.TempDir() + "/codex"
	_, err := extract(t, clientOf(config))
	rig.Contains(t, "the error", wantReason(t, err, terra.ReasonStartFailed).Error(), "API key", "Ollama")
}
