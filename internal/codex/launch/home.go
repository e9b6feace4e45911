package launch

import (
	"crypto/sha256"
	"encoding/base64"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/ledger"
)

// Login is what the home's auth.json says. It is zero if the login is elsewhere, as in a
// keyring. Values are equal as long as the file is unchanged.
type Login struct {
	Kind ledger.Login

	digest           [sha256.Size]byte
	renewed, expires int64 // Unix times; zero if unknown
}

// WithLogin returns l with the login that its home has now.
func (l Launcher) WithLogin() Launcher {
	l.Login = readLogin(l.home())
	return l
}

func readLogin(home string) Login {
	data, err := os.ReadFile(filepath.Join(home, "auth.json"))
	if err != nil || home == "" {
		return Login{}
	}
	var file struct {
		Mode    string    `json:"auth_mode"`
		Renewed time.Time `json:"last_refresh"`
		Tokens  struct {
			Access string `json:"access_token"`
		} `json:"tokens"`
	}
	_ = json.Unmarshal(data, &file) // Codex is the judge of the file
	return Login{
		Kind:    wire.LoginOf(file.Mode),
		digest:  sha256.Sum256(data),
		renewed: file.Renewed.Unix(),
		expires: expiryOf(file.Tokens.Access),
	}
}

func expiryOf(token string) int64 {
	var claims struct {
		Expiry int64 `json:"exp"`
	}
	_, rest, _ := strings.Cut(token, ".")
	payload, _, _ := strings.Cut(rest, ".")
	data, _ := base64.RawURLEncoding.DecodeString(payload)
	_ = json.Unmarshal(data, &claims)
	return claims.Expiry
}

// home returns the folder that Codex takes for its home.
func (l Launcher) home() string {
	user := l.variable("HOME")
	if runtime.GOOS == "windows" {
		user = l.variable("USERPROFILE")
	}
	named := l.variable("CODEX_HOME")
	switch {
	case l.Home != "":
		return l.Home
	case filepath.IsAbs(named):
		return named
	case named != "":
		return filepath.Join(l.Dir, named)
	case user != "":
		return filepath.Join(user, ".codex")
	}
	return ""
}

func (l Launcher) variable(name string) string {
	for _, entry := range slices.Backward(l.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return os.Getenv(name)
}
