// Package reader is the stage that turns Codex's output into frames. It is Terra's
// own plumbing: applications use package terra.
package reader

import (
	"bytes"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/pipeline"
)

// New returns a stage that takes [pipeline.Bytes] and emits a [pipeline.Frame]
// for each line. A line may end in CRLF, and blank lines are skipped. A line
// that is not a message, or is over 8 MiB, is a failure; reading goes on with
// the next.
func New() pipeline.Stage {
	return new(reader).step
}

type reader struct {
	parser parser

	// The line so far. Its pieces are joined once, at its end: growing one
	// buffer would allocate several times the line's size.
	pieces   [][]byte
	size     int
	skipping bool // the line is too long, and has been reported
}

func (r *reader) step(m pipeline.Msg, emit func(pipeline.Msg)) {
	data, ok := m.(pipeline.Bytes)
	switch {
	case !ok:
		emit(m)
	case len(data) == 0 && !isBlank(r.take(nil)):
		emit(pipeline.Failf(fault.ProcessFailed, "the output of Codex ended in the middle of a line"))
	}
	for len(data) > 0 {
		if end := bytes.LastIndexByte(data, '\n'); end >= 0 && r.size == 0 {
			// Whole lines share one copy, so a short line costs no allocation of its own.
			lines := bytes.Clone(data[:end+1])
			r.parser.expect(bytes.Count(lines, []byte("\n")))
			for line := range bytes.Lines(lines) {
				r.line(line[:len(line)-1], emit)
			}
			data = data[end+1:]
		} else {
			data = r.piece(data, emit)
		}
	}
}

// piece takes what data has of a line that spans reads, and returns the rest.
func (r *reader) piece(data []byte, emit func(pipeline.Msg)) (rest []byte) {
	piece, rest, complete := bytes.Cut(data, []byte("\n"))
	r.size += len(piece)
	// One byte more may turn out to be the CR of a CRLF.
	if !r.skipping && r.size > codex.MaxLine+1 {
		r.pieces, r.skipping = nil, true
		emit(tooLong())
	}
	switch {
	case r.skipping && complete:
		r.size, r.skipping = 0, false
	case r.skipping:
	case complete:
		r.line(r.take(piece), emit)
	default:
		r.keep(piece)
	}
	return rest
}

// keep adds to the line. Small pieces share a buffer, so that a line that comes
// a byte at a time costs no more than one that comes whole.
func (r *reader) keep(piece []byte) {
	if last := len(r.pieces) - 1; last >= 0 && len(r.pieces[last])+len(piece) <= 4<<10 {
		r.pieces[last] = append(r.pieces[last], piece...)
	} else {
		r.pieces = append(r.pieces, bytes.Clone(piece))
	}
}

// take returns the line that ends with last, in memory of its own.
func (r *reader) take(last []byte) []byte {
	pieces := r.pieces
	r.pieces, r.size = nil, 0
	if pieces == nil {
		return bytes.Clone(last)
	}
	return bytes.Join(append(pieces, last), nil)
}

func (r *reader) line(line []byte, emit func(pipeline.Msg)) {
	line = bytes.TrimSuffix(line, []byte("\r"))
	switch {
	case len(line) > codex.MaxLine:
		emit(tooLong())
	case !isBlank(line):
		emit(r.parser.parse(line))
	}
}

func isBlank(line []byte) bool { return len(bytes.TrimLeft(line, " \t\r")) == 0 }

func tooLong() *pipeline.Failure {
	return pipeline.Failf(fault.MessageTooLarge, "Codex wrote a line of more than 8 MiB")
}
