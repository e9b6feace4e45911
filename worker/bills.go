package worker

import (
	"context"
	"errors"

	"github.com/codex-terra/terra/internal/tally"
	"github.com/codex-terra/terra/ledger"
)

// settle adds bills to the result, and waits until they would outlive the process.
func (t *task) settle(ctx context.Context, bills []tally.Bill) error {
	var errs []error
	for _, bill := range bills {
		t.latest = traceContext(bill.Metadata)
		t.result.BillIDs = append(t.result.BillIDs, bill.ID)
		t.result.Usage = t.result.Usage.Add(bill.Usage)
		t.estimated = t.estimated.Add(bill.EstimatedCents)

		err := t.secure(ctx, bill)
		if err != nil {
			text, _ := bill.MarshalJSON() // on failure, the ID is logged all the same
			t.log.ErrorContext(ctx, "worker: a bill is not published", "id", bill.ID, "bill", string(text), "error", err)
		}
		// A bill that the broker will not take is kept and tried again. Holding the
		// job too would have it paid for twice, or stall the worker.
		if !errors.Is(err, ledger.ErrRefused) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// secure leaves a bill to the outbox of its own ledger or, failing that, has the
// worker's publish it.
func (t *task) secure(ctx context.Context, bill tally.Bill) error {
	flush := func(book *ledger.Ledger) error {
		ctx, release := withGrace(ctx)
		defer release()
		return book.Flush(ctx, bill.ID)
	}
	if bill.Ledger != nil && bill.Ledger.HasOutbox() && flush(bill.Ledger) == nil {
		return nil
	}
	t.outbox.Record(bill.Event)
	return flush(t.outbox)
}
