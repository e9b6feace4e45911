package rig

import (
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/mod/semver"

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
