package terra

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/codex-terra/terra/internal/agent"
)

// Codex refuses more input than this. It echoes the rest of a request too, and the
// other limits keep those echoes within a frame. They hold for every provider, so
// that a program can change its provider and nothing else.
const (
	maxInputRunes  = 1 << 20
	maxPromptBytes = 1 << 20 // instructions, tool descriptions and schemas together
	maxLabelBytes  = 16 << 10
	maxAttempts    = 16
)

// problem says what is wrong with a plan, if anything.
func (p *plan) problem() string {
	switch {
	case len(p.Input) > utf8.UTFMax*maxInputRunes || utf8.RuneCountInString(p.Input) > maxInputRunes:
		return fmt.Sprintf("Input is longer than the limit of %d characters", maxInputRunes)
	case !utf8.ValidString(p.Input):
		return "Input is not valid UTF-8"
	case !utf8.ValidString(p.instructions):
		return "Instructions is not valid UTF-8"
	case p.Attempts < 0 || p.Attempts > maxAttempts:
		return fmt.Sprintf("Attempts must be between 0 and %d", maxAttempts)
	case !isIdentifier(p.Model):
		return "Model is required, and must be " + identifierRule
	case !isEffort(p.Effort):
		return "ReasoningEffort must be " + effortRule
	case !p.maxCents.IsZero() && !isPrice(p.maxCents):
		return "MaxCents must be zero, or " + priceRule
	case slices.ContainsFunc(p.caps, func(c *Cap) bool { return c.cap == nil }):
		return "Cap must come from NewCap, with an amount that is " + priceRule
	}
	return cmp.Or(p.resumeProblem(), mapProblem("Labels", p.labels), mapProblem("Metadata", p.metadata))
}

func (p *plan) resumeProblem() string {
	if !p.Resumed() {
		return ""
	}
	switch {
	case !isIdentifier(p.ThreadID):
		return "ThreadID must be " + identifierRule
	case !p.Stored:
		return "ThreadID and Ephemeral exclude each other: a resumed thread is a stored one"
	case len(p.tools) > 0:
		return "Tools cannot be given with ThreadID: a thread keeps its first tools, and Codex ignores new ones"
	case p.instructions != "":
		return "Instructions cannot be given with ThreadID: a thread keeps its first instructions"
	}
	return ""
}

func mapProblem(field string, m map[string]string) string {
	size := 0
	for key, value := range m {
		size += len(key) + len(value)
		if size > maxLabelBytes {
			return fmt.Sprintf("%s may have %d bytes in all", field, maxLabelBytes)
		}
		if key == "" || !utf8.ValidString(key) || !utf8.ValidString(value) {
			return field + " must be valid UTF-8, with no empty key"
		}
	}
	return ""
}

func (p *plan) toolProblem(t Tool) string {
	switch {
	case !agent.IsPlainName(t.Name):
		return "a name has 1 to 64 ASCII letters, digits, underscores or hyphens, and is none that Codex reserves"
	case p.Schema(t.Name) != nil:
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
