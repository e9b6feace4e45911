package picture

import (
	"context"
	"runtime"

	"golang.org/x/sync/semaphore"
)

const (
	// bytesInFlight bounds the pixels in memory, however many runs start at once.
	bytesInFlight = 768 << 20

	// workBytes is what scaling and encoding one image take, beside its pixels.
	workBytes = 48 << 20
)

var memory = semaphore.NewWeighted(bytesInFlight)

// Reserve waits until so many bytes of pixels may be decoded. An image that needs
// more than there is waits to be alone. Call release once, when nothing refers to
// the pixels any more, and before reserving again.
func Reserve(ctx context.Context, bytes int64) (release func(), err error) {
	bytes = min(bytes+workBytes, bytesInFlight)
	if err := memory.Acquire(ctx, bytes); err != nil {
		return nil, err
	}
	return func() {
		if bytes > bytesInFlight/3 {
			// The collector would let the next huge image be allocated beside this one.
			runtime.GC()
		}
		memory.Release(bytes)
	}, nil
}
