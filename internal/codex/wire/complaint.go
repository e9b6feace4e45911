package wire

import (
	"fmt"
	"regexp"

	"github.com/codex-terra/terra/internal/fault"
)

// NoRenewal is the address at which a process that serves runs would renew its login.
// No request can be sent there, so only Terra renews it, in one process at a time.
const NoRenewal = "terra://renewal/oauth/token"

var (
	deadLogin = regexp.MustCompile(`(?i)could not be refreshed|sign in again|unauthorized \(401\)|` + NoRenewal)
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
	m := badConfig.FindStringSubmatch(text)
	switch {
	case deadLogin.MatchString(text):
		return fault.Unauthorized, "Codex's login is no longer valid"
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

// Diagnose is the function of that name, with what is known of the server. Codex
// does not say that an expired token was why it could not fetch its configuration.
func (s *Server) Diagnose(text string) (_ fault.Reason, message string) {
	reason, message := Diagnose(text)
	if reason == fault.ProviderUnavailable && s.Expired {
		return fault.Unauthorized, "Codex's login has expired, and could not be renewed"
	}
	return reason, message
}
