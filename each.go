package terra

import (
	"context"
	"iter"
	"sync"
)

// JobResult is one job of [Each], with what came of it.
type JobResult[J, R any] struct {
	Job    J
	Result R
	Err    error
}

// Each calls do for every job, at most parallel at a time, and yields the
// results in the order in which they finish. One job's error does not stop the
// others. [Client.Run] fits do as it is; so does a closure around [Extract].
//
// A job keeps its place until the loop body has seen it, and jobs are read one
// ahead, so memory does not grow with their number. A parallel below one means
// one.
//
// Leaving the loop cancels the jobs in flight, and waits for them and for jobs
// to return: a sequence that can block must be one that the caller can end. If
// ctx ends, the jobs in flight and the next one are yielded with whatever do
// makes of that, and the rest are not read.
func Each[J, R any](ctx context.Context, jobs iter.Seq[J], parallel int, do func(context.Context, J) (R, error)) iter.Seq[JobResult[J, R]] {
	return func(yield func(JobResult[J, R]) bool) {
		ctx, cancel := context.WithCancel(ctx)
		places := make(chan struct{}, max(1, parallel))
		results := make(chan JobResult[J, R])
		left := make(chan struct{})
		defer func() {
			close(left)
			cancel()
			for range results { //nolint:revive // waits for the goroutines
			}
		}()

		go func() {
			var running sync.WaitGroup
			defer close(results)
			defer running.Wait()
			for job := range jobs {
				select {
				case places <- struct{}{}:
				case <-left:
					return
				}
				last := ctx.Err() != nil
				running.Go(func() {
					result, err := do(ctx, job)
					results <- JobResult[J, R]{job, result, err}
				})
				if last {
					return
				}
			}
		}()

		for result := range results {
			if !yield(result) {
				return
			}
			<-places
		}
	}
}
