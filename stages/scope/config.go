package scope

import (
	"log/slog"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/pipeline"
)

// Config is a run's policy for a chain that is assembled by hand.
type Config struct {
	Dir    string
	Thread codex.Thread
	Input  string

	Probe        bool // end once the thread is open, without a turn
	Text         bool // emit the assistant's text
	AllowUnknown bool // log notifications that are not in the table, instead of failing
	Log          *slog.Logger
}

// New is [For] with the policy that c describes, on a new process.
func New(c Config) pipeline.Stage {
	p := &flow.Policy{Kind: flow.Kind{Streams: c.Text, Tolerant: c.AllowUnknown}, Thread: c.Thread, Input: c.Input, Log: c.Log}
	if c.Probe {
		p.Until = flow.ThreadOpen
	}
	return For(p, &codex.Server{Dir: c.Dir})
}
