package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/codex-terra/terra/cmd/terra/internal/input"
	"github.com/codex-terra/terra/cmd/terra/internal/screen"
	"github.com/codex-terra/terra/document"
)

type readCommand struct {
	File    string        `arg:"" optional:"" help:"The file. None, or -, is standard input."`
	Save    string        `name:"save-pictures" placeholder:"FOLDER" help:"Save the pictures here, as 1.png, 2.jpg and so on."`
	Timeout time.Duration `default:"5m" help:"The time that reading may take."`
	Reading readingFlags  `group:"Reading" embed:""`
}

func (*readCommand) Help() string {
	return `The text goes to standard output, exactly as extract would send it. The warnings and the number of pictures go to standard error. No model is called.

Examples:

	terra read invoice.pdf
	terra read invoice.pdf --pages 2 --save-pictures pictures/
	terra read tickets.csv --rows --column text`
}

func (c *readCommand) Validate() error {
	if c.Timeout <= 0 {
		return errors.New("--timeout must be above zero")
	}
	return c.Reading.check()
}

func (c *readCommand) Run(ctx context.Context, con *console) error {
	if info, err := os.Stat(c.File); err == nil && info.IsDir() {
		return &problem{c.File + " is a folder", `Name one file. "terra extract --dry-run" goes through a folder.`}
	}
	var paths []string
	if c.File != "" {
		paths = []string{c.File}
	}
	inputs, err := c.Reading.inputs(paths, con)
	if err != nil {
		return err
	}
	r := newReader(c.Reading.options(), c.Timeout)
	defer r.close()
	var outcome error
	queue := readAhead(ctx, inputs)
	for {
		in, err := next(ctx, queue)
		if err != nil {
			return errInterrupted
		}
		if in == nil {
			return outcome
		}
		doc, err := r.readAlone(ctx, in)
		if ctx.Err() != nil {
			return errInterrupted
		}
		if err != nil {
			printFailure(con, in.Source(), explain(err).what)
			outcome = errSomeFailed
			continue
		}
		if err := c.show(con, in, doc); err != nil {
			return err
		}
	}
}

func (c *readCommand) show(con *console, in *input.Input, doc document.Document) error {
	content := doc.Input
	if in.Line > 0 {
		content = fmt.Sprintf("==> %s <==\n%s\n\n", screen.Clean(in.Source()), content)
	}
	if con.out.IsTerminal() {
		content = withoutEscapes(content)
	}
	if _, err := io.WriteString(con.stdout, content); err != nil || in.Line > 0 {
		return err
	}
	for _, warning := range doc.Warnings {
		con.note("%s", warning)
	}
	line := fmt.Sprintf("%s: %s.", doc.Kind, describeSize(doc))
	if len(doc.Images) > 0 && c.Save == "" {
		line += " --save-pictures FOLDER saves them."
	}
	if len(doc.Images) > 0 && c.Save != "" {
		if err := savePictures(c.Save, doc.Images); err != nil {
			return &problem{"cannot save the pictures: " + err.Error(), "Give --save-pictures a new or empty folder."}
		}
		line += " Pictures: " + screen.Clean(c.Save)
	}
	con.err.Printf("%s", line)
	return nil
}

// withoutEscapes keeps a document from commanding the terminal, and ends its last line.
func withoutEscapes(content string) string {
	var safe strings.Builder
	for line := range strings.Lines(content) {
		cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		for i, cell := range cells {
			cells[i] = screen.Clean(cell)
		}
		safe.WriteString(strings.Join(cells, "\t") + "\n")
	}
	return safe.String()
}

func describeSize(doc document.Document) string {
	return fmt.Sprintf("%s, %s, %s",
		count(max(1, len(doc.Pages)), "page"), count(utf8.RuneCountInString(doc.Input), "character"), count(len(doc.Images), "picture"))
}

var pictureExtensions = map[string]string{"image/png": ".png", "image/jpeg": ".jpg", "image/webp": ".webp", "image/gif": ".gif"}

// savePictures numbers them as the text does, and overwrites no file.
func savePictures(folder string, pictures [][]byte) error {
	if err := os.MkdirAll(folder, 0o777); err != nil { //nolint:gosec // the umask applies
		return err
	}
	for i, picture := range pictures {
		name := fmt.Sprint(i+1, pictureExtensions[http.DetectContentType(picture)])
		file, err := os.OpenFile(filepath.Join(folder, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		_, err = file.Write(picture)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}
