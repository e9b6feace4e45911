package fakeserver

import (
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"time"
)

// Key is the API key that a [Provider] wants from a client of the Responses API.
const Key = "sk-fake-00000000000012345"

// Provider is a scripted model provider on loopback. It needs no account.
type Provider struct {
	// Home is a Codex home that sends the real Codex to the provider and nowhere
	// else. It goes into terra.Config.CodexHome. Tests may add files to it.
	Home string

	// URL is the provider's address. Ollama's API is at URL, and the base of the
	// Responses API is URL + "/v1".
	URL string

	script Script
	server *httptest.Server

	mu        sync.Mutex
	count     int // of requests for a round
	exchanges []Exchange
	places    map[string]*place
}

// Exchange is the provider's own record of one request for a round.
type Exchange struct {
	Header http.Header
	Body   []byte // decompressed

	// Outcome is Lost for as long as an accepted request is in flight.
	Outcome Outcome
	// Charged is what the provider would charge. It is zero for a refused request.
	Charged Usage
}

// Outcome is what became of a request, as far as money goes.
type Outcome string

// The outcomes.
const (
	Refused  Outcome = "refused"  // not accepted, and free
	Reported Outcome = "reported" // accepted, and its usage was sent
	Lost     Outcome = "lost"     // accepted, and its usage was not sent
)

// NewProvider starts a provider that plays script. It panics if it cannot. Call
// Close when done.
func NewProvider(script Script) *Provider {
	p := &Provider{script: script, places: map[string]*place{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/responses", p.serveResponses)
	mux.HandleFunc("GET /v1/responses", refuseWebSocket)
	mux.HandleFunc("GET /v1/models", serveModels)
	mux.HandleFunc("GET /backend-api/wham/usage", p.serveLimits)
	mux.HandleFunc("GET /backend-api/wham/accounts/check", serveAccounts)
	mux.HandleFunc("POST /api/chat", p.serveChat)
	mux.HandleFunc("POST /api/show", p.serveShow)
	mux.HandleFunc("GET /api/version", serveOllamaVersion)
	p.server = httptest.NewServer(refuseToProxy(mux))
	p.URL = p.server.URL
	p.Home = newHome(script, p.URL)
	return p
}

// refuseWebSocket makes Codex fall back to HTTP at once.
func refuseWebSocket(w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(http.StatusUpgradeRequired)
}

func refuseToProxy(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect || r.URL.IsAbs() {
			http.Error(w, "fakeserver forwards nothing", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// Requests returns the body of each request for a round so far. That is what a
// model would have seen.
func (p *Provider) Requests() [][]byte {
	var bodies [][]byte
	for _, exchange := range p.Exchanges() {
		bodies = append(bodies, exchange.Body)
	}
	return bodies
}

// Exchanges returns the record of each request for a round so far, oldest first.
func (p *Provider) Exchanges() []Exchange {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.exchanges)
}

// Close stops the provider and removes its home. It is safe to call again.
func (p *Provider) Close() {
	p.server.CloseClientConnections()
	p.server.Close()
	_ = os.RemoveAll(p.Home)
}

// A reply is a round that is about to be sent.
type reply struct {
	Round
	number int    // of its request, from 1
	mark   string // for the IDs of its items
}

// play answers a request with its round. send writes the round in the form of one API.
func (p *Provider) play(w http.ResponseWriter, r *http.Request, q request, send func(reply)) {
	answer := p.accept(r.Header, q)
	if answer.Delay > 0 {
		select {
		case <-time.After(answer.Delay):
		case <-r.Context().Done():
			return
		}
	}
	// The record comes first, so that a client that has the response finds it.
	if answer.outcome() == Reported {
		p.markReported(answer.number)
	}
	send(answer)
	if answer.Failure == Hang {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
}

// accept chooses the reply to a request, and records the request.
func (p *Provider) accept(header http.Header, q request) reply {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.count++
	answer := reply{Round: Round{Error: q.refusal}, number: p.count}
	if !q.refusal.isSet() {
		answer.Round, answer.mark = p.next(q)
		answer.Round = answer.under(q.schema, q.tools).within(q.maxOutput)
	}
	if p.script.Unrecorded {
		return answer
	}
	exchange := Exchange{Header: header, Body: q.body, Outcome: Refused}
	if answer.outcome() != Refused {
		exchange.Outcome = Lost
		exchange.Charged = answer.Usage
	}
	p.exchanges = append(p.exchanges, exchange)
	return answer
}

func (p *Provider) markReported(number int) {
	if p.script.Unrecorded {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.exchanges[number-1].Outcome = Reported
}
