package main

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/codex-terra/terra/cmd/terra/internal/export"
	"github.com/codex-terra/terra/cmd/terra/internal/output"
	"github.com/codex-terra/terra/cmd/terra/internal/screen"
	"github.com/codex-terra/terra/cmd/terra/internal/tree"
)

type exportCommand struct {
	Results string      `arg:"" help:"The --out of \"terra extract\", or corrected records."`
	Out     string      `short:"o" placeholder:"FILE" help:"A .csv or .xlsx file. The default is CSV on standard output."`
	Each    string      `placeholder:"LIST" help:"Write a row for each item of this list, such as lines or order.lines."`
	Files   resultsFlag `embed:""`
}

func (*exportCommand) Help() string {
	return `Examples:

	terra export corrected.jsonl --out invoices.xlsx
	terra export corrected.jsonl --each lines --out lines.csv`
}

func (c *exportCommand) extension() string { return strings.ToLower(filepath.Ext(c.Out)) }

func (c *exportCommand) Validate() error {
	if c.Out != "" && c.extension() != ".csv" && c.extension() != ".xlsx" {
		return fmt.Errorf("--out %.200s must end in .csv or .xlsx", c.Out)
	}
	return nil
}

func (c *exportCommand) Run(ctx context.Context, con *console) error {
	results, err := c.Files.readChecked(ctx, con, c.Results)
	if err != nil {
		return err
	}
	table, err := c.table(results)
	if err != nil {
		return err
	}
	if c.Out == "" {
		defer noteDoubts(con, results.Records)
		return table.WriteCSV(con.stdout)
	}
	if err := checkOut(c.Out, results); err != nil {
		return err
	}
	err = writeWhole(c.Out, func(w io.Writer) error {
		if c.extension() == ".xlsx" {
			return table.WriteXLSX(w)
		}
		// Without a byte order mark, Excel reads a file in the system's old encoding.
		if _, err := io.WriteString(w, "\ufeff"); err != nil {
			return err
		}
		return table.WriteCSV(w)
	})
	if err != nil {
		return err
	}
	noteDoubts(con, results.Records)
	con.err.Printf("Wrote %s from %s to %s.", count(len(table.Rows), "row"), count(len(results.Records), "record"), screen.Clean(c.Out))
	return nil
}

func (c *exportCommand) table(results *output.Results) (export.Table, error) {
	withID := slices.ContainsFunc(results.Records, func(r output.Record) bool { return r.ID != "" })
	records := make([]export.Record, len(results.Records))
	shape := tree.ShapeOf(results.Schema)
	for i, record := range results.Records {
		value, err := tree.Parse(record.Value)
		if err != nil {
			return export.Table{}, fmt.Errorf("the record of %.200s: %w", record.Source, err)
		}
		records[i] = export.Record{Value: shape.Apply(value), Before: []tree.Node{textColumn("source", record.Source)}, After: stateColumns(record)}
		if withID {
			records[i].Before = append(records[i].Before, textColumn("id", record.ID))
		}
		if c.Each == "" { // on every row of a record, its cost would be added up many times
			records[i].After = append(records[i].After, costColumns(record)...)
		}
	}
	if c.Each == "" {
		return export.NewTable(records), nil
	}
	rows, err := export.Each(records, c.Each)
	if err != nil {
		return export.Table{}, fmt.Errorf("--each %.100s: %w", c.Each, err)
	}
	return export.NewTable(rows), nil
}

func textColumn(name, text string) tree.Node {
	return tree.Node{Name: name, Kind: tree.String, Text: text}
}

func stateColumns(record output.Record) []tree.Node {
	var failure string
	if record.Error != nil {
		failure = record.Error.Reason + ": " + record.Error.Message
	}
	return []tree.Node{
		textColumn("reviewed", string(record.Reviewed)),
		textColumn("review", strings.Join(record.Review, "; ")),
		textColumn("warnings", strings.Join(record.Warnings, "; ")),
		textColumn("error", failure),
	}
}

func costColumns(record output.Record) []tree.Node {
	paid, exact := paidFor(record)
	cents := tree.Node{Name: "cents", Kind: tree.Number, Text: paid.String()}
	usage := record.Usage
	if !exact && paid.IsZero() {
		cents = tree.Node{Name: "cents"} // unknown is not zero
	} else if !exact {
		usage = "partial"
	}
	return []tree.Node{cents, textColumn("usage", usage)}
}

// noteDoubts tells of the rows that a reader of the table should not take as they are.
func noteDoubts(con *console, records []output.Record) {
	var failed, doubtful int
	for _, record := range records {
		if record.Error != nil {
			failed++
		} else if len(record.Review) > 0 {
			doubtful++
		}
	}
	if failed > 0 {
		con.note(`%s failed: see the column "error"`, count(failed, "record"))
	}
	if doubtful > 0 {
		con.note(`%s still to review: see the column "review"`, count(doubtful, "record"))
	}
}
