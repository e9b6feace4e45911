package dialect_test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/codex/dialect"
	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/scope"
)

type msgs = []pipeline.Msg

const tested = "terra/" + wire.NewestTested

func result(id wire.RequestID, body string) *pipeline.Frame {
	return &pipeline.Frame{ID: fmt.Append(nil, id), Result: []byte(body)}
}

func refusal(id wire.RequestID, message string) *pipeline.Frame {
	return &pipeline.Frame{ID: fmt.Append(nil, id), Error: fmt.Appendf(nil, `{"code":-32600,"message":%q}`, message)}
}

func about(thread, turn, method, params string) *pipeline.Frame {
	return &pipeline.Frame{ThreadID: thread, TurnID: turn, Method: method, Params: []byte(params)}
}

// event is a notification of the run's own thread and turn.
func event(method, params string) *pipeline.Frame { return about("t", "u", method, params) }

func greeting(userAgent string) *pipeline.Frame {
	return result(wire.InitializeID, `{"userAgent":"`+userAgent+`"}`)
}

var (
	begin          = pipeline.Begin{}
	plainConfig    = result(wire.ConfigID, `{"config":{}}`)
	noRequirements = result(wire.RequirementsID, `{}`)
	noSkills       = result(wire.SkillsID, `{}`)
	threadOpen     = result(wire.ThreadID, `{"thread":{"id":"t"},"model":"m"}`)
	turnOpen       = result(wire.TurnID, `{"turn":{"id":"u"}}`)
	usage          = event(wire.TokenUsage, `{}`)
)

// A kind is a kind of run, with the goal of its handshake.
type kind struct {
	pipeline.Kind
	goal dialect.Goal
}

var (
	toolRun  = kind{Kind: pipeline.ToolRun}
	oneRound = kind{Kind: pipeline.Kind{OneCall: true, OneRound: true}}
	turnRun  = kind{Kind: pipeline.TurnRun}
	probe    = kind{goal: dialect.OpenThread}
	greet    = kind{goal: dialect.Greet}
)

// A state is the dialect behind the scope stage, once it has had some messages.
type state struct {
	policy  pipeline.Policy
	options dialect.Options
	server  wire.Server
	past    msgs
}

// fresh is a run on a process that has yet to be greeted.
func fresh(k kind) state {
	return state{
		policy:  pipeline.Policy{Kind: k.Kind, Model: "m"},
		options: dialect.Options{Goal: k.goal},
		server:  wire.Server{Login: ledger.LoginSubscription},
	}
}

// offering gives the run a tool.
func (s state) offering(name string) state {
	s.policy.Tools = []pipeline.Tool{{Name: name, Schema: &schema.Schema{Parameters: []byte(`{"type":"object"}`)}}}
	return s
}

// warm is a run on a process that has been.
func warm(k kind) state {
	s := fresh(k)
	s.server.Greeted = true
	s.server.UserAgent = tested
	s.policy.Input = "$skill"
	return s
}

func (s state) after(more ...pipeline.Msg) state {
	s.past = slices.Concat(s.past, more)
	return s
}

func (s state) resumed() state {
	s.policy.ThreadID = "t"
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

type logTo func(pipeline.Msg)

func (emit logTo) Write(line []byte) (int, error) {
	emit(logged{strings.TrimPrefix(strings.Fields(string(line))[1], "level="), string(line)})
	return len(line), nil
}

// feed returns what the stage emits and logs for these further messages.
func (s state) feed(in ...pipeline.Msg) msgs {
	out, _ := s.play(in)
	return out
}

// found returns the dialect's findings after these further messages.
func (s state) found(in ...pipeline.Msg) dialect.Findings {
	_, d := s.play(in)
	return d.Found
}

func (s state) play(in msgs) (out msgs, _ *dialect.Dialect) {
	conn := wire.Connect(noLine{}, &s.policy)
	emit := func(m pipeline.Msg) {
		if command, ok := m.(pipeline.Command); ok {
			m = conn.Encode(command)
		}
		out = append(out, m)
	}
	s.policy.Log = slog.New(slog.NewTextHandler(logTo(emit), nil))
	s.options.Server = &s.server
	d := dialect.New(&s.policy, s.options)
	stage := scope.New(&s.policy, d)
	for _, m := range s.past {
		stage(m, emit)
	}
	out = nil
	for _, m := range in {
		stage(m, emit)
	}
	return out, d
}

// noLine is for a connection that only encodes.
type noLine struct{ wire.Line }

func (noLine) Offset() int { return 0 }

func lastLine(t *testing.T, out msgs) string {
	t.Helper()
	return string(last[pipeline.Packet](t, out).Line)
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
	case pipeline.Packet:
		request, ok := m.Command.(wire.Message)
		if !ok {
			return "renew"
		}
		if request.ID == wire.TurnID {
			return ">> " + request.Method
		}
		return "> " + request.Method
	case pipeline.Scope:
		return "scope " + m.ThreadID + " " + m.TurnID
	case *pipeline.Failure:
		return "FAIL " + string(m.Reason)
	case *pipeline.Call:
		return fmt.Sprintf("call %s %s", m.Name, m.Arguments)
	case pipeline.Announced:
		return map[bool]string{false: "announced ", true: "hidden "}[m.Hidden] + m.Call.Name
	case pipeline.Output:
		return map[bool]string{false: "output", true: "asks"}[m.NeedsReply]
	case pipeline.Totals:
		return map[bool]string{false: "totals", true: "replay"}[m.Replayed]
	case pipeline.Counts:
		return "counts"
	case pipeline.RequestFailed:
		return map[bool]string{false: "lost", true: "refused"}[m.Refused] + map[bool]string{true: " and retried"}[m.Retried]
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
