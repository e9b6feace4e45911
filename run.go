package terra

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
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

	// MaxCents, unless zero, caps the run's cost. A run whose input alone costs more is
	// not sent, and fails with [ReasonOverCap]. So does a run that needs another
	// request once the cap is spent. Codex cannot limit output, so there the last
	// request can pass the cap.
	MaxCents decimal.Decimal

	// Cap, if set, is an amount that this run shares with others.
	Cap *Cap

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

	Repairs int // how many invalid answers came before the valid one, in the last try
}

// Cost returns what the call cost in all.
func (r ToolRunResult) Cost() Total { return totalOf(r.Bills) }

// Run starts one ephemeral thread and one turn, in a process of its own or in the
// [Pool], and returns the arguments of the model's one call. Without Fallbacks it
// restarts and resubmits nothing, though Codex may retry a provider request by
// itself. See also Config.OneRound.
//
// Run blocks until its process is gone, or its thread is left to the pool. When ctx
// ends or Config.Timeout passes, that takes under half a second.
func (c *Client) Run(ctx context.Context, run ToolRun) (ToolRunResult, error) {
	return c.answer(ctx, run.plan(), run.Fallbacks)
}

func (r ToolRun) plan() plan {
	p := plan{
		images:       r.Images,
		instructions: r.Instructions,
		tools:        []Tool{{r.ToolName, r.ToolDescription, r.InputSchema}},
		maxCents:     r.MaxCents,
		labels:       r.Labels,
		metadata:     r.Metadata,
	}
	p.Policy = pipeline.Policy{Kind: pipeline.ToolRun, Model: r.Model, Effort: r.ReasoningEffort, Input: r.Input, Attempts: r.Attempts}
	if r.Cap != nil {
		p.caps = []*Cap{r.Cap}
	}
	return p
}

func newToolRunResult(out pipeline.Outcome, bills []ledger.Event) ToolRunResult {
	return ToolRunResult{
		Arguments: out.Accepted.Arguments,
		ThreadID:  out.Scope.ThreadID,
		TurnID:    out.Scope.TurnID,
		Usage:     maps.Clone(out.Event.Usage),
		Bill:      *out.Event,
		Bills:     bills,
		Repairs:   out.Rejected,
	}
}
