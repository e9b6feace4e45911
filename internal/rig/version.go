package rig

import (
	"strings"

	"golang.org/x/mod/semver"
)

// CodexAtLeast reports whether the rig's real Codex is this release or a later one.
func (r *Rig) CodexAtLeast(release string) bool {
	r.TB.Helper()
	words := strings.Fields(string(r.Codex("--version")))
	return semver.Compare("v"+words[len(words)-1], "v"+release) >= 0
}
