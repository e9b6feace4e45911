package tooling

import (
	"context"

	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/guard"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/pipeline"
)

// Config is a run's policy for a chain that is assembled by hand.
type Config struct {
	// Tools are the schemas by tool name. It is nil for a resumed thread, whose
	// tools only Codex knows.
	Tools map[string]*schema.Schema

	// Attempts is how many calls the model gets to make its one valid call. If
	// it is zero, calls are the consumer's to answer, however many there are.
	Attempts int

	// Check, if set, is a further test of arguments that have passed the schema.
	Check func(arguments []byte) []schema.Violation
}

// New is [For] with the policy that c describes.
func New(ctx context.Context, c Config) pipeline.Stage {
	return For(ctx, &flow.Policy{
		Kind: flow.Kind{OneCall: c.Attempts > 0}, Schemas: c.Tools, Attempts: c.Attempts, Check: c.Check, Callers: new(guard.Group),
	})
}
