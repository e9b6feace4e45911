package codex_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/codex/dialect"
	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/reader"
	"github.com/codex-terra/terra/stages/scope"
	"github.com/codex-terra/terra/stages/tooling"
	"github.com/codex-terra/terra/stages/usage"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// transcript returns the lines that the fake sends in a successful run.
func transcript(t *testing.T, raw bool) []string {
	t.Helper()
	server := fakeserver.New(fakeserver.Script{
		Rounds: []fakeserver.Round{fakeserver.Call("report", `{"city":"Tromsø"}`), fakeserver.Say("All done.")}, NoRawEvents: !raw,
	})
	defer server.Close()
	client, err := terra.New(terra.Config{Ledger: ledger.New(), Executable: server.Executable, Env: server.Env, Timeout: time.Minute})
	if err == nil {
		// The dollar sign brings the whole handshake, with the list of skills.
		_, err = client.Run(t.Context(), terra.ToolRun{ToolName: "report", ToolDescription: "d", InputSchema: json.RawMessage(`{}`), Input: "$"})
	}
	if err != nil {
		t.Fatal(err)
	}
	return server.Sessions()[0].Sent
}

// A recording is a process that plays its reads back, whatever it is told.
type recording struct {
	reads  []string
	frozen bool // it ignores the end of its input
	exited chan struct{}
	exit   func()
	frames chan []pipeline.Msg
}

func newRecording(reads []string) *recording {
	r := &recording{reads: slices.Clone(reads), exited: make(chan struct{}), frames: make(chan []pipeline.Msg)}
	r.exit = sync.OnceFunc(func() { close(r.exited) })
	return r
}

func (r *recording) Read(b []byte) (int, error) {
	if len(r.reads) == 0 {
		<-r.exited
		return 0, io.EOF
	}
	n := copy(b, r.reads[0])
	r.reads = r.reads[1:]
	return n, nil
}

func (r *recording) CloseInput() {
	if !r.frozen {
		r.exit()
	}
}

func (r *recording) Write(wire.Message, []byte) error { return nil }
func (r *recording) Offset() int                      { return 0 }
func (r *recording) Frames() <-chan []pipeline.Msg    { return r.frames }
func (r *recording) CloseOutput()                     {}
func (r *recording) Kill()                            { r.exit() }
func (r *recording) Exited() <-chan struct{}          { return r.exited }
func (r *recording) Close() (string, error)           { return "", nil }

// noBooks is an account that keeps nothing.
type noBooks struct{ pipeline.Account }

func (noBooks) Report(ledger.Event) {}
func (noBooks) Close(ledger.Event)  {}

var anyObject = testenv.Must(schema.Compile(context.Background(), []byte(`{}`)))

func (r *recording) run(ctx context.Context) pipeline.Outcome {
	go func() {
		defer close(r.frames)
		r.frames <- []pipeline.Msg{pipeline.Begin{}}
		_ = pipeline.Read(r, make([]byte, 64<<10), reader.New(reader.JSONRPC), r.frames)
	}()
	p := &pipeline.Policy{
		Kind: pipeline.ToolRun, Model: terra.DefaultModel, Input: "$", Attempts: 1,
		Tools: []pipeline.Tool{{Name: "report", Schema: anyObject}}, Log: slog.New(slog.DiscardHandler),
	}
	return pipeline.Chain{Connection: wire.Connect(r, p), Account: noBooks{}, Stages: []pipeline.Stage{
		scope.New(p, dialect.New(p, dialect.Options{Server: &wire.Server{}})),
		tooling.New(ctx, p),
		usage.New(p, func(string) usage.Tariff { return nil }, false),
	}}.Run(ctx)
}

func summary(out pipeline.Outcome) string {
	if out.Failure != nil {
		return out.Failure.Message
	}
	e := out.Event
	return fmt.Sprintln(string(out.Accepted.Arguments), e.ThreadID, e.TurnID, e.Rounds, e.Usage, e.Completeness)
}

// interleave moves lines as far as a server could without seeing the future.
func interleave(t *rapid.T, lines []string, raw bool) []string {
	lines = slices.Clone(lines)
	find := func(part string) int {
		return slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, part) })
	}
	// move puts a line anywhere between two others.
	move := func(part, after, before string) {
		line := lines[find(part)]
		lines = slices.Delete(lines, find(part), find(part)+1)
		lines = slices.Insert(lines, rapid.IntRange(find(after)+1, find(before)).Draw(t, part), line)
	}
	const call, update = `"item/tool/call"`, `"thread/tokenUsage/updated"`
	if raw {
		move(`"rawResponse/completed"`, `"rawResponseItem/completed"`, update)
		move(update, `"rawResponse/completed"`, `"account/rateLimits/updated"`)
	} else {
		move(update, `"turn/started"`, `"account/rateLimits/updated"`)
	}
	move(`{"id":4,`, `{"id":3,`, `{"id":5,`)
	move(`{"id":2,`, `{"id":1,`, `{"id":4,`)
	move(`{"id":5,`, `{"id":4,`, `"contentItems"`) // only the reply to the call needs it
	move(`"remoteControl/`, `{"id":1,`, `"turn/completed"`)
	move(call, `"type":"dynamicToolCall"`, `"contentItems"`)
	return lines
}

func TestAnyInterleavingInAnyReadsGivesTheSameResult(t *testing.T) {
	for _, raw := range []bool{true, false} {
		lines := transcript(t, raw)
		want := summary(newRecording(lines).run(t.Context()))
		if !strings.HasPrefix(want, `{"city":"Tromsø"}`) || !strings.HasSuffix(want, " complete\n") {
			t.Fatalf("in order: %s", want)
		}
		rapid.Check(t, func(t *rapid.T) {
			output := strings.Join(interleave(t, lines, raw), "")
			var reads []string
			for longest := rapid.SampledFrom([]int{20, 300, 10_000}).Draw(t, "longest"); output != ""; {
				n := min(len(output), rapid.IntRange(1, longest).Draw(t, "read"))
				reads = append(reads, output[:n])
				output = output[n:]
			}
			if got := summary(newRecording(reads).run(t.Context())); got != want {
				t.Fatalf("got %s\nwant %s\n%s", got, want, strings.Join(reads, ""))
			}
		})
	}
}

// The clock here is synctest's, so the bound holds whatever the machine's speed.
func TestAFrozenProcessDelaysTheTimeoutByUnderHalfASecond(t *testing.T) {
	lines := transcript(t, true)
	for n := range len(lines) + 1 {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			process := newRecording(lines[:n])
			start := time.Now()
			process.frozen = true
			failure := process.run(ctx).Failure
			if late := time.Since(start) - time.Second; failure == nil || failure.Reason != fault.Timeout || late >= 500*time.Millisecond {
				t.Errorf("frozen after %d lines: %v, %v late", n, failure, late)
			}
		})
	}
}
