// Package scope is the stage that lets through only the frames of the run's own
// thread and turn, and has the transport's dialect translate them. It is Terra's own
// plumbing: applications use package terra.
package scope

import (
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/pipeline"
)

const (
	// heldLimit caps the frames that wait for an ID. Codex echoes the input up
	// to three times, and each echo may be nearly a whole frame.
	heldLimit = 4 * pipeline.MaxFrame
	// heldOverhead is what a held frame costs beyond its bytes.
	heldOverhead = 256
)

// New returns the stage. It learns the run's IDs from the [pipeline.Scope] messages
// of the dialect. It holds a frame that arrives before the IDs that it names, and then
// checks and translates each frame once, in wire order.
func New(p *pipeline.Policy, dialect pipeline.Dialect) pipeline.Stage {
	s := &scope{policy: p, dialect: dialect}
	s.translated = s.pass
	return s.step
}

type scope struct {
	policy     *pipeline.Policy
	dialect    pipeline.Dialect
	emit       func(pipeline.Msg)
	translated func(pipeline.Msg) // s.pass, made once

	known    pipeline.Scope
	held     []heldFrame
	heldSize int
}

type heldFrame struct {
	*pipeline.Frame
	subject pipeline.Subject
}

func (s *scope) step(m pipeline.Msg, emit func(pipeline.Msg)) {
	s.emit = emit
	f, isFrame := m.(*pipeline.Frame)
	if !isFrame {
		s.dialect.Translate(m, s.translated)
		return
	}
	subject := s.dialect.Subject(f, emit)
	if subject == pipeline.Ignored {
		return
	}
	switch {
	case subject == pipeline.AtOnce:
		s.dialect.Translate(f, s.translated)
	case len(s.held) == 0 && s.resolved(f):
		s.check(f, subject)
	case s.heldSize+f.Size+heldOverhead > heldLimit:
		emit(pipeline.Failf(fault.MessageTooLarge, "more than %d MiB of events came before the turn had an ID", heldLimit>>20))
	default:
		s.held = append(s.held, heldFrame{f, subject})
		s.heldSize += f.Size + heldOverhead
	}
}

// pass takes what the dialect emits.
func (s *scope) pass(m pipeline.Msg) {
	s.emit(m)
	switch m := m.(type) {
	case pipeline.Scope:
		s.known = m
		s.release()
	case pipeline.End:
		if s.policy.MayTurnAgain() {
			s.known.TurnID = "" // the frames of a repair wait for its ID
		}
	}
}

func (s *scope) resolved(f *pipeline.Frame) bool {
	return (f.ThreadID == "" || s.known.ThreadID != "") && (f.TurnID == "" || s.known.TurnID != "")
}

// release checks the held frames, up to the first that still lacks an ID.
func (s *scope) release() {
	for len(s.held) > 0 && s.resolved(s.held[0].Frame) {
		first := s.held[0]
		s.held[0] = heldFrame{}
		s.held = s.held[1:]
		s.heldSize -= first.Size + heldOverhead
		s.check(first.Frame, first.subject)
	}
}

func (s *scope) check(f *pipeline.Frame, subject pipeline.Subject) {
	threadFits := f.ThreadID == s.known.ThreadID
	if f.ThreadID == "" {
		threadFits = subject == pipeline.Anything
	}
	turnFits := f.TurnID == s.known.TurnID || subject == pipeline.AnyTurn
	if f.TurnID == "" {
		turnFits = subject == pipeline.Anything || subject == pipeline.TheThread
	}
	switch {
	case !threadFits:
		s.emit(pipeline.Failf(fault.OutOfScope, "%s names thread %.80q, not this run's", f.Method, f.ThreadID))
	case !turnFits:
		s.emit(pipeline.Failf(fault.OutOfScope, "%s names turn %.80q, not this run's", f.Method, f.TurnID))
	default:
		s.dialect.Translate(f, s.translated)
	}
}
