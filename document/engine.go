package document

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const (
	instanceBytes = 512 << 20
	wasmPageBytes = 64 << 10
)

// engine is PDFium, compiled once. Each file gets a new instance of it, because
// the memory of one never shrinks, and no file should see what another left.
type engine struct {
	life     context.Context // ends the loading
	cacheDir string
	once     sync.Once

	loaded chan struct{} // closed when the fields below are set
	cache  wazero.CompilationCache
	pool   pdfium.Pool
	err    error
}

// load runs on a goroutine of its own, so that a read that gives up neither
// waits for it nor spoils it for the others.
func (e *engine) load() {
	defer close(e.loaded)
	config := wazero.NewRuntimeConfig().
		WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithMemoryLimitPages(instanceBytes / wasmPageBytes).
		WithCloseOnContextDone(true)
	if e.cacheDir != "" {
		if e.cache, e.err = wazero.NewCompilationCacheWithDir(e.cacheDir); e.err != nil {
			return
		}
		config = config.WithCompilationCache(e.cache)
	}
	processors := runtime.GOMAXPROCS(0)
	e.pool, e.err = webassembly.Init(webassembly.Config{
		Context:       experimental.WithCompilationWorkers(e.life, max(2, processors)), // a lone worker ignores the context
		MaxTotal:      processors,
		RuntimeConfig: config,
		FSConfig:      wazero.NewFSConfig(), // the default would mount the whole disk
		Stdout:        io.Discard,
		Stderr:        io.Discard,
	})
}

// with lends use an instance, whose calls fail once ctx has ended.
func (e *engine) with(ctx context.Context, use func(pdfium.Pdfium) error) error {
	e.once.Do(func() { go e.load() })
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
	instance, err := e.pool.GetInstanceWithContext(ctx)
	if err != nil {
		return fmt.Errorf("start the PDF engine: %w", err)
	}

	// Kill drops the instance whole, which is all the cleaning up that it needs.
	kill := sync.OnceFunc(func() { _ = instance.Kill() })
	defer kill()
	defer context.AfterFunc(ctx, kill)()
	return cmp.Or(use(instance), ctx.Err()) // use may have passed over calls that failed
}

// close needs life to have ended, and no call of with to be in progress.
func (e *engine) close() (err error) {
	e.once.Do(func() { close(e.loaded) })
	<-e.loaded
	if e.pool != nil {
		err = e.pool.Close()
	}
	if e.cache != nil {
		err = errors.Join(err, e.cache.Close(context.Background()))
	}
	e.pool, e.cache = nil, nil
	return err
}
