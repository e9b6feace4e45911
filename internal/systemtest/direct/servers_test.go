package direct_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

func TestServersSpellAResponseInManyWays(t *testing.T) {
	t.Parallel()
	whole := responseJSON("", itemJSON)
	for name, send := range map[string]http.HandlerFunc{
		"events without names": func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, ": hello\r\n\r\ndata: {\"type\":\"response.completed\",\"response\":%s}\r\n\r\ndata: [DONE]\r\n\r\n", whole)
		},
		"items only in their own events": func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, "event: response.news\ndata: 1\n\nevent: response.output_item.done\ndata: {\"item\":%s}\n\n", itemJSON)
			_, _ = fmt.Fprintf(w, "event: response.completed\ndata: {\"response\":%s}", responseJSON("", ""))
		},
		"no stream": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json; charset=utf-8")
			_, _ = fmt.Fprint(w, whole)
		},
		"a stream that is called a web page": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/html")
			sendAnswer(w, "")
		},
		"a stream that stays open": func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			sendAnswer(w, "")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		},
	} {
		t.Run(name, func(t *testing.T) {
			bill := mustExtract(t, clientOf(onOpenAI(handle(t, send))))
			testenv.Equal(t, "the cost", rig.Cents(bill.Usage), "0.032")
			testenv.Equal(t, "the response's ID", bill.TurnID, "resp_1")
		})
	}
}

func TestAResponseThatCannotBeUsedFailsByName(t *testing.T) {
	t.Parallel()
	completed := func(response string) string {
		return "event: response.completed\ndata: {\"response\":" + response + "}\n\n"
	}
	for name, c := range map[string]struct {
		stream string
		reason terra.Reason
		lost   int
	}{
		"no events":          {"Welcome", terra.ReasonProviderUnavailable, 1},
		"an empty failure":   {`data: {"type":"response.failed","response":{}}`, terra.ReasonProviderUnavailable, 1},
		"broken JSON":        {completed(`{"id":`), terra.ReasonMalformedMessage, 1},
		"a line over 8 MiB":  {"data: " + strings.Repeat("1", 8<<20) + "\n\n", terra.ReasonMessageTooLarge, 1},
		"a built-in tool":    {completed(responseJSON("", `{"type":"web_search_call"},`+itemJSON)), terra.ReasonForbiddenEvent, 0},
		"no usage":           {completed(`{"output":[` + itemJSON + `]}`), terra.ReasonMissingUsage, 1},
		"usage that is zero": {completed(`{"output":[` + itemJSON + `],"usage":{"input_tokens":0,"output_tokens":0}}`), terra.ReasonMissingUsage, 1},
		"impossible usage":   {completed(`{"output":[` + itemJSON + `],"usage":{"input_tokens":-5,"output_tokens":9}}`), terra.ReasonInvalidUsage, 1},
		"unparsed output":    {"data: {\"error\":{\"code\":500,\"message\":\"Failed to parse input at pos 2: Late\"}}\n\n", terra.ReasonNoCall, 1},
		"an error event":     {"event: error\ndata: {\"type\":\"error\",\"code\":\"context_length_exceeded\"}\n\n", terra.ReasonContextExceeded, 0},
	} {
		t.Run(name, func(t *testing.T) {
			url := handle(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, c.stream) })
			_, err := extract(t, clientOf(onOpenAI(url)))
			testenv.Equal(t, "lost requests", wantReason(t, err, c.reason).Bill.LostRequests, c.lost)
			rig.Lacks(t, "the error", err.Error(), "Late", "Codex")
		})
	}
}

func TestOtherServersWordsForALongInputAreKnown(t *testing.T) {
	t.Parallel()
	for _, message := range []string{
		"The engine prompt length 9000 exceeds the max_model_len 8192. Please reduce prompt.",
		"This endpoint's maximum context length is 8192 tokens.",
		"Your input exceeds the context window of this model.",
	} {
		provider := serve(t, fake.Round{Error: fake.Error{Status: 400, Message: message}})
		_, err := extract(t, clientOf(onOpenAI(provider.URL)))
		_ = wantReason(t, err, terra.ReasonContextExceeded)
	}
}

func TestABodyThatIsNoStreamFailsByName(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		kind, body string
		length     int // that the header promises, if it is more than the body's
		reason     terra.Reason
		says       string
		lost       int
	}{
		"a web page":    {"text/html", "\n<!DOCTYPE html>Late", 0, terra.ReasonProviderUnavailable, "web page", 0},
		"another API's": {"application/json", `{"choices":[]}`, 0, terra.ReasonMalformedMessage, "Responses API", 1},
		"a cut one":     {"application/json", `{"id":`, 100, terra.ReasonProviderUnavailable, "broke off", 1},
		"over 8 MiB":    {"application/json", strings.Repeat(" ", 8<<20) + "{}", 0, terra.ReasonMessageTooLarge, "8 MiB", 1},
	} {
		t.Run(name, func(t *testing.T) {
			url := handle(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", c.kind)
				w.Header().Set("Content-Length", fmt.Sprint(max(c.length, len(c.body))))
				w.Header().Set("Retry-After", "0")
				_, _ = fmt.Fprint(w, c.body)
			})
			_, err := extract(t, clientOf(onOpenAI(url)))
			testenv.Equal(t, "lost requests", wantReason(t, err, c.reason).Bill.LostRequests, c.lost)
			rig.Contains(t, "the error", err.Error(), c.says)
			rig.Lacks(t, "the error", err.Error(), "Late")
		})
	}
}

