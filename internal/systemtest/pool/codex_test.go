package pool_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"slices"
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
	cmd := exec.CommandContext(t.Context(), r.Executable, "app-server")
	cmd.Env = slices.Concat(os.Environ(), r.Env, []string{"CODEX_HOME=" + r.CodexHome})
	stdin := testenv.Must(cmd.StdinPipe())
	stdout := testenv.Must(cmd.StdoutPipe())
	testenv.Equal(t, "Start", cmd.Start(), nil)
	broken := strings.TrimSuffix(string(wire.Initialize().Line(100)), "}\n") + "\n"
	testenv.Must(io.WriteString(stdin, broken+string(wire.Initialize().Line(0))))

	lines := bufio.NewReader(stdout)
	rig.Contains(t, "the first line", testenv.Must(lines.ReadString('\n')), `{"id":1,"result"`)
	testenv.Equal(t, "Close", stdin.Close(), nil)
	rig.Lacks(t, "the rest", string(testenv.Must(io.ReadAll(lines))), `{"id":`)
	testenv.Equal(t, "Wait", cmd.Wait(), nil)
}
