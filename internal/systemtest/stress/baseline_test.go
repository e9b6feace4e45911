package stress_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

// A bareLoop is the benchmarks' baseline. It has the command line and the lines
// of a Run, decodes each line that it gets once, and checks nothing.
type bareLoop struct {
	args     []string
	lines    []string
	threadID string // as it stands in lines
}

// A bareFrame is all that a baseline reads of a line.
type bareFrame struct {
	ID     int    `json:"id"`
	Method string `json:"method"`
	Params struct {
		ThreadID string                  `json:"threadId"`
		Turn     struct{ Status string } `json:"turn"`
	} `json:"params"`
	Result struct {
		Thread struct{ ID string } `json:"thread"`
	} `json:"result"`
}

// newBareLoop copies what Run does from a run on the fake. An empty catalog means
// Terra's own. The lines name no provider, so play them on a home with a custom one.
func newBareLoop(tb testing.TB, on rig.Backend, catalog string) bareLoop {
	tb.Helper()
	if catalog == "" {
		r := rig.OnFake(tb, rig.Rounds(rig.ClockCall, rig.Done))
		r.MustTurn(rig.WithTools, func(*terra.ToolCall) string {
			_, path, _ := strings.Cut(r.Server.Sessions()[0].Args[2], "=")
			text, _ := os.ReadFile(rig.Decode[string](tb, []byte(path)))
			catalog = string(text)
			return ""
		})
	}
	script := rig.Happy
	script.CustomProvider = true
	r := on(tb, script)
	r.ModelCatalog = rig.WriteFile(tb, filepath.Join(tb.TempDir(), "catalog.json"), catalog)
	threadID := r.MustRun(rig.Report).ThreadID
	if r.Pool != nil {
		testenv.Equal(tb, "Close", r.Pool.Close(tb.Context()), nil)
	}
	session := r.Server.Sessions()[0]
	if rig.Having(session.Received, "modelProvider") > 0 {
		tb.Fatal("these lines would send the real Codex to another provider than the rig's")
	}
	return bareLoop{session.Args, session.Received, threadID}
}

// index returns the place of the line that has a part.
func (l bareLoop) index(part string) int {
	return slices.IndexFunc(l.lines, func(line string) bool { return strings.Contains(line, part) })
}

func (l bareLoop) start(r *rig.Rig) (*exec.Cmd, io.WriteCloser, iter.Seq[bareFrame]) {
	cmd := exec.CommandContext(context.WithoutCancel(r.TB.Context()), r.Executable, l.args...)
	cmd.Dir = r.WorkingDirectory
	cmd.Env = append(append(os.Environ(), r.Env...), "CODEX_HOME="+r.CodexHome)
	stdin := testenv.Must(cmd.StdinPipe())
	scanner := bufio.NewScanner(testenv.Must(cmd.StdoutPipe()))
	scanner.Buffer(make([]byte, 64<<10), 16<<20)
	testenv.Equal(r.TB, "Start", cmd.Start(), nil)
	return cmd, stdin, func(yield func(bareFrame) bool) {
		for scanner.Scan() {
			var m bareFrame
			if _ = json.Unmarshal(scanner.Bytes(), &m); !yield(m) {
				return
			}
		}
	}
}

func (l bareLoop) run(r *rig.Rig) {
	r.TB.Helper()
	cmd, stdin, frames := l.start(r)
	send := func(lines ...string) { _, _ = io.WriteString(stdin, strings.Join(lines, "")) }

	send(l.lines[0])
	status := ""
	responses := 0
	thread := l.index("thread/start")
	for m := range frames {
		switch m.Method {
		case "":
			switch responses++; responses {
			case 1:
				send(l.lines[1:thread]...)
			case thread - 1: // one of the lines was no request
				send(l.lines[thread])
			case thread:
				send(strings.Replace(l.lines[l.index("turn/start")], l.threadID, m.Result.Thread.ID, 1))
			}
		case rig.ToolCall:
			send(l.lines[l.index("contentItems")])
		case "turn/completed":
			status, _ = m.Params.Turn.Status, stdin.Close()
		}
	}
	if err := cmd.Wait(); err != nil || status != "completed" {
		r.TB.Fatalf("the bare loop: %v, status %q", err, status)
	}
}

// warm starts a process, and returns a function that makes so many runs of one round
// on it, so many at a time. A run is three requests: it reads no configuration.
func (l bareLoop) warm(r *rig.Rig) func(runs, atOnce int) {
	cmd, stdin, frames := l.start(r)
	r.TB.Cleanup(func() { _, _ = stdin.Close(), cmd.Wait() })
	id := 0
	send := func(method, threadID string) {
		id++
		_, rest, _ := strings.Cut(l.lines[l.index(method)], ",")
		_, _ = fmt.Fprintf(stdin, `{"id":%d,%s`, id, strings.Replace(rest, l.threadID, threadID, 1))
	}
	send(`"initialize"`, "")
	for range frames {
		break
	}
	_, _ = io.WriteString(stdin, l.lines[1])

	return func(runs, atOnce int) {
		for range atOnce {
			send("thread/start", "")
		}
		done := 0
		for m := range frames {
			if thread := m.Result.Thread.ID; thread != "" {
				send("turn/start", thread)
			} else if m.Method == "turn/completed" {
				if status := m.Params.Turn.Status; status != "completed" {
					r.TB.Fatalf("the bare client's turn has %s", status)
				}
				send("thread/unsubscribe", m.Params.ThreadID)
				if done++; done == runs {
					return
				} else if done+atOnce <= runs {
					send("thread/start", "")
				}
			}
		}
	}
}
