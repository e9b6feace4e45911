package stress_test

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/rig"
)

// A bareLoop is the benchmarks' baseline. It has the command line and the lines
// of a Run, decodes each line that it gets once, and checks nothing.
type bareLoop struct {
	args     []string
	lines    []string
	threadID string // as it stands in lines
}

// newBareLoop copies what Run does from a run on the fake. An empty catalog means
// Terra's own.
func newBareLoop(tb testing.TB, catalog string) bareLoop {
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
	r := rig.OnFake(tb, rig.Happy)
	r.ModelCatalog = rig.WriteFile(tb, filepath.Join(tb.TempDir(), "catalog.json"), catalog)
	threadID := r.MustRun(rig.Report).ThreadID
	session := r.Server.Sessions()[0]
	return bareLoop{session.Args, session.Received, threadID}
}

func (l bareLoop) run(r *rig.Rig) {
	r.TB.Helper()
	cmd := exec.CommandContext(r.TB.Context(), r.Executable, l.args...)
	cmd.Dir, cmd.Env = r.WorkingDirectory, append(append(os.Environ(), r.Env...), "CODEX_HOME="+r.CodexHome)
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		r.TB.Fatal(err)
	}
	send := func(lines ...string) { _, _ = io.WriteString(stdin, strings.Join(lines, "")) }

	send(l.lines[0])
	status, responses, scanner := "", 0, bufio.NewScanner(stdout)
	scanner.Buffer(make([]byte, 64<<10), 16<<20)
	for scanner.Scan() {
		var m struct {
			Method string `json:"method"`
			Params struct {
				Turn struct{ Status string } `json:"turn"`
			} `json:"params"`
			Result struct {
				Thread struct{ ID string } `json:"thread"`
			} `json:"result"`
		}
		_ = json.Unmarshal(scanner.Bytes(), &m)
		switch m.Method {
		case "":
			switch responses++; responses {
			case 1:
				send(l.lines[1:4]...)
			case 3:
				send(l.lines[4])
			case 4:
				send(strings.Replace(l.lines[5], l.threadID, m.Result.Thread.ID, 1))
			}
		case rig.ToolCall:
			send(l.lines[6])
		case "turn/completed":
			status, _ = m.Params.Turn.Status, stdin.Close()
		}
	}
	if err := cmd.Wait(); err != nil || status != "completed" {
		r.TB.Fatalf("the bare loop: %v, status %q", err, status)
	}
}
