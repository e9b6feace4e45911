package guard

import (
	"context"
	"log/slog"
)

// backlogLimit is how many records may wait for a handler that is stuck. Further
// ones are dropped.
const backlogLimit = 1000

// Logger returns a logger that survives whatever log's handler does, and never waits for
// it. Records are handled in order on another goroutine, which [Group.Wait] waits for. A
// nil log discards.
func (g *Group) Logger(log *slog.Logger) *slog.Logger {
	if log == nil || log.Handler() == slog.DiscardHandler {
		return discard
	}
	return slog.New(handler{log.Handler, g.enqueue})
}

var discard = slog.New(slog.DiscardHandler)

func (g *Group) enqueue(handle func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.backlog) == backlogLimit {
		return
	}
	g.backlog = append(g.backlog, handle)
	if len(g.backlog) == 1 {
		g.running.Go(func() {
			for next := handle; next != nil; next = g.advance() {
				_ = Do(next)
			}
		})
	}
}

func (g *Group) advance() (next func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.backlog = g.backlog[1:]
	if len(g.backlog) == 0 {
		return nil
	}
	return g.backlog[0]
}

// handler puts off every call of the caller's handler, Enabled and WithAttrs
// included, until run has a record for it.
type handler struct {
	theirs func() slog.Handler
	run    func(func())
}

func (handler) Enabled(context.Context, slog.Level) bool { return true }

func (h handler) Handle(ctx context.Context, r slog.Record) error {
	r = r.Clone()
	h.run(func() {
		if theirs := h.theirs(); theirs.Enabled(ctx, r.Level) {
			_ = theirs.Handle(ctx, r) // slog.Logger ignores it too
		}
	})
	return nil
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{func() slog.Handler { return h.theirs().WithAttrs(attrs) }, h.run}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{func() slog.Handler { return h.theirs().WithGroup(name) }, h.run}
}