func TestOnlyAnotherModelOfOpenAIsIsServed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ asked, named, served, cost, outcome string }{
		{"gpt-5.6-terra", "gpt-5.6-terra-2026-07-09", "", "0.032", "ok"},
		{"gpt-5.6-terra", "qwen3-8b.gguf", "", "0.032", "ok"},
		{"gpt-5.6-terra", "gpt-5.6-luna-2026-07-09", "gpt-5.6-luna", "0.0032", "rerouted"},
		{"gpt-5.6", "gpt-5.6-luna", "gpt-5.6-luna", "0.0032", "ok"},
		{"invoices-eu", "gpt-5.6-luna", "", "0.032", "ok"},
	} {
		config := onOpenAI(handle(t, func(w http.ResponseWriter, _ *http.Request) { sendAnswer(w, c.named) }))
		config.Model = c.asked
		config.Prices = terra.DefaultPrices()
		config.Prices.Models[c.asked] = config.Prices.Models["gpt-5.6-terra"]
		_, _ = extract(t, clientOf(config))
		bill := config.Ledger.Events()[0]
		testenv.Equal(t, "the model served for "+c.named, bill.ServedModel, c.served)
		testenv.Equal(t, "the cost of "+c.named, rig.Cents(bill.Usage), c.cost)
		testenv.Equal(t, "the outcome of "+c.named, bill.Outcome, c.outcome)
	}
}

func TestAServerThatMayIgnoreTheSchemaIsShownIt(t *testing.T) {
	t.Parallel()
	provider := serve(t, answer)
	mustExtract(t, clientOf(onOpenAI(provider.URL)))
	request := rig.Decode[struct{ Instructions string }](t, provider.Requests()[0])
	rig.Contains(t, "the instructions", request.Instructions, `"title":{"type":"string"}`)
}

func TestAModelWithoutReasoningIsNeitherAskedForItNorSentIt(t *testing.T) {
	t.Parallel()
	thoughtful := fake.Say("Hello.")
	thoughtful.Reasoning = "sealed"
	agent := terra.Agent{Client: clientOf(onOpenAI(serve(t, thoughtful).URL))}
	reply := testenv.Must(agent.Reply(t.Context(), terra.Conversation{}, terra.Message{Text: "Hi"}))

	agent.Client = clientOf(onOpenAI(handle(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(string(testenv.Must(io.ReadAll(r.Body))), "encrypted_content") {
			http.Error(w, `{"error":{"message":"Encrypted content is not supported."}}`, http.StatusBadRequest)
			return
		}
		sendAnswer(w, "")
	})))
	reply, err := agent.Reply(t.Context(), reply.Conversation, terra.Message{Text: "And?"})
	testenv.Equal(t, "the error", err, nil)
	rig.Contains(t, "the conversation", string(testenv.Must(reply.Conversation.MarshalJSON())), `"reasoning"`)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(q *http.Request) (*http.Response, error) { return f(q) }

func TestARequestHasTheObserversContext(t *testing.T) {
	t.Parallel()
	type spanKey struct{}
	var span any
	tracing := roundTripper(func(q *http.Request) (*http.Response, error) {
		span = q.Context().Value(spanKey{})
		return http.DefaultTransport.RoundTrip(q)
	})
	config := onOpenAI("")
	config.Provider = terra.OpenAI{BaseURL: serve(t, answer).URL + "/v1", APIKey: fake.Key, HTTPClient: &http.Client{Transport: tracing}}
	config.Observer = func(ctx context.Context, op terra.Operation) (context.Context, func(*ledger.Event, error)) {
		return context.WithValue(ctx, spanKey{}, op.Provider), nil
	}
	mustExtract(t, clientOf(config))
	testenv.Equal(t, "the span", span, any("openai"))
}

func TestAPanicInTheHTTPClientFailsOnlyItsRun(t *testing.T) {
	t.Parallel()
	url := serve(t, answer).URL
	broken := &http.Client{Transport: roundTripper(func(q *http.Request) (*http.Response, error) { panic(q.Header) })}
	for _, provider := range []terra.Provider{terra.OpenAI{BaseURL: url, APIKey: fake.Key, HTTPClient: broken}, terra.Ollama{URL: url, HTTPClient: broken}} {
		config := onOllama("")
		config.Provider = provider
		_, err := extract(t, clientOf(config))
		rig.Contains(t, "the error", err.Error(), "panicked")
		rig.Lacks(t, "the error", err.Error(), fake.Key)
	}
}
