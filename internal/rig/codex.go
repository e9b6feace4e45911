package rig

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/mod/semver"

	"github.com/codex-terra/terra/internal/codex/lockdown"
	"github.com/codex-terra/terra/internal/codex/process"
	"github.com/codex-terra/terra/internal/testenv"
)

var versions sync.Map // by executable

// The first of the releases in "make compat" that behave as the pinned one does.
const (
	ReportsCutAnswers   = "0.169.0" // with their usage, and without a retry
	RetriesRateLimits   = "0.169.0"
	SetsUpAHomeAtOnce   = "0.169.0" // from several processes
	KeepsAnEchoedResult = "0.177.3" // though an interrupt follows
	NamesEveryRefusal   = "0.177.3"
)

// Needs skips a test on a real Codex that is older than a release, if one is named.
func (r *Rig) Needs(release string) {
	r.TB.Helper()
	if release != "" && r.IsOlderCodex(release) {
		r.TB.Skip("this needs Codex " + release)
	}
}

// IsOlderCodex reports whether the rig has a real Codex that is older than a release.
func (r *Rig) IsOlderCodex(release string) bool {
	r.TB.Helper()
	if r.Provider == nil || r.Executable == "" {
		return false
	}
	version, known := versions.Load(r.Executable)
	if !known {
		words := strings.Fields(string(r.Codex("--version")))
		version = "v" + words[len(words)-1]
		versions.Store(r.Executable, version)
	}
	return semver.Compare(version.(string), "v"+release) < 0
}

// Codex runs a command of the rig's Codex, in its scratch home.
func (r *Rig) Codex(args ...string) []byte {
	r.TB.Helper()
	out, err := r.command(args).Output()
	if err != nil {
		r.TB.Fatalf("codex %v: %v", args, err)
	}
	return out
}

// AppServer starts the rig's Codex for a test that speaks to it without a client.
// It gets Terra's flags: without them a thread starts a login shell, which leaves
// the process group and can outlive Codex.
func (r *Rig) AppServer() *process.Process {
	r.TB.Helper()
	server, err := process.Start(r.command(append([]string{"app-server"}, lockdown.Flags(nil)...)))
	if err != nil {
		r.TB.Fatal(err)
	}
	r.TB.Cleanup(func() { _, _ = server.Close() })
	return server
}

// Finish closes an app-server's input, and checks that it exits cleanly.
func (r *Rig) Finish(server *process.Process) {
	r.TB.Helper()
	server.CloseInput()
	testenv.Must(io.Copy(io.Discard, server))
	<-server.Exited()
	if stderr, err := server.Close(); err != nil {
		r.TB.Errorf("the app-server: %v: %s", err, stderr)
	}
}

func (r *Rig) command(args []string) *exec.Cmd {
	cmd := exec.CommandContext(r.TB.Context(), r.Executable, args...)
	cmd.Env = slices.Concat(os.Environ(), []string{"CODEX_HOME=" + r.CodexHome}, r.Env)
	return cmd
}

// codexFor returns the program behind npm's wrapper, which spares a test the start
// of Node. A benchmark gets the wrapper, as users do.
func codexFor(tb testing.TB) string {
	tb.Helper()
	wrapper := testenv.Codex(tb)
	programs, _ := filepath.Glob(filepath.Join(filepath.Dir(wrapper), "../@openai/codex-*/vendor/*/bin/codex"))
	if _, isBenchmark := tb.(*testing.B); isBenchmark || len(programs) != 1 {
		return wrapper
	}
	return programs[0]
}
