package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/codex-terra/terra"
)

// outageRuns is how many runs in a row may fail through no fault of their inputs
// before the batch stops.
const outageRuns = 5

// fatalReasons would fail every input, so the first one stops a batch.
var fatalReasons = []terra.Reason{
	terra.ReasonInvalidConfig, terra.ReasonInvalidSchema,
	terra.ReasonStartFailed, terra.ReasonNotLoggedIn, terra.ReasonUnauthorized,
	terra.ReasonOverBudget, terra.ReasonOverCap, terra.ReasonUsageLimit,
	terra.ReasonLedgerBacklog, terra.ReasonLedgerClosed, terra.ReasonLedgerUnavailable,
	terra.ReasonUnpricedModel, terra.ReasonModelNotServed,
	terra.ReasonNotLockedDown, terra.ReasonUnknownEvent, terra.ReasonForbiddenEvent,
}

// doubtfulReasons may lie with one input or with them all, as when the provider
// refuses the schema. They count as outages until some input has a value.
var doubtfulReasons = []terra.Reason{
	terra.ReasonTurnFailed, terra.ReasonTimeout, terra.ReasonRerouted,
	terra.ReasonMissingUsage, terra.ReasonInvalidUsage,
	terra.ReasonRequestRefused, terra.ReasonMalformedMessage,
}

func isFatal(err error) bool    { return slices.Contains(fatalReasons, reasonOf(err)) }
func isDoubtful(err error) bool { return slices.Contains(doubtfulReasons, reasonOf(err)) }

func isRetryable(err error) bool {
	e, ok := errors.AsType[*terra.Error](err)
	return ok && e.Retryable
}

// A breaker stops a batch whose further runs would all fail. Runs in flight are
// already being paid for, so they may finish.
type breaker struct {
	stopped context.Context // its cause is why the batch stopped
	stop    context.CancelCauseFunc

	mu      sync.Mutex
	outages int // in a row
}

func newBreaker(ctx context.Context) *breaker {
	b := &breaker{}
	b.stopped, b.stop = context.WithCancelCause(ctx)
	return b
}

// observe counts the outcome of a run. HasValue says whether some input has one,
// from this batch or an earlier one.
func (b *breaker) observe(err error, hasValue bool) {
	if isFatal(err) {
		b.stop(err)
		return
	}
	isOutage := isRetryable(err)
	if isDoubtful(err) {
		isOutage = !hasValue
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if !isOutage {
		b.outages = 0
		return
	}
	b.outages++
	if b.outages >= outageRuns {
		p := explain(err)
		b.stop(&problem{fmt.Sprintf("%d runs in a row failed: %s", outageRuns, p.what), p.cure})
	}
}
