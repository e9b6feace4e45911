package codex

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/codex-terra/terra/internal/fault"
)

// ErrNoise is the cause of a failure when something else has written to Codex's output.
var ErrNoise = errors.New("the executable wrote something to its standard output before Codex did")

var (
	deadLogin = regexp.MustCompile(`(?i)could not be refreshed|sign in again|unauthorized \(401\)`)
	// Codex fetches an organization's managed configuration, and its route, at the start.
	unreachable = regexp.MustCompile(`(?i)(failed to load|timed out waiting for) cloud (config bundle|requirements)|` +
		`workspace routing discovery (failed|timed out)`)
	badConfig = regexp.MustCompile(`(?m)^(?:Error loading configuration|invalid configuration|failed to ` +
		`(?:load configuration|read configuration layers|reload config|resolve feature override precedence)): (.*)(?:\n(in ` + "`.*`" + `))?`)
	quotedValue = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|(variant |integer |point )` + "`[^`]*`")
)

// Diagnose names the cause of what Codex says when it cannot get as far as a turn.
// The reason is empty if the text is not known. The message leaves out the values
// that Codex quotes from its configuration, which can be secrets.
func Diagnose(text string) (_ fault.Reason, message string) {
	switch m := badConfig.FindStringSubmatch(text); {
	case deadLogin.MatchString(text):
		return fault.Unauthorized, `Codex's login is no longer valid; run "codex login"`
	case unreachable.MatchString(text):
		return fault.ProviderUnavailable, "Codex could not fetch the workspace's configuration from OpenAI"
	case m != nil:
		complaint := m[1]
		if m[2] != "" {
			complaint += ", " + m[2]
		}
		return fault.InvalidConfig, fmt.Sprintf("Codex refuses its configuration: %.500s", quotedValue.ReplaceAllString(complaint, `$1"…"`))
	}
	return "", ""
}
