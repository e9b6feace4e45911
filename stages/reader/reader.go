// Package reader is the stage that turns a connection's output into frames. It is
// Terra's own plumbing: applications use package terra.
package reader

import (
	"bytes"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/pipeline"
)

// Framing is the way in which a connection marks off its frames.
type Framing int

// The framings.
const (
	// JSONRPC is a JSON-RPC message on each line. Any other line is a failure, and so
	// is a last line without its end.
	JSONRPC Framing = iota
	// JSONLines is a JSON value on each line, which becomes a frame's Params unchecked.
	JSONLines
	// Events is server-sent events. An event's name becomes a frame's Method, and its
	// data becomes the Params unchecked.
	Events
)

// New returns a stage that takes [pipeline.Bytes] and emits a [pipeline.Frame] for each
// line or event. A line may end in CRLF, and blank lines make no frame. A frame over
// 8 MiB is a failure; reading goes on with the next.
func New(framing Framing) pipeline.Stage {
	r := new(reader)
	switch framing {
	case JSONRPC:
		r.framer = new(parser)
	case JSONLines:
		r.framer = new(values)
	case Events:
		r.framer = new(events)
	}
	return r.step
}

// A framer makes frames of lines, which it may keep.
type framer interface {
	// expect says that so many lines come next.
	expect(lines int)
	line(line []byte, emit func(pipeline.Msg))
	// skip says that a line was too long.
	skip()
	// end takes what follows the last line feed.
	end(rest []byte, emit func(pipeline.Msg))
}

type reader struct {
	framer framer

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
	case len(data) == 0:
		r.framer.end(r.take(nil), emit)
	}
	for len(data) > 0 {
		end := bytes.LastIndexByte(data, '\n')
		if end < 0 || r.size > 0 {
			data = r.piece(data, emit)
			continue
		}
		// Whole lines share one copy, so a short line costs no allocation of its own.
		lines := bytes.Clone(data[:end+1])
		r.framer.expect(bytes.Count(lines, []byte("\n")))
		for line := range bytes.Lines(lines) {
			r.line(line[:len(line)-1], emit)
		}
		data = data[end+1:]
	}
}

// piece takes what data has of a line that spans reads, and returns the rest.
func (r *reader) piece(data []byte, emit func(pipeline.Msg)) (rest []byte) {
	piece, rest, complete := bytes.Cut(data, []byte("\n"))
	r.size += len(piece)
	// One byte more may turn out to be the CR of a CRLF.
	if !r.skipping && r.size > pipeline.MaxFrame+1 {
		r.pieces = nil
		r.skipping = true
		r.refuse(emit)
	}
	switch {
	case r.skipping && complete:
		r.size = 0
		r.skipping = false
	case complete:
		r.line(r.take(piece), emit)
	case !r.skipping:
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
	r.pieces = nil
	r.size = 0
	if pieces == nil {
		return bytes.Clone(last)
	}
	return bytes.Join(append(pieces, last), nil)
}

func (r *reader) line(line []byte, emit func(pipeline.Msg)) {
	line = bytes.TrimSuffix(line, []byte("\r"))
	if len(line) > pipeline.MaxFrame {
		r.refuse(emit)
		return
	}
	r.framer.line(line, emit)
}

func (r *reader) refuse(emit func(pipeline.Msg)) {
	r.framer.skip()
	emit(tooLong())
}

func isBlank(line []byte) bool { return len(bytes.TrimLeft(line, " \t\r")) == 0 }

func tooLong() *pipeline.Failure {
	return pipeline.Failf(fault.MessageTooLarge, "a message of more than 8 MiB arrived")
}

// A slab hands out frames that were allocated together.
type slab []pipeline.Frame

func (s *slab) expect(frames int) { *s = make(slab, min(frames, 1024)) }

func (s *slab) frame() *pipeline.Frame {
	if len(*s) == 0 {
		return new(pipeline.Frame)
	}
	f := &(*s)[0]
	*s = (*s)[1:]
	return f
}
