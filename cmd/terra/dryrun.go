package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/cmd/terra/internal/input"
	"github.com/codex-terra/terra/cmd/terra/internal/output"
	"github.com/codex-terra/terra/cmd/terra/internal/screen"
	"github.com/codex-terra/terra/document"
)

// A forecast stands in for the model in a dry run, and adds up its estimates.
type forecast struct {
	task   *task
	con    *console
	listed bool // each input gets a line; rows are too many

	mu       sync.Mutex
	inputs   int
	least    decimal.Decimal
	most     decimal.Decimal
	unpriced bool
}

// dryRun takes the inputs through the very batch that a real run has, so that it
// skips the same ones. It opens neither the provider nor the books.
func (c *extractCommand) dryRun(ctx context.Context, con *console, inputs input.Set, t *task, config terra.Config) (err error) {
	if t.client, err = terra.New(config); err != nil {
		return err
	}
	store, err := c.loadOutput(t)
	if err != nil {
		return err
	}
	defer store.Close() //nolint:errcheck // it is temporary

	f := &forecast{task: t, con: con, listed: !c.Reading.Rows}
	b := c.newBatch(ctx, inputs, t, sink{store: store, write: store.Add})
	defer b.reader.close()
	b.extract = f.estimate
	b.recorder.skipped = f.skip
	hide := b.progress.show(con.err, inputs.Count)
	stopped := b.run(ctx)
	hide()
	if ctx.Err() != nil {
		return errInterrupted
	}
	if stopped != nil {
		return stopped
	}
	if total := b.progress.now(); total.reached() > 0 {
		total.listFailures(con)
		b.printResumeNotes(con)
		f.printSummary(total, c.MaxCents)
	}
	return c.outcome(ctx, b, nil)
}

// loadOutput returns the records that --out has, and leaves the file untouched.
func (c *extractCommand) loadOutput(t *task) (*output.Store, error) {
	if c.Out == "" {
		return output.NewStore()
	}
	if isMissing(filepath.Dir(c.Out)) {
		return nil, c.cannotWrite(errors.New("its folder does not exist"))
	}
	store, err := output.Load(c.Out, c.format(t), t.key)
	if err != nil {
		return nil, c.cannotWrite(err)
	}
	return store, nil
}

func (f *forecast) estimate(ctx context.Context, source string, doc document.Document) (answer, error) {
	estimate, err := f.task.client.Estimate(ctx, f.task.extraction(doc))
	unpriced := reasonOf(err) == terra.ReasonUnpricedModel && f.task.request.Cap == nil // a cap needs a price
	if err != nil && !unpriced {
		return answer{}, err
	}
	price := "no price"
	if !unpriced {
		price = centsRange(estimate.Least, estimate.Most)
	}
	f.list("read", source, describeSize(doc)+"; "+price)
	for _, warning := range doc.Warnings {
		f.list("    ", source, warning)
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	f.inputs++
	f.least = f.least.Add(estimate.Least)
	f.most = f.most.Add(estimate.Most)
	f.unpriced = f.unpriced || unpriced
	return answer{value: jsontext.Value("null")}, nil
}

func (f *forecast) skip(source, why string) { f.list("skip", source, why) }

func (f *forecast) list(verb, source, detail string) {
	if f.listed {
		f.con.err.Above(func() { f.con.out.Printf("%s   %s: %s", verb, screen.Clean(source), screen.Clean(detail)) })
	}
}

func (f *forecast) printSummary(t tally, limit cents) {
	on := f.con.out
	on.Printf("Would send %s, and skip %d done earlier and %d identical to another. %d would fail.",
		count(f.inputs, "input"), t.earlier, t.copied, t.failed)
	if f.unpriced {
		on.Printf("The cost is unknown, because a model has no price; --prices gives it one.")
	} else {
		on.Printf("Expected cost: %s. Nothing was spent.", on.Paint(screen.Bold, centsRange(f.least, f.most)))
	}
	switch {
	case limit.set && limit.LessThan(f.least):
		on.Printf("The cap of %s is too low for the whole batch.", money(limit.Decimal))
	case limit.set && limit.LessThan(f.most):
		on.Printf("The cap of %s may stop the batch before its end.", money(limit.Decimal))
	}
}

// centsRange rounds outwards, since an estimate has no exact digits.
func centsRange(least, most decimal.Decimal) string {
	if most.IsZero() {
		return "0 cents"
	}
	text := fmt.Sprintf("%s to %s cents", least.RoundFloor(2), most.RoundCeil(2))
	if most.LessThan(decimal.NewFromInt(100)) {
		return text
	}
	return fmt.Sprintf("%s ($%s to $%s)", text, least.Shift(-2).RoundFloor(2).StringFixed(2), most.Shift(-2).RoundCeil(2).StringFixed(2))
}
