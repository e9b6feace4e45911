package direct_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

type chat struct {
	Messages        []struct{ Role, Content string }
	Tools           []json.RawMessage
	Format, Think   json.RawMessage
	Truncate, Shift *bool
	Options         struct {
		Window int64 `json:"num_ctx"`
	}
}

func chats(t *testing.T, provider *fake.Provider) (all []chat) {
	for _, body := range provider.Requests() {
		all = append(all, rig.Decode[chat](t, body))
	}
	return all
}

func windows(t *testing.T, provider *fake.Provider) string {
	var sizes []int64
	for _, c := range chats(t, provider) {
		sizes = append(sizes, c.Options.Window)
	}
	return fmt.Sprint(sizes)
}

func TestTheWindowGrowsWithTheInputUpToTheModelsLimit(t *testing.T) {
	t.Parallel()
	provider := servePlay(t, fake.Script{Rounds: []fake.Round{answer}, Ollama: fake.OllamaModel{ContextLength: 40_000}})
	client := clientOf(onOllama(provider.URL))
	for _, size := range []int{10, 30_000, 10, 150_000} {
		testenv.Must(terra.Extract[ticket](t.Context(), client, terra.Extraction{Input: strings.Repeat("x", size)}))
	}
	_, err := terra.Extract[ticket](t.Context(), client, terra.Extraction{Input: strings.Repeat("x", 170_000)})
	rig.Contains(t, "the error", wantReason(t, err, terra.ReasonContextExceeded).Error(), "40000 tokens")
	mustExtract(t, client)
	testenv.Equal(t, "the windows", windows(t, provider), "[4096 16384 16384 40000 40000 4096]")
	if first := chats(t, provider)[0]; first.Shift == nil || *first.Shift {
		t.Error("Ollama may drop the start of the prompt during the response")
	}
}

func TestAWindowThatProvesTooSmallIsEnlarged(t *testing.T) {
	t.Parallel()
	tooLong := fake.Round{Failure: fake.ContextExceeded, Times: 1}
	filled := fake.Round{Failure: fake.Incomplete, Times: 1, Usage: fake.Usage{Input: 1000, Output: 7192}}
	provider := serve(t, tooLong, filled, answer)
	testenv.Equal(t, "rounds", len(mustExtract(t, clientOf(onOllama(provider.URL))).Rounds), 2)
	testenv.Equal(t, "the windows", windows(t, provider), "[4096 8192 65536]")
}

func TestAProxysLimitLeavesTheWindowAsItIs(t *testing.T) {
	t.Parallel()
	provider := serve(t, fake.Round{Error: fake.Error{Status: 413}})
	_, err := extract(t, clientOf(onOllama(provider.URL)))
	rig.Contains(t, "the cure", wantReason(t, err, terra.ReasonContextExceeded).Cure, "proxy")
	testenv.Equal(t, "the windows", windows(t, provider), "[4096]")
}

func TestAModelIsAskedOnlyForWhatItCanDo(t *testing.T) {
	t.Parallel()
	provider := servePlay(t, fake.Script{Rounds: []fake.Round{answer}, Ollama: fake.OllamaModel{Capabilities: []string{"completion"}}})
	config := onOllama(provider.URL)
	config.ReasoningEffort = "high"
	client := clientOf(config)
	_, err := terra.Extract[ticket](t.Context(), client, terra.Extraction{Images: [][]byte{sample.PNG(sample.Quarters(8, 8))}})
	rig.Contains(t, "the error", wantReason(t, err, terra.ReasonModelNotServed).Error(), `"qwen3" takes no images`)
	testenv.Equal(t, "requests", len(provider.Requests()), 0)

	mustExtract(t, client)
	// Strict mode cannot express a map, which needs no tool either.
	testenv.Must(terra.Extract[map[string]string](t.Context(), client, terra.Extraction{}))
	rig.Contains(t, "the system message", chats(t, provider)[1].Messages[0].Content, `"additionalProperties":{"type":"string"}`)
}

func TestARuleIsToldToTheModelAndKeptFromTheGrammar(t *testing.T) {
	t.Parallel()
	provider := serve(t, fake.Call("record", `{"pattern":"12"}`))
	schema := `{"type":"object","properties":{"pattern":{"type":"string","pattern":"^[0-9]{3}$","maxLength":5000}},"required":["pattern"],"additionalProperties":false}`
	_, err := clientOf(onOllama(provider.URL)).Run(t.Context(), terra.ToolRun{ToolName: "record", ToolDescription: "Record it.", InputSchema: json.RawMessage(schema)})
	_ = wantReason(t, err, terra.ReasonInvalidArguments)
	sent := chats(t, provider)[0]
	testenv.Equal(t, "the format", string(sent.Format), `{"type":"object","properties":{"pattern":{"type":"string"}},"required":["pattern"],"additionalProperties":false}`)
	rig.Contains(t, "the system message", sent.Messages[0].Content, "[0-9]{3}", "5000")
}

