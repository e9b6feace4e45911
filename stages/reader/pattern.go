package reader

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/pipeline"
)

// patternLimit keeps a pattern from pinning a long line.
const patternLimit = 4 << 10

// A pattern is a valid notification with a gap for the value of its "delta". The
// deltas of one message differ in little else, so for the next line it is often
// enough to compare the two ends and check the gap.
type pattern struct {
	before, after []byte
	params, trail int // how much of the line comes before and after the parameters

	method, threadID, turnID string
}

// learn keeps the pattern of a line that has become f, if it has one.
func (p *parser) learn(f *pipeline.Frame) {
	if p.found.before != nil && f.ID == nil && f.Result == nil && f.Error == nil && f.Size <= patternLimit {
		p.pattern = p.found
		p.pattern.method = f.Method
		p.pattern.threadID = f.ThreadID
		p.pattern.turnID = f.TurnID
	}
}

// fill sets f to the frame of line, if line fits the pattern.
func (p *pattern) fill(f *pipeline.Frame, line []byte) (fits bool) {
	rest, begins := bytes.CutPrefix(line, p.before)
	gap, ends := bytes.CutSuffix(rest, p.after)
	if p.before == nil || !begins || !ends || !isString(gap) {
		return false
	}
	f.Method = p.method
	f.ThreadID = p.threadID
	f.TurnID = p.turnID
	f.Params = line[p.params : len(line)-p.trail]
	f.Size = len(line)
	return true
}

func isString(v jsontext.Value) bool { return len(v) > 0 && v[0] == '"' && v.IsValid() }
