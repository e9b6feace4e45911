package terra

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/ledger"
)

const maxFallbacks = 8

// run tries the run's models in turn, until one answers or another
// could not help. The tries share one timeout and one cap.
func (c *Client) run(ctx context.Context, run ToolRun, check func([]byte) []schema.Violation) (ToolRunResult, error) {
	if err := c.checkFallbacks(run); err != nil {
		return ToolRunResult{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()

	var bills []ledger.Event
	for run.Model = cmp.Or(run.Model, c.config.Model); ; run.Model, run.Fallbacks = run.Fallbacks[0], run.Fallbacks[1:] {
		result, err := c.try(ctx, run, check)
		e, failed := errors.AsType[*Error](err)
		if !failed {
			bills = append(bills, *copyBill(&result.Bill))
			result.Bills = bills
			return result, err
		}
		if e.Bill != nil {
			bills = append(bills, *copyBill(e.Bill))
		}
		e.Bills = bills
		if len(run.Fallbacks) == 0 || !e.liesWithModel() {
			return ToolRunResult{}, e
		}
		if !run.MaxCents.IsZero() {
			spent, _ := e.Usage.Cents() // a request that was turned away has no usage
			if run.MaxCents = run.MaxCents.Sub(spent); !run.MaxCents.IsPositive() {
				return ToolRunResult{}, e.overCap(run.Fallbacks[0])
			}
		}
	}
}

// checkFallbacks finds a fault in the list now, not on the day that it is needed.
func (c *Client) checkFallbacks(run ToolRun) error {
	switch {
	case len(run.Fallbacks) > maxFallbacks:
		return newError(ReasonInvalidRequest, "Fallbacks may have %d models", maxFallbacks)
	case slices.ContainsFunc(run.Fallbacks, func(model string) bool { return !isIdentifier(model) }):
		return newError(ReasonInvalidRequest, "each of Fallbacks must be %s", identifierRule)
	}
	for _, model := range run.Fallbacks {
		if _, priced := c.config.Prices.Models[model]; !priced && !run.MaxCents.IsZero() {
			return newError(ReasonUnpricedModel, "MaxCents is set, but Config.Prices has no price for the fallback %q", model)
		}
	}
	return nil
}

// liesWithModel reports whether another model is worth paying for.
func (e *Error) liesWithModel() bool {
	switch e.Reason {
	case ReasonModelNotServed, ReasonProviderUnavailable,
		ReasonInvalidArguments, ReasonNoCall, ReasonSeveralCalls, ReasonWrongTool, ReasonTooManyRounds:
		return !e.ArgumentsValid
	default:
		return false
	}
}

// overCap returns e as the failure that left no money for the next model.
func (e *Error) overCap(next string) *Error {
	capped := *e
	capped.Kind, capped.Reason = ReasonOverCap.kind(), ReasonOverCap
	capped.message = "MaxCents is spent, so " + next + " was not tried after " + string(e.Reason) + ": " + e.message
	return &capped
}
