//go:build linux

package process_test

import (
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

// The rig itself fails these tests if a process is left.

func TestAFrozenCodexDiesWithItsWrapper(t *testing.T) {
	rig.NoLeaks(t)
	r := rig.OnCodex(t, rig.Rounds(rig.GoodCall, rig.Hang))
	r.Executable = testenv.Codex(t) // the wrapper, and not the program behind it
	ctx, expire := rig.Expirable(t)
	rig.When(t, func() bool { return len(r.Provider.Requests()) == 2 }, func() {
		defer expire()
		pids := testenv.Processes(r.Marker)
		if len(pids) < 2 {
			t.Errorf("processes: %v, want the npm wrapper and Codex", pids)
		}
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGSTOP)
		}
	})
	_, err := r.Client().Run(ctx, rig.Report)
	rig.WantError(t, err, terra.Timeout, terra.ReasonTimeout)
	testenv.Equal(t, "cents", rig.Cents(r.Bill().Usage), rig.CallCents)
}

// wrap puts a shell script in place of the rig's executable, which is "$codex".
func wrap(r *rig.Rig, script string) {
	r.Env = append(r.Env, "codex="+r.Executable)
	r.Executable = rig.WriteFile(r.TB, filepath.Join(r.TB.TempDir(), "wrapper"), "#!/bin/sh\n"+script+"\n")
}

func TestDescendantsDieAfterASuccess(t *testing.T) {
	rig.NoLeaks(t)
	r := rig.OnFake(t, rig.Happy)
	wrap(r, `sleep 1000 & exec "$codex" "$@"`)
	r.MustRun(rig.Report)
}

func TestADescendantThatLeftTheTreeCannotHoldARun(t *testing.T) {
	rig.NoLeaks(t)
	r := rig.OnFake(t, rig.Happy)
	wrap(r, `setsid sleep 1000 & exec "$codex" "$@"`)
	r.MustRun(rig.Report)
	rig.WaitUntil(t, func() bool {
		pids := testenv.Processes(r.Marker)
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		return len(pids) == 0
	})
}

func TestAHungLoginCheckIsKilled(t *testing.T) {
	rig.NoLeaks(t)
	r := rig.OnFake(t, rig.Happy)
	wrap(r, `sleep 1000; true`)
	_, err := terra.Open(rig.CancelWhen(t, func() bool { return len(testenv.Processes(r.Marker)) == 2 }), r.Config)
	rig.WantError(t, err, terra.Canceled, terra.ReasonCanceled)

	r.Timeout = 100 * time.Millisecond
	_, err = terra.Open(t.Context(), r.Config)
	rig.WantError(t, err, terra.Timeout, terra.ReasonTimeout)
}
