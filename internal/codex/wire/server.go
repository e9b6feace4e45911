package wire

import (
	"regexp"

	"golang.org/x/mod/semver"

	"github.com/codex-terra/terra/internal/codex/lockdown"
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
	Shared    bool         // it is a pool's
	Greeted   bool
	UserAgent string
	Login     ledger.Login // empty if unknown
	Expired   bool         // the login's token had expired at the start, and could not be renewed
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

// HasKnownFeatures reports whether the server is the release whose features the tests
// switch on one by one. Any other must be asked, even if it is in the tested range: a
// feature can come and go between two releases.
func (s *Server) HasKnownFeatures() bool {
	version, _ := Version(s.UserAgent)
	return version == NewestTested
}

// Unloads reports whether the server can unload a thread. An older one keeps every
// thread until it exits.
func (s *Server) Unloads() bool { return s.isAtLeast("0.160.1") }

// LogsCalls reports whether the server may write the arguments and results of calls to
// the log in its home.
func (s *Server) LogsCalls() bool { return !s.isAtLeast("0.177.3") }

func (s *Server) isAtLeast(release string) bool {
	version, _ := Version(s.UserAgent)
	return semver.Compare("v"+version, "v"+release) >= 0
}

var logins = map[string]ledger.Login{
	"chatgpt":           ledger.LoginSubscription,
	"chatgptAuthTokens": ledger.LoginSubscription,
	"apikey":            ledger.LoginAPIKey,
}

// LoginOf returns the login that Codex has this name for, or the empty one.
func LoginOf(mode string) ledger.Login { return logins[mode] }
