// Package ollama speaks Ollama's own chat API. Its Responses endpoint would drop
// instructions, input and images in silence.
package ollama

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/direct"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/reader"
)

type api struct {
	server *direct.Server
	models sync.Map // of *model, by name
}

// A model is what Ollama has said of one, and the window that it is loaded with.
type model struct {
	capabilities []string
	window       window

	// noLevels is set once Ollama has refused a level of thinking, as older releases do
	// for a model that has none.
	noLevels atomic.Bool
}

func (m *model) can(capability string) bool { return slices.Contains(m.capabilities, capability) }

// New returns the transport for the Ollama at base. client may be nil.
func New(base *url.URL, client *http.Client) *direct.Transport {
	a := &api{server: direct.NewServer("Ollama at "+base.Host, base, nil, client)}
	a.server.Cures = map[fault.Reason]string{
		fault.Unauthorized:        `Run "ollama signin" for a cloud model, or correct the credentials in the URL.`,
		fault.ProviderUnavailable: `Check that Ollama is running ("ollama serve") and has memory for the model, and try again.`,
		fault.ModelNotServed:      `Get the model with "ollama pull", or choose one that "ollama list" shows.`,
		fault.ContextExceeded:     "Send less at once, or choose a model with a longer context.",
	}
	return &direct.Transport{API: a, Name: "ollama", Server: a.server, Path: "api/chat", Framing: reader.JSONLines}
}

// IsLocal reports whether a name is that of a model which Ollama runs itself, and so for free.
func IsLocal(model string) bool { return !strings.HasSuffix(model, "cloud") }

func (*api) TakesGrammar() bool { return true }

func (*api) Notice(http.Header) bool { return false }

// ImageTokens is for the models that count most: one token for each patch of 28 pixels.
func (*api) ImageTokens(string) int64 { return 4096 }

func (a *api) Prepare(ctx context.Context, p *pipeline.Policy) *pipeline.Failure {
	m := a.known(p.Model)
	if m == nil {
		_, shown, failure := a.ask(ctx, p.Model)
		if failure != nil {
			return failure
		}
		first, _ := a.models.LoadOrStore(p.Model, shown)
		m = first.(*model)
	}
	switch {
	case direct.HasImages(p) && !m.can("vision"):
		return direct.Lacks(p.Model, "images")
	case len(p.Tools) > 0 && !m.can("tools"):
		return direct.Lacks(p.Model, "tools")
	}
	return nil
}

// known returns nil for a model that Ollama has not been asked about.
func (a *api) known(name string) *model {
	m, _ := a.models.Load(name)
	found, _ := m.(*model)
	return found
}

// ask returns what Ollama says of itself and of a model.
func (a *api) ask(ctx context.Context, name string) (version string, _ *model, _ *pipeline.Failure) {
	version, failure := a.version(ctx)
	if failure != nil {
		return version, nil, failure
	}
	m, failure := a.show(ctx, name)
	return version, m, failure
}

func (a *api) show(ctx context.Context, name string) (*model, *pipeline.Failure) {
	question, _ := json.Marshal(map[string]string{"model": name}) // the name is valid UTF-8
	answer, failure := a.server.Ask(ctx, "api/show", question)
	if failure != nil {
		return nil, failure
	}
	if answer.Status != http.StatusOK {
		return nil, a.server.Failure(readError(answer.Status, answer.Body), answer.Status)
	}
	var shown struct {
		Capabilities []string                  `json:"capabilities"`
		Info         map[string]jsontext.Value `json:"model_info"`
		RemoteHost   string                    `json:"remote_host"`
	}
	if json.Unmarshal(answer.Body, &shown) != nil || shown.Capabilities == nil {
		failure := pipeline.Failf(fault.MalformedMessage, "%s does not say what the model %q can do", a.server.Name, name)
		failure.Cure = "Check that the URL is Ollama's, and upgrade Ollama."
		return nil, failure
	}
	if shown.RemoteHost != "" && IsLocal(name) {
		failure := pipeline.Failf(fault.ModelNotServed, "the model %q has a local model's name, but Ollama would send its input to another host", name)
		failure.Cure = `Choose a local model, or use a name for this one that ends in "cloud".`
		return nil, failure
	}
	m := &model{capabilities: shown.Capabilities}
	if !m.can("completion") {
		return nil, direct.Lacks(name, "messages")
	}
	var architecture string
	_ = json.Unmarshal(shown.Info["general.architecture"], &architecture) // without it, the limit is unknown
	m.window.limit, _ = strconv.ParseInt(string(shown.Info[architecture+".context_length"]), 10, 64)
	return m, nil
}

func (a *api) Probe(ctx context.Context, name string) (version string, _ *pipeline.Failure) {
	version, _, failure := a.ask(ctx, name)
	return version, failure
}
