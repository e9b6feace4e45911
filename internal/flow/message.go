package flow

// MessageStart begins an assistant message.
type MessageStart struct{ ID, Phase string }

// MessageEnd ends one.
type MessageEnd struct{ ID, Phase, Text string }

// Discard names the messages of a response that broke off, and says how many bytes
// of deltas they had.
type Discard struct {
	MessageIDs []string
	Bytes      int
}

// Echoed says that Codex has taken the reply to a call.
type Echoed struct{}

// Stored is the file in which Codex keeps a resumed thread.
type Stored struct{ Path string }

// Flows makes the type a [Msg].
func (MessageStart) Flows() {}

// Flows makes the type a [Msg].
func (MessageEnd) Flows() {}

// Flows makes the type a [Msg].
func (Discard) Flows() {}

// Flows makes the type a [Msg].
func (Echoed) Flows() {}

// Flows makes the type a [Msg].
func (Stored) Flows() {}
