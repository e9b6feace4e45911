package codex

import (
	"regexp"

	"golang.org/x/mod/semver"

	"github.com/codex-terra/terra/internal/lockdown"
	"github.com/codex-terra/terra/ledger"
)

// The Codex releases that the tests pass on.
const (
	OldestTested = "0.153.4"
	NewestTested = "0.177.3"
)

// Server is what holds for the whole life of one app-server. The handshake that
// greets the process fills it in. After that it is only read, by every run that
// shares the process.
type Server struct {
	Dir       string       // the working directory, absolute
	Off       lockdown.Off // the features that it was started without
	Greeted   bool
	UserAgent string
	Login     ledger.Login // empty if unknown
	Defaults  []string     // the features that this release has on, and Terra does not know
}

var userAgentVersion = regexp.MustCompile(`^[^/]*/(\d+\.\d+\.\d+\S*)`)

// Version returns the release that a user agent names, if any, and whether it is
// in the tested range.
func Version(userAgent string) (version string, tested bool) {
	m := userAgentVersion.FindStringSubmatch(userAgent)
	if m == nil {
		return "", false
	}
	v := "v" + m[1]
	return m[1], semver.Compare("v"+OldestTested, v) <= 0 && semver.Compare(v, "v"+NewestTested) <= 0
}
