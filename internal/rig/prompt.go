package rig

import (
	"cmp"
	"encoding/json"
	"strings"
)

// A Prompt is a provider request, as far as the tests look into it.
type Prompt struct {
	Model        string
	Instructions string
	ServiceTier  string `json:"service_tier"`
	Reasoning    struct{ Effort string }
	Tools        []PromptTool
	Input        []struct {
		Type, Role, Output string
		Tools              []PromptTool
		Content            []struct{ Text string }
	}
}

type PromptTool struct {
	Type, Name, Description string
	Parameters              json.RawMessage
	Tools                   []PromptTool // of a namespace
}

// Prompt returns the nth request that the provider got.
func (r *Rig) Prompt(n int) Prompt {
	r.TB.Helper()
	return Decode[Prompt](r.TB, r.Provider.Requests()[n])
}

// Offered returns every tool on offer, wherever the request keeps it.
func (p Prompt) Offered() (tools []PromptTool) {
	all := p.Tools
	for _, item := range p.Input {
		all = append(all, item.Tools...)
	}
	for _, tool := range all {
		if tool.Type == "namespace" {
			tools = append(tools, tool.Tools...)
		} else {
			tools = append(tools, tool)
		}
	}
	return tools
}

func (p Prompt) ToolNames() string {
	var names []string
	for _, tool := range p.Offered() {
		names = append(names, cmp.Or(tool.Name, tool.Type))
	}
	return strings.Join(names, " ")
}

// Text returns the messages of one role, joined by "|".
func (p Prompt) Text(role string) string {
	var texts []string
	for _, item := range p.Input {
		for _, content := range item.Content {
			if item.Role == role {
				texts = append(texts, content.Text)
			}
		}
	}
	return strings.Join(texts, "|")
}

// LastResult returns the latest tool result.
func (p Prompt) LastResult() (output string) {
	for _, item := range p.Input {
		if item.Type == "function_call_output" {
			output = item.Output
		}
	}
	return output
}
