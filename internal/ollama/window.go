package ollama

import "sync"

const (
	leastWindow = 4096
	mostWindow  = 1 << 24 // for a model that states no limit

	// bytesPerToken errs on the high side for most text. Ollama refuses what does not
	// fit, at no cost, and the window then grows.
	bytesPerToken = 3
	imageTokens   = 1500

	usualOutput = 2048   // the room for a response, in tokens
	longOutput  = 32_768 // and for one that has filled the window once
)

// A window is the context size that a model is asked to run with. It is a power of two,
// and shrinks only after a failure, because Ollama loads the model again whenever it changes.
type window struct {
	limit int64 // that the model was trained with; zero if unknown

	mu   sync.Mutex
	size int64
}

// fit makes room for so many tokens, as far as the limit allows, and returns the size.
func (w *window) fit(tokens int64) int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.size = max(w.size, leastWindow)
	for w.size < min(tokens, mostWindow) {
		w.size *= 2
	}
	if w.limit > 0 {
		w.size = min(w.size, w.limit)
	}
	return w.size
}

// reset keeps a run that has failed from leaving the others a window that they do not
// need, and for which there may be no memory.
func (w *window) reset() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.size = 0
}
