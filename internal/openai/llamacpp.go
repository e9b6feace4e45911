package openai

import (
	"context"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/internal/direct"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/pipeline"
)

// llamaCpp is what is known of a server that may be llama.cpp. That one ignores an
// output schema, drops tools which the model's template lacks, and calls a response
// completed that it has cut short, all in silence.
type llamaCpp struct {
	suspected atomic.Bool
	asked     atomic.Bool
	props     atomic.Pointer[llamaProps] // nil for any other server

	// noGrammar is set once the server has failed to start one, as with some tokenizers.
	noGrammar atomic.Bool
}

// llamaProps is the answer of /props. A nil field is one that the release does not tell.
type llamaProps struct {
	Build    string `json:"build_info"`
	Template struct {
		Tools *bool `json:"supports_tools"`
	} `json:"chat_template_caps"`
	Modalities struct {
		Vision *bool `json:"vision"`
	} `json:"modalities"`
	Settings struct {
		Window int64 `json:"n_ctx"`
	} `json:"default_generation_settings"`
}

func (a *api) TakesGrammar() bool {
	undecided := a.llama.suspected.Load() && !a.llama.asked.Load()
	return undecided || a.llama.props.Load() != nil
}

func (a *api) Notice(header http.Header) bool {
	if header.Get("Server") != "llama.cpp" || a.llama.asked.Load() {
		return false
	}
	a.llama.suspected.Store(true)
	return true
}

func (a *api) Prepare(ctx context.Context, p *pipeline.Policy) *pipeline.Failure {
	props, failure := a.llama.ask(ctx, a.server)
	switch {
	case props == nil:
		return failure
	case len(p.Tools) > 0 && isFalse(props.Template.Tools):
		return direct.Lacks(p.Model, "tools")
	case direct.HasImages(p) && isFalse(props.Modalities.Vision):
		return direct.Lacks(p.Model, "images")
	}
	return nil
}

// passingStatuses say nothing of what a server is. All but 503 are a proxy's.
var passingStatuses = []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}

// ask returns the server's properties, or nil if it is not known to be llama.cpp.
func (l *llamaCpp) ask(ctx context.Context, server *direct.Server) (*llamaProps, *pipeline.Failure) {
	if !l.suspected.Load() || l.asked.Load() {
		return l.props.Load(), nil
	}
	answer, failure := server.Ask(ctx, "../props", nil)
	if failure != nil || slices.Contains(passingStatuses, answer.Status) {
		return nil, nil // it is down or still loading, which the request itself will find
	}
	isLlama := answer.Header.Get("Server") == "llama.cpp"
	if isLlama && answer.Status == http.StatusUnauthorized {
		return nil, server.Failure(direct.NewProblem(fault.Unauthorized, ""), answer.Status)
	}
	props := new(llamaProps)
	parsed := json.Unmarshal(answer.Body, props) == nil
	if isLlama || parsed && props.Template.Tools != nil { // a proxy may have replaced the header
		l.props.Store(props)
		server.HangsUp.Store(true)
	}
	l.asked.Store(true)
	return l.props.Load(), nil
}

func isFalse(b *bool) bool { return b != nil && !*b }
