package pipeline

import (
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/ledger"
)

// draft is the text of the response in progress, which a retry would say again.
// Text that led up to a call stands, as the call does.
type draft struct {
	flow.Discard
	total ledger.Counts // moves when a round is over
}

// follow takes each message, and returns what the consumer is to see of it, or nil.
func (d *draft) follow(m Msg) Msg {
	switch m := m.(type) {
	case flow.MessageStart:
		d.MessageIDs = append(d.MessageIDs, m.ID)
	case Delta:
		d.Bytes += len(m)
	case *Call:
		d.Discard = flow.Discard{}
	case Bill:
		if m.Total == d.total {
			return nil
		}
		d.Discard, d.total = flow.Discard{}, m.Total
	case Retry:
		broken := d.Discard
		d.Discard = flow.Discard{}
		return broken
	case flow.MessageEnd, flow.Stored:
	default:
		return nil
	}
	return m
}
