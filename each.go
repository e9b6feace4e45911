package terra

import (
	"context"
	"iter"
	"runtime/debug"
	"sync"
)

// JobResult is one job of [Each], with what came of it.
type JobResult[J, R any] struct {
	Job    J
	Result R
	Err    error
}

// Each calls do for every job, at most parallel at a time, and yields the
// results in the order in which they finish. [Client.Run] fits do as it is; so
// does a closure around [Extract]. One job's error does not stop the others, nor
// does its panic, which becomes an error with [ReasonInternal]. A panic in jobs
// is raised in the loop, after the results of the jobs before it.
//
// A job keeps its place until the loop body has seen it, and jobs are read one
// ahead, so memory does not grow with their number. A parallel below one means
// one.
//
// Leaving the loop cancels the jobs in flight, drops the one read ahead, and
// waits for do and jobs to return: a sequence that can block must be one that
// the caller can end. If ctx ends, the jobs in flight and the next one are
// yielded with whatever do makes of that, and the rest are not read.
func Each[J, R any](ctx context.Context, jobs iter.Seq[J], parallel int, do func(context.Context, J) (R, error)) iter.Seq[JobResult[J, R]] {
	return func(yield func(JobResult[J, R]) bool) {
		ctx, cancel := context.WithCancel(ctx)
		places := make(chan struct{}, max(1, parallel))
		results := make(chan JobResult[J, R])
		left := make(chan struct{})
		var panicked any // by jobs; set before results is closed

		go func() {
			var running sync.WaitGroup
			defer close(results)
			defer running.Wait()
			defer func() { panicked = recover() }()
			for job := range jobs {
				select {
				case places <- struct{}{}:
				case <-left:
				}
				select {
				case <-left: // even if a place was free too
					return
				default:
				}
				last := ctx.Err() != nil
				running.Go(func() { runJob(ctx, job, do, results) })
				if last {
					return
				}
			}
		}()

		defer func() {
			close(left)
			cancel()
			for range results { // waits for the goroutines
			}
			if panicked != nil {
				panic(panicked)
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

// runJob sends one result however do ends, or the job's place would never be
// free again.
func runJob[J, R any](ctx context.Context, job J, do func(context.Context, J) (R, error), results chan<- JobResult[J, R]) {
	result := JobResult[J, R]{Job: job}
	returned := false
	defer func() {
		if !returned {
			result.Err = newError(ReasonInternal, "a job did not return: %v\n%s", recover(), debug.Stack())
		}
		results <- result
	}()
	result.Result, result.Err = do(ctx, job)
	returned = true
}