func TestATypedReplyGetsItsToolsFirstAndThenItsFormat(t *testing.T) {
	t.Parallel()
	provider := serve(t, fake.Call("look", `{"title":"parcel"}`), fake.Say("It is late."), fake.Say(answerText))
	look := terra.Func("look", "Look it up", func(context.Context, ticket) (string, error) { return "late", nil })
	agent := terra.Agent{Client: clientOf(onOllama(provider.URL)), Tools: []terra.Function{look}}
	got, _, err := terra.ReplyAs[ticket](t.Context(), agent, terra.Conversation{}, terra.Message{Text: "Where is it?"})
	if err != nil || got.Title != "Late" {
		t.Fatalf("got %+v and %v", got, err)
	}
	var asked []string
	for _, c := range chats(t, provider) {
		asked = append(asked, fmt.Sprint(len(c.Tools), c.Format != nil))
	}
	testenv.Equal(t, "tools and format", strings.Join(asked, ", "), "1 false, 1 false, 0 true")
}

func TestALocalModelCostsAKnownZeroUnlessItHasAPrice(t *testing.T) {
	t.Parallel()
	priced := terra.DefaultPrices()
	priced.Models["qwen3"] = priced.Models[terra.DefaultModel]
	for _, c := range []struct {
		model  string
		prices *terra.PriceTable
		want   string
	}{
		{"qwen3", nil, "0 true"},
		{terra.DefaultModel, nil, "0 true"},
		{"gemma3", priced, "0 true"},
		{"qwen3", priced, "0.26 true"},
		{"gpt-oss:120b-cloud", nil, "0 false"},
	} {
		config := onOllama(serve(t, answer).URL)
		config.Model = c.model
		config.Prices = c.prices
		cost, known := mustExtract(t, clientOf(config)).Usage.Cents()
		testenv.Equal(t, "the cost of "+c.model, fmt.Sprint(cost, known), c.want)
	}

	client := clientOf(onOllama(serve(t, answer).URL))
	testenv.Must(terra.Extract[ticket](t.Context(), client, terra.Extraction{MaxCents: cents("0.001")}))
}

func TestAServerThatIsNotOllamaIsNamed(t *testing.T) {
	t.Parallel()
	url := handle(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") })
	_, err := extract(t, clientOf(onOllama(url)))
	_ = wantReason(t, err, terra.ReasonMalformedMessage)
}

// anOllama is a release of Ollama whose model can do everything. serveChat gets each request for a round.
func anOllama(t *testing.T, version string, serveChat func(http.ResponseWriter, chat)) terra.Config {
	return onOllama(handle(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/api/version":
			_, _ = fmt.Fprintf(w, `{"version":%q}`, version)
		case "/api/show":
			_, _ = fmt.Fprint(w, `{"capabilities":["completion","tools","thinking"]}`)
		default:
			serveChat(w, rig.Decode[chat](t, testenv.Must(io.ReadAll(r.Body))))
		}
	}))
}

func sendChat(w http.ResponseWriter, _ chat) {
	_, _ = fmt.Fprintf(w, `{"message":{"content":%q},"done":true,"prompt_eval_count":9,"eval_count":1}`, answerText)
}

func TestAnOllamaThatCutsInputInSilenceIsRefused(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"0.12.5", "0.9.6", "0.11.10-rc1"} {
		config := anOllama(t, version, sendChat)
		_, err := extract(t, clientOf(config))
		rig.Contains(t, "the error", wantReason(t, err, terra.ReasonModelNotServed).Error(), version, "0.12.6")
		_, err = terra.Open(t.Context(), config)
		_ = wantReason(t, err, terra.ReasonModelNotServed)
	}
	for _, version := range []string{"0.12.6", "0.12.10", "1.0.0", "0.0.0", ""} {
		mustExtract(t, clientOf(anOllama(t, version, sendChat)))
	}
}

func TestARemoteModelIsNotTakenForALocalOne(t *testing.T) {
	t.Parallel()
	config := onOllama(handle(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `{"capabilities":["completion"],"remote_model":"big","remote_host":"https://models.example"}`)
	}))
	_, err := extract(t, clientOf(config))
	rig.Contains(t, "the error", wantReason(t, err, terra.ReasonModelNotServed).Error(), "another host")
	config.Model = "big:cloud"
	_, err = terra.Open(t.Context(), config)
	testenv.Equal(t, "the error under a cloud model's name", err, nil)
}

