package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/cmd/terra/internal/output"
	"github.com/codex-terra/terra/cmd/terra/internal/review"
	"github.com/codex-terra/terra/internal/schema"
)

// resultsFlag is shared by the commands that read what extract wrote.
type resultsFlag struct {
	Schema string `short:"s" placeholder:"FILE" help:"The schema of the results, if it is no longer where extract found it."`
}

// read returns a file of results, which has at least one record.
func (f resultsFlag) read(path string) (*output.Results, error) {
	var named []byte
	var err error
	if f.Schema != "" {
		named, err = readSchema(f.Schema)
		if err != nil {
			return nil, err
		}
	}
	results, err := output.Read(path, named)
	if err != nil {
		return nil, &problem{
			what: fmt.Sprintf("%.200s: %v", path, withoutPath(err)),
			cure: sheetCure(err, `It must be the --out of "terra extract", or a file that the review page saved.`),
		}
	}
	if len(results.Records) == 0 {
		return nil, fmt.Errorf("%.200s has no records", path)
	}
	return results, nil
}

// sheetCure returns the cure for what a spreadsheet did to results, if that is the error.
func sheetCure(err error, otherwise string) string {
	if e, ok := errors.AsType[*output.SheetError](err); ok {
		return e.Cure
	}
	return otherwise
}

// recheck holds the values to the schema and its rules, which neither the page nor a
// spreadsheet does. What a value breaks is a reason for review. It returns how many break any.
func recheck(ctx context.Context, results *output.Results) (unfit int, err error) {
	if results.Schema == nil {
		return 0, nil
	}
	compiled, err := schema.Compile(ctx, results.Schema)
	if err != nil {
		return 0, fmt.Errorf("the schema of %.200s: %w", results.Path, err)
	}
	for i := range results.Records {
		record := &results.Records[i]
		if record.Error != nil {
			continue
		}
		violations, err := compiled.Validate(ctx, record.Value)
		if err != nil {
			return 0, err
		}
		if review.IsChecked(*record) {
			record.Review = nil
		}
		for _, v := range violations {
			record.Review = appendNew(record.Review, strings.TrimPrefix(v.Pointer+": "+v.Message, ": "))
		}
		if len(violations) > 0 {
			unfit++
		}
	}
	return unfit, nil
}

// readChecked returns a file of results after [recheck].
func (f resultsFlag) readChecked(ctx context.Context, con *console, path string) (*output.Results, error) {
	results, err := f.read(path)
	if err != nil {
		return nil, err
	}
	if lostItsSchema(results) {
		con.note("the schema has moved or changed, so corrections are not checked and amounts in quotes are text; name it with --schema")
	}
	_, err = recheck(ctx, results)
	return results, err
}

func lostItsSchema(results *output.Results) bool {
	return results.Schema == nil && slices.ContainsFunc(results.Records, func(r output.Record) bool { return r.Settings != nil })
}

func withoutPath(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}

// paidFor returns what a record cost, with the values that it had before a --redo.
// Unless exact, the true cost may be higher.
func paidFor(record output.Record) (cents decimal.Decimal, exact bool) {
	exact = true
	for _, value := range record.History() {
		if value.Cents == nil || value.Usage != "" {
			exact = false
		}
		if value.Cents != nil {
			amount, err := decimal.NewFromString(*value.Cents)
			exact = exact && err == nil
			cents = cents.Add(amount)
		}
	}
	return cents, exact
}

// checkOut refuses an --out that would replace results, which were paid for, or one
// of their documents.
func checkOut(out string, results *output.Results) error {
	existing, err := os.Stat(out)
	if err != nil {
		return nil //nolint:nilerr // there is nothing to lose, and writing reports any other trouble
	}
	isOut := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && os.SameFile(info, existing)
	}
	isSource := func(record output.Record) bool {
		path, _ := record.SourceFile()
		return isOut(path) || isOut(filepath.Join(filepath.Dir(results.Path), path))
	}
	const cure = "Choose another name."
	switch {
	case !existing.Mode().IsRegular():
		return &problem{fmt.Sprintf("--out %.200s is not a file", out), cure}
	case output.HasResults(out):
		return &problem{fmt.Sprintf("--out %.200s has results, which would be lost", out), cure}
	case slices.ContainsFunc(results.Records, isSource):
		return &problem{fmt.Sprintf("--out %.200s is the source of a record", out), cure}
	}
	return nil
}

// writeWhole replaces the file at path only if write succeeds.
func writeWhole(path string, write func(io.Writer) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".terra-*")
	if err != nil {
		return fmt.Errorf("--out %.200s: %w", path, withoutPath(err))
	}
	defer os.Remove(file.Name()) //nolint:errcheck // after the rename there is nothing to remove
	buffered := bufio.NewWriter(file)
	err = write(buffered)
	if err == nil {
		err = buffered.Flush()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
