package terra

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"unicode"

	"github.com/codex-terra/terra/internal/direct"
	"github.com/codex-terra/terra/internal/ollama"
	"github.com/codex-terra/terra/internal/openai"
)

// No problem in this file quotes a value, which may be a secret in the wrong field.

const (
	openAIURL  = "https://api.openai.com/v1"
	ollamaPort = "11434"
)

var headerName = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")

func (p OpenAI) transport() (*direct.Transport, string) {
	key := strings.TrimSpace(p.APIKey)
	if key == "" && p.BaseURL == "" {
		key = strings.TrimSpace(os.Getenv("OPENAI_API_KEY"))
	}
	header := http.Header{}
	if key != "" {
		header.Set("Authorization", "Bearer "+key)
	}
	for name, value := range p.Headers {
		value = strings.TrimSpace(value)
		if !headerName.MatchString(name) || strings.ContainsFunc(value, unicode.IsControl) {
			return nil, "Headers has a name or a value that HTTP does not allow"
		}
		header.Set(name, value)
	}

	base, ok := parseAddress(cmp.Or(p.BaseURL, openAIURL))
	switch {
	case !ok:
		return nil, "BaseURL must be an address that begins with https:// or http://"
	case base.Port() == ollamaPort:
		return nil, "BaseURL has Ollama's port, and its Responses API drops input in silence: use terra.Ollama, or --provider ollama"
	case strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, "APIKey has a space, or a character that is not ASCII"
	case p.BaseURL == "" && header.Get("Authorization") == "":
		return nil, "APIKey is required, or else the variable OPENAI_API_KEY"
	}
	base.Path = strings.TrimSuffix(base.Path, "/responses") // Azure's portal shows the whole address
	return openai.New(base, header, p.HTTPClient), ""
}

func (p Ollama) transport() (*direct.Transport, string) {
	address := strings.TrimSpace(cmp.Or(p.URL, os.Getenv("OLLAMA_HOST")))
	if address == "" || address[0] == ':' {
		address = "127.0.0.1" + address
	}
	base, ok := parseAddress(withScheme(address))
	if !ok {
		return nil, `URL must be an address such as "localhost:11434" or "https://ollama.example.com"`
	}
	if base.Port() == "" && !strings.Contains(address, "://") {
		base.Host = net.JoinHostPort(base.Hostname(), ollamaPort)
	}
	// OLLAMA_HOST also says where the server listens. That address would go through a proxy.
	if net.ParseIP(base.Hostname()).IsUnspecified() {
		base.Host = net.JoinHostPort("127.0.0.1", cmp.Or(base.Port(), ollamaPort))
	}
	base.Path = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/v1"), "/api") // other clients want these
	return ollama.New(base, p.HTTPClient), ""
}

// leastOutputTokens is the lowest limit that OpenAI takes.
const leastOutputTokens = 16

// directProblem returns what is wrong with a configuration that has a Provider.
func (c *Config) directProblem() string {
	for _, setting := range []struct {
		name  string
		isSet bool
	}{
		{"Executable", c.Executable != ""},
		{"WorkingDirectory", c.WorkingDirectory != ""},
		{"CodexHome", c.CodexHome != ""},
		{"Env", len(c.Env) > 0},
		{"Pool", c.Pool != nil},
		{"ModelCatalog", c.ModelCatalog != ""},
		{"AllowUnknownEvents", c.AllowUnknownEvents},
		{"AllowInstructionFiles", c.AllowInstructionFiles},
	} {
		if setting.isSet {
			return setting.name + " is a setting of Codex, and cannot go with a Provider"
		}
	}
	switch {
	case c.Provider == (*OpenAI)(nil) || c.Provider == (*Ollama)(nil):
		return "Provider is a nil pointer"
	case c.MaxOutputTokens != 0 && c.MaxOutputTokens < leastOutputTokens:
		return fmt.Sprintf("MaxOutputTokens must be zero, or at least %d", leastOutputTokens)
	case c.Model == "" && c.onOllama():
		return `Model is required with Ollama: name one that "ollama list" shows`
	}
	return ""
}

func (c *Config) onOllama() bool {
	switch c.Provider.(type) {
	case Ollama, *Ollama:
		return true
	}
	return false
}
