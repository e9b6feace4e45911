package worker

import (
	"context"
	"errors"
	"time"

	"github.com/codex-terra/terra/internal/guard"
)

// grace is how long a Shutdown that is out of time still waits for each call.
const grace = 5 * time.Second

var errAbandoned = errors.New("the call did not return")

// guarded returns what f does. The error is non-nil if f panicked or ended its
// goroutine, or had not returned a grace after ctx ended.
func guarded[T any](ctx context.Context, f func() T) (T, error) {
	ctx, release := withGrace(ctx)
	defer release()
	var zero, value T
	if err := new(guard.Group).Do(ctx, func() { value = f() }); err != nil {
		if errors.Is(err, context.Canceled) {
			err = errAbandoned
		}
		return zero, err
	}
	return value, nil
}

// withGrace returns a context that ends a grace after ctx does, or from now if
// that is later.
func withGrace(ctx context.Context) (_ context.Context, release func()) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		pause(late, grace)
		cancel()
	})
	return late, func() {
		stop()
		cancel()
	}
}

// await calls wait, and gives up a grace after ctx ends.
func await(ctx context.Context, wait func()) {
	_, _ = guarded(ctx, func() struct{} { wait(); return struct{}{} })
}
