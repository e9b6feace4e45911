//go:build linux

// Command openai-load does the benchmark's task with OpenAI's own client, in the
// cheapest way that it has: one response without a stream, on connections that stay
// open. It neither validates nor bills.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"net/http"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/codex-terra/terra/integration/providers/load"
)

var schema = map[string]any{
	"type": "object",
	"properties": map[string]any{
		"title":    map[string]any{"type": "string"},
		"priority": map[string]any{"type": "string", "enum": []string{"low", "high"}},
	},
	"required":             []string{"title", "priority"},
	"additionalProperties": false,
}

func main() {
	flag.Parse()
	client := openai.NewClient(option.WithBaseURL(*load.URL), option.WithAPIKey(*load.Key),
		option.WithHTTPClient(&http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}))
	format := responses.ResponseFormatTextJSONSchemaConfigParam{Name: "answer", Schema: schema, Strict: openai.Bool(true)}

	load.Measure(func(ctx context.Context) (ticket load.Ticket, err error) {
		response, err := client.Responses.New(ctx, responses.ResponseNewParams{
			Model:        "gpt-5.6-terra",
			Instructions: openai.String("Extract the ticket from the user's message."),
			Input:        responses.ResponseNewParamsInputUnion{OfString: openai.String(load.Input)},
			Text:         responses.ResponseTextConfigParam{Format: responses.ResponseFormatTextConfigUnionParam{OfJSONSchema: &format}},
			Store:        openai.Bool(false),
		})
		if err == nil {
			err = json.Unmarshal([]byte(response.OutputText()), &ticket)
		}
		return ticket, err
	})
}
