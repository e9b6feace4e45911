package guard_test

import (
	"context"
	"log/slog"
	"runtime"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/guard"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestDoSaysHowTheCodeEnded(t *testing.T) {
	testenv.Equal(t, "a return", guard.Do(func() {}), nil)
	for want, f := range map[string]func(){"panic: broken\n": func() { panic("broken") }, "runtime.Goexit was called\n": runtime.Goexit} {
		if err := guard.Do(f); err == nil || !strings.HasPrefix(err.Error(), want) || !strings.Contains(err.Error(), "goroutine") {
			t.Errorf("got %v, want %q and a stack", err, want)
		}
	}
}

func TestAGroupWaitsForCodeThatOutlivesItsContext(t *testing.T) {
	var g guard.Group
	ctx, cancel := context.WithCancel(t.Context())
	release := make(chan struct{})
	ended := false
	testenv.Equal(t, "Do", g.Do(ctx, func() { cancel(); <-release; ended = true }), context.Canceled)
	close(release)
	g.Wait()
	testenv.Equal(t, "the code has ended", ended, true)
}

// A stuckWriter takes nothing until it is released.
type stuckWriter struct {
	strings.Builder
	release chan struct{}
}

func (w *stuckWriter) Write(line []byte) (int, error) {
	<-w.release
	return w.Builder.Write(line)
}

func TestAStuckHandlerHoldsNothingUpAndGetsTheFirstRecordsInOrder(t *testing.T) {
	var g guard.Group
	w := &stuckWriter{release: make(chan struct{})}
	log := g.Logger(slog.New(slog.NewTextHandler(w, nil))).WithGroup("run").With("id", 7)
	for i := range 1100 {
		log.Info("step", "n", i)
	}
	close(w.release)
	g.Wait()
	log.Debug("below the handler's level")
	g.Wait()
	lines := strings.Split(strings.TrimSpace(w.String()), "\n")
	testenv.Equal(t, "records", len(lines), 1000)
	testenv.Equal(t, "the last", strings.HasSuffix(lines[999], "run.id=7 run.n=999"), true)
}
