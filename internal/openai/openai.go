// Package openai speaks the Responses API: to OpenAI, to Azure, and to other servers
// such as llama.cpp.
package openai

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/internal/direct"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/reader"
)

type api struct {
	server   *direct.Server
	isOpenAI bool
	isAzure  bool
	llama    llamaCpp

	withoutReasoning sync.Map // the models that have refused encrypted reasoning
}

// New returns the transport for the API at base. header has the key, if there is one.
// client may be nil.
func New(base *url.URL, header http.Header, client *http.Client) *direct.Transport {
	host := strings.ToLower(base.Hostname())
	a := &api{
		server:   direct.NewServer(base.Host, base, header, client),
		isOpenAI: strings.HasSuffix("."+host, ".api.openai.com"),
		isAzure:  isAzure(host),
	}
	a.server.Cures = map[fault.Reason]string{
		fault.Unauthorized:        "Give a valid API key.",
		fault.ProviderUnavailable: "Check the base URL and the network, and try again.",
	}
	t := &direct.Transport{API: a, Name: "openai", Server: a.server, Path: "responses", Framing: reader.Events}
	if len(header) > 0 {
		t.Login = ledger.LoginAPIKey
	}
	// A server that wants no key is most likely llama.cpp. Any other shows by its first response.
	a.llama.suspected.Store(len(header) == 0 && !a.showsSchema())
	return t
}

func isAzure(host string) bool {
	domains := []string{".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com", ".openai.azure.us"}
	return slices.ContainsFunc(domains, func(domain string) bool { return strings.HasSuffix(host, domain) })
}

// showsSchema reports whether the server is known to show an output schema to the model.
func (a *api) showsSchema() bool { return a.isOpenAI || a.isAzure }

// ImageTokens is for high detail, at which an image has at most 2,500 patches. Small
// models count each patch 2.46 times, and one counts tiles at a rate of its own.
func (a *api) ImageTokens(model string) int64 {
	if strings.Contains(model, "gpt-4o-mini") {
		return 48_200
	}
	return 6200
}

// Probe lists the models. Only OpenAI's list has all that can be asked for: Azure's
// has no deployments, and other servers may have no list.
func (a *api) Probe(ctx context.Context, model string) (version string, _ *pipeline.Failure) {
	answer, failure := a.server.Ask(ctx, "models", nil)
	if failure != nil {
		return "", failure
	}
	problem := readError(answer.Status, answer.Body)
	mayNotList := strings.Contains(problem.Message, "api.model.read") // a restricted key
	isRefused := problem.Reason == fault.Unauthorized || a.isOpenAI && problem.Reason == fault.TurnFailed
	isBroken := problem.Reason == fault.ProviderUnavailable && answer.Status != http.StatusNotImplemented
	if isRefused && !mayNotList || isBroken || answer.Status/100 == 3 {
		return "", a.server.Failure(problem, answer.Status)
	}
	if a.isOpenAI && answer.Status == http.StatusOK && !lists(answer.Body, model) {
		return "", pipeline.Failf(fault.ModelNotServed, "OpenAI has no model %q for this key", model)
	}
	a.Notice(answer.Header)
	props, failure := a.llama.ask(ctx, a.server)
	if props == nil {
		return "", failure
	}
	return "llama.cpp " + props.Build, nil
}

func lists(body []byte, model string) bool {
	type entry struct {
		ID string `json:"id"`
	}
	var list struct {
		Data []entry `json:"data"`
	}
	return json.Unmarshal(body, &list) != nil || slices.Contains(list.Data, entry{model})
}
