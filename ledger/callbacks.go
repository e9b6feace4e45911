package ledger

import (
	"context"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/codex-terra/terra/internal/guard"
)

func (l *Ledger) callAlert(balance Balance) {
	if err := guard.Do(func() { l.alert(balance) }); err != nil {
		l.report(slog.LevelError, "ledger: an alert failed", "error", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.alerting--
	l.changed.Broadcast()
}

// report logs, and is the only place that does. A handler that blocks holds up the
// ledger once, briefly, and gets nothing more until it has returned.
func (l *Ledger) report(level slog.Level, msg string, args ...any) {
	if l.log == nil || l.stuckLogs.Load() > 0 {
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = guard.Do(func() { l.log.Log(context.Background(), level, msg, args...) })
	}()
	select {
	case <-done:
	case <-time.After(100 * time.Millisecond):
		l.stuckLogs.Add(1)
		go func() {
			<-done
			l.stuckLogs.Add(-1)
		}()
	}
}

// newBackOff returns the pauses between all of the ledger's retries.
func newBackOff() backoff.BackOff {
	return &backoff.ExponentialBackOff{InitialInterval: 10 * time.Millisecond, Multiplier: 2, MaxInterval: 2560 * time.Millisecond}
}

// pause waits for the next of the pauses, and reports false if ctx ended first.
func pause(ctx context.Context, pauses backoff.BackOff) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pauses.NextBackOff()):
		return true
	}
}

// signal wakes whoever waits on c, now or next.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
