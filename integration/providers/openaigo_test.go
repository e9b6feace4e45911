package providers

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/respjson"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

func scripted(t *testing.T, rounds ...fakeserver.Round) (*fakeserver.Provider, responses.ResponseService) {
	provider := fakeserver.NewProvider(fakeserver.Script{Rounds: rounds})
	t.Cleanup(provider.Close)
	return provider, responses.NewResponseService(option.WithBaseURL(provider.URL+"/v1"), option.WithAPIKey(fakeserver.Key), option.WithMaxRetries(0))
}

// stream returns the text of a response's deltas, and its last form. It fails the test
// if openai-go does not know an event, or misses a field that the API requires.
func stream(t *testing.T, service responses.ResponseService, params responses.ResponseNewParams) (text string, last responses.Response) {
	t.Helper()
	events := service.NewStreaming(t.Context(), params)
	defer func() { _ = events.Close() }()
	for events.Next() {
		event := events.Current()
		if event.AsAny() == nil {
			t.Fatalf("openai-go does not know the event %s", event.RawJSON())
		}
		wantRequiredFields(t, event.Type, event.AsAny())
		if event.Type == "response.output_text.delta" {
			text += event.Delta
		}
		last = event.Response
	}
	if err := events.Err(); err != nil {
		t.Fatal(err)
	}
	for _, item := range last.Output {
		wantRequiredFields(t, item.Type, item.AsAny())
	}
	wantRequiredFields(t, "usage", last.Usage)
	return text, last
}

func wantRequiredFields(t *testing.T, what string, decoded any) {
	t.Helper()
	value := reflect.ValueOf(decoded)
	for field := range value.Type().Fields() {
		if field.Tag.Get("api") != "required" {
			continue
		}
		if found := value.FieldByName("JSON").FieldByName(field.Name).Interface().(respjson.Field); !found.Valid() {
			t.Errorf("%s lacks a valid %s", what, field.Name)
		}
	}
}

var hello = responses.ResponseNewParams{Model: terra.DefaultModel, Input: responses.ResponseNewParamsInputUnion{OfString: openai.String("Hello")}}

func TestOpenAIGoReadsTheScriptedProvider(t *testing.T) {
	round := fakeserver.Call("weather", `{"city":"Oslo"}`)
	round.Reasoning = "sealed"
	round.Messages = []fakeserver.Message{{Text: "Let me look.", Commentary: true}}
	_, service := scripted(t, round)
	text, last := stream(t, service, hello)

	testenv.Equal(t, "the streamed text", text, "Let me look.")
	testenv.Equal(t, "the status", last.Status, responses.ResponseStatusCompleted)
	testenv.Equal(t, "the reasoning", last.Output[0].AsReasoning().EncryptedContent, "sealed")
	testenv.Equal(t, "the arguments", last.Output[2].AsFunctionCall().Arguments, `{"city":"Oslo"}`)
	u := last.Usage
	testenv.Equal(t, "the usage", fakeserver.Usage{
		Input: u.InputTokens, Cached: u.InputTokensDetails.CachedTokens, CacheWrite: u.InputTokensDetails.CacheWriteTokens,
		Output: u.OutputTokens, Reasoning: u.OutputTokensDetails.ReasoningTokens,
	}, round.Usage)
}

func TestOpenAIGoReadsTheScriptedFailures(t *testing.T) {
	_, service := scripted(t, fakeserver.Round{Failure: fakeserver.Incomplete, Usage: fakeserver.Usage{Input: 9, Output: 16}})
	_, last := stream(t, service, hello)
	testenv.Equal(t, "the cause", last.IncompleteDetails.Reason, "max_output_tokens")

	_, service = scripted(t, fakeserver.Round{Refusal: "No.", Usage: fakeserver.Usage{Input: 9, Output: 1}})
	_, last = stream(t, service, hello)
	testenv.Equal(t, "the refusal", last.Output[0].Content[0].AsRefusal().Refusal, "No.")

	_, service = scripted(t, fakeserver.Round{Failure: fakeserver.RateLimit})
	_, err := service.New(t.Context(), hello)
	if e, ok := errors.AsType[*openai.Error](err); !ok || e.StatusCode != http.StatusTooManyRequests || e.Code != "rate_limit_exceeded" {
		t.Errorf("a rate limit reads as %v", err)
	}
}

// worded is what a call leaves to Terra: its sentences, its form of an image and its cache key.
type worded struct {
	Instructions string `json:"instructions"`
	CacheKey     string `json:"prompt_cache_key"`
	Input        []struct {
		Content []struct {
			ImageURL string `json:"image_url"`
		} `json:"content"`
	} `json:"input"`
}

