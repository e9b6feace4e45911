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

// CodexAtLeast reports whether the rig's real Codex is this release or a later one.
func (r *Rig) CodexAtLeast(release string) bool {
	r.TB.Helper()
	version, known := versions.Load(r.Executable)
	if !known {
		words := strings.Fields(string(r.Codex("--version")))
		version = "v" + words[len(words)-1]
		versions.Store(r.Executable, version)
	}
	return semver.Compare(version.(string), "v"+release) >= 0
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
