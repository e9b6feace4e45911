package main

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/cmd/terra/internal/input"
	"github.com/codex-terra/terra/cmd/terra/internal/output"
)

func (c *extractCommand) Run(ctx context.Context, con *console) (err error) {
	began := time.Now()
	inputs, err := c.inputs(con)
	if err != nil {
		return err
	}
	t, err := c.task()
	if err != nil {
		return err
	}
	config, err := c.Provider.config(c.DryRun)
	if err != nil {
		return err
	}
	config.OneRound = true
	config.Logger = slog.New(&notes{con: con})
	if len(c.Redo) > 0 && isMissing(c.Out) {
		return &problem{"--redo: there is no " + c.Out, "Give the --out of the batch whose records you want done again."}
	}
	if c.DryRun {
		return c.dryRun(ctx, con, inputs, t, config)
	}

	books, err := c.Books.open(ctx, true)
	if err != nil {
		return err
	}
	defer books.close(con, &err)
	config.Ledger = books.Ledger

	if c.Provider.name() == codexProvider {
		// The pool has room for every run, so that none spends its --timeout in a queue.
		config.Pool = terra.NewPool(terra.PoolConfig{Processes: 4 + c.Parallel/64, ThreadsPerProcess: 64})
		defer config.Pool.Close(context.WithoutCancel(ctx)) //nolint:errcheck // it fails only if its context ends
	}
	if t.client, err = terra.Open(ctx, config); err != nil {
		return err
	}

	out, err := c.openSink(con, t)
	if err != nil {
		return err
	}
	b := c.newBatch(ctx, inputs, t, out)
	defer b.reader.close()
	hide := b.progress.show(con.err, inputs.Count)
	stopped := b.run(ctx)
	kept, closeErr := out.close(stopped == nil)
	hide()

	total := b.progress.now()
	if total.reached() > 0 || total.cost.cents.Add(total.cost.estimated).IsPositive() {
		total.listFailures(con)
		if stopped == nil && total.cure != "" { // a batch that has stopped ends with its cure
			con.err.Printf("       %s", total.cure)
		}
		c.printNotes(con, b, kept)
		total.printSummary(con, time.Since(began), c.Out)
	}
	if closeErr != nil && stopped == nil {
		return &problem{"cannot finish " + c.Out + ": " + closeErr.Error(), "Run the same command again."}
	}
	return c.outcome(ctx, b, stopped)
}

func (c *extractCommand) newBatch(ctx context.Context, inputs input.Set, t *task, out sink) *batch {
	progress := &progress{}
	return &batch{
		inputs:   inputs,
		parallel: c.Parallel,
		reader:   newReader(c.Reading.options(), c.Provider.Timeout),
		breaker:  newBreaker(ctx),
		progress: progress,
		extract:  t.run,
		recorder: &recorder{
			task:     t,
			redo:     newRedo(c.Redo),
			store:    out.store,
			write:    out.write,
			progress: progress,
			skipped:  func(string, string) {},
			waiting:  map[output.Key][]job{},
		},
	}
}

// outcome returns the error that a batch ends with. Stopped is why it stopped early.
func (c *extractCommand) outcome(ctx context.Context, b *batch, stopped error) error {
	total := b.progress.now()
	unknown := b.recorder.redo.unknown()
	switch {
	case stopped != nil:
		return c.stoppedBy(ctx, stopped, total)
	case total.reached() == 0:
		return errNoInputs
	case len(unknown) > 0:
		return &problem{
			fmt.Sprintf("--redo: no input is named %q", slices.Min(unknown)),
			`It takes "review", "all", or a record's source or ID.`,
		}
	case total.failed > 0:
		return errSomeFailed
	}
	return nil
}

var errNoInputs = &problem{"there are no inputs", "The folders have no files, or the tables no rows."}

// stoppedBy adds how to go on to the cause of a stop.
func (c *extractCommand) stoppedBy(ctx context.Context, cause error, t tally) error {
	p := explain(cause)
	if ctx.Err() != nil {
		p = errInterrupted
	}
	hasParts := c.Out != "" && !isMissing(output.PartsFolder(c.Out))
	if t.reached() == 0 && !hasParts && ctx.Err() == nil {
		return p
	}
	again := ""
	if hasParts || c.Out != "" && t.done+t.earlier > 0 {
		again = " Run the same command again to do what is left."
	} else if t.done > 0 {
		again = " With --out, a second run would do only what is left."
	}
	return &problem{"stopped: " + p.what, strings.TrimSpace(p.cure + again)}
}

// inputs leaves out the batch's own files, which may well lie in the folder that
// it reads, or match a shell's *.
func (c *extractCommand) inputs(con *console) (input.Set, error) {
	set, err := c.Reading.inputs(c.Inputs, con)
	var own []fs.FileInfo
	for _, path := range []string{c.Schema, c.InstructionsFile, c.Provider.Prices} {
		if info, err := os.Stat(path); err == nil {
			own = append(own, info)
		}
	}
	for _, stream := range []io.Writer{con.stdout, con.stderr} {
		if file, ok := stream.(*os.File); ok {
			if info, err := file.Stat(); err == nil {
				own = append(own, info)
			}
		}
	}
	set.Skip = func(path string, info fs.FileInfo) bool {
		if slices.ContainsFunc(own, func(other fs.FileInfo) bool { return os.SameFile(other, info) }) {
			return true
		}
		return c.Books.owns(path) || c.Out != "" && output.Owns(c.Out, path, info)
	}
	return set, err
}
