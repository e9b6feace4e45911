package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/cmd/terra/internal/input"
	"github.com/codex-terra/terra/cmd/terra/internal/output"
	"github.com/codex-terra/terra/document"
)

type extractCommand struct {
	Inputs []string `arg:"" optional:"" name:"input" help:"Files and folders of text, images and PDF. None, or -, is standard input."`
	Schema string   `short:"s" required:"" placeholder:"FILE" help:"The JSON Schema of one value."`
	Out    string   `short:"o" placeholder:"FILE" help:"Write here: CSV if the name ends in .csv, else JSON Lines. Run again to do only what is missing or failed."`

	Rows     bool              `group:"Reading" help:"Take an input from each row of CSV, or each line of JSON Lines."`
	Columns  []string          `group:"Reading" name:"column" sep:"none" placeholder:"NAME" help:"With --rows, show the model only this column. Repeatable."`
	ID       string            `group:"Reading" placeholder:"NAME" help:"With --rows, copy this column to each record."`
	Pages    string            `group:"Reading" placeholder:"1-3,7" help:"Read only these pages of each PDF."`
	Pictures document.Pictures `group:"Reading" placeholder:"scans" help:"The pages of a PDF that go as pictures too: scans, all or none."`
	Password string            `group:"Reading" env:"TERRA_PDF_PASSWORD" placeholder:"TEXT" help:"The password of encrypted PDFs."`

	Instructions     string     `group:"Running" short:"i" xor:"instructions" placeholder:"TEXT" help:"What the model should know or do."`
	InstructionsFile string     `group:"Running" xor:"instructions" placeholder:"FILE" help:"The same, from a file."`
	Fallbacks        []string   `group:"Running" name:"fallback" placeholder:"MODEL" help:"A model to try next, if one is not served or gives no valid answer. Repeatable."`
	Attempts         int        `group:"Running" default:"2" help:"The answers that an input gets, counting repairs of invalid ones."`
	Parallel         int        `group:"Running" short:"j" default:"8" help:"The runs in flight at once."`
	MaxCents         cents      `group:"Running" placeholder:"CENTS" help:"Stop before this batch spends more."`
	Labels           labels     `group:"Running" name:"label" placeholder:"NAME=VALUE" help:"Put this on each bill, for spend and budget. Repeatable."`
	Codex            codexFlags `group:"Running" embed:""`
	Books            booksFlag  `group:"Running" embed:""`
}

func (*extractCommand) Help() string {
	return `Each input gives one record, with its source, its value or its error, and its cost in cents.

Examples:

	terra extract --schema invoice.schema.json invoices/ --out invoices.csv
	terra extract -s ticket.schema.json --rows --column text --id id tickets.csv -o tickets.jsonl
	terra extract -s invoice.schema.json scans/ --label tenant=acme --max-cents 500
	echo "Ada Lovelace, London" | terra extract -s person.schema.json`
}

var modelName = regexp.MustCompile(`^[!-~]{1,256}$`)

