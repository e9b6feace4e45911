package rollout

import (
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/internal/history"
)

// item is an element of the provider's input, as far as a conversation has any.
// Pointers and slices tell a field that is empty from one that its type lacks.
type item struct {
	Type string `json:"type"`
	ID   string `json:"id,omitzero"`

	Role    string `json:"role,omitzero"`
	Content []part `json:"content,omitzero"`
	Phase   string `json:"phase,omitzero"`

	Summary   []part `json:"summary,omitzero"`
	Encrypted string `json:"encrypted_content,omitzero"`

	CallID    *string `json:"call_id,omitzero"`
	Namespace string  `json:"namespace,omitzero"`
	Name      *string `json:"name,omitzero"`
	Arguments *string `json:"arguments,omitzero"`
	Output    *string `json:"output,omitzero"`
}

type part struct {
	Type string  `json:"type"`
	Text *string `json:"text,omitzero"`
	URL  string  `json:"image_url,omitzero"`
}

func encodeItem(h *history.Item, oldCodex bool) item {
	switch h.Kind {
	case history.User:
		var content []part
		if h.Text != "" || len(h.Images) == 0 {
			content = []part{{Type: "input_text", Text: &h.Text}}
		}
		for _, url := range h.Images {
			content = append(content, part{Type: "input_image", URL: url})
		}
		return item{Type: "message", ID: h.ID, Role: "user", Content: content}
	case history.Assistant:
		phase := h.Phase
		if oldCodex && phase == history.PartialAnswer {
			phase = history.Commentary // it would skip a message whose phase it does not know
		}
		return item{Type: "message", ID: h.ID, Role: "assistant", Phase: phase, Content: []part{{Type: "output_text", Text: &h.Text}}}
	case history.Reasoning:
		summary := []part{}
		for _, text := range h.Summary {
			summary = append(summary, part{Type: "summary_text", Text: &text})
		}
		return item{Type: "reasoning", ID: h.ID, Encrypted: h.Encrypted, Summary: summary}
	case history.Call:
		return item{Type: "function_call", ID: h.ID, CallID: &h.CallID, Namespace: h.Namespace, Name: &h.Name, Arguments: &h.Arguments}
	default:
		return item{Type: "function_call_output", ID: h.ID, CallID: &h.CallID, Output: new(history.ResultText(h.Text, h.Failed))}
	}
}

// decodeItem reads what the model said, or was told of a call. The rest is what
// Codex adds to each turn by itself, and does not belong to the conversation.
func decodeItem(payload []byte) (h history.Item, ok bool) {
	var i item
	if json.Unmarshal(payload, &i) != nil {
		return h, false
	}
	switch {
	case i.Type == "message" && i.Role == "assistant":
		h = history.Item{Kind: history.Assistant, Text: strings.Join(texts(i.Content), "")}
		if history.KnownPhase(i.Phase) {
			h.Phase = i.Phase
		}
	case i.Type == "reasoning" && i.Encrypted != "":
		h = history.Item{Kind: history.Reasoning, Encrypted: i.Encrypted, Summary: texts(i.Summary)}
	case i.Type == "function_call" && i.CallID != nil && i.Name != nil && i.Arguments != nil:
		h = history.Item{Kind: history.Call, CallID: *i.CallID, Namespace: i.Namespace, Name: *i.Name, Arguments: *i.Arguments}
	case i.Type == "function_call_output" && i.CallID != nil && i.Output != nil:
		h = history.Item{Kind: history.Result, CallID: *i.CallID, Text: *i.Output}
	}
	h.ID = i.ID
	return h, h.Kind != ""
}

func texts(parts []part) (all []string) {
	for _, p := range parts {
		if p.Text != nil {
			all = append(all, *p.Text)
		}
	}
	return all
}
