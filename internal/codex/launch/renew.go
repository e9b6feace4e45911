package launch

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

// A refresh token works once. Two processes that renew together lose the login, and so
// does one that is killed before it has stored the new token. So the processes that serve
// runs cannot renew it. One process does, under a lock in the home, and is given time.
const (
	// Codex renews a token unasked from codexMargin before it expires.
	codexMargin = 5 * time.Minute
	// margin is earlier, so that the processes at work find a new token in the home.
	margin = 15 * time.Minute

	// grace is how long a renewal goes on after its context has ended.
	grace = 5 * time.Second
	// renewalLimit is the longest that one may take.
	renewalLimit = 30 * time.Second
	// retryAfter keeps a login that cannot be renewed from slowing every run.
	retryAfter = 30 * time.Second
)

func (l Login) left() time.Duration { return time.Until(time.Unix(l.expires, 0)) }

func (l Login) expired() bool { return l.expires != 0 && l.left() < 0 }

// Expiring is false for a token that is new, even if it was given less than margin to live.
func (l Login) Expiring() bool {
	isNew := time.Since(time.Unix(l.renewed, 0)) < margin
	return l.expires != 0 && (l.left() < codexMargin || l.left() < margin && !isNew)
}

// Renew has one Codex renew l.Login, while every other user of the home waits. It does
// nothing if the home has another login by then. It returns at most five seconds after
// ctx ends. Whatever goes wrong is left to the run, in which Codex names the cause.
func (l Launcher) Renew(ctx context.Context, model string) {
	if l.Login.Kind != ledger.LoginSubscription {
		return
	}
	home := l.home()
	lock := flock.New(filepath.Join(home, "terra-login.lock"))
	defer lock.Close() //nolint:errcheck // the file is only a lock
	locked, _ := lock.TryLockContext(ctx, 20*time.Millisecond)
	if !locked || readLogin(home) != l.Login {
		return
	}
	// This file's time is that of the latest attempt, by any process.
	attempt := filepath.Join(home, "terra-login.tried")
	if tried, err := os.Stat(attempt); err == nil && time.Since(tried.ModTime()) < retryAfter {
		return
	}
	defer os.WriteFile(attempt, nil, 0o600) //nolint:errcheck // at worst, the next run tries too

	// Asking for what Codex does unasked would spend a second token.
	forced := l.Login.expires == 0 || l.Login.left() >= codexMargin
	l.Login = Login{} // this process may renew
	l.Shared = false
	if server, err := l.Start(model); err == nil {
		server.renew(ctx, forced)
	}
}

// renew returns when Codex has stored the new token, has given up, or is dead.
func (s *AppServer) renew(ctx context.Context, forced bool) {
	defer s.Close() //nolint:errcheck // the run reports a Codex that fails
	for _, m := range []wire.Message{wire.Initialize(), wire.Initialized(), wire.RenewLogin(forced)} {
		_ = s.Write(m, m.Line(0))
	}
	limit := time.AfterFunc(renewalLimit, s.Kill)
	defer limit.Stop()
	defer context.AfterFunc(ctx, func() { limit.Reset(grace) })()
	for batch := range s.frames {
		for _, m := range batch {
			f, ok := m.(*pipeline.Frame)
			if ok && f.Method == "" && wire.ResponseID(f) == int(wire.LoginID) {
				s.Kill()
			}
		}
	}
}
