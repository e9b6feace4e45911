package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/codex-terra/terra/cmd/terra/internal/output"
	"github.com/codex-terra/terra/cmd/terra/internal/review"
	"github.com/codex-terra/terra/cmd/terra/internal/screen"
)

type reviewCommand struct {
	Results string `arg:"" help:"The --out of \"terra extract\", or corrected records."`
	Out     string `short:"o" default:"review.html" placeholder:"review.html" help:"The page to write."`

	Files       resultsFlag   `embed:""`
	MaxPictures int           `default:"12" help:"How many pages of a document to draw. Those with a value come first, and the rest are shown as text."`
	Password    string        `env:"TERRA_PDF_PASSWORD" placeholder:"TEXT" help:"The password of encrypted PDFs. The page has their content without it."`
	Timeout     time.Duration `default:"5m" help:"The time that one document may take."`
}

func (*reviewCommand) Help() string {
	return `The page is one file that holds the documents too. It opens in a browser, loads nothing from a network, and saves corrected.jsonl for "terra export" and "terra eval".

Example:

	terra review invoices.jsonl --out review.html`
}

func (c *reviewCommand) Validate() error {
	extension := strings.ToLower(filepath.Ext(c.Out))
	switch {
	case extension != ".html" && extension != ".htm":
		return fmt.Errorf("--out %.200s must end in .html", c.Out)
	case c.MaxPictures < 0:
		return errors.New("--max-pictures cannot be negative")
	case c.Timeout <= 0:
		return errors.New("--timeout must be more than zero")
	}
	return nil
}

func (c *reviewCommand) Run(ctx context.Context, con *console) error {
	results, err := c.Files.readChecked(ctx, con, c.Results)
	if err != nil {
		return err
	}
	if err := checkOut(c.Out, results); err != nil {
		return err
	}
	reader := newDocumentReader()
	defer reader.Close() //nolint:errcheck // it only frees memory

	const maxNamed = 5
	var done, doubtful, missing int
	page := review.Page{Results: results, Reader: reader, Password: c.Password, Timeout: c.Timeout, MaxPictures: c.MaxPictures}
	page.Done = func(record output.Record, why error) {
		done++
		if record.Error != nil || len(record.Review) > 0 {
			doubtful++
		}
		if why != nil {
			missing++
		}
		if why != nil && missing <= maxNamed {
			con.note("%s is not shown: %s", record.Source, explain(why).what)
		}
		con.err.Status(fmt.Sprintf("Reading documents: %d of %d", done, len(results.Records)))
	}
	err = writeWhole(c.Out, func(w io.Writer) error { return page.Write(ctx, w) })
	con.err.Status()
	if err != nil {
		return err
	}
	if missing > maxNamed {
		con.note("%d records in all are without their document", missing)
	}
	con.err.Printf("%s, %d to review. Open %s in a browser.", count(done, "record"), doubtful, screen.Clean(c.Out))
	return nil
}
