package main

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"
)

type extractCommand struct {
	Inputs []string `arg:"" optional:"" name:"input" help:"Files and folders of text, images, PDFs, Office files and mail. None, or -, is standard input."`
	Schema string   `short:"s" required:"" placeholder:"FILE" help:"The JSON Schema of one value."`
	Out    string   `short:"o" placeholder:"FILE" help:"Write here: CSV if the name ends in .csv, else JSON Lines. Run again to do only what is missing or failed."`

	DryRun bool     `help:"Say what would be read and skipped, and what it would cost. Spend nothing and write no records."`
	Redo   []string `sep:"none" placeholder:"review|all|SOURCE" help:"Run records of --out again, and keep their old values: those that need review, all, or one source or ID. Repeatable."`

	Reading readingFlags `group:"Reading" embed:""`

	Instructions     string    `group:"Running" short:"i" xor:"instructions" placeholder:"TEXT" help:"What the model should know or do."`
	InstructionsFile string    `group:"Running" xor:"instructions" placeholder:"FILE" help:"The same, from a file."`
	Fallbacks        []string  `group:"Running" name:"fallback" placeholder:"MODEL" help:"A model to try next, if one is not served or gives no valid answer. Repeatable."`
	Attempts         int       `group:"Running" default:"2" help:"The answers that an input gets, counting repairs of invalid ones."`
	Parallel         int       `group:"Running" short:"j" default:"8" help:"The inputs in flight at once. A long document has up to four runs."`
	MaxCents         cents     `group:"Running" placeholder:"CENTS" help:"Stop before this batch spends more."`
	Labels           labels    `group:"Running" name:"label" placeholder:"NAME=VALUE" help:"Put this on each bill, for spend and budget. Repeatable."`
	Books            booksFlag `group:"Running" embed:""`

	Provider providerFlags `group:"Provider" embed:""`
}

func (*extractCommand) Help() string {
	return `Each input gives one record, with its source, its value or its error, where each value stands in the source, any reasons to review it, and its cost in cents.

Examples:

	terra extract --schema invoice.schema.json invoices/ --out invoices.csv
	terra extract -s ticket.schema.json --rows --column text --id id tickets.csv -o tickets.jsonl
	terra extract -s invoice.schema.json scans/ --label tenant=acme --max-cents 500
	terra extract -s invoice.schema.json invoices/ -o invoices.csv --dry-run
	terra extract -s invoice.schema.json invoices/ -o invoices.csv --redo review --effort high
	terra extract -s invoice.schema.json invoices/ --provider ollama --model qwen3
	echo "Ada Lovelace, London" | terra extract -s person.schema.json`
}

// Validate refuses here what the library would refuse for each input.
func (c *extractCommand) Validate() error {
	if c.Out == "-" {
		c.Out = ""
	}
	switch {
	case len(c.Redo) > 0 && c.Out == "":
		return errors.New("--redo needs the --out that has the records")
	case c.Attempts < 1 || c.Attempts > 16:
		return errors.New("--attempts must be from 1 to 16")
	case len(c.Fallbacks) > 8:
		return errors.New("--fallback takes at most 8 models")
	case slices.ContainsFunc(c.Fallbacks, func(model string) bool { return !modelName.MatchString(model) }):
		return errors.New("--fallback takes the names of models, which have no spaces")
	case c.Parallel < 1 || c.Parallel > 1000:
		return errors.New("--parallel must be from 1 to 1000")
	case c.MaxCents.set && c.MaxCents.IsZero():
		return errors.New("--max-cents must be above zero")
	case slices.Contains([]string{".xlsx", ".xls", ".ods", ".tsv"}, strings.ToLower(filepath.Ext(c.Out))):
		return errors.New("--out is written as CSV or JSON Lines; end its name in .csv for a spreadsheet")
	}
	return cmp.Or(c.Reading.check(), c.Provider.check())
}
