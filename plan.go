package terra

import (
	"cmp"
	"context"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/internal/strict"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

const (
	runInstructions = "Answer the user's message through the provided function."
	oneCallRule     = "Call the provided function exactly once, with arguments that satisfy its schema. " +
		`Call nothing else. When it returns "ok", end your turn.`

	answerInstructions = "Answer the user's message in the required format."
	oneAnswerRule      = "Your whole answer is one JSON object that satisfies the output schema, and the rules in its descriptions. " +
		"Do not make up a value where the schema lets you give none."
	answerSchemaNote = "Your final answer is one JSON object and nothing else. It must satisfy this JSON Schema:\n"
)

// A plan is one run as its caller asks for it. prepare turns the rest of it into the policy.
type plan struct {
	pipeline.Policy

	images       [][]byte
	instructions string
	tools        []Tool
	answer       []byte // the schema of an agent's typed answer

	source       string // in which evidence must stand, if that is not all of Input
	imagesInText bool   // the images show no text that the input lacks

	strict    strict.Options
	notStrict bool // the provider has refused the schema's strict form

	maxCents         decimal.Decimal
	caps             []*Cap
	labels, metadata map[string]string
}

// decodeInto has the run's result fill a Go value, in which null is as good as absent.
func (p *plan) decodeInto(decode func([]byte) []schema.Violation) {
	p.Check = decode
	p.strict.NullIsAbsent = true
}

// mode says how a run of one round gets its answer.
func (p *plan) mode() string {
	switch {
	case !p.OneRound:
		return ""
	case p.Answer != nil:
		return ledger.ModeOutputSchema
	}
	return ledger.ModeStoppedTool
}

// prepare refuses a plan that a provider would refuse or mangle, and completes any other.
func (c *Client) prepare(ctx context.Context, p *plan) *pipeline.Failure {
	if problem := p.problem(); problem != "" {
		return pipeline.Failf(fault.InvalidRequest, "%s", problem)
	}
	if c.direct != nil && p.Streams && p.History == nil {
		return pipeline.Failf(fault.InvalidRequest, "Turn needs Codex, which keeps its threads: with a Provider, use an Agent")
	}
	p.Attempts = cmp.Or(p.Attempts, 1)
	// A server that cannot hold a model with tools to a schema does so in a repair.
	if p.answer != nil && len(p.tools) > 0 && c.takesGrammar() {
		p.Attempts = max(p.Attempts, 2)
	}
	if c.direct != nil { // Codex has the client's effort from its start
		p.Effort = cmp.Or(p.Effort, c.config.ReasoningEffort)
		p.MaxOutputTokens = int64(c.config.MaxOutputTokens)
	}
	p.OneRound = p.OneCall && c.config.OneRound
	p.Tolerant = p.Tolerant || c.config.AllowUnknownEvents

	failure := p.prepareInput(ctx)
	if failure == nil {
		failure = c.prepareSchemas(ctx, p)
	}
	if ctx.Err() != nil {
		return pipeline.Expired(ctx, "before a turn started")
	}
	if failure != nil {
		return failure
	}
	p.prepareInstructions(c.config.BaseInstructions)
	return nil
}

func (p *plan) prepareInput(ctx context.Context) *pipeline.Failure {
	images, err := pipeline.ImageURLs(ctx, p.images, p.Input, 0)
	if err != nil {
		return pipeline.Failf(fault.InvalidRequest, "%v", err)
	}
	p.Images = images
	if p.History != nil && (p.Input != "" || len(images) > 0) {
		*p.History = p.History.Ask(p.Input, images)
	}
	return nil
}

func (c *Client) prepareSchemas(ctx context.Context, p *plan) *pipeline.Failure {
	size := len(c.config.BaseInstructions) + len(p.instructions)
	for _, tool := range p.tools {
		if size > maxPromptBytes {
			break
		}
		if problem := p.toolProblem(tool); problem != "" {
			return pipeline.Failf(fault.InvalidRequest, "tool %.80q: %s", tool.Name, problem)
		}
		s, err := c.schemas.Compile(ctx, tool.InputSchema)
		if err != nil && p.OneCall {
			return pipeline.Failf(fault.InvalidSchema, "the schema: %v", err)
		}
		if err != nil {
			return pipeline.Failf(fault.InvalidSchema, "the schema of tool %q: %v", tool.Name, err)
		}
		if p.OneCall && s.RequiresEvidence {
			p.requireEvidence(s)
		}
		p.Tools = append(p.Tools, pipeline.Tool{Name: tool.Name, Description: tool.Description, Schema: s})
		size += len(tool.Name) + len(tool.Description) + len(s.Original)
	}
	if size > maxPromptBytes {
		return pipeline.Failf(fault.InvalidRequest, "instructions, tool descriptions and schemas may have %d bytes together", maxPromptBytes)
	}

	if p.answer != nil {
		s, err := c.schemas.Compile(ctx, p.answer)
		if err != nil {
			return pipeline.Failf(fault.InvalidSchema, "the answer's type: %v", err)
		}
		p.Answer = s
		p.Form = p.strictForm(s)
	}
	// A run of one round has its tool's arguments as a message, if the provider can enforce that.
	if p.OneRound {
		s := p.Tools[0].Schema
		p.Form = p.strictForm(s)
		if p.Form != nil || c.takesGrammar() && s.Root() == "" && !p.notStrict {
			p.Answer = s
			p.Tools = nil
		}
	}
	return nil
}

// takesGrammar reports whether the provider is a local server. One of those can enforce the
// shape of any object, though not while the model has tools.
func (c *Client) takesGrammar() bool { return c.direct != nil && c.direct.TakesGrammar() }

// strictForm returns nil if the provider cannot enforce s.
func (p *plan) strictForm(s *schema.Schema) *strict.Form {
	if p.notStrict {
		return nil
	}
	form, err := s.Strict(p.strict)
	if err != nil {
		p.Log.Debug("terra: strict mode cannot express the schema", "cause", err.Error())
		return nil
	}
	return form
}

func (p *plan) prepareInstructions(base string) {
	usual := turnInstructions
	purpose := ""
	switch {
	case p.OneCall && p.Answer != nil:
		usual = answerInstructions
		p.Rule = oneAnswerRule
		purpose = "The purpose of your answer: " + p.tools[0].Description
	case p.OneCall:
		usual = runInstructions
		p.Rule = oneCallRule
	}
	note := ""
	if p.Answer != nil && p.Form == nil {
		note = answerSchemaNote + string(p.Answer.Original)
	}
	parts := []string{cmp.Or(base, usual)}
	for _, part := range []string{p.instructions, purpose, note} {
		if part != "" {
			parts = append(parts, part)
		}
	}
	p.Instructions = strings.Join(parts, "\n\n")
}
