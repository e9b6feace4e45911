package pipeline

import "github.com/codex-terra/terra/internal/flow"

// writer owns standard input. A write blocks once the pipe is full, so it has a
// goroutine of its own, and the final stage queues lines without waiting.
type writer struct {
	lines   chan Write
	results chan error // one for each line; closed when the goroutine ends

	// The final stage's side.
	queue       []Write // queue[0] is being written if busy
	busy        bool
	closing     bool
	turnStarted bool
	err         error
}

func newWriter() *writer {
	// With one line in flight at a time, a send to lines never blocks.
	return &writer{lines: make(chan Write, 1), results: make(chan error)}
}

func (w *writer) run(p flow.Line[Msg]) {
	defer close(w.results)
	defer p.CloseInput()
	for line := range w.lines {
		_, err := p.Write(line.Line)
		w.results <- err
	}
}

// add queues a line, and reports false if it is too late for that.
func (w *writer) add(line Write) bool {
	if w.closing {
		return false
	}
	w.queue = append(w.queue, line)
	w.advance()
	return true
}

// finished takes a value from results.
func (w *writer) finished(err error) {
	if err == nil {
		w.turnStarted = w.turnStarted || w.queue[0].StartsTurn
		w.queue = pop(w.queue)
	} else {
		w.err, w.queue, w.closing = err, nil, true
	}
	w.busy = false
	w.advance()
}

// close closes standard input after the queued lines.
func (w *writer) close() {
	if !w.closing {
		w.closing = true
		w.advance()
	}
}

func (w *writer) advance() {
	switch {
	case w.busy:
	case len(w.queue) > 0:
		w.busy = true
		w.lines <- w.queue[0]
	case w.closing:
		close(w.lines)
	}
}

// pop removes the head of a queue and lets it be collected.
func pop[T any](queue []T) []T {
	clear(queue[:1])
	return queue[1:]
}
