package flow

import "github.com/codex-terra/terra/ledger"

// Line is a run's connection to Codex: a process of its own, or its share of one.
// The methods are safe for concurrent use. M is pipeline.Msg.
type Line[M Msg] interface {
	// Frames carries what Codex says to the run, in batches, and is closed at the
	// end of it. It must be drained.
	Frames() <-chan []M

	// Address returns a line as it must be written on this connection.
	Address(line []byte) []byte
	// Write blocks until the line is written whole, or fails.
	Write(line []byte) (int, error)

	// CloseInput asks for the end, Kill forces it, and CloseOutput gives up on the
	// frames that are still to come. None of them waits.
	CloseInput()
	Kill()
	CloseOutput()
	Exited() <-chan struct{}

	// Close frees the line. It returns the end of the process's standard error, if
	// that is the run's own, and what was wrong with its exit.
	Close() (stderr string, exit error)
}

// Entry is a run's place in the books.
type Entry interface {
	// Report takes the bill so far, whenever its rounds change. It must not block.
	Report(ledger.Event)
	// Close takes the final bill of a run that started its turn. It is called at
	// most once, when Codex is done with the run.
	Close(ledger.Event)
}
