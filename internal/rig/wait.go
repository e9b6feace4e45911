package rig

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/codex-terra/terra/internal/testenv"
)

const pollInterval = 5 * time.Millisecond

// CancelWhen returns a context that is canceled once ready is true.
func CancelWhen(tb testing.TB, ready func() bool) context.Context {
	tb.Helper()
	ctx, cancel := context.WithCancel(tb.Context())
	When(tb, ready, cancel)
	return ctx
}

// When calls do, on another goroutine, once ready is true or the test is over.
func When(tb testing.TB, ready func() bool, do func()) {
	var polling sync.WaitGroup
	tb.Cleanup(polling.Wait)
	polling.Go(func() {
		for tb.Context().Err() == nil && !ready() {
			time.Sleep(pollInterval)
		}
		do()
	})
}

func WaitUntil(tb testing.TB, ready func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(testenv.Patience); !ready(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			tb.Fatal("waited in vain")
		}
	}
}

// Expirable returns a context whose deadline passes when expire is called, so
// that a timeout can be put at an exact point.
func Expirable(tb testing.TB) (_ context.Context, expire func()) {
	d := deadline{context.Background(), make(chan struct{})}
	expire = sync.OnceFunc(func() { close(d.passed) })
	tb.Cleanup(expire)
	return d, expire
}

type deadline struct {
	context.Context
	passed chan struct{}
}

func (d deadline) Done() <-chan struct{} { return d.passed }

func (d deadline) Err() error {
	select {
	case <-d.passed:
		return context.DeadlineExceeded
	default:
		return nil
	}
}
