package direct_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

const headerSecret = "gateway-secret-0042"

func withSecrets(url string) terra.Config {
	config := onOpenAI(url)
	config.Provider = terra.OpenAI{BaseURL: url + "/v1?token=query-secret-0042", APIKey: fake.Key, Headers: map[string]string{"api-key": headerSecret}}
	return config
}

// printed returns values in every form in which a program might log them.
func printed(values ...any) string {
	var out bytes.Buffer
	for _, v := range values {
		_, _ = fmt.Fprintf(&out, "%v %+v %#v %s %q\n", v, v, v, v, v)
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "v", v)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "v", v)
		_ = json.NewEncoder(&out).Encode(v)
	}
	return out.String()
}

func TestAConfigurationDoesNotPrintItsSecrets(t *testing.T) {
	t.Parallel()
	config := withSecrets("http://127.0.0.1:1")
	provider := config.Provider.(terra.OpenAI)
	text := printed(config, &config, provider, &provider, clientOf(config), terra.Ollama{URL: "http://me:password-secret-0042@127.0.0.1:1"})
	rig.Lacks(t, "the output", text, fake.Key, "secret-0042")
	rig.Contains(t, "the output", text, "127.0.0.1:1")
}

func TestAnErrorThatQuotesASecretLosesIt(t *testing.T) {
	t.Parallel()
	quoted := "Bad " + fake.Key + " and " + headerSecret + " and query-secret-0042."
	for name, e := range map[string]fake.Error{
		"401, with a part of the key": {Status: 401, Message: "Incorrect API key provided: " + fake.Key[:12] + "***"},
		"400":                         {Status: 400, Message: quoted, Code: fake.Key},
		"500, which is retried":       {Status: 500, Message: quoted, Header: map[string]string{"Retry-After": "0"}},
		"in the stream":               {Code: "server_error", Message: quoted},
		"a proxy's page":              {Status: 403, Body: "<html>" + quoted},
		"at the cut of a long one":    {Status: 400, Message: strings.Repeat(".", 485) + fake.Key},
	} {
		var log bytes.Buffer
		config := withSecrets(serve(t, fake.Round{Error: e}).URL)
		config.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		_, err := extract(t, clientOf(config))
		if err == nil {
			t.Fatalf("%s: no error", name)
		}
		rig.Lacks(t, name, printed(err, config.Ledger.Events())+log.String(), fake.Key[:12], "secret-0042")
	}
}

func TestNothingFollowsARedirectToAnotherHost(t *testing.T) {
	t.Parallel()
	var reached atomic.Int32
	other := handle(t, func(http.ResponseWriter, *http.Request) { reached.Add(1) })
	for _, status := range []int{302, 307, 308} {
		url := handle(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other+r.URL.Path, status) })
		for _, client := range []*http.Client{nil, {CheckRedirect: func(*http.Request, []*http.Request) error { return nil }}} {
			config := onOpenAI(url)
			config.Provider = terra.OpenAI{BaseURL: url, APIKey: fake.Key, HTTPClient: client}
			_, err := extract(t, clientOf(config))
			rig.Contains(t, "the error", wantReason(t, err, terra.ReasonTurnFailed).Error(), "redirects")
			_, err = terra.Open(t.Context(), config)
			_ = wantReason(t, err, terra.ReasonTurnFailed)
		}
	}
	testenv.Equal(t, "the other host's requests", reached.Load(), 0)
}

func TestARedirectWithinTheHostIsFollowed(t *testing.T) {
	t.Parallel()
	url := handle(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/moved" {
			http.Redirect(w, r, "/moved", http.StatusPermanentRedirect)
			return
		}
		testenv.Equal(t, "the key", r.Header.Get("Authorization"), "Bearer "+fake.Key)
		sendAnswer(w, "")
	})
	mustExtract(t, clientOf(onOpenAI(url)))
}

func TestAKeyInTheEnvironmentGoesToNoOtherServer(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", fake.Key)
	provider := serve(t, answer)
	config := onOpenAI(provider.URL)
	config.Provider = terra.OpenAI{BaseURL: provider.URL + "/v1"}
	_, err := extract(t, clientOf(config))
	_ = wantReason(t, err, terra.ReasonUnauthorized)
	mustExtract(t, clientOf(onOllama(provider.URL)))
	for _, exchange := range provider.Exchanges() {
		testenv.Equal(t, "the key", exchange.Header.Get("Authorization"), "")
	}
}
