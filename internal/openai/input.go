package openai

import (
	"github.com/codex-terra/terra/internal/direct"
	"github.com/codex-terra/terra/internal/history"
)

// An inputItem is a message, reasoning, a call or a result.
type inputItem struct {
	Type   string `json:"type"`
	ID     string `json:"id,omitzero"`
	Status string `json:"status,omitzero"`

	Role    string `json:"role,omitzero"`
	Phase   string `json:"phase,omitzero"`
	Content []part `json:"content,omitzero"`

	Summary   []part `json:"summary,omitzero"`
	Encrypted string `json:"encrypted_content,omitzero"`

	CallID    string  `json:"call_id,omitzero"`
	Namespace string  `json:"namespace,omitzero"`
	Name      string  `json:"name,omitzero"`
	Arguments *string `json:"arguments,omitzero"`
	Output    *string `json:"output,omitzero"`
}

type part struct {
	Type        string     `json:"type"`
	Text        *string    `json:"text,omitzero"`
	Annotations []struct{} `json:"annotations,omitzero"`
	ImageURL    string     `json:"image_url,omitzero"`
	Detail      string     `json:"detail,omitzero"`
}

func inputItems(items []history.Item, forLlama bool) []inputItem {
	input := make([]inputItem, 0, len(items))
	// OpenAI ties the items of a response to its reasoning by their IDs, and refuses
	// an ID whose reasoning is missing.
	reasoned := false
	for i := range items {
		item := &items[i]
		var next inputItem
		switch item.Kind {
		case history.User:
			reasoned = false
			next = userMessage(item)
		case history.Result:
			reasoned = false
			next = inputItem{Type: "function_call_output", CallID: item.CallID, Output: new(history.ResultText(item.Text, item.Failed))}
		case history.Reasoning:
			reasoned = true
			next = storedReasoning(item)
		case history.Assistant:
			next = assistantMessage(item)
		case history.Call:
			next = inputItem{Type: "function_call", CallID: item.CallID, Namespace: item.Namespace, Name: item.Name, Arguments: &item.Arguments}
			if forLlama {
				next.Arguments = new(direct.ObjectOrEmpty(item.Arguments))
			}
		}
		if reasoned {
			next.ID = item.ID
		}
		input = append(input, next)
	}
	return input
}

func userMessage(item *history.Item) inputItem {
	message := inputItem{Type: "message", Role: "user"}
	if item.Text != "" || len(item.Images) == 0 {
		message.Content = []part{{Type: "input_text", Text: &item.Text}}
	}
	for _, url := range item.Images {
		// Terra has scaled the image for this detail, which also bounds its tokens.
		message.Content = append(message.Content, part{Type: "input_image", ImageURL: url, Detail: "high"})
	}
	return message
}

func assistantMessage(item *history.Item) inputItem {
	message := inputItem{
		Type: "message", Role: "assistant", Status: "completed",
		Content: []part{{Type: "output_text", Text: &item.Text, Annotations: []struct{}{}}},
	}
	if item.Phase == history.Commentary || item.Phase == history.FinalAnswer { // the API takes no other
		message.Phase = item.Phase
	}
	return message
}

func storedReasoning(item *history.Item) inputItem {
	stored := inputItem{Type: "reasoning", Encrypted: item.Encrypted, Summary: []part{}}
	for i := range item.Summary {
		stored.Summary = append(stored.Summary, part{Type: "summary_text", Text: &item.Summary[i]})
	}
	return stored
}
