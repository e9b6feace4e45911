package terra

import (
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/ledger"
)

const (
	answerInstructions = "Answer the user's message in the required format."
	oneAnswerRule      = "Your whole answer is one JSON object that satisfies the output schema, and the rules in its descriptions. " +
		"Do not make up a value where the schema lets you give none."
)

// asOutput decides how a run of one round gets its answer. It reports whether the
// tool's schema becomes that of the model's message, so that no tool is offered.
func (p *plan) asOutput(s *schema.Schema) bool {
	if !p.OneRound {
		return false
	}
	form, err := s.Strict(p.strict)
	if err != nil {
		p.mode = ledger.ModeStoppedTool
		p.Log.Debug("terra: strict mode cannot express the schema, so it goes as a tool", "cause", err.Error())
		return false
	}
	p.mode, p.Form, p.OutputSchema = ledger.ModeOutputSchema, form, form.Schema
	p.Thread.BaseInstructions, p.Thread.DeveloperInstructions = answerInstructions, oneAnswerRule
	return true
}
