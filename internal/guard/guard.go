// Package guard runs the caller's code. Whether that code panics, ends its
// goroutine or blocks, it must not cost money, lose a bill or end the host.
package guard

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
)

// Do calls f and waits for it. The error is non-nil if f panicked or called
// runtime.Goexit; it has the panic's value and the stack.
func Do(f func()) error {
	var g Group
	defer g.Wait()
	return g.Do(context.Background(), f)
}

// Group is the caller's code at work for one run. The zero value is ready.
type Group struct {
	running sync.WaitGroup

	mu      sync.Mutex
	backlog []func() // of the logger; backlog[0] is being handled
}

// Do is the function [Do], but returns ctx's error once that ends, and leaves f
// to [Group.Wait].
func (g *Group) Do(ctx context.Context, f func()) error {
	result := make(chan error, 1)
	g.running.Go(func() {
		returned := false
		defer func() {
			v := recover()
			switch {
			case returned:
				result <- nil
			case v == nil:
				result <- fmt.Errorf("runtime.Goexit was called\n%s", debug.Stack())
			default:
				result <- fmt.Errorf("panic: %v\n%s", v, debug.Stack())
			}
		}()
		f()
		returned = true
	})
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Wait blocks until all the group's calls have ended and its records are logged.
func (g *Group) Wait() { g.running.Wait() }
