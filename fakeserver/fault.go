package fakeserver

// Fault is a misbehaviour of the app-server, at a line that it is about to send.
type Fault struct {
	// At is the method of a notification or request, or the method that a response
	// answers. Empty matches every line. "exit" is the moment standard input ends.
	At string
	// Skip is how many matching lines pass first.
	Skip int

	Action Action
	// Text is what the action writes. "$THREAD" and "$TURN" stand for the IDs, and "$ID"
	// for that of the line, if it is a request or a response.
	Text string
	// Times repeats an Insert. Zero means once.
	Times int
}

// Action is what a [Fault] does.
type Action int

// The actions.
const (
	Crash    Action = iota // write Text to standard error, and exit with status 1
	Cut                    // write half of the line, and exit with status 1
	Freeze                 // write Text as a line, if any; then never read, write or exit
	Insert                 // write Text as a line, then go on
	Replace                // write Text as a line instead; empty Text drops the line
	Postpone               // hold the line back until the server next waits for the client
	Pause                  // wait for a second, then go on
)
