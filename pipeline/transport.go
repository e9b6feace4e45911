package pipeline

import (
	"context"
	"io"

	"github.com/codex-terra/terra/ledger"
)

// A Transport is a way to reach a model. It is safe for concurrent use.
type Transport interface {
	// Connect returns a new connection for a run, and the dialect that reads it. It
	// spends nothing. previous is nil, or the failure with Reconnect set that ended
	// the run's last connection.
	Connect(ctx context.Context, p *Policy, account Account, previous *Failure) (Connection, Dialect, *Failure)
}

// Connection is a run's link to a transport. Its methods are safe for concurrent use.
type Connection interface {
	// Peer names the other side in messages, as in "Codex".
	Peer() string

	// Frames carries batches of messages, [Begin] first, and is closed at the end of
	// them. It must be drained.
	Frames() <-chan []Msg

	// Encode returns a command in the form that Send takes. It does no I/O.
	Encode(Command) Packet
	// Send blocks until the packet is sent whole, or fails. One goroutine calls it.
	Send(Packet) error

	// CloseInput asks for the end, Kill forces it, and CloseOutput gives up on the
	// frames that are still to come. None of them waits.
	CloseInput()
	Kill()
	CloseOutput()
	// Exited is closed once the other side does no more for the run. It may be nil.
	Exited() <-chan struct{}

	// Close frees the connection. It returns the end of a process's standard error,
	// if that is the run's own, and what was wrong with its exit.
	Close() (stderr string, exit error)
}

// Packet is an encoded command.
type Packet struct {
	Command Command
	Line    []byte // the exact bytes that are written, for a transport of lines
}

// A Dialect turns a connection's frames into the neutral messages of this package.
// It does no I/O but logging, and serves one run from one goroutine.
type Dialect interface {
	// Subject says what a frame must name. It may fill in the frame's IDs, and it may
	// emit a failure.
	Subject(f *Frame, emit func(Msg)) Subject
	// Translate gets every message from the connection, and each frame once it is
	// known to be the run's own. A [Scope] that it emits can lead to further calls,
	// for the frames that were waiting, before emit returns.
	Translate(m Msg, emit func(Msg))
}

// Subject is what a frame is about. Whatever ID it does have must be the run's.
type Subject int

// The subjects.
const (
	AtOnce    Subject = iota // it needs no check, and does not wait behind other frames
	Ignored                  // it is dropped
	Anything                 // it needs no ID
	TheThread                // it must name the thread
	TheTurn                  // it must name the thread and the turn
	AnyTurn                  // it must name the thread, and may be about an earlier turn
)

// Account is a run's place in the books, with the caps and budgets that bind it.
type Account interface {
	// Report takes the bill so far, whenever that changes. It does not block.
	Report(ledger.Event)
	// Continue returns why no further request may be made, or nil. See [Checkpoint].
	Continue(ctx context.Context, answered bool) *Failure
	// Reserve holds money for a request. It may wait for other runs. Only a transport
	// that can limit output calls it.
	Reserve(ctx context.Context, need Need) (Allowance, *Failure)
	// AwaitCaller says whether the run is waiting for a reply from code that may start
	// another run without this one's context. It does not block.
	AwaitCaller(waiting bool)
	// Close takes the final bill of a run that started its turn.
	Close(ledger.Event)
}

// Need is what a request asks of an [Account].
type Need struct {
	InputTokens int64 // at most
	// MoreThan, unless zero, is an allowance that was too short for the response. The
	// request asks for all that can be had, which must be more.
	MoreThan int64
}

// Allowance is how much output a request may ask for.
type Allowance struct {
	OutputTokens int64 // zero means no limit
	// Short, if set, is the failure for a response that stops at that limit, because
	// a cap or a budget has set it.
	Short *Failure
}

// Read feeds r to a reader stage until r ends, for whatever reason, and sends what
// comes of it to frames. buf is the room for one read.
func Read(r io.Reader, buf []byte, reader Stage, frames chan<- []Msg) error {
	l := newLink(reader, frames)
	for {
		n, err := r.Read(buf)
		if n > 0 {
			l.pass(Bytes(buf[:n]))
		}
		if err != nil {
			l.pass(Bytes(nil))
			return err
		}
	}
}
