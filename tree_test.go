//go:build linux

package terra_test

import (
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/testenv"
)

// The rig itself fails these tests if a process is left.

func TestAFrozenCodexDiesWithItsWrapper(t *testing.T) {
	noLeaks(t)
	r := onCodex(t, rounds(goodCall, hang))
	ctx, expire := expirable(t)
	when(t, func() bool { return len(r.provider.Requests()) == 2 }, func() {
		defer expire()
		pids := testenv.Processes(r.marker)
		if len(pids) < 2 {
			t.Errorf("processes: %v, want the npm wrapper and Codex", pids)
		}
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGSTOP)
		}
	})
	_, err := r.client().Run(ctx, report)
	wantError(t, err, terra.Timeout, terra.ReasonTimeout)
	testenv.Equal(t, "cents", cents(r.bill().Usage), callCents)
}

// wrap puts a shell script in place of the rig's executable, which is "$codex".
func (r *rig) wrap(script string) {
	r.Env = append(r.Env, "codex="+r.Executable)
	r.Executable = writeFile(r.tb, filepath.Join(r.tb.TempDir(), "wrapper"), "#!/bin/sh\n"+script+"\n")
}

func TestDescendantsDieAfterASuccess(t *testing.T) {
	noLeaks(t)
	r := onFake(t, happy)
	r.wrap(`sleep 1000 & exec "$codex" "$@"`)
	r.mustRun(report)
}

func TestADescendantThatLeftTheTreeCannotHoldARun(t *testing.T) {
	noLeaks(t)
	r := onFake(t, happy)
	r.wrap(`setsid sleep 1000 & exec "$codex" "$@"`)
	r.mustRun(report)
	waitUntil(t, func() bool {
		pids := testenv.Processes(r.marker)
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		return len(pids) == 0
	})
}

func TestAHungLoginCheckIsKilled(t *testing.T) {
	noLeaks(t)
	r := onFake(t, happy)
	r.wrap(`sleep 1000; true`)
	_, err := terra.Open(cancelWhen(t, func() bool { return len(testenv.Processes(r.marker)) == 2 }), r.Config)
	wantError(t, err, terra.Canceled, terra.ReasonCanceled)

	r.Timeout = 100 * time.Millisecond
	_, err = terra.Open(t.Context(), r.Config)
	wantError(t, err, terra.Timeout, terra.ReasonTimeout)
}
