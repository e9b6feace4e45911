package main

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"github.com/codex-terra/terra/cmd/terra/internal/screen"
)

func (c *console) note(format string, args ...any) {
	c.err.Printf("%s   %s", c.err.Paint(screen.Yellow, "note"), screen.Clean(fmt.Sprintf(format, args...)))
}

// notes is a log handler that shows each of the library's warnings once, though
// every run repeats it.
type notes struct {
	con   *console
	shown sync.Map
}

func (*notes) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

// WithAttrs drops those of one run, since a note stands for all.
func (n *notes) WithAttrs([]slog.Attr) slog.Handler { return n }
func (n *notes) WithGroup(string) slog.Handler      { return n }

func (n *notes) Handle(_ context.Context, r slog.Record) error {
	text := strings.TrimPrefix(r.Message, "terra: ")
	for a := range r.Attrs {
		if a.Key == "outcome" {
			return nil // a run that failed has a record
		}
		text += fmt.Sprintf(" (%s: %s)", a.Key, a.Value)
	}
	if _, shown := n.shown.LoadOrStore(r.Message, true); !shown {
		n.con.note("%s", text)
	}
	return nil
}
