package pool_test

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

// The pool takes back a line that is half written by ending it as broken JSON.
func TestCodexDropsABrokenLineWithoutAWord(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Happy)
	server := r.AppServer()
	broken := strings.TrimSuffix(string(wire.Initialize().Line(100)), "}\n") + "\n"
	testenv.Must(io.WriteString(server, broken+string(wire.Initialize().Line(0))))

	lines := bufio.NewReader(server)
	rig.Contains(t, "the first line", testenv.Must(lines.ReadString('\n')), `{"id":1,"result"`)
	server.CloseInput()
	rig.Lacks(t, "the rest", string(testenv.Must(io.ReadAll(lines))), `{"id":`)
	r.Finish(server)
}
