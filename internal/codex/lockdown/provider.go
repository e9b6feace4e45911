package lockdown

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"
)

const (
	builtIn = "openai"
	// twin is the built-in provider without WebSocket. Codex lets nothing change a
	// built-in provider, but treats any that has its name and its login alike.
	twin = "terra-openai"
)

type provider struct {
	Name       string            `json:"name,omitempty"`
	URL        string            `json:"base_url,omitempty"`
	UsesLogin  bool              `json:"requires_openai_auth,omitzero"`
	Headers    map[string]string `json:"http_headers,omitempty"`
	EnvHeaders map[string]string `json:"env_http_headers,omitempty"`
	WebSocket  bool              `json:"supports_websockets"`
}

// avoidWarmUp moves the thread from WebSocket to HTTP. Over WebSocket, Codex sends
// the instructions and tools ahead in a request whose usage it never reports.
func (s *Survey) avoidWarmUp(p *Plan, managed []layer) {
	merged := s.Config.Merged
	required := s.Requirements.Fields
	id := cmp.Or(required.text("modelProvider"), merged.text("model_provider"), builtIn)
	if id == builtIn {
		var allowed []string
		_ = json.Unmarshal(required["allowedModelProviders"], &allowed) // nil unless there is a list
		p.ProviderURL = merged.text("openai_base_url")
		p.WarmUp = required.at("modelProvider") != nil || allowed != nil && !slices.Contains(allowed, twin)
		if p.WarmUp {
			return
		}
		p.Provider = twin
		p.Overrides.Providers = map[string]provider{twin: {
			Name: "OpenAI", URL: p.ProviderURL, UsesLogin: true,
			Headers:    map[string]string{"version": s.Version},
			EnvHeaders: map[string]string{"OpenAI-Organization": "OPENAI_ORGANIZATION", "OpenAI-Project": "OPENAI_PROJECT"},
		}}
		return
	}

	definition := required.sub("modelProviders").sub(id)
	fixed := definition != nil || slices.ContainsFunc(managed, func(l layer) bool {
		return l.Config.sub("model_providers").sub(id).on("supports_websockets")
	})
	if definition == nil {
		definition = merged.sub("model_providers").sub(id)
	}
	p.OwnKey = definition.on("env_key") || definition.on("experimental_bearer_token")
	p.ProviderURL = definition.text("base_url")
	if !definition.on("supports_websockets") {
		return
	}
	p.WarmUp = fixed
	if !fixed {
		p.Overrides.Providers = map[string]provider{id: {WebSocket: false}}
	}
}

// UseProvider changes the plan for a stored thread, which Codex resumes only under the
// provider that it was started with. It reports false unless that leads to the same place.
func (p *Plan) UseProvider(id string) bool {
	if id != builtIn || p.Provider != twin {
		return false
	}
	p.Provider = builtIn
	p.WarmUp = true
	return true
}
