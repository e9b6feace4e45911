package pdf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"time"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const (
	instanceBytes = 512 << 20
	wasmPageBytes = 64 << 10

	// As many files are read at once as there are processors. One that takes longer
	// than slowAfter no longer counts, so that the files behind it get their turn.
	// Memory allows only so many of those.
	slowAfter    = time.Second
	maxSlowFiles = 6
)

// Engine is PDFium, compiled once. Each file gets a new instance of it, because
// the memory of one never shrinks, and no file should see what another left.
// It is safe for concurrent use.
type Engine struct {
	life     context.Context
	cacheDir string
	turns    chan struct{} // holds one value for each file in progress that is not yet slow
	once     sync.Once
	modules  moduleFinder

	loaded chan struct{} // closed when the fields below are set
	cache  wazero.CompilationCache
	pool   pdfium.Pool
	err    error
}

// NewEngine starts nothing. It works until life ends. The compiled
// engine is kept in cacheDir, unless that is empty.
func NewEngine(life context.Context, cacheDir string) *Engine {
	return &Engine{
		life:     life,
		cacheDir: cacheDir,
		turns:    make(chan struct{}, runtime.GOMAXPROCS(0)),
		loaded:   make(chan struct{}),
	}
}

func (e *Engine) load() (err error) {
	config := wazero.NewRuntimeConfig().
		WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithMemoryLimitPages(instanceBytes / wasmPageBytes).
		WithCloseOnContextDone(true)
	if e.cacheDir != "" {
		e.cache, err = wazero.NewCompilationCacheWithDir(e.cacheDir)
		if err != nil {
			return err
		}
		config = config.WithCompilationCache(e.cache)
	}
	// One worker compiles, though that cannot be stopped. Each further one would take
	// up to 100 MB more.
	e.pool, err = webassembly.Init(webassembly.Config{
		Context:       experimental.WithFunctionListenerFactory(e.life, &e.modules),
		MaxTotal:      cap(e.turns) + maxSlowFiles,
		RuntimeConfig: config,
		FSConfig:      wazero.NewFSConfig(), // the default would mount the whole disk
		Stdout:        io.Discard,
		Stderr:        io.Discard,
	})
	if err != nil {
		return err
	}

	// The collector last saw the compiler's memory in use, and would let the heap grow to twice that.
	runtime.GC()
	return e.run(e.life, func(in *instance) error {
		dropWatchers(in.function("malloc"))
		return nil
	})
}

// ready waits for the engine. It loads on a goroutine of its own, so that a read
// that gives up neither waits for it nor spoils it for the others.
func (e *Engine) ready(ctx context.Context) error {
	e.once.Do(func() {
		go func() {
			defer close(e.loaded)
			e.err = e.load()
		}()
	})
	select {
	case <-e.loaded:
	case <-ctx.Done():
		return ctx.Err()
	}
	switch {
	case e.err != nil && e.cacheDir != "":
		return fmt.Errorf("load the PDF engine with the cache in %s, which is safe to delete: %w", e.cacheDir, e.err)
	case e.err != nil:
		return fmt.Errorf("load the PDF engine: %w", e.err)
	}
	return nil
}

// with waits for a turn, and lends use an instance whose calls fail once ctx has ended.
func (e *Engine) with(ctx context.Context, use func(*instance) error) error {
	if err := e.ready(ctx); err != nil {
		return err
	}
	select {
	case e.turns <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	endTurn := sync.OnceFunc(func() { <-e.turns })
	defer endTurn()
	defer time.AfterFunc(slowAfter, endTurn).Stop()
	return e.run(ctx, use)
}

func (e *Engine) run(ctx context.Context, use func(*instance) error) error {
	borrowed, err := e.pool.GetInstanceWithContext(ctx)
	if err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("start the PDF engine: %w", err))
	}

	// Kill drops the instance whole, which is all the cleaning up that it needs.
	kill := sync.OnceFunc(func() { _ = borrowed.Kill() })
	defer kill()
	module, err := e.modules.find(borrowed)
	if err != nil {
		return fmt.Errorf("start the PDF engine: %w", err)
	}
	in := newInstance(module)
	defer context.AfterFunc(ctx, kill)()
	err = use(in)
	return cmp.Or(ctx.Err(), err)
}

// Close frees the engine, once it is compiled. Its life must have ended, and no
// read may be in progress.
func (e *Engine) Close() (err error) {
	e.once.Do(func() { close(e.loaded) })
	<-e.loaded
	if e.pool != nil {
		err = e.pool.Close()
		e.pool = nil
	}
	if e.cache != nil {
		err = errors.Join(err, e.cache.Close(context.Background()))
		e.cache = nil
	}
	return err
}
