package tooling_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/guard"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/internal/strict"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/tooling"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	counter = `{"type":"object","properties":{"n":{"type":"integer","maximum":5},"note":{"type":"string"}},"required":["n"],"additionalProperties":false}`
	good    = `{"n":1}`
	bad     = `{"n":9}`
)

var (
	completed   = pipeline.End{Completed: true}
	interrupted = pipeline.End{}
	failure     = pipeline.Failf("upstream", "an earlier stage failed")
)

func compile(document string) *schema.Schema {
	return testenv.Must(schema.Compile(context.Background(), []byte(document)))
}

// policy has one tool, named count.
func policy(kind pipeline.Kind, attempts int) *pipeline.Policy {
	return &pipeline.Policy{Kind: kind, Attempts: attempts, Tools: []pipeline.Tool{{Name: "count", Schema: compile(counter)}}, Callers: new(guard.Group)}
}

// outputPolicy asks for the answer as a message.
func outputPolicy(attempts int, document string) *pipeline.Policy {
	p := &pipeline.Policy{Kind: pipeline.Kind{OneCall: true, OneRound: true}, Attempts: attempts, Answer: compile(document)}
	p.Form = testenv.Must(p.Answer.Strict(strict.Options{}))
	return p
}

func call(id, arguments string) *pipeline.Call { return callOf(id, "count", arguments) }

func callOf(id, tool, arguments string) *pipeline.Call {
	return &pipeline.Call{RequestID: []byte("7"), ID: id, Name: tool, Arguments: []byte(arguments)}
}

func announced(id, arguments string) pipeline.Announced {
	return pipeline.Announced{Call: &pipeline.Call{ID: id, Name: "count", Arguments: []byte(arguments)}}
}

// hidden is a call that the transport cannot read, and answers by itself.
func hidden(id, tool string) pipeline.Announced {
	return pipeline.Announced{Hidden: true, Call: &pipeline.Call{ID: id, Name: tool, Arguments: []byte("{"), Violations: make([]schema.Violation, 1)}}
}

type msgs = []pipeline.Msg

func feed(stage pipeline.Stage, in ...pipeline.Msg) (out msgs) {
	for _, m := range in {
		stage(m, func(m pipeline.Msg) { out = append(out, m) })
	}
	return out
}

// A claim is what a stage emits for a sequence of messages.
type claim struct {
	in   msgs
	want string
}

func check(t *testing.T, p *pipeline.Policy, claims map[string]claim) {
	t.Helper()
	for name, c := range claims {
		t.Run(name, func(t *testing.T) {
			if got := transcript(feed(tooling.New(t.Context(), p), c.in...)); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func transcript(out msgs) string {
	words := make([]string, len(out))
	for i, m := range out {
		words[i] = word(m)
	}
	return strings.Join(words, ", ")
}

func word(m pipeline.Msg) string {
	switch m := m.(type) {
	case *pipeline.Call:
		if m.Accepted {
			return "accepted " + string(m.Arguments)
		}
		return "call " + string(m.Arguments) + strings.Repeat("!", len(m.Violations))
	case pipeline.Reply:
		if m.Success {
			return "reply " + m.Text
		}
		return "repair"
	case pipeline.StartTurn:
		return "again"
	case *pipeline.Failure:
		if m.Call != nil {
			return fmt.Sprintf("FAIL %s %s", m.Reason, m.Call.Arguments)
		}
		return "FAIL " + string(m.Reason)
	case pipeline.Announced:
		return "announced " + m.Call.ID
	case pipeline.Stop:
		if m.Blind {
			return "stop blind"
		}
	}
	_, name, _ := strings.Cut(strings.ToLower(fmt.Sprintf("%T", m)), ".")
	return name
}
