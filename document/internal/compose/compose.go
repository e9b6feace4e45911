// Package compose is what the readers of all formats but PDF share: one way to
// write paragraphs, tables and pictures as a page.
//
// A reader builds a draft, which is a string that it may nest in cells and join
// at will. Control characters in a draft mark its pictures and tables, and
// [Composer.Page] turns those into offsets. So all text from a file must enter a
// draft through [Clean] or a [Line].
package compose

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/codex-terra/terra/document/internal/content"
	"github.com/codex-terra/terra/internal/text"
)

// Request says how to read one file.
type Request struct {
	Budget     *content.Budget
	Encoding   string // of text that declares none
	NoPictures bool

	// Choose returns the rising numbers of the pages to read, of so many.
	Choose func(count int) ([]int, error)
}

// Composer collects the result of reading one file. It keeps the first error, so
// a reader need only check Stopped in its loops, and end with File.
type Composer struct {
	Request
	ctx context.Context
	err error

	warnings    []string
	attachments []content.Attachment
	figures     [][][]byte
	drafts      map[pictureKey]string // of the pictures so far
}

// New returns a composer that stops when ctx ends.
func New(ctx context.Context, request Request) *Composer {
	return &Composer{Request: request, ctx: ctx, drafts: map[pictureKey]string{}}
}

// Fail records err, unless it is nil or follows another.
func (c *Composer) Fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// Err returns the reason to stop reading, if there is one.
func (c *Composer) Err() error {
	c.Fail(c.ctx.Err())
	return c.err
}

// Stopped reports whether reading has failed, or its context has ended.
func (c *Composer) Stopped() bool { return c.Err() != nil }

// Stoppable returns r as a source that ends a library's parser when reading stops.
func (c *Composer) Stoppable(r io.Reader) io.Reader { return stoppable{c, r} }

type stoppable struct {
	c *Composer
	r io.Reader
}

func (s stoppable) Read(p []byte) (int, error) {
	if err := s.c.Err(); err != nil {
		return 0, err
	}
	return s.r.Read(p[:min(len(p), 4096)])
}

// Within returns a composer for a file that is stored as a part of this one.
func (c *Composer) Within() *Composer { return New(c.ctx, c.Request) }

// Warn adds a warning, once. It must not quote the file.
func (c *Composer) Warn(warning string) {
	if !slices.Contains(c.warnings, warning) {
		c.warnings = append(c.warnings, warning)
	}
}

// Hide leaves text out, and warns if there was any.
func (c *Composer) Hide(text string) {
	if strings.TrimSpace(Clean(text)) != "" {
		c.Warn("text that a reader would not see is left out")
	}
}

// Attach adds a file that is to be read after this one.
func (c *Composer) Attach(attachment content.Attachment) {
	c.attachments = append(c.attachments, attachment)
}

// Decode returns data as text with "\n" at the ends of lines. declared is the
// encoding that the file names for it, if any.
func (c *Composer) Decode(data []byte, declared string) string {
	if text.Check(declared) != nil {
		c.Warn("the text declares an unknown encoding, which is ignored")
		declared = ""
	}
	if declared == "" || strings.EqualFold(declared, "us-ascii") { // which programs write when they do not know
		declared = c.Encoding
	}
	decoded, err := text.Decode(data, declared)
	if errors.Is(err, text.ErrNotUTF8) && c.Encoding != "" {
		decoded, err = text.Decode(data, c.Encoding) // a false declaration is none
	}
	if errors.Is(err, text.ErrNotUTF8) {
		err = fmt.Errorf("%w: %w; name its encoding, such as windows-1252, or save it as UTF-8", content.ErrEncoding, err)
	}
	c.Fail(err)
	if strings.ContainsRune(decoded, unicode.ReplacementChar) {
		c.Warn("some characters are unreadable, and stand as U+FFFD")
	}
	return newlines.Replace(decoded)
}

var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// File returns the result: these pages, of a file that has count.
func (c *Composer) File(count int, pages ...content.Page) (content.File, error) {
	if c.Stopped() {
		return content.File{}, c.err
	}
	return content.File{Pages: pages, PageCount: count, Warnings: c.warnings, Attachments: c.attachments}, nil
}

// Whole returns the result for a format that stores no pages.
func (c *Composer) Whole(draft string) (content.File, error) {
	return c.File(1, c.Page(1, draft))
}
