package reader

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/pipeline"
)

var errShape = errors.New("not the shape of a message")

// parser is the framer of [JSONRPC]. It checks a line and finds its parts in one
// pass, without copying them. Most lines are deltas, which nothing else parses again.
type parser struct {
	slab
	source []byte       // the line that is being parsed
	buf    bytes.Buffer // a Decoder reads a Buffer in place
	dec    jsontext.Decoder

	// The latest values. They rarely change, and reuse saves the allocations.
	method, threadID, turnID string

	found   pattern // of source
	pattern pattern // of the latest delta
}

func (p *parser) line(line []byte, emit func(pipeline.Msg)) {
	if !isBlank(line) {
		emit(p.parse(line))
	}
}

func (*parser) skip() {}

func (*parser) end(rest []byte, emit func(pipeline.Msg)) {
	if !isBlank(rest) {
		emit(pipeline.Failf(fault.ProcessFailed, "the output of Codex ended in the middle of a line"))
	}
}

// parse returns a frame that refers to line, or a failure.
func (p *parser) parse(line []byte) pipeline.Msg {
	f := p.frame()
	if p.pattern.fill(f, line) {
		return f
	}
	f.Size = len(line)
	p.source = line
	p.buf = *bytes.NewBuffer(line)
	p.found = pattern{}
	p.dec.Reset(&p.buf)
	err := p.object(func(name []byte) error { return p.member(f, name) })
	if err == nil && p.atEnd() && (f.Method != "" || f.ID != nil) {
		p.learn(f)
		return f
	}
	// The line is not quoted: it may hold the user's configuration or text.
	return pipeline.Failf(fault.MalformedMessage, "Codex wrote a line of %d bytes that is not a JSON-RPC message", len(line))
}

func (p *parser) atEnd() bool {
	_, err := p.dec.ReadToken()
	return errors.Is(err, io.EOF)
}

func (p *parser) member(f *pipeline.Frame, name []byte) (err error) {
	switch string(name) {
	case "id":
		f.ID, err = p.value()
	case "result":
		f.Result, err = p.value()
	case "error":
		f.Error, err = p.value()
	case "method":
		f.Method, err = p.text(&p.method)
	case "params":
		if p.dec.PeekKind() != '{' {
			return p.dec.SkipValue()
		}
		start := p.dec.InputOffset()
		err = p.object(func(name []byte) error { return p.param(f, name) })
		f.Params = bytes.TrimLeft(p.source[start:p.dec.InputOffset()], ": \t\r")
		p.found.params = int(p.dec.InputOffset()) - len(f.Params)
		p.found.trail = len(p.source) - int(p.dec.InputOffset())
	default:
		err = p.dec.SkipValue()
	}
	return err
}

func (p *parser) param(f *pipeline.Frame, name []byte) (err error) {
	switch string(name) {
	case "threadId":
		f.ThreadID, err = p.text(&p.threadID)
	case "turnId":
		f.TurnID, err = p.text(&p.turnID)
	case "delta":
		var v []byte
		v, err = p.value()
		end := int(p.dec.InputOffset())
		p.found.before = p.source[:end-len(v)]
		p.found.after = p.source[end:]
	default:
		_, err = p.dec.ReadValue()
	}
	return err
}

// object calls member for each name of an object; member reads the value.
func (p *parser) object(member func(name []byte) error) error {
	if open, err := p.dec.ReadToken(); err != nil || open.Kind() != '{' {
		return errShape
	}
	for p.dec.PeekKind() == '"' {
		name, err := p.value()
		if err != nil {
			return err
		}
		if err := member(unquote(name)); err != nil {
			return err
		}
	}
	_, err := p.dec.ReadToken()
	return err
}

// value returns the next value as a part of the line.
func (p *parser) value() ([]byte, error) {
	v, err := p.dec.ReadValue()
	if err != nil {
		return nil, err
	}
	end := int(p.dec.InputOffset())
	return p.source[end-len(v) : end : end], nil
}

// text reads a string, or null as the empty string.
func (p *parser) text(latest *string) (string, error) {
	v, err := p.value()
	switch {
	case err != nil || v[0] == 'n':
		return "", err
	case v[0] != '"':
		return "", errShape
	}
	if s := unquote(v); string(s) != *latest {
		*latest = string(s)
	}
	return *latest, nil
}

// unquote returns the text of a valid JSON string.
func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted)
	return text
}
