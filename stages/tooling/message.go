package tooling

import (
	"context"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/pipeline"
)

// message is the model's latest message that is neither commentary nor blank.
type message struct{ id, text string }

// take reports whether an answer has any text.
func (m *message) take(answer pipeline.Answer) bool {
	if strings.TrimSpace(string(answer)) == "" {
		return false
	}
	m.text = string(answer)
	return true
}

// judgeMessage treats the turn's last message as an attempt at the typed answer. It
// returns the input of a further turn, if there is to be one.
func (t *tooling) judgeMessage(ctx context.Context) (repair string) {
	last := t.message
	t.message = message{}
	call := &pipeline.Call{Arguments: []byte(withoutFence(last.text))}
	root := ""
	if t.Form != nil {
		call.Arguments = t.Form.Restore(call.Arguments)
		root = t.Form.Root()
	}
	if !t.validate(ctx, t.Answer, call) || !t.check(ctx, call) {
		return ""
	}
	t.attempt(call)
	if t.accepted {
		return ""
	}
	t.emit(pipeline.Discard{MessageIDs: []string{last.id}})
	switch {
	case t.attempts < t.Attempts:
		return repairMessage + schema.List(call.Violations, root)
	case t.OneCall && isProse(call.Arguments):
		t.fail(nil, fault.NoCall, "the model answered in prose")
	default:
		t.failInvalid(call)
	}
	return ""
}

// withoutFence takes JSON out of the Markdown that a model puts around it when no
// provider enforces the format.
func withoutFence(text string) string {
	rest, opens := strings.CutPrefix(strings.TrimSpace(text), "```")
	inner, closes := strings.CutSuffix(rest, "```")
	if !opens || !closes {
		return text
	}
	return strings.TrimSpace(strings.TrimPrefix(inner, "json"))
}

// isProse reports whether an answer is not even broken JSON.
func isProse(answer jsontext.Value) bool { return answer.Kind() != '{' && !answer.IsValid() }
