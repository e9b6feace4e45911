package providers

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/ledger"
)

// patience is generous, for machines under load.
const patience = time.Minute

// What the parrots say.
const (
	weatherCall = `<tool_call>` + "\n" + `{"name": "weather", "arguments": {"city": "Oslo"}}` + "\n" + `</tool_call>`
	forecast    = `{"text":"It rains."}`
)

// A verdict has few values, so that even noise soon comes to its end.
type verdict struct {
	Mood   string `json:"mood" jsonschema:"enum=calm,enum=angry"`
	Urgent bool   `json:"urgent"`
}

func newClient(t *testing.T, config terra.Config) *terra.Client {
	t.Helper()
	config.Ledger = ledger.New()
	config.Timeout = patience
	client, err := terra.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func wantReason(t *testing.T, err error, reason terra.Reason, text string) *terra.Error {
	t.Helper()
	e, ok := errors.AsType[*terra.Error](err)
	if !ok || e.Reason != reason || !strings.Contains(e.Error(), text) {
		t.Fatalf("got %v, want %s with %q", err, reason, text)
	}
	return e
}

func wantVerdict(t *testing.T, client *terra.Client, input string) ledger.Event {
	t.Helper()
	got, err := terra.Extract[verdict](t.Context(), client, terra.Extraction{Input: input})
	if err != nil {
		t.Fatal(err)
	}
	bill := got.Bill
	if got.Value.Mood == "" || len(bill.Rounds) != 1 || bill.Completeness != ledger.Complete {
		t.Fatalf("got %+v with the bill %+v", got.Value, bill)
	}
	// Each byte is a token, so a prompt that had been cut would count fewer.
	if counted := bill.Rounds[0].Input; counted < int64(len(input)) {
		t.Fatalf("the model read %d tokens of %d", counted, len(input))
	}
	return bill
}

// testNoise is what must hold on any local server that runs the noise model.
func testNoise(t *testing.T, config terra.Config) {
	client := newClient(t, config)
	t.Run("the schema is enforced", func(t *testing.T) { wantVerdict(t, client, "My parcel is late.") })
	t.Run("and so is one that has no strict form", func(t *testing.T) {
		const open = `{"type":"object","properties":{"mood":{"enum":["calm","angry"]}},"required":["mood"]}`
		if _, err := client.Run(t.Context(), runOf(open)); err != nil {
			t.Error(err)
		}
	})
	t.Run("long input is read whole", func(t *testing.T) { wantVerdict(t, client, strings.Repeat("x", 5000)) })
	t.Run("input over the window is refused", func(t *testing.T) {
		_, err := terra.Extract[verdict](t.Context(), client, terra.Extraction{Input: strings.Repeat("x", trainedWindow)})
		e := wantReason(t, err, terra.ReasonContextExceeded, "")
		if e.Bill.Completeness != ledger.Complete || len(e.Bill.Rounds) > 0 {
			t.Errorf("the refusal has the bill %+v", e.Bill)
		}
	})
	t.Run("an image that cannot be seen is refused", func(t *testing.T) {
		_, err := terra.Extract[verdict](t.Context(), client, terra.Extraction{Images: [][]byte{sample.PNG(sample.Quarters(8, 8))}})
		_ = wantReason(t, err, terra.ReasonModelNotServed, "takes no images")
	})
	t.Run("tools that would be dropped are refused", func(t *testing.T) {
		_, err := weatherAgent(client, new([]string)).Reply(t.Context(), terra.Conversation{}, terra.Message{Text: "Hello"})
		_ = wantReason(t, err, terra.ReasonModelNotServed, "takes no tools")
	})
	t.Run("a cut answer is no answer", func(t *testing.T) {
		limited := config
		limited.MaxOutputTokens = 16
		_, err := terra.Extract[verdict](t.Context(), newClient(t, limited), terra.Extraction{Input: "Late."})
		e := wantReason(t, err, terra.ReasonOutputCut, "16 tokens")
		if e.Bill.Rounds[0].Output != 16 {
			t.Errorf("the bill has %+v", e.Bill.Rounds)
		}
	})
	t.Run("no rule brings the server down", func(t *testing.T) { testHarmfulRules(t, client) })
	t.Run("Check passes", func(t *testing.T) {
		readiness, err := client.Check(t.Context())
		if err != nil || len(readiness.Problems) > 0 || readiness.Version == "" {
			t.Errorf("got %+v and %v", readiness, err)
		}
	})
}

func runOf(schema string) terra.ToolRun {
	return terra.ToolRun{ToolName: "record", ToolDescription: "Record it.", InputSchema: json.RawMessage(schema)}
}

func testHarmfulRules(t *testing.T, client *terra.Client) {
	// Noise rarely keeps a rule, ends a string or writes valid UTF-8.
	excused := []terra.Reason{terra.ReasonInvalidArguments, terra.ReasonOutputCut, terra.ReasonNoCall}
	for _, rule := range []string{
		`{"type":"string","pattern":"^\\d{3}$"}`,
		`{"type":"string","pattern":"^(?=a)a+$"}`,
		`{"type":"string","maxLength":5000}`,
		`{"type":"array","items":{"type":"boolean"},"minItems":3000,"maxItems":5000}`,
		`{"type":"object","additionalProperties":{"type":"integer"}}`,
		`{"anyOf":[{"type":"null"},{"$ref":"#"}]}`,
	} {
		for _, closed := range []string{`,"additionalProperties":false`, ""} {
			schema := `{"type":"object","properties":{"v":` + rule + `},"required":["v"]` + closed + `}`
			_, err := client.Run(t.Context(), runOf(schema))
			if e, failed := errors.AsType[*terra.Error](err); failed && !slices.Contains(excused, e.Reason) {
				t.Errorf("%s: %v", schema, err)
			}
		}
	}
	wantVerdict(t, client, "Still there?")
}

func weatherAgent(client *terra.Client, cities *[]string) terra.Agent {
	type place struct {
		City string `json:"city"`
	}
	weather := terra.Func("weather", "Get the weather", func(_ context.Context, p place) (string, error) {
		*cities = append(*cities, p.City)
		return "rain", nil
	})
	return terra.Agent{Client: client, Instructions: "You tell the weather.", Tools: []terra.Function{weather}}
}

// testParrot is what must hold on any local server that runs the parrot.
func testParrot(t *testing.T, config terra.Config) {
	client := newClient(t, config)
	message := terra.Message{Text: "How is Oslo?"}
	t.Run("an agent calls its tool, streams and goes on", func(t *testing.T) {
		var cities []string
		var streamed strings.Builder
		var conversation terra.Conversation
		for range 2 {
			reply, err := weatherAgent(client, &cities).Stream(t.Context(), conversation, message, func(event terra.TurnEvent) {
				if delta, ok := event.(terra.TextDelta); ok {
					streamed.WriteString(delta.Text)
				}
			})
			if err != nil || reply.Text != forecast || len(reply.Bill.Rounds) != 2 {
				t.Fatalf("got %q after %d rounds, and %v", reply.Text, len(reply.Bill.Rounds), err)
			}
			conversation = reply.Conversation
		}
		if strings.Join(cities, " ") != "Oslo Oslo" || streamed.String() != forecast+forecast {
			t.Errorf("the tool got %q, and the stream %q", cities, &streamed)
		}
	})
	t.Run("a typed answer leaves the tools within reach", func(t *testing.T) {
		type answer struct {
			Text string `json:"text"`
		}
		var cities []string
		got, _, err := terra.ReplyAs[answer](t.Context(), weatherAgent(client, &cities), terra.Conversation{}, message)
		if err != nil || got.Text != "It rains." || len(cities) != 1 {
			t.Errorf("got %+v and %v, after the calls %q", got, err, cities)
		}
	})
}
