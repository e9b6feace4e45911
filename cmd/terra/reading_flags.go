package main

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/term"

	"github.com/codex-terra/terra/cmd/terra/internal/input"
	"github.com/codex-terra/terra/document"
	"github.com/codex-terra/terra/internal/text"
)

// readingFlags say how files become inputs.
type readingFlags struct {
	Rows     bool              `help:"Take an input from each row of CSV, or each line of JSON Lines."`
	Columns  []string          `name:"column" sep:"none" placeholder:"NAME" help:"With --rows, show the model only this column. Repeatable."`
	ID       string            `placeholder:"NAME" help:"With --rows, copy this column to each record."`
	Encoding string            `placeholder:"NAME" help:"The encoding of texts and tables that declare none, such as windows-1252. The default is UTF-8."`
	Pages    string            `placeholder:"1-3,7" help:"Read only these pages of each file."`
	Pictures document.Pictures `placeholder:"auto" help:"The pages of a PDF that go as pictures too: auto (those that show more than their text), scans, all or none."`
	Password string            `env:"TERRA_PDF_PASSWORD" placeholder:"TEXT" help:"The password of encrypted PDFs."`
}

func (f readingFlags) check() error {
	if !f.Rows && (len(f.Columns) > 0 || f.ID != "") {
		return errors.New("--column and --id need --rows")
	}
	if f.Rows && (f.Pages != "" || f.Pictures != document.Auto) {
		return errors.New("--pages and --pictures do not apply to --rows")
	}
	if err := text.Check(f.Encoding); err != nil {
		return fmt.Errorf("--encoding: %w", err)
	}
	if err := f.options().Validate(); err != nil {
		return fmt.Errorf("--pages: %w", explain(err))
	}
	return nil
}

func (f readingFlags) options() document.Options {
	return document.Options{Pages: f.Pages, Pictures: f.Pictures, Password: f.Password, Encoding: f.Encoding}
}

// inputs returns the inputs at paths or, if there are none, on standard input.
func (f readingFlags) inputs(paths []string, con *console) (input.Set, error) {
	set := input.Set{
		Paths:    paths,
		Stdin:    con.in,
		MaxBytes: document.MaxBytes,
		Rows:     f.Rows,
		Columns:  f.Columns,
		IDColumn: f.ID,
		Encoding: f.Encoding,
	}
	if len(paths) > 0 {
		return set, nil
	}
	if file, ok := con.in.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return set, &problem{"there are no inputs", "Name files or folders, or pipe the text in."}
	}
	set.Paths = []string{input.Stdin}
	return set, nil
}
