package pipeline

// draft is the text of the response in progress, which a retry would say again.
// Text that led up to a call stands, as the call does.
type draft struct {
	text   Discard
	rounds int // that have been billed
}

// follow takes each message, and returns what the consumer is to see of it, or nil.
func (d *draft) follow(m Msg) Msg {
	switch event := m.(type) {
	case MessageStart:
		d.text.MessageIDs = append(d.text.MessageIDs, event.ID)
		return m
	case Delta:
		d.text.Bytes += len(event)
		return m
	case MessageEnd, Discard:
		return m
	case *Call:
		d.text = Discard{}
		if event.RequestID != nil {
			return m
		}
	case Bill:
		if len(event.Rounds) > d.rounds {
			d.text = Discard{}
			d.rounds = len(event.Rounds)
			return m
		}
	case RequestFailed:
		if event.Retried {
			broken := d.text
			d.text = Discard{}
			return broken
		}
	}
	return nil
}
