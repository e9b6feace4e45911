package terra

import (
	"context"
	"errors"

	"github.com/codex-terra/terra/ledger"
)

// An entry is an admitted run's place in the ledger. It is a flow.Entry.
type entry struct {
	ledger *ledger.Ledger

	// release ends the admission, whether or not the entry was closed.
	release func()
}

func (entry) Report(ledger.Event)       {}
func (e entry) Close(bill ledger.Event) { e.ledger.Record(bill) }

// admit asks the ledger whether a run may start.
func (c *Client) admit(_ context.Context, _ *plan, event ledger.Event) (entry, error) {
	done, err := c.config.Ledger.Admit(event.Labels)
	if err != nil {
		return entry{}, admissionError(err)
	}
	return entry{c.config.Ledger, done}, nil
}

func admissionError(err error) *Error {
	reason := ReasonLedgerClosed
	switch {
	case errors.Is(err, ledger.ErrOverBudget):
		reason = ReasonOverBudget
	case errors.Is(err, ledger.ErrBacklog):
		reason = ReasonLedgerBacklog
	}
	return wrap(reason, err, "the ledger refused the run")
}
