package direct_test

import (
	"bytes"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

// A canned transport answers every round with one stream, and dials nothing.
type canned []byte

func (stream canned) RoundTrip(q *http.Request) (*http.Response, error) {
	if q.URL.Path == "/api/show" {
		stream = canned(`{"capabilities":["completion"]}`)
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(stream))}, nil
}

// FuzzResponse holds that any stream ends its run by itself, with one bill.
func FuzzResponse(f *testing.F) {
	const message = `{"type":"message","id":"m","content":[{"type":"output_text","text":"Hi"}]}`
	const usage = `"usage":{"input_tokens":9,"output_tokens":1}`
	f.Add([]byte("event: response.output_item.done\ndata: {\"item\":"+message+"}\n\nevent: response.completed\ndata: {\"response\":{"+usage+"}}\n\n"), false)
	f.Add([]byte(`data: {"type":"response.completed","response":{"output":[{"type":"function_call","name":"f"}],`+usage+`}}`), false)
	f.Add([]byte(`{"message":{"content":"Hi"}}`+"\n"+`{"done":true,"done_reason":"length","prompt_eval_count":9,"eval_count":9000}`), true)
	f.Add([]byte(`{"done":true,"done_reason":"length","prompt_eval_count":9000000000000000000,"eval_count":1}`), true)
	f.Add([]byte(`{"message":{"tool_calls":[{"function":{"name":"f"}},{}]},"done":true}`), true)
	f.Fuzz(func(t *testing.T, stream []byte, onOllama bool) {
		const url = "http://canned.invalid"
		client := &http.Client{Transport: canned(stream)}
		config := terra.Config{Provider: terra.OpenAI{BaseURL: url, HTTPClient: client}, Model: "m", Ledger: ledger.New(), Timeout: time.Minute}
		if onOllama {
			config.Provider = terra.Ollama{URL: url, HTTPClient: client}
		}
		agent := terra.Agent{Client: testenv.Must(terra.New(config)), MaxCalls: 3}
		reply, err := agent.Reply(t.Context(), terra.Conversation{}, terra.Message{Text: "Hello"})
		if outcome := terra.Reason(reply.Bill.Outcome); outcome == terra.ReasonTimeout || outcome == terra.ReasonInternal || outcome == terra.ReasonProcessFailed {
			t.Fatal(err)
		}
		testenv.Equal(t, "bills", len(config.Ledger.Events()), 1)
		if err := new(terra.Conversation).UnmarshalJSON(testenv.Must(reply.Conversation.MarshalJSON())); err != nil {
			t.Fatal(err)
		}
	})
}
