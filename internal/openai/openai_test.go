package openai

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/internal/direct"
	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/internal/strict"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/pipeline"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// These tests only encode. They make no request.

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
