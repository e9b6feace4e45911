package reader

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/pipeline"
)

// values is the framer of [JSONLines].
type values struct{ slab }

func (v *values) line(line []byte, emit func(pipeline.Msg)) {
	if isBlank(line) {
		return
	}
	f := v.frame()
	f.Params = line
	f.Size = len(line)
	emit(f)
}

func (*values) skip() {}

// end drops a line that was cut off. The dialect finds that its response has no end.
func (v *values) end(rest []byte, emit func(pipeline.Msg)) {
	if len(rest) > 0 && jsontext.Value(rest).IsValid() {
		v.line(rest, emit)
	}
}

// events is the framer of [Events].
type events struct {
	slab
	latest string // the latest name, which the deltas of a message share

	name     string
	data     []byte
	skipping bool // the event is too long, and has been reported
}

// expect counts on a name, data and a blank line for each event.
func (e *events) expect(lines int) { e.slab.expect(lines / 3) }

func (e *events) line(line []byte, emit func(pipeline.Msg)) {
	if len(line) == 0 {
		e.dispatch(emit)
		return
	}
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(field) {
	case "event":
		if string(value) != e.latest {
			e.latest = string(value)
		}
		e.name = e.latest
	case "data":
		e.add(value, emit)
	}
}

func (e *events) add(value []byte, emit func(pipeline.Msg)) {
	if e.skipping {
		return
	}
	switch {
	case e.data == nil:
		e.data = slices.Clip(value) // so that a further line is not appended in place
	case len(e.data)+len(value) >= pipeline.MaxFrame:
		e.skip()
		emit(tooLong())
	default:
		e.data = append(e.data, '\n')
		e.data = append(e.data, value...)
	}
}

func (e *events) dispatch(emit func(pipeline.Msg)) {
	if len(e.data) > 0 {
		f := e.frame()
		f.Method = e.name
		f.Params = e.data
		f.Size = len(e.data)
		emit(f)
	}
	e.name = ""
	e.data = nil
	e.skipping = false
}

func (e *events) skip() {
	e.data = nil
	e.skipping = true
}

// end takes a last event that lacks only its blank line, since that one has the usage.
func (e *events) end(rest []byte, emit func(pipeline.Msg)) {
	if len(rest) > 0 {
		e.line(rest, emit)
	}
	if len(e.data) > 0 && jsontext.Value(e.data).IsValid() {
		e.dispatch(emit)
	}
}
