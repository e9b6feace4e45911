package ollama

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/direct"
	"github.com/codex-terra/terra/internal/history"
)

type request struct {
	Model    string         `json:"model"`
	Messages []message      `json:"messages"`
	Tools    []tool         `json:"tools,omitzero"`
	Format   jsontext.Value `json:"format,omitzero"`
	Think    jsontext.Value `json:"think,omitzero"`
	Options  options        `json:"options"`
	Stream   bool           `json:"stream"`

	// Unless these are false, Ollama drops the start of a long prompt, before or
	// during the response, and does not say so.
	Truncate bool `json:"truncate"`
	Shift    bool `json:"shift"`
}

type options struct {
	Window    int64 `json:"num_ctx"`
	MaxOutput int64 `json:"num_predict,omitzero"`
}

type message struct {
	Role     string   `json:"role"`
	Content  string   `json:"content"`
	Thinking string   `json:"thinking,omitzero"`
	Images   []string `json:"images,omitzero"`
	Calls    []call   `json:"tool_calls,omitzero"`
	ToolName string   `json:"tool_name,omitzero"`
	CallID   string   `json:"tool_call_id,omitzero"`
}

type call struct {
	ID       string `json:"id,omitzero"`
	Function struct {
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
	} `json:"function"`
}

type tool struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Parameters  jsontext.Value `json:"parameters"`
}

func (a *api) Encode(p direct.Prompt) ([]byte, direct.Decoder, error) {
	m := a.known(p.Model)
	q := request{Model: p.Model, Format: p.Grammar(), Stream: true}
	if q.Format == nil {
		q.Tools = toolsOf(p)
	}
	// A format constrains the model, but is not shown to it.
	q.Messages = appendItems([]message{{Role: "system", Content: p.System(true)}}, p.Items)
	if m.can("thinking") {
		q.Think = m.think(p.Effort)
	}

	size := direct.PreambleBytes(p.Policy)
	images := 0
	for _, item := range p.Items {
		size += direct.ItemBytes(item)
		images += len(item.Images)
	}
	input := int64(size/bytesPerToken + images*imageTokens)
	output := min(cmp.Or(p.OutputLimit, usualOutput), usualOutput)
	q.Options = options{Window: m.window.fit(input + output), MaxOutput: p.OutputLimit}

	body, err := json.Marshal(&q)
	return body, &decoder{model: m, options: q.Options}, err
}

func toolsOf(p direct.Prompt) (tools []tool) {
	for _, t := range p.Tools {
		description := t.Description
		if hasDroppedRule(t.Schema.Parameters) && !t.Schema.Lossy { // the instructions have a lossy one
			description += "\nIts arguments satisfy this JSON Schema: " + string(t.Schema.Parameters)
		}
		tools = append(tools, tool{"function", function{t.Name, description, t.Schema.Parameters}})
	}
	return tools
}

// hasDroppedRule reports whether Ollama may leave a part of a tool's schema out of the prompt.
func hasDroppedRule(schema []byte) bool {
	for _, keyword := range []string{`"$ref":`, `"oneOf":`, `"allOf":`, `"const":`, `"minItems":`, `"additionalProperties":{`} {
		if bytes.Contains(schema, []byte(keyword)) {
			return true
		}
	}
	return bytes.Count(schema, []byte(`"properties":`)) > 1 // older releases keep only the outer ones
}

func (m *model) think(effort string) jsontext.Value {
	switch {
	case effort == "":
		return nil
	case effort == "none":
		return jsontext.Value(`false`)
	case m.noLevels.Load():
		return jsontext.Value(`true`)
	case effort == "minimal", effort == "low":
		return jsontext.Value(`"low"`)
	case effort == "medium":
		return jsontext.Value(`"medium"`)
	}
	return jsontext.Value(`"high"`)
}

// appendItems leaves out reasoning, which only the provider that wrote it can read.
func appendItems(messages []message, items []history.Item) []message {
	var open history.Open
	for _, item := range items {
		answered, _ := open.Track(item)
		switch item.Kind {
		case history.User:
			messages = append(messages, userMessage(item))
		case history.Assistant:
			if !item.Discarded {
				messages = append(messages, message{Role: "assistant", Content: item.Text})
			}
		case history.Call:
			messages = appendCall(messages, item)
		case history.Result:
			text := history.ResultText(item.Text, item.Failed)
			messages = append(messages, message{Role: "tool", Content: text, ToolName: answered.Name, CallID: item.CallID})
		}
	}
	return messages
}

func userMessage(item history.Item) message {
	m := message{Role: "user", Content: item.Text}
	for _, url := range item.Images {
		_, encoded, _ := strings.Cut(url, ",")
		m.Images = append(m.Images, encoded)
	}
	return m
}

// appendCall puts the calls of one response into one message, with its text.
func appendCall(messages []message, item history.Item) []message {
	if messages[len(messages)-1].Role != "assistant" {
		messages = append(messages, message{Role: "assistant"})
	}
	c := call{ID: item.CallID}
	c.Function.Name = item.Name
	c.Function.Arguments = jsontext.Value(direct.ObjectOrEmpty(item.Arguments))
	last := &messages[len(messages)-1]
	last.Calls = append(last.Calls, c)
	return messages
}
