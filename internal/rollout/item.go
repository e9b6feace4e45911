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
	i := item{ID: h.ID}
	switch h.Kind {
	case history.User:
		i.Type, i.Role = "message", "user"
		if h.Text != "" || len(h.Images) == 0 {
			i.Content = []part{{Type: "input_text", Text: &h.Text}}
		}
		for _, url := range h.Images {
			i.Content = append(i.Content, part{Type: "input_image", URL: url})
		}
	case history.Assistant:
		i.Type, i.Role, i.Phase, i.Content = "message", "assistant", h.Phase, []part{{Type: "output_text", Text: &h.Text}}
		if oldCodex && h.Phase == history.PartialAnswer {
			i.Phase = history.Commentary // it would skip a message whose phase it does not know
		}
	case history.Reasoning:
		i.Type, i.Encrypted, i.Summary = "reasoning", h.Encrypted, []part{}
		for _, text := range h.Summary {
			i.Summary = append(i.Summary, part{Type: "summary_text", Text: &text})
		}
	case history.Call:
		i.Type, i.CallID, i.Namespace, i.Name, i.Arguments = "function_call", &h.CallID, h.Namespace, &h.Name, &h.Arguments
	case history.Result:
		i.Type, i.CallID, i.Output = "function_call_output", &h.CallID, &h.Text
	}
	return i
}

// decodeItem reads what the model said, or was told of a call. The rest is what
// Codex adds to each turn by itself, and does not belong to the conversation.
func decodeItem(payload []byte) (h history.Item, ok bool) {
	var i item
	if json.Unmarshal(payload, &i) != nil {
		return h, false
	}
	h.ID = i.ID
	switch {
	case i.Type == "message" && i.Role == "assistant":
		h.Kind, h.Text = history.Assistant, strings.Join(texts(i.Content), "")
		if history.KnownPhase(i.Phase) {
			h.Phase = i.Phase
		}
	case i.Type == "reasoning" && i.Encrypted != "":
		h.Kind, h.Encrypted, h.Summary = history.Reasoning, i.Encrypted, texts(i.Summary)
	case i.Type == "function_call" && i.CallID != nil && i.Name != nil && i.Arguments != nil:
		h.Kind, h.CallID, h.Namespace, h.Name, h.Arguments = history.Call, *i.CallID, i.Namespace, *i.Name, *i.Arguments
	case i.Type == "function_call_output" && i.CallID != nil && i.Output != nil:
		h.Kind, h.CallID, h.Text = history.Result, *i.CallID, *i.Output
	}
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
