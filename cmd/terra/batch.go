package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/cmd/terra/internal/input"
	"github.com/codex-terra/terra/cmd/terra/internal/output"
)

// A batch takes inputs through runs to records.
type batch struct {
	inputs   input.Set
	parallel int
	task     *task
	gate     *gate
	sink     sink
	progress progress
}

// A sink is an [output.File], or standard output.
type sink interface {
	Done(turn int, source string, key output.Key) (done, otherSettings bool, err error)
	Write(turn int, r output.Record, readable bool) error
	Close(complete bool) (output.Replaced, error)
}

type job struct {
	input.Input
	turn int
	key  output.Key
}

// run returns nil if every input has a record, and else why the batch stopped.
func (b *batch) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer b.gate.stop(nil)
	var allRead, missed bool
	for ended := range terra.Each(ctx, b.jobs(&allRead), b.parallel, b.do) {
		b.progress.update(func(t *tally) { t.cost = t.cost.add(ended.Result.cost) })
		if errors.Is(ended.Err, errStopped) {
			missed = true
			continue
		}
		r := recordOf(ended.Job, ended.Result, ended.Err)
		if err := b.sink.Write(ended.Job.turn, r, ended.Job.Err == nil || ended.Job.Line > 0); err != nil {
			b.gate.stop(fmt.Errorf("cannot write the records: %w", err))
			cancel() // what the runs in flight bring would be lost too
			missed = true
			continue
		}
		b.progress.update(func(t *tally) { t.count(r) })
	}
	if allRead && !missed {
		return nil
	}
	return context.Cause(b.gate.closed)
}

// jobs yields the inputs that have no value yet, until the gate closes.
func (b *batch) jobs(allRead *bool) iter.Seq[job] {
	// Nothing can interrupt the read of a pipe, so it has a goroutine that the
	// batch can leave behind. That ends with the next input, or with the process.
	inputs := make(chan input.Input)
	go func() {
		for in := range b.inputs.All() {
			select {
			case inputs <- in:
			case <-b.gate.closed.Done():
				return
			}
		}
		close(inputs)
	}()
	return func(yield func(job) bool) {
		for turn := 0; ; turn++ {
			select {
			case <-b.gate.closed.Done():
				return
			case in, ok := <-inputs:
				if *allRead = !ok; !ok {
					return
				}
				if turn == 0 && b.inputs.Rows && in.Line == 0 && slices.Equal(b.inputs.Paths, []string{in.Path}) {
					b.gate.stop(fmt.Errorf("%s: %w", in.Source(), in.Err)) // the only table has no row to go on with
					return
				}
				if j := (job{in, turn, b.task.keyOf(in)}); b.needed(j) && !yield(j) {
					return
				}
			}
		}
	}
}

func (b *batch) needed(j job) bool {
	var done, otherSettings bool
	if j.Err == nil {
		var err error
		if done, otherSettings, err = b.sink.Done(j.turn, j.Source(), j.key); err != nil {
			b.gate.stop(fmt.Errorf("cannot tell what is done: %w", err))
		}
	}
	if done {
		b.gate.prove()
	}
	b.progress.update(func(t *tally) {
		switch {
		case done && otherSettings:
			t.earlier++
			t.otherwise++
		case done:
			t.earlier++
		case t.began.IsZero():
			t.began = time.Now()
		}
	})
	return !done
}

// do returns errStopped for an input that is not at fault, and gets no record.
func (b *batch) do(ctx context.Context, j job) (answer, error) {
	doc, err := b.task.read(ctx, j.Input)
	if ctx.Err() != nil {
		return answer{}, errStopped
	} else if err != nil {
		return answer{}, err
	}
	allowance, err := b.gate.enter()
	if err != nil {
		return answer{}, err
	}
	var a answer
	stops := func() (stops bool) {
		defer func() { stops = b.gate.leave(a.cost, err) }() // after a panic too, or others would wait for ever
		a, err = b.task.run(ctx, doc, allowance)
		return
	}()
	if stops || err != nil && ctx.Err() != nil {
		return a, errStopped
	}
	return a, err
}

func recordOf(j job, a answer, err error) output.Record {
	r := output.Record{Source: j.Source(), ID: j.ID, Value: a.value, Warnings: a.warnings, Key: j.key}
	r.Cents, r.Usage = a.cost.fields()
	if err != nil {
		r.Error = &output.Failure{Reason: cmp.Or(string(reasonOf(err)), "unreadable"), Message: explain(err).what}
	}
	return r
}

// A stream is the sink without --out. Records go in the order in which they end.
type stream struct{ con *console }

func (stream) Done(int, string, output.Key) (done, otherSettings bool, err error) {
	return false, false, nil
}

func (s stream) Write(_ int, r output.Record, _ bool) error {
	line, err := output.JSONLines{}.Encode(r)
	if err == nil {
		s.con.err.Above(func() { _, err = s.con.stdout.Write(line) })
	}
	return err
}

func (stream) Close(bool) (output.Replaced, error) { return output.Replaced{}, nil }
