package flow

// Msg is what travels down the chain: one of the messages of package pipeline, or
// one of those below.
type Msg interface{ Flows() }

// Announced says that a call is part of the provider's response in progress. Only
// raw events tell that: the call's request may come after the response has ended.
type Announced struct{ CallID string }

// Flows makes the type a [Msg].
func (Announced) Flows() {}

// Hold asks the final stage to keep the calls and replies that follow until the
// round in progress is billed.
type Hold struct{}

// Flows makes the type a [Msg].
func (Hold) Flows() {}
