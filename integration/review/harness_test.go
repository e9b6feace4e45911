// Package review_test runs the terra command as a user would, and its review page in
// a real Chromium.
package review_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/codex-terra/terra/internal/testenv"
)

// scratch holds the command, and the cache that its processes share.
var scratch string

func TestMain(m *testing.M) {
	scratch = testenv.Must(os.MkdirTemp("", "terra-review-"))
	goleak.VerifyTestMain(m, goleak.Cleanup(func(status int) {
		_ = os.RemoveAll(scratch)
		os.Exit(status)
	}))
}

var buildCommand = sync.OnceValue(func() error {
	build := exec.CommandContext(context.Background(), "go", "build", "-buildvcs=false", "-o", scratch, "./cmd/terra")
	build.Dir = "../.."
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
})

// A folder is where a user works.
type folder struct {
	testing.TB
	path string
	env  []string

	processorTime time.Duration // of the last command
}

func newFolder(tb testing.TB) *folder {
	if err := buildCommand(); err != nil {
		tb.Fatal(err)
	}
	f := &folder{TB: tb, path: tb.TempDir()}
	for _, entry := range os.Environ() {
		if !strings.HasPrefix(entry, "TERRA_") && !strings.HasPrefix(entry, "OPENAI_") {
			f.env = append(f.env, entry)
		}
	}
	f.env = append(f.env, "XDG_DATA_HOME="+tb.TempDir(), "XDG_CACHE_HOME="+filepath.Join(scratch, "cache"))
	return f
}

func (f *folder) write(name, content string) {
	testenv.Equal(f, "error", os.WriteFile(filepath.Join(f.path, name), []byte(content), 0o600), nil)
}

func (f *folder) read(name string) string {
	return string(testenv.Must(os.ReadFile(filepath.Join(f.path, name))))
}

// run runs a command line whose words have no spaces. It returns all that was printed,
// and the exit status.
func (f *folder) run(line string) (string, int) {
	command := exec.CommandContext(f.Context(), filepath.Join(scratch, "terra"), strings.Fields(line)[1:]...)
	command.Dir = f.path
	command.Env = f.env
	out, _ := command.CombinedOutput()
	f.processorTime = command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	return string(out), command.ProcessState.ExitCode()
}

func (f *folder) mustRun(line string) string {
	f.Helper()
	out, status := f.run(line)
	if status != 0 {
		f.Fatalf("%s ended with %d:\n%s", line, status, out)
	}
	return out
}

func contains(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
