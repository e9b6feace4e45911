package terra

import (
	"encoding/json"

	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

// Phase is what the model means an assistant message to be. It is empty if the model
// does not say; take that as an answer.
type Phase string

// The phases.
const (
	PhaseCommentary    Phase = "commentary"     // a remark on the work in progress
	PhasePartialAnswer Phase = "partial_answer" // a part of the answer, with more to come
	PhaseFinalAnswer   Phase = "final_answer"
)

// MessageStart begins an assistant message. Each [TextDelta] belongs to the latest.
type MessageStart struct {
	ID    string
	Phase Phase
}

// MessageEnd ends an assistant message, and has its whole text. A message that breaks
// off has none.
type MessageEnd struct {
	ID    string
	Phase Phase
	Text  string
}

// Retry says that the provider's response broke off, and is being asked for again.
// Take what that response said off the screen, except what led up to a call.
type Retry struct {
	MessageIDs []string // the messages to discard, whole or not
	Bytes      int      // how much of the latest [TextDelta] text is theirs
}

// FunctionCall is the model's call of a [Function]. As an event, it comes before the
// function runs.
type FunctionCall struct {
	ID, Name  string
	Arguments json.RawMessage // a string, if what the model wrote is not JSON
}

// FunctionResult is the end of the [FunctionCall] with the same ID.
type FunctionResult struct {
	ID, Name  string
	Text      string // what the model is told
	Failed    bool
	Suspended bool // the call has no result yet; see [ErrSuspend]

	// Err is the function's error or panic. The model is not told of it, and it is left
	// out of JSON, so that an event can be sent to a browser.
	Err error `json:"-"`
}

// Cost is what a reply has used so far. One follows each round that reports usage.
type Cost struct {
	Rounds int
	Usage  ledger.Usage
}

func (MessageStart) turnEvent()   {}
func (MessageEnd) turnEvent()     {}
func (Retry) turnEvent()          {}
func (FunctionCall) turnEvent()   {}
func (FunctionResult) turnEvent() {}
func (Cost) turnEvent()           {}

// textEvent returns the event for a message about the assistant's text, or nil.
func textEvent(m pipeline.Msg) TurnEvent {
	switch m := m.(type) {
	case pipeline.Delta:
		return TextDelta{Text: string(m)}
	case pipeline.MessageStart:
		return MessageStart{m.ID, Phase(m.Phase)}
	case pipeline.MessageEnd:
		return MessageEnd{m.ID, Phase(m.Phase), m.Text}
	case pipeline.Discard:
		return Retry(m)
	}
	return nil
}
