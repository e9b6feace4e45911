package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/adrg/xdg"
	"golang.org/x/sync/semaphore"

	"github.com/codex-terra/terra/cmd/terra/internal/input"
	"github.com/codex-terra/terra/document"
	"github.com/codex-terra/terra/internal/timeout"
)

// These bound a batch's memory, whatever --parallel and the number of cores.
const (
	maxReads         = 4                 // files that are being read at once
	maxFileBytes     = document.MaxBytes // of the files that wait to be read, or are being read
	maxDocumentBytes = 96 << 20          // of the text and pictures that wait for an answer
)

// A reader turns inputs into documents, within a time limit and a bound on the
// bytes in flight.
type reader struct {
	documents *document.Reader
	options   document.Options
	timeout   time.Duration

	reads         *semaphore.Weighted
	fileBytes     *semaphore.Weighted
	documentBytes *semaphore.Weighted
	loadEngine    sync.Once
}

func newReader(options document.Options, timeout time.Duration) *reader {
	return &reader{
		documents:     newDocumentReader(),
		options:       options,
		timeout:       timeout,
		reads:         semaphore.NewWeighted(int64(min(maxReads, runtime.GOMAXPROCS(0)))),
		fileBytes:     semaphore.NewWeighted(maxFileBytes),
		documentBytes: semaphore.NewWeighted(maxDocumentBytes),
	}
}

// newDocumentReader keeps the compiled PDF engine between commands, which saves
// seconds at each start, if the user has a cache folder.
func newDocumentReader() *document.Reader {
	cache := filepath.Join(xdg.CacheHome, "terra")
	if os.MkdirAll(cache, 0o700) != nil {
		return document.NewReader()
	}
	return document.NewReader(document.WithCache(cache))
}

func (r *reader) close() { _ = r.documents.Close() } // it only reads

// admit waits until there is room for an input's bytes. They count until it is read.
func (r *reader) admit(ctx context.Context, in *input.Input) error {
	return r.fileBytes.Acquire(ctx, int64(len(in.Data)))
}

// read returns the document of an input that was admitted, and drops the input's
// Data. The document's bytes count until release is called, which is never nil.
func (r *reader) read(ctx context.Context, in *input.Input) (doc document.Document, release func(), err error) {
	data := in.Data
	in.Data = nil
	defer r.fileBytes.Release(int64(len(data)))
	nothing := func() {}
	if in.Err != nil {
		return doc, nothing, in.Err
	}
	if err := r.reads.Acquire(ctx, 1); err != nil {
		return doc, nothing, err
	}
	defer r.reads.Release(1)
	if in.Line > 0 {
		doc = document.Document{Input: string(data)}
	} else if doc, err = r.readFile(ctx, data); err != nil {
		return doc, nothing, err
	}
	size := min(sizeOf(doc), maxDocumentBytes)
	if err := r.documentBytes.Acquire(ctx, size); err != nil {
		return doc, nothing, err
	}
	return doc, func() { r.documentBytes.Release(size) }, nil
}

// readAlone is admit and read, for a caller with one input at a time.
func (r *reader) readAlone(ctx context.Context, in *input.Input) (document.Document, error) {
	if err := r.admit(ctx, in); err != nil {
		return document.Document{}, err
	}
	doc, release, err := r.read(ctx, in)
	release()
	return doc, err
}

// textWeight is how many times a byte of text counts, since the search for
// evidence indexes it.
const textWeight = 3

func sizeOf(doc document.Document) int64 {
	size := textWeight * len(doc.Input)
	for _, image := range doc.Images {
		size += len(image)
	}
	return int64(size)
}

const pdfSignature = "%PDF-"

func isPDF(data []byte) bool {
	return bytes.Contains(data[:min(len(data), 1024)], []byte(pdfSignature))
}

func (r *reader) readFile(ctx context.Context, data []byte) (document.Document, error) {
	if isPDF(data) {
		// Loading the engine can take many seconds, which are no file's fault.
		r.loadEngine.Do(func() {
			_, _ = r.documents.Read(ctx, strings.NewReader(pdfSignature+"1.7\n"), document.Options{})
		})
	}
	ctx, cancel := timeout.With(ctx, r.timeout)
	defer cancel()
	doc, err := r.documents.Read(ctx, bytes.NewReader(data), r.options)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return doc, fmt.Errorf("reading it took longer than the --timeout of %s", r.timeout)
	}
	return doc, err
}
