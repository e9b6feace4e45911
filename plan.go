package terra

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/agent"
	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/internal/strict"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/usage"
)

// Codex refuses more input than this. It echoes the rest of a request too, and
// the other limits keep those echoes within a line.
const (
	maxInputRunes  = 1 << 20
	maxPromptBytes = 1 << 20 // instructions, tool descriptions and schemas together
	maxLabelBytes  = 16 << 10
	maxAttempts    = 16
)

// A plan is what Run, Turn and Check each ask of the chain.
type plan struct {
	flow.Policy // prepare completes the thread, and compiles the schemas

	strict           strict.Options // see asOutput
	mode             string         // on the bill
	images           [][]byte
	instructions     string
	tools            []Tool
	labels, metadata map[string]string
	tariff           usage.Tariff     // nil if the model has no price
	stream           *pipeline.Stream // set if the kind streams

	// An agent has conduct run the chain, with extras, and says what the estimate cannot see.
	conduct     func(context.Context, agent.Chain) (pipeline.Outcome, error)
	extras      agent.Extras
	historySize int
}

// prepare refuses a plan that Codex would refuse or mangle, and completes any
// other.
func (c *Client) prepare(ctx context.Context, p *plan) error {
	if problem := p.problem(); problem != "" {
		return newError(ReasonInvalidRequest, "%s", problem)
	}
	if err := p.prepareImages(ctx); err != nil {
		return err
	}
	if p.Resumed() {
		return nil
	}

	var instructions []string
	if p.instructions != "" {
		instructions = append(instructions, p.instructions)
	}
	size := len(cmp.Or(c.config.BaseInstructions, p.Thread.BaseInstructions)) + len(p.instructions)
	p.Schemas = make(map[string]*schema.Schema, len(p.tools))
	for _, tool := range p.tools {
		if problem := tool.problem(p.Schemas); problem != "" {
			return newError(ReasonInvalidRequest, "tool %.80q: %s", tool.Name, problem)
		}
		s, err := c.schemas.Compile(ctx, tool.InputSchema)
		if ctx.Err() != nil {
			return contextError(ctx)
		}
		if err != nil {
			return newError(ReasonInvalidSchema, "the schema of tool %q: %v", tool.Name, err)
		}
		p.Schemas[tool.Name] = s
		if note := p.offer(tool, s); note != "" {
			instructions = append(instructions, note)
		}
		if size += len(tool.Name) + len(tool.Description) + len(s.Original); size > maxPromptBytes {
			break
		}
	}
	if size > maxPromptBytes {
		return newError(ReasonInvalidRequest, "instructions, tool descriptions and schemas may have %d bytes together", maxPromptBytes)
	}
	base := cmp.Or(c.config.BaseInstructions, p.Thread.BaseInstructions)
	p.Thread.BaseInstructions = strings.Join(append([]string{base}, instructions...), "\n\n")
	return nil
}

// offer puts a tool before the model, and returns what the instructions must add.
func (p *plan) offer(tool Tool, s *schema.Schema) (note string) {
	if p.asOutput(s) {
		return "The purpose of your answer: " + tool.Description
	}
	p.Thread.Tools = append(p.Thread.Tools, codex.NewTool(tool.Name, tool.Description, s.Parameters))
	return s.Note(tool.Name)
}

func (p *plan) problem() string {
	resumed := p.Resumed()
	switch {
	case len(p.Input) > utf8.UTFMax*maxInputRunes || utf8.RuneCountInString(p.Input) > maxInputRunes:
		return fmt.Sprintf("Input is longer than Codex's limit of %d characters", maxInputRunes)
	case !utf8.ValidString(p.Input):
		return "Input is not valid UTF-8"
	case !utf8.ValidString(p.instructions):
		return "Instructions is not valid UTF-8"
	case p.Attempts < 0 || p.Attempts > maxAttempts:
		return fmt.Sprintf("Attempts must be between 0 and %d", maxAttempts)
	case !isIdentifier(p.Thread.Model):
		return "Model is required, and must be " + identifierRule
	case !isEffort(p.Effort):
		return "ReasoningEffort must be " + effortRule
	case resumed && !isIdentifier(p.Thread.ResumeID):
		return "ThreadID must be " + identifierRule
	case resumed && p.Thread.Ephemeral:
		return "ThreadID and Ephemeral exclude each other: a resumed thread is a stored one"
	case resumed && len(p.tools) > 0:
		return "Tools cannot be given with ThreadID: a thread keeps its first tools, and Codex ignores new ones"
	case resumed && p.instructions != "":
		return "Instructions cannot be given with ThreadID: a thread keeps its first instructions"
	}
	return cmp.Or(mapProblem("Labels", p.labels), mapProblem("Metadata", p.metadata))
}

func (p *plan) prepareImages(ctx context.Context) (err error) {
	switch p.ImageURLs, err = codex.ImageURLs(ctx, p.images, p.Input, 0); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return contextError(ctx)
	}
	return newError(ReasonInvalidRequest, "%v", err)
}

// checkCap refuses a cap that could not be kept.
func (p *plan) checkCap() error {
	switch limit := p.MaxCents; {
	case limit.IsZero():
	case !isPrice(limit):
		return newError(ReasonInvalidRequest, "MaxCents must be zero, or %s", priceRule)
	case p.tariff == nil:
		return newError(ReasonUnpricedModel, "MaxCents is set, but Config.Prices has no price for %q", p.Thread.Model)
	}
	return nil
}

const priceRule = "positive and below 10^12, with at most 18 decimals"

func isPrice(d decimal.Decimal) bool {
	return d.IsPositive() && d.Exponent() >= -18 && d.NumDigits()+int(d.Exponent()) <= 12
}

func mapProblem(field string, m map[string]string) string {
	size := 0
	for key, value := range m {
		if size += len(key) + len(value); size > maxLabelBytes {
			return fmt.Sprintf("%s may have %d bytes in all", field, maxLabelBytes)
		}
		if key == "" || !utf8.ValidString(key) || !utf8.ValidString(value) {
			return field + " must be valid UTF-8, with no empty key"
		}
	}
	return ""
}

var (
	toolName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	// Codex refuses the first two forms, and silently withholds the others.
	reservedName = regexp.MustCompile(`^(mcp|mcp__.*|exec_command|shell_command)$`)
)

func (t Tool) problem(taken map[string]*schema.Schema) string {
	switch {
	case !toolName.MatchString(t.Name):
		return "a name has 1 to 64 ASCII letters, digits, underscores or hyphens"
	case reservedName.MatchString(t.Name):
		return "Codex reserves this name"
	case taken[t.Name] != nil:
		return "two tools have this name"
	case t.Description == "":
		return "the description is empty"
	case !utf8.ValidString(t.Description):
		return "the description is not valid UTF-8"
	}
	return ""
}

const identifierRule = "1 to 256 bytes without spaces or control characters"

func isIdentifier(s string) bool {
	return s != "" && len(s) <= 256 && utf8.ValidString(s) &&
		!strings.ContainsFunc(s, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
}
