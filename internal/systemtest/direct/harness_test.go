// Package direct_test has the tests of what only the direct providers do. What they
// share with Codex is in the scenario table of package transports.
package direct_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

func TestMain(m *testing.M) {
	if books := os.Getenv(booksVariable); books != "" {
		spendAll(books, os.Getenv(urlVariable))
		return
	}
	testenv.Main(m)
}

type ticket struct {
	Title string `json:"title"`
}

const answerText = `{"title":"Late"}`

var (
	answer = fake.Call("record", answerText)
	acme   = map[string]string{"tenant": "acme"}
)

func cents(text string) decimal.Decimal { return decimal.RequireFromString(text) }

func serve(t *testing.T, rounds ...fake.Round) *fake.Provider {
	return servePlay(t, fake.Script{Rounds: rounds})
}

func servePlay(t *testing.T, script fake.Script) *fake.Provider {
	provider := fake.NewProvider(script)
	t.Cleanup(provider.Close)
	return provider
}

// handle starts a server of the test's own, and returns its URL.
func handle(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func onOpenAI(url string) terra.Config {
	return terra.Config{Provider: terra.OpenAI{BaseURL: url + "/v1", APIKey: fake.Key}, Ledger: ledger.New(), Timeout: time.Minute}
}

func onOllama(url string) terra.Config {
	return terra.Config{Provider: terra.Ollama{URL: url}, Model: "qwen3", Ledger: ledger.New(), Timeout: time.Minute}
}

func clientOf(config terra.Config) *terra.Client { return testenv.Must(terra.New(config)) }

func extract(t *testing.T, client *terra.Client) (terra.Extracted[ticket], error) {
	return terra.Extract[ticket](t.Context(), client, terra.Extraction{Input: "My parcel is late.", Labels: acme})
}

func mustExtract(t *testing.T, client *terra.Client) ledger.Event {
	t.Helper()
	got, err := extract(t, client)
	if err != nil || got.Value.Title != "Late" {
		t.Fatalf("got %+v and %v", got.Value, err)
	}
	return got.Bill
}

func wantReason(t *testing.T, err error, reason terra.Reason) *terra.Error {
	t.Helper()
	e, ok := err.(*terra.Error) //nolint:errorlint // Terra does not wrap its errors
	if !ok || e.Reason != reason {
		t.Fatalf("got %v, want %s", err, reason)
	}
	return e
}

// refusal returns a round that answers so many requests with a status.
func refusal(status, times int, retryAfter string) fake.Round {
	return fake.Round{Times: times, Error: fake.Error{Status: status, Message: "Not now.", Header: map[string]string{"Retry-After": retryAfter}}}
}

// The parts of a response, as a server of the test's own sends them.
const (
	usageJSON = `"usage":{"input_tokens":100,"output_tokens":10,"total_tokens":110}`
	itemJSON  = `{"type":"message","id":"msg_1","content":[{"type":"output_text","text":"{\"title\":\"Late\"}"}]}`
)

func responseJSON(model, items string) string {
	return fmt.Sprintf(`{"id":"resp_1","status":"completed","model":%q,"output":[%s],%s}`, model, items, usageJSON)
}

func sendAnswer(w http.ResponseWriter, model string) {
	_, _ = fmt.Fprintf(w, "event: response.completed\ndata: {\"response\":%s}\n\n", responseJSON(model, itemJSON))
}
