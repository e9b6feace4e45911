package terra

import (
	"cmp"

	"github.com/codex-terra/terra/evidence"
	"github.com/codex-terra/terra/internal/schema"
)

// requireEvidence adds to a run's check that the values which s marks stand in the input.
func (p *plan) requireEvidence(s *schema.Schema) {
	source := cmp.Or(p.source, p.Input)
	unread := len(p.images) > 0 && !p.imagesInText
	next := p.Check
	p.Check = func(arguments []byte) []schema.Violation {
		violations := missingEvidence(source, arguments, s, unread)
		if next != nil {
			violations = append(next(arguments), violations...)
		}
		return violations[:min(len(violations), schema.MaxViolations)]
	}
}

func missingEvidence(source string, arguments []byte, s *schema.Schema, unread bool) []schema.Violation {
	matches, err := evidence.Find(source, arguments, evidence.WithSchema(s.Original), evidence.WithUnreadPages(unread))
	if err != nil {
		return []schema.Violation{{Keyword: "evidence", Message: schema.Shorten(err.Error())}}
	}
	var violations []schema.Violation
	for _, m := range matches {
		if m.Required && m.Kind == evidence.None {
			violations = append(violations, schema.Violation{
				Pointer: m.Pointer,
				Keyword: "evidence",
				Message: "this value is not in the user's message; give the one that stands there, and do not work it out or guess",
			})
		}
	}
	return violations
}
