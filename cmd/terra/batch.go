package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/cmd/terra/internal/input"
	"github.com/codex-terra/terra/cmd/terra/internal/output"
	"github.com/codex-terra/terra/document"
)

// A batch takes inputs through runs to records.
type batch struct {
	inputs   input.Set
	parallel int
	reader   *reader
	recorder *recorder
	breaker  *breaker
	progress *progress

	// extract runs the model on a document or, in a dry run, estimates that.
	extract func(ctx context.Context, source string, doc document.Document) (answer, error)
}

// A job is an input that needs a record.
type job struct {
	input    *input.Input   // its Data is dropped once it has been read
	position int            // among the inputs
	record   output.Record  // as far as it is known before the run
	replaces *output.Record // under --redo
}

// errStopped is what comes of an input that is not at fault, and gets no record.
var errStopped = errors.New("the batch has stopped")

// run returns nil if every input has a record, and else why the batch stopped.
func (b *batch) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer b.breaker.stop(nil)
	var allRead, missed bool
	for ended := range terra.Each(ctx, b.jobs(&allRead), b.parallel, b.do) {
		b.progress.update(func(t *tally) { t.cost = t.cost.add(ended.Result.cost) })
		if errors.Is(ended.Err, errStopped) {
			missed = true
			continue
		}
		if err := b.recorder.finish(ended.Job, ended.Result, ended.Err); err != nil {
			b.breaker.stop(err)
			cancel() // what the runs in flight bring would be lost too
			missed = true
		}
	}
	if allRead && !missed {
		return nil
	}
	return context.Cause(b.breaker.stopped)
}

// jobs yields the inputs that need a run, until the batch stops.
func (b *batch) jobs(allRead *bool) iter.Seq[job] {
	return func(yield func(job) bool) {
		inputs := readAhead(b.breaker.stopped, b.inputs)
		for position := 0; ; position++ {
			in, err := next(b.breaker.stopped, inputs)
			if err != nil {
				return
			}
			if in == nil {
				*allRead = true
				return
			}
			if position == 0 && b.isOnlyTable(in) {
				b.breaker.stop(fmt.Errorf("%s: %w", in.Source(), in.Err))
				return
			}
			j, needed, err := b.recorder.start(in, position)
			if err != nil {
				b.breaker.stop(err)
				return
			}
			if !needed {
				continue
			}
			if b.reader.admit(b.breaker.stopped, in) != nil || !yield(j) {
				return
			}
		}
	}
}

// readAhead reads the inputs in a goroutine that the command can leave behind,
// since nothing can interrupt the read of a pipe. It ends with the next input, or
// with the process.
func readAhead(ctx context.Context, set input.Set) <-chan *input.Input {
	inputs := make(chan *input.Input)
	go func() {
		for in := range set.All() {
			select {
			case inputs <- &in:
			case <-ctx.Done():
				return
			}
		}
		close(inputs)
	}()
	return inputs
}

// next returns nil after the last input, and an error if ctx ends first.
func next(ctx context.Context, inputs <-chan *input.Input) (*input.Input, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case in := <-inputs:
		return in, nil
	}
}

// isOnlyTable reports whether in stands for the whole of the batch's one table,
// which then has an error and no row to go on with.
func (b *batch) isOnlyTable(in *input.Input) bool {
	return b.inputs.Rows && in.Line == 0 && slices.Equal(b.inputs.Paths, []string{in.Path})
}

func (b *batch) do(ctx context.Context, j job) (answer, error) {
	doc, release, err := b.reader.read(b.breaker.stopped, j.input)
	defer release()
	if b.breaker.stopped.Err() != nil {
		return answer{}, errStopped
	}
	if err != nil {
		return answer{}, err
	}
	a, err := b.extract(ctx, j.record.Source, doc)
	sofar := b.progress.now()
	b.breaker.observe(err, sofar.done+sofar.earlier > 0)
	if err != nil && (isFatal(err) || ctx.Err() != nil) {
		return a, errStopped
	}
	return a, err
}
