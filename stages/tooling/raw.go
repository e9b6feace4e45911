package tooling

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/pipeline"
)

// rawItem takes an item as the provider sent it. It looks for the calls that never
// become a request: Codex answers an unknown tool or broken JSON by itself, and
// lets the model try for ever.
func (t *tooling) rawItem(f *pipeline.Frame) {
	var p struct {
		Item struct {
			Type      string `json:"type"`
			ID        string `json:"call_id"`
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
			Arguments span   `json:"arguments"`

			Role    string `json:"role"`
			Phase   string `json:"phase"`
			Content span   `json:"content"`
		} `json:"item"`
	}
	// Raw events are unofficial. What does not fit is left to the round limits.
	_ = json.Unmarshal(f.Params, &p)
	item := p.Item
	t.sighted = true
	if t.Form != nil && item.Role == "assistant" && item.Phase != "commentary" {
		t.message.readRaw(item.Content.in(f.Params))
	}
	if !strings.HasSuffix(item.Type, "_call") {
		return
	}
	t.emit(flow.Announced{CallID: item.ID})
	if !t.OneCall { // in a general turn the model may correct itself
		return
	}

	call := &pipeline.Call{ID: item.ID, Name: item.Name}
	call.Arguments, _ = jsontext.AppendUnquote(nil, item.Arguments.in(f.Params))
	switch {
	case item.Type != "function_call":
		t.fail(call, fault.WrongTool, "the model made a call of type %.64q", item.Type)
	case t.offered(call.Name, item.Namespace) && codex.Parses(call.Arguments):
		if t.OneRound {
			t.due = append(t.due, call)
		}
	case t.admit(call, item.Namespace):
		call.Violations = []schema.Violation{{Message: "the arguments are not JSON, or are nested too deep"}}
		if len(bytes.TrimSpace(call.Arguments)) == 0 {
			call.Violations[0].Message = "the arguments are empty, which Codex refuses; a call without any must have {}"
		}
		t.answer(call)
	}
}