// Validate refuses here what the library would refuse for each input.
func (c *extractCommand) Validate() error {
	switch {
	case !c.Rows && (len(c.Columns) > 0 || c.ID != ""):
		return errors.New("--column and --id need --rows")
	case c.Rows && (c.Pages != "" || c.Pictures != document.Scans):
		return errors.New("--pages and --pictures do not apply to --rows")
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
	if err := c.reading().Validate(); err != nil {
		return fmt.Errorf("--pages: %w", explain(err))
	}
	if c.Out == "-" {
		c.Out = ""
	}
	return nil
}

func (c *extractCommand) reading() document.Options {
	return document.Options{Pages: c.Pages, Pictures: c.Pictures, Password: c.Password}
}

func (c *extractCommand) Run(ctx context.Context, con *console) (err error) {
	began := time.Now()
	b := &batch{parallel: c.Parallel, gate: newGate(ctx, c.MaxCents.Decimal)}
	defer b.gate.stop(nil)
	if b.inputs, err = c.inputs(con); err != nil {
		return err
	}
	if b.task, err = c.task(); err != nil {
		return err
	}
	defer b.task.documents.Close() //nolint:errcheck // it only reads

	config, err := c.Codex.config()
	if err != nil {
		return err
	}
	books, err := c.Books.open(ctx, true)
	if err != nil {
		return err
	}
	defer books.close(con, &err)
	pool := terra.NewPool(terra.PoolConfig{Processes: 4 + c.Parallel/64, ThreadsPerProcess: 64}) // no run spends its --timeout in a queue
	defer pool.Close(context.WithoutCancel(ctx))                                                 //nolint:errcheck // it fails only if its context ends
	config.Ledger, config.Pool, config.OneRound = books.Ledger, pool, true
	config.Logger = slog.New(&notes{con: con})
	if b.task.client, err = terra.Open(ctx, config); err != nil {
		return err
	}
	if b.sink, err = c.sink(con, b.task); err != nil {
		return err
	}

	hide := b.progress.show(con.err, b.inputs.Count)
	stopped := b.run(ctx)
	replaced, err := b.sink.Close(stopped == nil)
	hide()
	t := b.progress.now()
	if stopped == nil && t.reached() == 0 {
		return &problem{"there are no inputs", "The folders have no files, or the tables no rows."}
	}
	if t.reached() > 0 || t.cost.cents.IsPositive() {
		t.summarize(con, time.Since(began), c.Out, replaced)
	}
	if !c.Rows && len(c.Inputs) == 1 && t.done == 1 && input.IsTable(c.Inputs[0]) {
		con.note("the whole of %s was one input; with --rows, each row is one", c.Inputs[0])
	}
	switch {
	case stopped != nil:
		return c.stoppedBy(ctx, stopped, t)
	case err != nil:
		return &problem{"the records are written, but not put in order: " + err.Error(), "Run the same command again."}
	case t.failed > 0:
		return errSomeFailed
	}
	return nil
}

// stoppedBy adds how to go on to the cause of a stop.
func (c *extractCommand) stoppedBy(ctx context.Context, cause error, t tally) error {
	p := explain(cause)
	if ctx.Err() != nil {
		p = &problem{what: "interrupted"}
	}
	again := ""
	if c.Out != "" && t.done+t.earlier > 0 {
		again = " Run the same command again to do what is left."
	} else if t.done > 0 {
		again = " With --out, a second run would do only what is left."
	}
	if t.reached() == 0 && ctx.Err() == nil {
		return p
	}
	return &problem{"stopped: " + p.what, strings.TrimSpace(p.cure + again)}
}

func (c *extractCommand) inputs(con *console) (input.Set, error) {
	set := input.Set{
		Paths: c.Inputs, Stdin: con.in, MaxBytes: document.MaxBytes,
		Rows: c.Rows, Columns: c.Columns, IDColumn: c.ID,
	}
	if len(set.Paths) == 0 {
		if file, ok := con.in.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
			return set, &problem{"there are no inputs", "Name files or folders, or pipe the text in."}
		}
		set.Paths = []string{input.Stdin}
	}
	// The batch's own files may well lie in the folder that it reads, or match a
	// shell's *.
	var own []fs.FileInfo
	for _, path := range []string{c.Schema, c.InstructionsFile, c.Codex.Prices} {
		if info, err := os.Stat(path); err == nil {
			own = append(own, info)
		}
	}
	if file, ok := con.stdout.(*os.File); ok {
		if info, err := file.Stat(); err == nil {
			own = append(own, info)
		}
	}
	set.Skip = func(path string, info fs.FileInfo) bool {
		return slices.ContainsFunc(own, func(o fs.FileInfo) bool { return os.SameFile(o, info) }) ||
			c.Out != "" && output.Owns(c.Out, path, info) || c.Books.owns(path)
	}
	return set, nil
}

func (c *extractCommand) sink(con *console, t *task) (sink, error) {
	if c.Out == "" {
		return stream{con}, nil
	}
	var format output.Format = output.JSONLines{}
	if strings.EqualFold(filepath.Ext(c.Out), ".csv") {
		format = output.NewCSV(jsontext.Value(t.request.InputSchema), c.ID != "")
	}
	file, err := output.Open(c.Out, format, t.key)
	if err != nil {
		return nil, &problem{fmt.Sprintf("cannot write to %s: %v", c.Out, err), "Nothing was changed. Give --out another name."}
	}
	return file, nil
}