func TestAVersionThatCannotBeHadNowIsNotTakenForANewOne(t *testing.T) {
	t.Parallel()
	url := handle(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/version" {
			w.WriteHeader(http.StatusBadGateway)
		}
		_, _ = fmt.Fprint(w, `{"capabilities":["completion"]}`)
	})
	_, err := terra.Open(t.Context(), onOllama(url))
	_ = wantReason(t, err, terra.ReasonProviderUnavailable)
}

func TestAModelWithoutLevelsOfThinkingJustThinks(t *testing.T) {
	t.Parallel()
	asked := make(chan string, 8)
	config := anOllama(t, "0.12.6", func(w http.ResponseWriter, c chat) {
		asked <- string(c.Think)
		if string(c.Think) != "true" {
			http.Error(w, `{"error":"think value \"low\" is not supported for this model"}`, http.StatusBadRequest)
			return
		}
		sendChat(w, c)
	})
	config.ReasoningEffort = "low"
	client := clientOf(config)
	mustExtract(t, client)
	mustExtract(t, client)
	testenv.Equal(t, "the requests", <-asked+<-asked+<-asked, `"low"truetrue`)
}

func TestAToolsRulesThatOllamaDropsAreInItsDescription(t *testing.T) {
	t.Parallel()
	for property, told := range map[string]bool{
		`{"type":"string","enum":["a"]}`:                          false,
		`{"type":"string","const":"a"}`:                           true,
		`{"type":"array","items":{"type":"string"},"minItems":2}`: true,
		`{"type":"object","properties":{"z":{"type":"string"}}}`:  true,
	} {
		provider := serve(t, fake.Say("Hello."))
		tool := terra.Tool{Name: "look", Description: "Look it up", InputSchema: json.RawMessage(`{"type":"object","properties":{"v":` + property + `}}`)}
		look := terra.RawFunc(tool, func(context.Context, json.RawMessage) (string, error) { return "", nil })
		agent := terra.Agent{Client: clientOf(onOllama(provider.URL)), Tools: []terra.Function{look}}
		testenv.Must(agent.Reply(t.Context(), terra.Conversation{}, terra.Message{Text: "Hi"}))
		testenv.Equal(t, property+" is told", strings.Contains(string(chats(t, provider)[0].Tools[0]), "JSON Schema"), told)
	}
}

func TestResultsComeInTheOrderOfTheirCalls(t *testing.T) {
	t.Parallel()
	calls := fake.Call("look", `{"title":"slow"}`)
	calls.Calls = append(calls.Calls, fake.ToolCall{Name: "look", Arguments: `{"title":"quick"}`})
	provider := serve(t, calls, fake.Say("Both."), fake.Say("Again."))
	quickIsOver := make(chan struct{})
	look := terra.Func("look", "Look it up", func(_ context.Context, asked ticket) (string, error) {
		if asked.Title == "slow" {
			<-quickIsOver
		}
		return asked.Title, nil
	})
	agent := terra.Agent{Client: clientOf(onOllama(provider.URL)), Tools: []terra.Function{look}}
	reply := testenv.Must(agent.Stream(t.Context(), terra.Conversation{}, terra.Message{Text: "Look twice."}, func(event terra.TurnEvent) {
		if result, ok := event.(terra.FunctionResult); ok && result.Text == "quick" {
			close(quickIsOver)
		}
	}))
	testenv.Must(agent.Reply(t.Context(), reply.Conversation, terra.Message{Text: "And?"}))
	for _, c := range chats(t, provider)[1:] {
		testenv.Equal(t, "the results", c.Messages[3].Content+" "+c.Messages[4].Content, "slow quick")
	}
}

func TestTextThatIsAskedForAgainIsTakenBack(t *testing.T) {
	t.Parallel()
	config := anOllama(t, "0.24.0", func(w http.ResponseWriter, c chat) {
		if c.Options.Window == 4096 {
			_, _ = fmt.Fprint(w, `{"message":{"content":"Once upon"},"done":true,"done_reason":"length","prompt_eval_count":96,"eval_count":4000}`)
			return
		}
		_, _ = fmt.Fprint(w, `{"message":{"content":"The end."},"done":true,"done_reason":"stop","prompt_eval_count":96,"eval_count":5000}`)
	})
	var shown []string
	agent := terra.Agent{Client: clientOf(config)}
	reply := testenv.Must(agent.Stream(t.Context(), terra.Conversation{}, terra.Message{Text: "A story."}, func(event terra.TurnEvent) {
		switch event := event.(type) {
		case terra.TextDelta:
			shown = append(shown, event.Text)
		case terra.Retry:
			shown = append(shown, "(taken back)")
		}
	}))
	testenv.Equal(t, "the stream", strings.Join(shown, " "), "Once upon (taken back) The end.")
	rig.Lacks(t, "the conversation", string(testenv.Must(json.Marshal(reply.Conversation))), "Once upon")
}
