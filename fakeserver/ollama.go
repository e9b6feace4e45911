package fakeserver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
)

// OllamaModel is what a [Provider] says of every model when it is asked as Ollama.
type OllamaModel struct {
	// Capabilities are Ollama's names. Nil is completion, tools, vision and thinking.
	Capabilities []string
	// ContextLength is the window that the model was trained with. Zero is 131,072 tokens.
	ContextLength int
}

func (m OllamaModel) capabilities() []string {
	if m.Capabilities == nil {
		return []string{"completion", "tools", "vision", "thinking"}
	}
	return m.Capabilities
}

func (m OllamaModel) contextLength() int { return cmp.Or(m.ContextLength, 131_072) }

const (
	ollamaDefaultWindow = 4096
	ollamaTooLong       = "the input length exceeds the context length"
	bytesPerToken       = 4
)

// chatRequest is a request to /api/chat, as far as the provider reads it.
type chatRequest struct {
	Model    string
	Messages []struct {
		Role, Content string
		ToolCalls     []struct {
			Function struct{ Arguments json.RawMessage }
		} `json:"tool_calls"`
	}
	Tools            []struct{}
	Format           json.RawMessage
	Think            json.RawMessage
	Stream, Truncate *bool
	Options          struct {
		Window    int   `json:"num_ctx"`
		MaxOutput int64 `json:"num_predict"`
	}
}

func serveOllamaVersion(w http.ResponseWriter, _ *http.Request) {
	sendStatus(w, Error{Status: http.StatusOK}, object{"version": "0.24.0"})
}

// serveShow describes any model. A script says that one is missing with a [Retired] round.
func (p *Provider) serveShow(w http.ResponseWriter, r *http.Request) {
	var wire struct{ Model string }
	if json.NewDecoder(r.Body).Decode(&wire) != nil || wire.Model == "" {
		sendStatus(w, Error{Status: http.StatusBadRequest}, object{"error": "model is required"})
		return
	}
	sendStatus(w, Error{Status: http.StatusOK}, object{
		"template":     "{{ .Prompt }}",
		"details":      object{"format": "gguf", "family": "llama"},
		"model_info":   object{"general.architecture": "llama", "llama.context_length": p.script.Ollama.contextLength()},
		"capabilities": p.script.Ollama.capabilities(),
	})
}

func (p *Provider) serveChat(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	var wire chatRequest
	err = json.Unmarshal(body, &wire)
	q := wire.request(body)
	problem := wire.problem(p.script.Ollama)
	if err != nil {
		problem = err.Error()
	}
	if problem != "" {
		q.refusal = Error{Status: http.StatusBadRequest, Message: problem}
	}
	p.play(w, r, q, func(answer reply) { sendChat(w, answer, wire) })
}

func (wire chatRequest) request(body []byte) request {
	q := request{body: body, model: wire.Model, tools: len(wire.Tools), maxOutput: wire.Options.MaxOutput}
	if isOn(wire.Format) {
		q.schema = wire.Format
		q.tools = 0 // given both, Ollama holds the model to the schema
	}
	for _, m := range wire.Messages {
		if m.Role == "user" && len(q.outputs) == 0 {
			q.input = m.Content
		}
		if m.Role == "assistant" {
			q.outputs = append(q.outputs, m.Content)
		}
		for _, call := range m.ToolCalls {
			q.outputs = append(q.outputs, string(call.Function.Arguments))
		}
	}
	return q
}

// problem returns why Ollama would not take the request. As in Ollama, long input
// is cut in silence unless the request forbids that, and so are unseen images.
func (wire chatRequest) problem(model OllamaModel) string {
	size := 0
	for _, m := range wire.Messages {
		size += len(m.Content)
	}
	window := min(cmp.Or(wire.Options.Window, ollamaDefaultWindow), model.contextLength())
	switch {
	case len(wire.Tools) > 0 && !slices.Contains(model.capabilities(), "tools"):
		return wire.Model + " does not support tools"
	case isOn(wire.Think) && !slices.Contains(model.capabilities(), "thinking"):
		return fmt.Sprintf("%q does not support thinking", wire.Model)
	case isFalse(wire.Truncate) && size/bytesPerToken > window:
		return ollamaTooLong
	}
	return ""
}

func isOn(value json.RawMessage) bool {
	return !slices.Contains([]string{"", "null", "false", `""`}, string(value))
}

func isFalse(setting *bool) bool { return setting != nil && !*setting }
