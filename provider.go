package terra

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/codex-terra/terra/internal/direct"
)

// A Provider is a way to reach a model without Codex: an [OpenAI] or an [Ollama].
type Provider interface {
	// transport returns a new transport, or what is wrong with the provider's fields.
	transport() (_ *direct.Transport, problem string)
}

// OpenAI is a server of the Responses API: OpenAI's own, Azure's, llama.cpp or another.
//
// The key and the values of Headers appear in no error, log or bill, nor when the value
// is printed. No request follows a redirect to another host.
type OpenAI struct {
	// APIKey is sent as a bearer token. If BaseURL is empty too, empty means the
	// variable OPENAI_API_KEY. Another server may need no key.
	APIKey string

	// BaseURL is the address without "/responses". Empty means https://api.openai.com/v1.
	// On Azure it is https://RESOURCE.openai.azure.com/openai/v1, and a model is the name
	// of a deployment, which Config.Prices can price.
	BaseURL string

	// Headers are added to each request.
	Headers map[string]string

	// HTTPClient makes the requests. Nil means one that all clients share, which keeps
	// idle connections open for 30 seconds.
	HTTPClient *http.Client
}

// Ollama is an Ollama server. Config.Model is required, and costs a known zero unless
// Config.Prices has a price for it.
type Ollama struct {
	// URL is the server's address, in any form that OLLAMA_HOST may have. Empty means
	// that variable, or else 127.0.0.1:11434.
	URL string

	// HTTPClient is as in [OpenAI].
	HTTPClient *http.Client
}

// Format prints the provider without its secrets, whatever the verb.
func (p OpenAI) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, describe("OpenAI", p.BaseURL)) }

// MarshalText keeps the secrets out of JSON, and so out of structured logs.
func (p OpenAI) MarshalText() ([]byte, error) { return fmt.Append(nil, p), nil }

// Format prints the provider without a password in its URL, whatever the verb.
func (p Ollama) Format(f fmt.State, _ rune) {
	_, _ = fmt.Fprint(f, describe("Ollama", withScheme(p.URL)))
}

// MarshalText keeps a password out of JSON, and so out of structured logs.
func (p Ollama) MarshalText() ([]byte, error) { return fmt.Append(nil, p), nil }

func describe(provider, address string) string {
	base, ok := parseAddress(address)
	if !ok {
		return provider
	}
	return provider + " at " + base.Host
}

// parseAddress returns a URL whose path does not end in a slash.
func parseAddress(address string) (_ *url.URL, ok bool) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, false
	}
	u.Path = strings.TrimRight(u.Path, "/")
	return u, true
}

func withScheme(address string) string {
	if strings.Contains(address, "://") {
		return address
	}
	return "http://" + strings.TrimSpace(address)
}
