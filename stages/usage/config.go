package usage

import (
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/pipeline"
)

// Config is a run's policy for a chain that is assembled by hand.
type Config struct {
	Tariff  Tariff // nil if the model has no price
	Strict  bool   // the run has one tool call, and usage that does not reconcile fails it
	Resumed bool   // the thread's counts do not start at zero
}

// New is [For] with the policy that c describes.
func New(c Config) pipeline.Stage {
	p := &flow.Policy{Kind: flow.Kind{OneCall: c.Strict}}
	if c.Resumed {
		p.Thread.ResumeID = "any"
	}
	return For(p, c.Tariff)
}
