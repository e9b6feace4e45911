package scope_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/scope"
)

type msgs = []pipeline.Msg

const tested = "terra/" + codex.NewestTested

func result(id codex.RequestID, body string) *pipeline.Frame {
	return &pipeline.Frame{ID: fmt.Append(nil, id), Result: []byte(body)}
}

func refusal(id codex.RequestID, message string) *pipeline.Frame {
	return &pipeline.Frame{ID: fmt.Append(nil, id), Error: fmt.Appendf(nil, `{"code":-32600,"message":%q}`, message)}
}

func about(thread, turn, method, params string) *pipeline.Frame {
	return &pipeline.Frame{ThreadID: thread, TurnID: turn, Method: method, Params: []byte(params)}
}

// event is a notification of the run's own thread and turn.
func event(method, params string) *pipeline.Frame { return about("t", "u", method, params) }

func greeting(userAgent string) *pipeline.Frame {
	return result(codex.InitializeID, `{"userAgent":"`+userAgent+`"}`)
}

var (
	begin          = pipeline.Begin{}
	plainConfig    = result(codex.ConfigID, `{"config":{}}`)
	noRequirements = result(codex.RequirementsID, `{}`)
	noSkills       = result(codex.SkillsID, `{}`)
	threadOpen     = result(codex.ThreadID, `{"thread":{"id":"t"},"model":"m"}`)
	turnOpen       = result(codex.TurnID, `{"turn":{"id":"u"}}`)
	usage          = event(codex.TokenUsage, `{}`)
)

// A state is a stage that has had some messages.
type state struct {
	policy flow.Policy
	server codex.Server
	past   msgs
}

// fresh is a run on a process that has yet to be greeted.
func fresh(kind flow.Kind) state {
	return state{policy: flow.Policy{Kind: kind, Thread: codex.Thread{Model: "m"}}, server: codex.Server{Login: ledger.LoginSubscription}}
}

// warm is a run on a process that has been.
func warm(kind flow.Kind) state {
	s := fresh(kind)
	s.server.Greeted, s.server.UserAgent = true, tested
	s.policy.Input = "$skill"
	return s
}

func (s state) after(more ...pipeline.Msg) state {
	s.past = slices.Concat(s.past, more)
	return s
}

func (s state) resumed() state {
	s.policy.Thread.ResumeID = "t"
	return s
}

// The points of a warm run's handshake: it waits for the configuration, for the
// thread, for the turn, and for nothing.
func (s state) inspecting() state { return s.after(begin, noRequirements, noSkills) }
func (s state) opening() state    { return s.inspecting().after(plainConfig) }
func (s state) starting() state   { return s.opening().after(threadOpen) }
func (s state) running() state    { return s.starting().after(turnOpen) }

// logged stands in the output for a record of the log.
type logged struct{ level, text string }

func (logged) Flows() {}

type logTo func(pipeline.Msg)

func (emit logTo) Write(line []byte) (int, error) {
	emit(logged{strings.TrimPrefix(strings.Fields(string(line))[1], "level="), string(line)})
	return len(line), nil
}

// feed returns what the stage emits and logs for these further messages.
func (s state) feed(in ...pipeline.Msg) (out msgs) {
	emit := func(m pipeline.Msg) { out = append(out, m) }
	s.policy.Log = slog.New(slog.NewTextHandler(logTo(emit), nil))
	stage := scope.For(&s.policy, &s.server)
	for _, m := range s.past {
		stage(m, emit)
	}
	out = nil
	for _, m := range in {
		stage(m, emit)
	}
	return out
}

// last returns the last message of a type.
func last[M pipeline.Msg](t *testing.T, out msgs) (none M) {
	t.Helper()
	for _, m := range slices.Backward(out) {
		if m, ok := m.(M); ok {
			return m
		}
	}
	t.Fatalf("no %T in: %s", none, transcript(out))
	return none
}

// A claim is what a stage emits for a sequence of messages.
type claim struct {
	in   msgs
	want string
}

func check(t *testing.T, s state, claims map[string]claim) {
	t.Helper()
	for name, c := range claims {
		t.Run(name, func(t *testing.T) {
			if got := transcript(s.feed(c.in...)); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func transcript(out msgs) string {
	words := make([]string, len(out))
	for i, m := range out {
		words[i] = strings.TrimSpace(word(m))
	}
	return strings.Join(words, ", ")
}

func word(m pipeline.Msg) string {
	switch m := m.(type) {
	case pipeline.Write:
		var line struct{ Method string }
		err := json.Unmarshal(m.Line, &line)
		if m.StartsTurn {
			return ">> " + testenv.Must(line.Method, err)
		}
		return "> " + testenv.Must(line.Method, err)
	case pipeline.Scope:
		return "scope " + m.ThreadID + " " + m.TurnID
	case *pipeline.Failure:
		return "FAIL " + string(m.Reason)
	case *pipeline.Frame:
		return m.Method
	case pipeline.Replay:
		return "replay " + string(m.Params)
	case pipeline.End:
		if m.Completed {
			return "completed"
		}
		return "end"
	case logged:
		return m.level
	}
	_, name, _ := strings.Cut(strings.ToLower(fmt.Sprintf("%T", m)), ".")
	return name + " " + strings.Trim(fmt.Sprint(m), "{}")
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in %s", part, text)
		}
	}
}
