package guard

import (
	"context"
	"log/slog"
)

// backlogLimit is how many records may wait for a handler that is stuck. Further
// ones are dropped.
const backlogLimit = 1000

// Logger returns a logger that survives whatever log's handler does, and waits
// for it. A nil log discards.
func Logger(log *slog.Logger) *slog.Logger {
	return wrap(log, func(handle func()) { _ = Do(handle) })
}

// Logger is the function [Logger], but never waits: records are handled in order
// on another goroutine, which [Group.Wait] waits for.
func (g *Group) Logger(log *slog.Logger) *slog.Logger { return wrap(log, g.enqueue) }

func (g *Group) enqueue(handle func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.backlog) == backlogLimit {
		return
	}
	if g.backlog = append(g.backlog, handle); len(g.backlog) == 1 {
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
	if g.backlog = g.backlog[1:]; len(g.backlog) == 0 {
		return nil
	}
	return g.backlog[0]
}

func wrap(log *slog.Logger, run func(func())) *slog.Logger {
	if log == nil || log.Handler() == slog.DiscardHandler {
		return slog.New(slog.DiscardHandler)
	}
	return slog.New(handler{log.Handler, run})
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