func decode[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func wantSameRequest(t *testing.T, ours, theirs fakeserver.Exchange) {
	t.Helper()
	if !reflect.DeepEqual(decode[any](t, ours.Body), decode[any](t, theirs.Body)) {
		t.Errorf("Terra sent\n%s\nand openai-go\n%s", ours.Body, theirs.Body)
	}
	for _, name := range []string{"Authorization", "Content-Type"} {
		testenv.Equal(t, name, ours.Header.Get(name), theirs.Header.Get(name))
	}
}

func userMessage(text string, more ...responses.ResponseInputContentUnionParam) responses.ResponseInputItemUnionParam {
	content := responses.ResponseInputMessageContentListParam{responses.ResponseInputContentParamOfInputText(text)}
	return responses.ResponseInputItemUnionParam{OfInputMessage: &responses.ResponseInputItemMessageParam{
		Type: "message", Role: "user", Content: append(content, more...),
	}}
}

func onProvider(provider *fakeserver.Provider) terra.Config {
	return terra.Config{Provider: terra.OpenAI{BaseURL: provider.URL + "/v1", APIKey: fakeserver.Key}}
}

func TestAnExtractionIsWhatOpenAIGoSends(t *testing.T) {
	provider, service := scripted(t, fakeserver.Call("record", `{"mood":"calm","urgent":false}`))
	config := onProvider(provider)
	config.ReasoningEffort = "low"
	config.MaxOutputTokens = 500
	extraction := terra.Extraction{Input: "All is well.", Images: [][]byte{sample.PNG(sample.Quarters(8, 8))}}
	if _, err := terra.Extract[verdict](t.Context(), newClient(t, config), extraction); err != nil {
		t.Fatal(err)
	}

	ours := decode[worded](t, provider.Requests()[0])
	image := responses.ResponseInputImageParam{Detail: responses.ResponseInputImageDetailHigh, ImageURL: openai.String(ours.Input[0].Content[1].ImageURL)}
	schema := decode[map[string]any](t, []byte(`{"type":"object","required":["mood","urgent"],"additionalProperties":false,
		"properties":{"mood":{"type":"string","enum":["calm","angry"]},"urgent":{"type":"boolean"}}}`))
	stream(t, service, responses.ResponseNewParams{
		Model:        terra.DefaultModel,
		Instructions: openai.String(ours.Instructions),
		Input: responses.ResponseNewParamsInputUnion{OfInputItemList: responses.ResponseInputParam{
			userMessage("All is well.", responses.ResponseInputContentUnionParam{OfInputImage: &image}),
		}},
		Text: responses.ResponseTextConfigParam{Format: responses.ResponseFormatTextConfigUnionParam{
			OfJSONSchema: &responses.ResponseFormatTextJSONSchemaConfigParam{Name: "answer", Schema: schema, Strict: openai.Bool(true)},
		}},
		Reasoning:       shared.ReasoningParam{Effort: shared.ReasoningEffortLow},
		MaxOutputTokens: openai.Int(500),
		Store:           openai.Bool(false),
	})
	wantSameRequest(t, provider.Exchanges()[0], provider.Exchanges()[1])
}

// openai-go makes the second request from the first response, with its own conversions.
func TestAToolLoopIsWhatOpenAIGoSends(t *testing.T) {
	call := fakeserver.Call("weather", `{"city":"Oslo"}`)
	call.Reasoning = "sealed"
	call.Messages = []fakeserver.Message{{Text: "Let me look.", Commentary: true}}
	const parameters = `{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}`

	terraProvider, _ := scripted(t, call, fakeserver.Say("It rains."))
	weather := terra.RawFunc(terra.Tool{Name: "weather", Description: "Get the weather", InputSchema: json.RawMessage(parameters)},
		func(context.Context, json.RawMessage) (string, error) { return "rain", nil })
	agent := terra.Agent{Client: newClient(t, onProvider(terraProvider)), Tools: []terra.Function{weather}}
	if _, err := agent.Reply(t.Context(), terra.Conversation{}, terra.Message{Text: "How is Oslo?"}); err != nil {
		t.Fatal(err)
	}

	ours := decode[worded](t, terraProvider.Requests()[0])
	provider, service := scripted(t, call, fakeserver.Say("It rains."))
	params := responses.ResponseNewParams{
		Model:        terra.DefaultModel,
		Instructions: openai.String(ours.Instructions),
		Input:        responses.ResponseNewParamsInputUnion{OfInputItemList: responses.ResponseInputParam{userMessage("How is Oslo?")}},
		Tools: []responses.ToolUnionParam{{OfFunction: &responses.FunctionToolParam{
			Name: "weather", Description: openai.String("Get the weather"), Parameters: decode[map[string]any](t, []byte(parameters)), Strict: openai.Bool(false),
		}}},
		Include:        []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent},
		PromptCacheKey: openai.String(ours.CacheKey),
		Store:          openai.Bool(false),
	}
	_, first := stream(t, service, params)
	made := first.Output[2].AsFunctionCall()
	result := responses.ResponseInputItemFunctionCallOutputParam{
		CallID: openai.String(made.CallID), Output: responses.ResponseInputItemFunctionCallOutputOutputUnionParam{OfString: openai.String("rain")},
	}
	params.Input.OfInputItemList = append(params.Input.OfInputItemList,
		responses.ResponseInputItemUnionParam{OfReasoning: new(first.Output[0].AsReasoning().ToParam())},
		responses.ResponseInputItemUnionParam{OfOutputMessage: resaid(first.Output[1].AsMessage())},
		responses.ResponseInputItemUnionParam{OfFunctionCall: &responses.ResponseFunctionToolCallParam{
			ID: openai.String(made.ID), CallID: made.CallID, Name: made.Name, Arguments: made.Arguments,
		}},
		responses.ResponseInputItemUnionParam{OfFunctionCallOutput: &result})
	stream(t, service, params)

	for i, theirs := range provider.Exchanges() {
		wantSameRequest(t, terraProvider.Exchanges()[i], theirs)
	}
}

// resaid returns a message with the fields that the API requires of one in a request.
func resaid(m responses.ResponseOutputMessage) *responses.ResponseOutputMessageParam {
	text := responses.ResponseOutputTextParam{Text: m.Content[0].Text, Annotations: []responses.ResponseOutputTextAnnotationUnionParam{}}
	return &responses.ResponseOutputMessageParam{
		ID: m.ID, Status: m.Status, Phase: m.Phase, Content: []responses.ResponseOutputMessageContentUnionParam{{OfOutputText: &text}},
	}
}
