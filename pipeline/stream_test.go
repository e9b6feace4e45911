package pipeline_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/pipeline"
)

func reply(line string) act {
	return func(b *bench) {
		if !b.stream.Reply(pipeline.Reply{Call: &pipeline.Call{}, Text: line}) {
			b.note("refused")
		}
	}
}

// listen runs a script with a consumer, and returns what that saw.
func (b *bench) listen(t *testing.T, script steps) string {
	seen := make(chan string)
	go func() {
		var words []string
		for m := range b.stream.All() {
			switch m := m.(type) {
			case pipeline.Packet:
				words = append(words, ">"+string(m.Line[:min(5, len(m.Line))]))
			case *pipeline.Call:
				words = append(words, m.ID)
			case pipeline.Bill:
				words = append(words, "bill")
			default:
				words = append(words, fmt.Sprint(m))
			}
		}
		seen <- strings.Join(words, " ")
	}()
	b.stream.Close(b.run(t, script))
	return <-seen
}

func TestWhatAConsumerSees(t *testing.T) {
	one := &pipeline.Call{RequestID: []byte("1"), ID: "one"}
	two := &pipeline.Call{RequestID: []byte("2"), ID: "two"}
	echoed := pipeline.Echoed{}
	retry := pipeline.RequestFailed{Retried: true}
	checkpoint := pipeline.Checkpoint{Bill: pipeline.Bill{Final: counting}}
	pause := act(func(b *bench) { b.stream.Pause() })
	for name, c := range map[string]struct {
		script    steps
		together  bool
		seen, did string
	}{
		"calls one by one": {
			script: inTurn(one, two, reply("1"), reply("2"), end),
			seen:   ">start one >1 two >2", did: "1 2 close billed(ok,3)",
		},
		"calls together": {
			script: inTurn(one, two, reply("2"), reply("1"), end), together: true,
			seen: ">start one two >2 >1", did: "2 1 close billed(ok,3)",
		},
		"limits are checked again before the last of the replies": {
			script: inTurn(checkpoint, one, two, reply("2"), reply("1"), end), together: true,
			seen: ">start one two >2 >1", did: "check 2 check 1 close billed(ok,3)",
		},
		"but not if a result would be lost": {
			script: inTurn(checkpoint, one, reply("1"), end),
			seen:   ">start one >1", did: "check 1 close billed(ok,2)",
		},
		"no call once the run is stopping": {
			script: inTurn(one, two, noCall, reply("1"), pipeline.Delta("late"), end),
			seen:   ">start one", did: "interrupt refused close billed(no_call,1)",
		},
		"a turn that ends without a result": {
			script: inTurn(one, end),
			seen:   ">start one", did: "close billed(malformed_message,1)",
		},
		"no line that was not written": {
			script: inTurn(one, reply("broken")),
			seen:   ">start one", did: "close billed(process_failed,2)",
		},
		"a pause": {
			script: inTurn(one, pause, billed, end),
			seen:   ">start one", did: "interrupt report(1) close billed(ok,1)",
		},
		"an interrupt waits until a reply is taken": {
			script: inTurn(one, reply("1"), noCall, second, echoed, end),
			seen:   ">start one >1", did: "1 interrupt@1s close@1s billed(no_call,2)@1s",
		},
		"but not for long after a cancel": {
			script: inTurn(echoed, one, reply("1"), cancel),
			seen:   ">start one >1", did: "1 interrupt@200ms close@350ms billed(canceled,2)@350ms",
		},
		"a retry discards its own text alone": {
			script: inTurn(
				pipeline.Delta("called"), one, reply("1"), pipeline.Delta("a"), retry,
				pipeline.Delta("billed"), billed, billed, pipeline.MessageStart{ID: "m"}, pipeline.Delta("b"), pipeline.Delta("cd"), retry, end),
			seen: ">start called one >1 a {[] 1} billed bill {m } b cd {[m] 3}", did: "1 report(1) close billed(ok,2)",
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			b := bench{stream: pipeline.NewStream(c.together)}
			seen, _, _ := strings.Cut(b.listen(t, c.script), " >inter") // the interrupt is a line like any other
			testenv.Equal(t, name, seen, c.seen)
			testenv.Equal(t, name, strings.Join(b.notes, " "), c.did)
		})
	}
}

func TestAMebibyteOfEventsStopsTheReading(t *testing.T) {
	quarter := strings.Repeat("x", 1<<18-64) // with its overhead
	for _, m := range (steps{pipeline.Delta(quarter), pipeline.MessageEnd{Text: quarter}, &pipeline.Call{RequestID: []byte("1"), Arguments: []byte(quarter)}}) {
		synctest.Test(t, func(t *testing.T) {
			b := bench{stream: pipeline.NewStream(true)}
			unread := func(want int) act {
				return func(b *bench) { testenv.Equal(t, fmt.Sprintf("unread of %T", m), len(b.frames), want) }
			}
			takeOne := act(func(b *bench) {
				for range b.stream.All() {
					break
				}
			})
			b.run(t, steps{m, m, m, m, m, m, unread(2), takeOne, unread(1), cancel, unread(0)})
		})
	}
}
