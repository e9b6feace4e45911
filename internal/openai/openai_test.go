package openai

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/internal/direct"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/internal/strict"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/pipeline"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// These tests make no request to a host that they name.

func TestARequestDependsOnWhoseServerItIs(t *testing.T) {
	form := testenv.Must(strict.Of([]byte(`{"type":"object","properties":{"title":{"type":"string"}},"additionalProperties":false}`), strict.Options{}))
	prompt := direct.Prompt{Policy: &pipeline.Policy{Model: "gpt-5.6-terra", Form: form}}
	for host, want := range map[string]string{
		"eu.api.openai.com":     `1 schema, 1 tier, served "gpt-5.6-luna"`,
		"acme.openai.azure.com": `1 schema, 0 tier, served ""`,
		"notapi.openai.com":     `2 schema, 0 tier, served "gpt-5.6-luna"`,
	} {
		body, decoding, err := New(&url.URL{Host: host}, nil, nil).Encode(prompt)
		if err != nil {
			t.Fatal(err)
		}
		got := fmt.Sprintf("%d schema, %d tier, served %q", strings.Count(string(body), "additionalProperties"),
			strings.Count(string(body), `"service_tier":"default"`), decoding.(*decoder).served("gpt-5.6-luna"))
		testenv.Equal(t, host, got, want)
	}
}

func TestAnItemKeepsItsIDOnlyWithItsReasoning(t *testing.T) {
	items := []history.Item{
		{Kind: history.User, ID: "u"},
		{Kind: history.Reasoning, ID: "rs", Encrypted: "sealed"},
		{Kind: history.Call, ID: "fc"},
		{Kind: history.Result, ID: "out"},
		{Kind: history.Assistant, ID: "msg"},
	}
	for forLlama, want := range map[bool]string{false: ",rs,fc,,", true: ",,,"} {
		transport := New(&url.URL{}, nil, nil)
		if forLlama {
			transport.API.(*api).llama.props.Store(&llamaProps{})
		}
		body, _, err := transport.Encode(direct.Prompt{Policy: &pipeline.Policy{}, Items: items})
		var sent request
		testenv.Equal(t, "the error", errors.Join(err, json.Unmarshal(body, &sent)), nil)
		var ids []string
		for _, item := range sent.Input {
			ids = append(ids, item.ID)
		}
		testenv.Equal(t, "the IDs", strings.Join(ids, ","), want)
	}
}

func TestOpenAIsOwnServerMustListTheModel(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status int
		body   string
		want   fault.Reason
	}{
		{200, `{"data":[{"id":"m"}]}`, ""},
		{200, `{"data":[{"id":"other"}]}`, fault.ModelNotServed},
		{403, `{"error":"Missing scopes: api.model.read."}`, ""},
		{403, `{"error":{"code":"unsupported_country_region_territory"}}`, fault.TurnFailed},
		{404, ``, fault.TurnFailed},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, c.body, c.status) }))
		transport := New(testenv.Must(url.Parse(server.URL)), nil, server.Client())
		transport.API.(*api).isOpenAI = true
		var got fault.Reason
		if _, failure := transport.Probe(t.Context(), "m"); failure != nil {
			got = failure.Reason
		}
		server.Close()
		testenv.Equal(t, fmt.Sprint(c.status, " ", c.body), got, c.want)
	}
}

func TestTheDearestModelForImagesIsKnownUnderEachName(t *testing.T) {
	t.Parallel()
	for _, model := range []string{"gpt-4o-mini", "openai/gpt-4o-mini", "ft:gpt-4o-mini-2024-07-18:acme::1"} {
		testenv.Equal(t, model, new(api).ImageTokens(model), 48_200)
	}
}
