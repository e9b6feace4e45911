package scope_test

import (
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/scope"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// echo is a dialect whose frames name their own subject, and that translates nothing.
type echo struct{}

var subjects = map[string]pipeline.Subject{
	"now": pipeline.AtOnce, "noise": pipeline.Ignored, "any": pipeline.Anything,
	"thread": pipeline.TheThread, "turn": pipeline.TheTurn, "past": pipeline.AnyTurn,
}

func (echo) Subject(f *pipeline.Frame, _ func(pipeline.Msg)) pipeline.Subject {
	return subjects[f.Method]
}
func (echo) Translate(m pipeline.Msg, emit func(pipeline.Msg)) { emit(m) }

func frame(subject, thread, turn string) *pipeline.Frame {
	return &pipeline.Frame{Method: subject, ThreadID: thread, TurnID: turn}
}

func sized(size int) *pipeline.Frame {
	f := frame("thread", "t", "")
	f.Size = size - 256 // what holding it costs
	return f
}

func play(messages ...pipeline.Msg) string {
	var words []string
	stage := scope.New(&pipeline.Policy{Answer: &schema.Schema{}, Attempts: 2}, echo{})
	for _, m := range messages {
		stage(m, func(m pipeline.Msg) {
			switch m := m.(type) {
			case *pipeline.Frame:
				words = append(words, m.Method)
			case *pipeline.Failure:
				words = append(words, string(m.Reason))
			}
		})
	}
	return strings.Join(words, " ")
}

var (
	inThread = pipeline.Scope{ThreadID: "t"}
	inTurn   = pipeline.Scope{ThreadID: "t", TurnID: "u"}
)

func TestWhichFramesAreTheRuns(t *testing.T) {
	for subject, want := range map[string]string{
		// No IDs, the thread, both, another turn, another thread.
		"now":    "+++++",
		"any":    "+++--",
		"thread": "-++--",
		"turn":   "--+--",
		"past":   "--++-",
	} {
		var got strings.Builder
		for _, ids := range [][2]string{{"", ""}, {"t", ""}, {"t", "u"}, {"t", "other"}, {"other", "u"}} {
			got.WriteString(map[string]string{subject: "+", "out_of_scope": "-"}[play(inTurn, frame(subject, ids[0], ids[1]))])
		}
		testenv.Equal(t, subject, got.String(), want)
	}
	testenv.Equal(t, "an ignored frame", play(inTurn, frame("noise", "t", "u")), "")
}

func TestEarlyFramesWaitInOrder(t *testing.T) {
	const limit = 32 << 20
	ofTurn := frame("turn", "t", "u")
	testenv.Equal(t, "until their IDs are known", play(ofTurn, inThread), "")
	testenv.Equal(t, "behind each other", play(ofTurn, frame("any", "", ""), frame("now", "", ""), inThread, inTurn), "now turn any")
	testenv.Equal(t, "for a further turn", play(inTurn, pipeline.End{}, frame("turn", "t", "v"), pipeline.Scope{ThreadID: "t", TurnID: "v"}), "turn")
	testenv.Equal(t, "up to a limit", play(sized(limit/2), sized(limit/2)), "")
	testenv.Equal(t, "and no more", play(sized(limit/2), sized(limit/2+1)), "message_too_large")
	testenv.Equal(t, "those let go make room", play(sized(limit), inThread, ofTurn), "thread")
}
