// Package review writes the page on which a person checks records against their
// documents. The page is one file, and its policy forbids it to load anything.
package review

import (
	"context"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/codex-terra/terra/cmd/terra/internal/output"
	"github.com/codex-terra/terra/document"
)

//go:embed page
var files embed.FS

// scripts are joined in this order, and share one scope.
var scripts = []string{"draft.js", "work.js", "form.js", "viewer.js", "main.js"}

// A Page is the review of one file of results, which must have a record.
type Page struct {
	Results *output.Results

	Reader   *document.Reader
	Password string        // of the PDFs
	Timeout  time.Duration // for reading and drawing one document

	// MaxPictures is how many pages of one document are drawn. Those that have a
	// value come first, and the rest are shown as text.
	MaxPictures int

	// Done is told of each record in turn, with the reason if its document is not
	// on the page.
	Done func(record output.Record, missing error)
}

// Write reads the records' documents again, a few at a time, and writes the page.
func (p Page) Write(ctx context.Context, w io.Writer) error {
	page, err := template.ParseFS(files, "page/page.html")
	if err != nil {
		return err
	}
	top, err := newTop(p.Results)
	if err != nil {
		return err
	}
	if err := page.ExecuteTemplate(w, "top", top); err != nil {
		return err
	}

	var writing sync.Mutex
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 4)) // each holds a whole document in memory
	for index, in := range p.Results.Inputs() {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error {
			record := p.Results.Records[index]
			v, missing := p.viewOf(groupCtx, record, in)
			if err := groupCtx.Err(); err != nil {
				return err
			}
			if missing != nil {
				v = view{Notes: []string{"The document is not shown: " + strings.TrimPrefix(missing.Error(), "document: ") + "."}}
			}
			writing.Lock()
			defer writing.Unlock()
			p.Done(record, missing)
			return page.ExecuteTemplate(w, "document", struct {
				Index int
				View  view
			}{index, v})
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return page.ExecuteTemplate(w, "bottom", nil)
}

// top is all of the page but the documents.
type top struct {
	Name   string
	Policy string
	Style  template.CSS
	Script template.JS
	Batch  batch
}

func newTop(results *output.Results) (top, error) {
	b, err := newBatch(results)
	if err != nil {
		return top{}, err
	}
	style, err := join("page.css")
	if err != nil {
		return top{}, err
	}
	script, err := join(scripts...)
	if err != nil {
		return top{}, err
	}
	script = "\"use strict\";\n" + script
	policy := fmt.Sprintf("default-src 'none'; img-src data:; style-src %s; script-src %s; base-uri 'none'; form-action 'none'",
		hashSource(style), hashSource(script))
	return top{Name: filepath.Base(results.Path), Policy: policy, Style: template.CSS(style), Script: template.JS(script), Batch: b}, nil
}

func join(names ...string) (string, error) {
	var all strings.Builder
	for _, name := range names {
		content, err := files.ReadFile("page/" + name)
		if err != nil {
			return "", err
		}
		all.Write(content)
	}
	// A browser takes the hash after it has changed the line ends of a checkout on Windows.
	return strings.ReplaceAll(all.String(), "\r\n", "\n"), nil
}

// hashSource allows a script or a style with exactly this text.
func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
