package pipeline

import (
	"io"

	"github.com/codex-terra/terra/internal/flow"
)

// Process is a Codex process.
type Process interface {
	io.ReadWriter // its standard output and input
	CloseInput()
	CloseOutput()
	Kill()
	Exited() <-chan struct{}
	Close() (stderr string, exit error)
}

// Connect returns the line to a whole process, whose output the reader turns
// from [Bytes] into frames. The first message on it is [Begin].
func Connect(p Process, reader Stage) flow.Line[Msg] {
	frames := make(chan []Msg)
	go read(p, newLink(reader, frames)) // whoever drains the frames has waited for it
	return processLine{p, frames}
}

type processLine struct {
	Process
	frames <-chan []Msg
}

func (l processLine) Frames() <-chan []Msg     { return l.frames }
func (processLine) Address(line []byte) []byte { return line }

// read feeds the first stage until the output ends, for whatever reason.
func read(r io.Reader, l *link) {
	defer close(l.out)
	l.pass(Begin{})
	buf := make([]byte, 64<<10)
	for {
		n, err := r.Read(buf)
		if n > 0 {
			l.pass(Bytes(buf[:n]))
		}
		if err != nil {
			l.pass(Bytes(nil))
			return
		}
	}
}
