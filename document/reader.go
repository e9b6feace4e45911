package document

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/gabriel-vasile/mimetype"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/codex-terra/terra/internal/picture"
)

// Reader reads files, and is safe for concurrent use. It loads the PDF engine at
// its first PDF, which takes seconds, so keep one for the life of the program.
// It reads as many PDFs at once as there are processors, each in at most 512 MiB
// of its own that is given up afterwards.
type Reader struct {
	engine *engine

	mu      sync.Mutex // orders the start of a read with Close
	open    context.Context
	shut    context.CancelFunc
	reading sync.WaitGroup
}

// A ReaderOption is an argument of [NewReader].
type ReaderOption func(*Reader)

// WithCache keeps the compiled PDF engine in dir, so that later processes load
// it in a fraction of the time. The folder is made at the first PDF, and holds
// nothing of any document. It holds machine code that will be run: only this
// user may be able to write there.
func WithCache(dir string) ReaderOption {
	return func(r *Reader) { r.engine.cacheDir = dir }
}

// NewReader returns a reader. It starts nothing. Call Close when done.
func NewReader(options ...ReaderOption) *Reader {
	r := &Reader{}
	r.open, r.shut = context.WithCancel(context.Background())
	r.engine = &engine{life: r.open, loaded: make(chan struct{})}
	for _, option := range options {
		option(r)
	}
	return r
}

// Close stops the reads in progress, waits for them, and frees the PDF engine.
// It is safe to call again.
func (r *Reader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.shut()
	r.reading.Wait()
	return named(r.engine.close())
}

// ReadFile is [Reader.Read] for the file at path.
func (r *Reader) ReadFile(ctx context.Context, path string, options Options) (Document, error) {
	file, err := os.Open(path)
	if err != nil {
		return Document{}, named(err)
	}
	defer func() { _ = file.Close() }()
	return r.Read(ctx, file, options)
}

// Read reads src to its end, and tells its kind from its bytes.
//
// When ctx ends, Read returns its error, even in the middle of a page. Only a
// call of src.Read that blocks is waited for. Give ctx a deadline if the file is
// untrusted: a small PDF can take very long to draw.
func (r *Reader) Read(ctx context.Context, src io.Reader, options Options) (Document, error) {
	spans, err := options.ranges()
	if err != nil {
		return Document{}, named(err)
	}
	work, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(r.open, stop)()

	var doc Document
	file, err := io.ReadAll(io.LimitReader(stoppable{work, src}, MaxBytes+1))
	if err == nil {
		doc, err = r.convert(work, file, spans, options)
	}
	switch {
	case err == nil:
		return doc, nil
	case ctx.Err() != nil:
		err = ctx.Err()
	case r.open.Err() != nil:
		err = ErrClosed
	}
	return Document{}, named(err)
}

// begin counts a conversion in, unless the reader is closed. The wait for a
// source is not counted, so one that blocks cannot hold up Close.
func (r *Reader) begin() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open.Err() != nil {
		return false
	}
	r.reading.Add(1)
	return true
}

func (r *Reader) convert(ctx context.Context, file []byte, spans []span, options Options) (Document, error) {
	if !r.begin() {
		return Document{}, ErrClosed
	}
	defer r.reading.Done()
	if len(file) > MaxBytes {
		return Document{}, fmt.Errorf("%w: a file may have %d MiB", ErrTooLarge, MaxBytes>>20)
	}
	mediaType := mimetype.Detect(file).String()
	if mediaType == "application/pdf" && !mentionsPDF(file) {
		return r.readPDF(ctx, file, spans, options)
	}
	if _, err := choose(spans, 1); err != nil {
		return Document{}, err
	}
	if !picture.Takes(mediaType) {
		return readText(file, mediaType)
	}
	p, err := picture.Read(ctx, file)
	return Document{Kind: Image, Images: [][]byte{p.Data}, Pages: []Page{{Number: 1, Image: p.Data}}, PageCount: 1}, err
}

// mentionsPDF reports whether a file with a PDF's signature is only a text about
// one. The signature need not come first, but a PDF has objects.
func mentionsPDF(file []byte) bool {
	return !bytes.HasPrefix(file, []byte("%PDF-")) && !bytes.Contains(file, []byte("endobj"))
}

var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func readText(file []byte, mediaType string) (Document, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	text := newlines.Replace(string(decoded))
	switch {
	case err != nil || !utf8.Valid(decoded) || strings.ContainsRune(text, 0):
		return Document{}, fmt.Errorf("%w: it looks like %s; save it as PDF, PNG, JPEG, WebP, GIF, or text in UTF-8", ErrUnsupported, mediaType)
	case strings.TrimSpace(text) == "":
		return Document{}, fmt.Errorf("%w: the file has no text", ErrEmpty)
	case utf8.RuneCountInString(text) > maxRunes:
		return Document{}, fmt.Errorf("%w: a run takes %d characters", ErrTooLarge, maxRunes)
	}
	doc := Document{Kind: Text, Input: text, Pages: []Page{{Number: 1, Text: text}}, PageCount: 1}
	if strings.ContainsRune(text, utf8.RuneError) {
		doc.Warnings = []string{"some characters are unreadable, and stand as U+FFFD"}
	}
	return doc, nil
}

// stoppable is a source that fails once its context has ended.
type stoppable struct {
	ctx context.Context
	src io.Reader
}

func (s stoppable) Read(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.src.Read(p)
}

// named puts the package's name before an error on its way out.
func named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("document: %w", err)
}
