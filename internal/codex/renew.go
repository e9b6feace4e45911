package codex

import (
	"bufio"
	"context"
	"encoding/base64"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/codex-terra/terra/ledger"
)

const (
	// Every process renews a token by itself from ownMargin before it expires.
	ownMargin = 5 * time.Minute
	// margin is earlier, so that the processes at work find a new token in the home.
	margin = 15 * time.Minute

	// RenewalGrace is how long a renewal goes on after its context has ended.
	RenewalGrace = 5 * time.Second
	// retryAfter keeps a login that cannot be renewed from slowing every run.
	retryAfter = time.Minute
)

// storedLogin is auth.json, as far as Terra reads it.
type storedLogin struct {
	Mode    string    `json:"auth_mode"`
	Renewed time.Time `json:"last_refresh"`
	Tokens  struct {
		Access string `json:"access_token"`
	} `json:"tokens"`
}

// readLogin returns the zero value if the login is elsewhere, as in a keyring.
func readLogin(home string) (login storedLogin) {
	if data, err := os.ReadFile(filepath.Join(home, "auth.json")); err == nil && home != "" {
		_ = json.Unmarshal(data, &login) // Codex is the judge of the file
	}
	return login
}

// left returns how long the access token lasts, and false if that is not known.
func (l storedLogin) left() (time.Duration, bool) {
	var claims struct {
		Expiry int64 `json:"exp"`
	}
	_, rest, _ := strings.Cut(l.Tokens.Access, ".")
	payload, _, _ := strings.Cut(rest, ".")
	data, _ := base64.RawURLEncoding.DecodeString(payload)
	_ = json.Unmarshal(data, &claims)
	return time.Until(time.Unix(claims.Expiry, 0)), claims.Expiry > 0
}

// due is false for a token that is new, even if it was given less than margin to live.
func (l storedLogin) due() bool {
	left, known := l.left()
	return known && (left < ownMargin || left < margin && time.Since(l.Renewed) > margin)
}

var logins = map[string]ledger.Login{
	"chatgpt": ledger.LoginSubscription, "chatgptAuthTokens": ledger.LoginSubscription, "apikey": ledger.LoginAPIKey,
}

// ParseLogin reads the response to [ReadLogin]. What it does not know is empty.
func ParseLogin(result []byte) ledger.Login {
	var r struct {
		Method string `json:"authMethod"`
	}
	_ = json.Unmarshal(result, &r)
	return logins[r.Method]
}

// home returns the folder that Codex takes for its home.
func (l Launcher) home() string {
	variable := func(name string) string {
		for _, entry := range slices.Backward(l.Env) {
			if value, ok := strings.CutPrefix(entry, name+"="); ok {
				return value
			}
		}
		return os.Getenv(name)
	}
	user := variable("HOME")
	if runtime.GOOS == "windows" {
		user = variable("USERPROFILE")
	}
	switch home := variable("CODEX_HOME"); {
	case l.Home != "":
		return l.Home
	case filepath.IsAbs(home):
		return home
	case home != "":
		return filepath.Join(l.Dir, home)
	case user != "":
		return filepath.Join(user, ".codex")
	}
	return ""
}

// A Renewer renews a login that is about to expire. A refresh token works once, so
// two processes that renew together, or one that is killed before it has stored the
// new token, lose the login. The zero value is ready, and safe for concurrent use.
type Renewer struct {
	tried atomic.Pointer[time.Time]
}

// Renew has one Codex renew the login if that is due, while every other user of the
// home waits. It returns at most [RenewalGrace] after ctx ends. Whatever goes wrong
// is left to the run that follows, in which Codex tries again and names the cause.
func (r *Renewer) Renew(ctx context.Context, l Launcher, model string) {
	home := l.home()
	due := func() bool {
		tried := r.tried.Load()
		return ctx.Err() == nil && (tried == nil || time.Since(*tried) > retryAfter) && readLogin(home).due()
	}
	if !due() {
		return
	}
	lock := flock.New(filepath.Join(home, "terra-login.lock"))
	defer lock.Close() //nolint:errcheck // the file is only a lock
	if locked, _ := lock.TryLockContext(ctx, 20*time.Millisecond); !locked || !due() {
		return
	}
	defer func() { r.tried.Store(new(time.Now())) }()

	left, _ := readLogin(home).left()
	server, err := l.Start(model)
	if err != nil {
		return
	}
	defer server.Close() //nolint:errcheck // the run that follows reports a Codex that fails
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		server.renew(left >= ownMargin)
	}()
	select {
	case <-answered:
	case <-ctx.Done():
		defer time.AfterFunc(RenewalGrace, server.Kill).Stop()
		<-answered
	}
}

// renew returns when Codex has stored the new token, has given up, or is dead.
// Unless it is early, Codex renews unasked, and asking would spend a second token.
func (s *AppServer) renew(early bool) {
	_, _ = s.Write(slices.Concat(Initialize(), Initialized(), request(LoginID, "getAuthStatus", map[string]bool{"refreshToken": early})))
	awaitResponse(s, LoginID)
}

func awaitResponse(output io.Reader, id RequestID) {
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, MaxLine)
	for lines.Scan() {
		var m struct {
			ID RequestID `json:"id"`
		}
		if json.Unmarshal(lines.Bytes(), &m) == nil && m.ID == id {
			return
		}
	}
}
