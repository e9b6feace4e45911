package document

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/codex-terra/terra/document/internal/pdf"
)

// maxTime limits a read whose context has no deadline.
const maxTime = 10 * time.Minute

// Reader reads files, and is safe for concurrent use. It loads the PDF engine at
// its first PDF, which takes seconds, so keep one for the life of the program.
// It reads as many PDFs at once as there are processors, each in at most 512 MiB
// of its own that is given up afterwards.
type Reader struct {
	engine   *pdf.Engine
	cacheDir string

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
	return func(r *Reader) { r.cacheDir = dir }
}

// NewReader returns a reader. It starts nothing. Call Close when done.
func NewReader(options ...ReaderOption) *Reader {
	r := &Reader{}
	r.open, r.shut = context.WithCancel(context.Background())
	for _, option := range options {
		option(r)
	}
	r.engine = pdf.NewEngine(r.open, r.cacheDir)
	return r
}

// Close stops the reads in progress, waits for them, and frees the PDF engine.
// If that is being compiled, Close waits the seconds that it takes.
// It is safe to call again.
func (r *Reader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.shut()
	r.reading.Wait()
	return named(r.engine.Close())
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
// call of src.Read that blocks is waited for. If ctx has no deadline, a file that
// takes more than ten minutes is refused with [ErrTooLarge].
func (r *Reader) Read(ctx context.Context, src io.Reader, options Options) (Document, error) {
	var doc Document
	err := r.withFile(ctx, src, options, func(ctx context.Context, job *job, file []byte) (err error) {
		doc, err = job.document(ctx, file)
		return err
	})
	return doc, err
}

// withFile gives use the bytes of src, and a context that also ends when the
// reader is closed or the time is up.
func (r *Reader) withFile(ctx context.Context, src io.Reader, options Options, use func(context.Context, *job, []byte) error) error {
	spans, err := options.ranges()
	if err != nil {
		return named(err)
	}
	work, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(r.open, stop)()

	file, err := io.ReadAll(io.LimitReader(stoppable{work, src}, MaxBytes+1))
	if err == nil {
		err = r.run(work, &job{engine: r.engine, options: options, spans: spans}, file, use)
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return named(ctx.Err())
	case r.open.Err() != nil:
		return named(ErrClosed)
	default:
		return named(err)
	}
}

func (r *Reader) run(ctx context.Context, job *job, file []byte, use func(context.Context, *job, []byte) error) error {
	if !r.begin() {
		return ErrClosed
	}
	defer r.reading.Done()
	if len(file) > MaxBytes {
		return fmt.Errorf("%w: a file may have %d MiB", ErrTooLarge, MaxBytes>>20)
	}
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, maxTime)
		defer cancel()
	}
	err := use(ctx, job, file)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%w: reading took more than %v; choose fewer pages", ErrTooLarge, maxTime)
	}
	return err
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
