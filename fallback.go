package terra

import (
	"cmp"
	"context"
	"slices"

	"github.com/codex-terra/terra/internal/account"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/timeout"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

const maxFallbacks = 8

// answer runs a plan of one call, on its model and then on each fallback, until one
// answers or another could not help. The runs share one timeout and one MaxCents.
func (c *Client) answer(ctx context.Context, p plan, fallbacks []string) (ToolRunResult, error) {
	if e := c.checkFallbacks(p, fallbacks); e != nil {
		return ToolRunResult{}, e
	}
	ctx, cancel := timeout.With(ctx, c.config.Timeout)
	defer cancel()
	p.Model = cmp.Or(p.Model, c.config.Model)

	var bills []ledger.Event
	for {
		out := c.run(ctx, new(p), nil)
		if out.Event != nil {
			bills = append(bills, *copyBill(out.Event))
		}
		if out.Failure == nil {
			return newToolRunResult(out, bills), nil
		}
		e := outcomeError(out, p.Kind)
		e.Bills = bills

		switch {
		case rejectsStrict(out.Failure) && out.Event != nil && out.Event.Mode == ledger.ModeOutputSchema:
			p.notStrict = true
		case len(fallbacks) > 0 && out.Failure.Reason.LiesWithModel() && !e.ArgumentsValid:
			p.Model = fallbacks[0]
			fallbacks = fallbacks[1:]
		default:
			return ToolRunResult{}, e
		}
		if !p.maxCents.IsZero() && out.Event != nil {
			p.maxCents = p.maxCents.Sub(account.Spent(*out.Event)).Truncate(maxDecimals)
			if !p.maxCents.IsPositive() {
				return ToolRunResult{}, e.overCap(p.Model)
			}
		}
	}
}

// rejectsStrict reports whether the provider has refused a schema's strict form.
func rejectsStrict(failure *pipeline.Failure) bool {
	return failure.Provider != nil && failure.Provider.Rejected == fault.StrictSchema
}

// checkFallbacks finds a fault in the list now, not on the day that it is needed.
func (c *Client) checkFallbacks(p plan, fallbacks []string) *Error {
	switch {
	case len(fallbacks) > maxFallbacks:
		return newError(ReasonInvalidRequest, "Fallbacks may have %d models", maxFallbacks)
	case slices.ContainsFunc(fallbacks, func(model string) bool { return !isIdentifier(model) }):
		return newError(ReasonInvalidRequest, "each of Fallbacks must be %s", identifierRule)
	}
	capped := !p.maxCents.IsZero() || len(p.caps) > 0
	for _, model := range fallbacks {
		if capped && c.tariff(model) == nil {
			return newError(ReasonUnpricedModel, "the run has a cap, but the fallback %q has no price", model)
		}
	}
	return nil
}

// overCap returns e as the failure that left no money for the next model.
func (e *Error) overCap(next string) *Error {
	over := newError(ReasonOverCap, "MaxCents is spent, so %s was not tried after %s: %s", next, e.Reason, e.Message)
	capped := *e
	capped.Kind = over.Kind
	capped.Reason = over.Reason
	capped.Message = over.Message
	capped.Cure = over.Cure
	capped.Retryable = over.Retryable
	return &capped
}
