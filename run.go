package terra

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/internal/strict"
	"github.com/codex-terra/terra/ledger"
)

const (
	runInstructions = "Answer the user's message through the provided function."
	oneCallRule     = "Call the provided function exactly once, with arguments that satisfy its schema. " +
		`Call nothing else. When it returns "ok", end your turn.`
)

// ToolRun is a text, and the one tool through which the model must answer it.
type ToolRun struct {
	// Input is sent byte for byte as the only user message. It may be empty,
	// and may have up to 1,048,576 code points of valid UTF-8.
	Input string

	// Images follow Input in that message. Each is the bytes of a still PNG, JPEG,
	// WebP or GIF file of up to 67 megapixels, and there may be 20. They are turned
	// upright and scaled to what the model uses, and further if they would not fit
	// a line of 8 MiB with Input. Package document makes them from a PDF.
	Images [][]byte

	// ToolName, ToolDescription and InputSchema are the fields of a [Tool].
	ToolName, ToolDescription string
	InputSchema               json.RawMessage

	// Instructions are added to the base instructions, apart from Input. The
	// model trusts them, so never build them from untrusted text.
	Instructions string

	// Model and ReasoningEffort, unless empty, replace those of the [Config].
	Model, ReasoningEffort string

	// Fallbacks are up to 8 models to try in turn. The next is tried when one is
	// not served, its provider is unavailable, or it gives no valid answer within
	// Attempts. Each try is a run with a bill of its own. Config.Timeout and
	// MaxCents cover them all together, and the error is that of the last.
	Fallbacks []string

	// Attempts is how many calls the model gets, at most 16. Each invalid one
	// but the last is answered with its violations, and costs one more round.
	// Zero means one: no repair.
	Attempts int

	// MaxCents, unless zero, caps the run's cost: after the round that passes it,
	// no other begins, and the run fails with [ReasonOverCap]. A last round may
	// pass it and succeed.
	MaxCents decimal.Decimal

	// Labels and Metadata are copied onto the bill; see [ledger.Event]. Each may
	// have 16 KiB. Codex sees neither.
	Labels, Metadata map[string]string
}

// ToolRunResult is a successful run.
type ToolRunResult struct {
	Arguments        json.RawMessage // valid under the schema, with every digit kept
	ThreadID, TurnID string          // for diagnostics; the thread cannot be resumed
	Usage            ledger.Usage
	Bill             ledger.Event // the recorded event

	// Bills has the bill of every try, in order. The fields above are the last
	// try's alone.
	Bills []ledger.Event
}

// Run starts one ephemeral thread and one turn, in a process of its own or in the
// [Pool], and returns the arguments of the model's one call. Without Fallbacks it
// restarts and resubmits nothing, though Codex may retry a provider request by
// itself. See also Config.OneRound.
//
// Run blocks until its process is gone, or its thread is left to the pool. When ctx
// ends or Config.Timeout passes, that takes under half a second.
func (c *Client) Run(ctx context.Context, run ToolRun) (ToolRunResult, error) {
	return c.run(ctx, run, nil)
}

// try is Run on one model, with a further check of arguments that the schema accepts.
// That check decodes them into a Go value, in which null is as good as absent.
func (c *Client) try(ctx context.Context, run ToolRun, check func([]byte) []schema.Violation) (ToolRunResult, error) {
	kind := flow.Tool
	if c.config.OneRound {
		kind = flow.OneRound
	}
	out, err := c.execute(ctx, &plan{
		Policy: flow.Policy{
			Kind: kind, Input: run.Input, Effort: run.ReasoningEffort,
			Attempts: cmp.Or(run.Attempts, 1), Check: check, MaxCents: run.MaxCents,
			Thread: codex.Thread{
				Model: run.Model, Ephemeral: true,
				BaseInstructions: runInstructions, DeveloperInstructions: oneCallRule,
			},
		},
		strict:       strict.Options{NullIsAbsent: check != nil},
		images:       run.Images,
		instructions: run.Instructions,
		tools:        []Tool{{run.ToolName, run.ToolDescription, run.InputSchema}},
		labels:       run.Labels,
		metadata:     run.Metadata,
	})
	if err != nil {
		return ToolRunResult{}, err
	}
	return ToolRunResult{
		Arguments: out.Accepted.Arguments,
		ThreadID:  out.Scope.ThreadID,
		TurnID:    out.Scope.TurnID,
		Usage:     out.Bill.Usage,
		Bill:      *out.Event,
	}, nil
}
