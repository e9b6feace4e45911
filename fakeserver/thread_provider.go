package fakeserver

import (
	"cmp"
	"fmt"
)

// providerChoice is what a request to start or resume a thread says of its model provider.
type providerChoice struct {
	ModelProvider string
	Config        struct {
		Defined map[string]struct{} `json:"model_providers"`
	}
}

// homeProvider is the ID of the provider that the home's configuration chooses.
func (s Script) homeProvider() string {
	if s.CustomProvider {
		return "scripted"
	}
	return "openai"
}

// providerProblem returns why Codex would not open the thread with this choice. A
// thread keeps the provider that it began with.
func (s *appServer) providerProblem(choice providerChoice) string {
	own := s.thread.Provider
	_, defined := choice.Config.Defined[own]
	if !defined && own != "openai" && own != s.script.homeProvider() {
		return fmt.Sprintf("This chat uses model provider “%s”, which is no longer configured.", own)
	}
	if wanted := cmp.Or(choice.ModelProvider, own); wanted != own {
		return fmt.Sprintf("failed to load configuration: Cannot change this thread's model provider from `%s` to `%s` on resume.", own, wanted)
	}
	return ""
}
