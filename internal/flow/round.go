package flow

// Stop says that the run has its result. The turn is to be interrupted once the
// provider has finished the round, and that is no failure.
type Stop struct {
	// Blind: there are no raw events, so nothing will say when that is.
	Blind bool
}

// Again stands in for the end of a turn that another is to follow, on the same
// thread and the same bill. If the run is stopping by then, it is the end after all.
type Again struct {
	Line []byte // the next turn/start
}

// Flows makes the type a [Msg].
func (Stop) Flows() {}

// Flows makes the type a [Msg].
func (Again) Flows() {}
