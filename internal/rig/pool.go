package rig

import (
	"context"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
)

// Share gives the rig a pool, which is closed before the rig looks for leaks.
func (r *Rig) Share(config terra.PoolConfig) *Rig {
	pool := terra.NewPool(config)
	r.Pool = pool
	r.TB.Cleanup(func() {
		if err := pool.Close(context.Background()); err != nil || pool.Stats() != (terra.PoolStats{}) {
			r.TB.Errorf("Close: %v, leaving %+v", err, pool.Stats())
		}
	})
	return r
}

// Pooled returns a backend whose rigs have a pool.
func Pooled(on Backend) Backend {
	return func(tb testing.TB, script fake.Script) *Rig { return on(tb, script).Share(terra.PoolConfig{}) }
}

// AloneAndPooled runs a test on a backend, without a pool and with one.
func AloneAndPooled(t *testing.T, on Backend, test func(*testing.T, Backend)) {
	t.Helper()
	t.Run("alone", func(t *testing.T) { test(t, on) })
	t.Run("pooled", func(t *testing.T) { test(t, Pooled(on)) })
}

// Everywhere runs a test on the fake and on Codex, each without a pool and with one.
func Everywhere(t *testing.T, test func(*testing.T, Backend)) {
	t.Helper()
	OnBoth(t, func(t *testing.T, on Backend) { AloneAndPooled(t, on, test) })
}
