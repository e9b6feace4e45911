package openai

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/direct"
	"github.com/codex-terra/terra/internal/history"
)

type request struct {
	Model           string      `json:"model"`
	Instructions    string      `json:"instructions,omitzero"`
	Input           []inputItem `json:"input"`
	Tools           []tool      `json:"tools,omitzero"`
	ToolChoice      string      `json:"tool_choice,omitzero"`
	ParallelCalls   *bool       `json:"parallel_tool_calls,omitzero"`
	Text            *text       `json:"text,omitzero"`
	Reasoning       *reasoning  `json:"reasoning,omitzero"`
	MaxOutputTokens int64       `json:"max_output_tokens,omitzero"`
	Include         []string    `json:"include,omitzero"`
	CacheKey        string      `json:"prompt_cache_key,omitzero"`
	ServiceTier     string      `json:"service_tier,omitzero"`
	Store           bool        `json:"store"`
	Stream          bool        `json:"stream"`

	// Grammar is llama.cpp's own way to hold the model to a schema.
	Grammar *grammar `json:"response_format,omitzero"`
}

type tool struct {
	Type        string         `json:"type"`
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Parameters  jsontext.Value `json:"parameters"`
	Strict      bool           `json:"strict"`
}

type text struct {
	Format format `json:"format"`
}

type format struct {
	Type   string         `json:"type"`
	Name   string         `json:"name"`
	Schema jsontext.Value `json:"schema"`
	Strict bool           `json:"strict"`
}

type reasoning struct {
	Effort string `json:"effort"`
}

type grammar struct {
	Type   string         `json:"type"`
	Schema jsontext.Value `json:"schema"`
}

func (a *api) Encode(p direct.Prompt) ([]byte, direct.Decoder, error) {
	llama := a.llama.props.Load()
	_, refusesReasoning := a.withoutReasoning.Load(p.Model)
	items := p.Items
	if refusesReasoning || llama != nil { // which cannot read OpenAI's
		items = slices.DeleteFunc(slices.Clone(items), func(item history.Item) bool { return item.Kind == history.Reasoning })
	}
	q := request{
		Model:           p.Model,
		Instructions:    p.System(!a.showsSchema()),
		Input:           inputItems(items, llama != nil),
		MaxOutputTokens: p.OutputLimit,
		Stream:          true,
	}
	q.offerTools(p)
	if p.Effort != "" {
		q.Reasoning = &reasoning{p.Effort}
	}
	if p.Form != nil {
		q.Text = &text{format{Type: "json_schema", Name: "answer", Schema: p.Form.Schema, Strict: true}}
	}
	if llama != nil && !a.llama.noGrammar.Load() && p.Grammar() != nil {
		q.Tools = nil
		q.Grammar = &grammar{Type: "json_object", Schema: p.Grammar()}
	}
	if p.History != nil {
		q.CacheKey = p.History.ID
		if !refusesReasoning {
			q.Include = []string{"reasoning.encrypted_content"}
		}
	}
	// A project's own setting may be a tier at other prices than the bill's.
	if a.isOpenAI {
		q.ServiceTier = "default"
	}
	body, err := json.Marshal(&q)
	return body, &decoder{
		api: a, model: p.Model, limit: p.OutputLimit,
		included: q.Include != nil, forLlama: llama != nil, hasGrammar: q.Grammar != nil,
	}, err
}

func (q *request) offerTools(p direct.Prompt) {
	for _, t := range p.Tools {
		q.Tools = append(q.Tools, tool{Type: "function", Name: t.Name, Description: t.Description, Parameters: t.Schema.Parameters})
	}
	if p.OneCall && len(p.Tools) > 0 {
		q.ToolChoice = "required"
		q.ParallelCalls = new(false)
	}
}
