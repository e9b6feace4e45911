package fakeserver

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// Provider is a scripted model provider on loopback, with a Codex home that
// sends the real Codex to it and nowhere else. It needs no account.
type Provider struct {
	// Home goes into terra.Config.CodexHome. Tests may add files to it.
	Home string

	script Script
	server *httptest.Server

	mu       sync.Mutex
	requests [][]byte
	threads  map[string]*progress // by cache key
}

type progress struct {
	rounds []Round
	next   int
}

// NewProvider starts a provider that plays script. It panics if it cannot. Call
// Close when done.
func NewProvider(script Script) *Provider {
	p := &Provider{Home: must(os.MkdirTemp("", "fakeserver-home-")), script: script, threads: map[string]*progress{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/responses", p.serve)
	mux.HandleFunc("GET /backend-api/wham/usage", p.serveLimits)
	p.server = httptest.NewServer(mux)

	check(os.WriteFile(filepath.Join(p.Home, "config.toml"), fmt.Appendf(nil, homeConfig, p.server.URL), 0o600))
	// After a 401, Codex tries to renew its login at a fixed address. As its proxy,
	// the provider refuses that and every other request for the outside.
	check(os.WriteFile(filepath.Join(p.Home, ".env"), fmt.Appendf(nil, homeEnv, p.server.URL), 0o600))
	if auth := authFile(script.Login); auth != nil {
		check(os.WriteFile(filepath.Join(p.Home, "auth.json"), encode(auth), 0o600))
	}
	return p
}

const homeConfig = `model_provider = "scripted"
chatgpt_base_url = "%[1]s/backend-api/"

[analytics]
enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "%[1]s/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 1
`

const homeEnv = `HTTPS_PROXY=%[1]s
https_proxy=%[1]s
NO_PROXY=127.0.0.1,::1
no_proxy=127.0.0.1,::1
`

func authFile(login Login) object {
	part := func(v object) string { return base64.RawURLEncoding.EncodeToString(encode(v)) }
	token := part(object{"alg": "none"}) + "." + part(object{"exp": time.Now().AddDate(1, 0, 0).Unix()}) + ".unsigned"
	switch login {
	case ChatGPT:
		return object{"auth_mode": "chatgpt", "last_refresh": time.Now().UTC(), "tokens": object{
			"id_token": token, "access_token": token, "refresh_token": "made-up", "account_id": "made-up",
		}}
	case APIKey:
		return object{"auth_mode": "apikey", "OPENAI_API_KEY": "sk-fake-00000000000012345"}
	default:
		return nil
	}
}

// Requests returns the body of each request so far. That is what a model would
// have seen.
func (p *Provider) Requests() [][]byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// Close stops the provider and removes its home. It is safe to call again.
func (p *Provider) Close() {
	p.server.CloseClientConnections()
	p.server.Close()
	_ = os.RemoveAll(p.Home)
}

func (p *Provider) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	round, number, mark, ok := p.next(body)
	schema, tools := outputFormat(body)
	if refusal := schemaError(schema); refusal != nil {
		http.Error(w, string(refusal), http.StatusBadRequest)
		return
	}
	if !ok {
		http.Error(w, "the script has no more rounds", http.StatusBadRequest)
		return
	}
	select {
	case <-time.After(round.Delay):
		respond(w, round.under(schema, tools), number, mark)
	case <-r.Context().Done():
	}
	if round.Failure == Hang {
		<-r.Context().Done()
	}
}

// next records a request and returns its round, with a number that is unique and
// its [mark].
func (p *Provider) next(body []byte) (_ Round, number int, _ string, ok bool) {
	var request struct {
		Model  string
		Thread string `json:"prompt_cache_key"`
		Input  []struct {
			Type, Role string
			Content    []struct{ Text string }
		}
	}
	_ = json.Unmarshal(body, &request) // items of other shapes do not matter

	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = append(p.requests, body)
	thread := p.threads[request.Thread]
	if thread == nil {
		input := ""
		for _, item := range request.Input {
			if item.Role == "assistant" || item.Type == "function_call" {
				break // the first turn of a conversation that began elsewhere is over
			}
			if item.Role == "user" && len(item.Content) > 0 {
				input = item.Content[0].Text
			}
		}
		thread = &progress{rounds: p.script.rounds(request.Model, input)}
		p.threads[request.Thread] = thread
	}
	if thread.next = max(thread.next, position(thread.rounds, body)); thread.next >= len(thread.rounds) {
		return Round{}, 0, "", false
	}
	round := thread.rounds[thread.next]
	if round.Failure.advances() {
		thread.next++
	}
	return round, len(p.requests), mark(thread.rounds, thread.next), true
}
