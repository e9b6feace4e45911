package tooling

import (
	"cmp"
	"context"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/pipeline"
)

// message is the model's latest message that is not commentary.
type message struct {
	// Codex cuts its own markup, such as <oai-mem-citation>, out of what it shows,
	// even from within a JSON string. Only a raw event has the text whole.
	shown, raw string
}

func (m *message) text() string { return cmp.Or(m.raw, m.shown) }

func (m *message) readRaw(content []byte) {
	var parts []struct {
		Text string `json:"text"`
	}
	_ = json.Unmarshal(content, &parts) // any other shape leaves what Codex shows
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(part.Text)
	}
	m.raw = text.String()
}

// takeMessage treats the message of a turn with an output schema as a call of the
// run's one tool. It reports whether it has asked for a repair, in a further turn.
func (t *tooling) takeMessage(ctx context.Context) (again bool) {
	call := &pipeline.Call{Arguments: t.Form.Restore([]byte(t.message.text()))}
	for name := range t.Schemas {
		call.Name = name
	}
	t.message = message{}
	if !t.validate(ctx, call) {
		return false
	}
	t.count(call)
	switch {
	case t.accepted:
	case t.used < t.Attempts:
		repair := repairRequest(repairMessage, call.Violations, t.Form.Root())
		t.emit(flow.Again{Line: t.Turn(repair).Start(t.threadID)})
		return true
	case isProse(call.Arguments):
		t.fail(nil, fault.NoCall, "the model answered in prose")
	default:
		t.failInvalid(call)
	}
	return false
}

// isProse reports whether an answer is not even broken JSON.
func isProse(answer jsontext.Value) bool { return answer.Kind() != '{' && !answer.IsValid() }
