package tooling_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/flow"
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

// policy has one tool, named count.
func policy(kind flow.Kind, attempts int, document string) *flow.Policy {
	s := testenv.Must(schema.Compile(context.Background(), []byte(document)))
	return &flow.Policy{Kind: kind, Attempts: attempts, Schemas: map[string]*schema.Schema{"count": s}, Callers: new(guard.Group)}
}

// outputPolicy asks for the tool's arguments as a message.
func outputPolicy(attempts int, document string) *flow.Policy {
	p := policy(flow.OneRound, attempts, document)
	p.Form = testenv.Must(p.Schemas["count"].Strict(strict.Options{}))
	p.OutputSchema = p.Form.Schema
	return p
}

func frame(method, params string) *pipeline.Frame {
	return &pipeline.Frame{ID: []byte("7"), Method: method, Params: []byte(params)}
}

func request(id, arguments string) *pipeline.Frame { return requestOf(id, "", "count", arguments) }

func requestOf(id, namespace, tool, arguments string) *pipeline.Frame {
	return frame(codex.ToolCall, fmt.Sprintf(`{"callId":%q,"namespace":%q,"tool":%q,"arguments":%s}`, id, namespace, tool, arguments))
}

func rawItem(members string) *pipeline.Frame { return frame(codex.RawItem, `{"item":{`+members+`}}`) }

func rawCall(id, tool, arguments string) *pipeline.Frame {
	return rawItem(fmt.Sprintf(`"type":"function_call","call_id":%q,"name":%q,"arguments":%q`, id, tool, arguments))
}

func rawMessage(role, phase string, parts ...string) *pipeline.Frame {
	for i, part := range parts {
		parts[i] = fmt.Sprintf(`{"type":"output_text","text":%q}`, part)
	}
	return rawItem(fmt.Sprintf(`"type":"message","role":%q,"phase":%q,"content":[%s]`, role, phase, strings.Join(parts, ",")))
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

func check(t *testing.T, newPolicy func() *flow.Policy, claims map[string]claim) {
	t.Helper()
	for name, c := range claims {
		t.Run(name, func(t *testing.T) {
			if got := transcript(feed(tooling.For(t.Context(), newPolicy()), c.in...)); got != c.want {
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
	case pipeline.Write:
		if l := decode(m.Line); l.Result.Success {
			return "reply " + l.Result.ContentItems[0].Text
		}
		return "repair"
	case *pipeline.Failure:
		if m.Call != nil {
			return fmt.Sprintf("FAIL %s %s", m.Reason, m.Call.Arguments)
		}
		return "FAIL " + string(m.Reason)
	case *pipeline.Frame:
		return m.Method
	case flow.Announced:
		return "announced " + m.CallID
	case flow.Stop:
		if m.Blind {
			return "stop blind"
		}
	}
	_, name, _ := strings.Cut(strings.ToLower(fmt.Sprintf("%T", m)), ".")
	return name
}

// line is a reply or a turn/start.
type line struct {
	ID     json.RawMessage
	Method string
	Result struct {
		Success      bool
		ContentItems []struct{ Text string }
	}
	Params struct {
		ThreadID, Effort string
		Input            []struct{ Text string }
		OutputSchema     json.RawMessage
	}
}

func decode(data []byte) (l line) {
	err := json.Unmarshal(data, &l)
	return testenv.Must(l, err)
}
