// Package scope is the stage that opens the thread and the turn, and lets
// through only what belongs to them. It is Terra's own plumbing: applications use
// package terra.
package scope

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/lockdown"
	"github.com/codex-terra/terra/pipeline"
)

const (
	// heldLimit caps the frames that wait for an ID. Codex echoes the input up
	// to three times, and each echo may be nearly a whole line.
	heldLimit = 4 * codex.MaxLine
	// heldOverhead is what a held frame costs beyond its line.
	heldOverhead = 256
)

// For returns a stage that answers [pipeline.Begin] and each response with the
// next request of the handshake. It holds frames that arrive before the IDs
// they name, then checks and translates each once, in wire order. Frames about
// calls and usage pass on as they are.
//
// If the server is not greeted yet, the stage greets it and fills it in.
func For(p *flow.Policy, server *codex.Server) pipeline.Stage {
	offered := func(name string) bool {
		return p.Resumed() || slices.ContainsFunc(p.Thread.Tools, func(t codex.Tool) bool { return t.Name == name })
	}
	return (&scope{Policy: p, server: server, awaited: map[codex.RequestID]bool{}, watch: lockdown.Watch{Offered: offered}}).step
}

type scope struct {
	*flow.Policy
	server *codex.Server
	emit   func(pipeline.Msg)

	known   pipeline.Scope
	awaited map[codex.RequestID]bool
	survey  lockdown.Survey
	verify  bool // ask for the features of the open thread
	watch   lockdown.Watch
	past    past

	held     []*pipeline.Frame
	heldSize int

	resetsAt time.Time // when the exhausted usage limit, if any, resets
}

func (s *scope) step(m pipeline.Msg, emit func(pipeline.Msg)) {
	s.emit = emit
	switch m := m.(type) {
	case pipeline.Begin:
		s.begin()
	case *pipeline.Frame:
		if m.Method == "" {
			s.response(m)
		} else {
			s.event(m)
		}
	case *pipeline.Failure:
		emit(s.explain(m))
	default:
		emit(m)
	}
}

// event takes a notification or a request. Whether its method is expected
// needs no ID, so that is decided at once.
func (s *scope) event(f *pipeline.Frame) {
	rule, listed := methods[f.Method]
	switch {
	case (f.ID != nil) != (f.Method == codex.ToolCall):
		s.failf(fault.ForbiddenEvent, "unexpected request from Codex: %.80q", f.Method)
	case !listed && s.Tolerant:
		s.Log.Warn("terra: ignored an unknown event", "method", f.Method[:min(80, len(f.Method))])
	case !listed:
		s.failf(fault.UnknownEvent, "unknown event %.80q; if this Codex is newer than %s, Config.AllowUnknownEvents lets such events pass",
			f.Method, codex.NewestTested)
	case f.Method == "thread/reverted" && s.past.overflow != "": // at this run's request
	case rule.forbidden:
		s.failf(fault.ForbiddenEvent, "Codex sent %q, which a locked-down run never causes", f.Method)
	case !s.address(f):
	case len(s.held) == 0 && s.resolved(f):
		s.check(f, rule)
	case s.heldSize+f.Size+heldOverhead > heldLimit:
		s.failf(fault.MessageTooLarge, "Codex sent more than %d MiB of events before it named the turn", heldLimit>>20)
	default:
		s.held = append(s.held, f)
		s.heldSize += f.Size + heldOverhead
	}
}

// address fills in an ID that the frame keeps one level down.
func (s *scope) address(f *pipeline.Frame) (ok bool) {
	if f.Method != "thread/started" && f.Method != "turn/started" && f.Method != "turn/completed" {
		return true
	}
	var p identified
	if !s.decode(f.Method, f.Params, &p) {
		return false
	}
	if f.Method == "thread/started" {
		f.ThreadID = p.Thread.ID
	} else {
		f.TurnID = p.Turn.ID
	}
	return true
}

// identified is a message that describes a thread or a turn.
type identified struct {
	Thread struct {
		ID   string `json:"id"`
		Path string `json:"path"`
	} `json:"thread"`
	Turn struct {
		ID string `json:"id"`
	} `json:"turn"`
}

func (s *scope) resolved(f *pipeline.Frame) bool {
	return (f.ThreadID == "" || s.known.ThreadID != "") && (f.TurnID == "" || s.known.TurnID != "")
}

// release checks the held frames up to the first that still lacks an ID.
func (s *scope) release() {
	for len(s.held) > 0 && s.resolved(s.held[0]) {
		f := s.held[0]
		s.held[0], s.held = nil, s.held[1:]
		s.heldSize -= f.Size + heldOverhead
		s.check(f, methods[f.Method])
	}
}

func (s *scope) check(f *pipeline.Frame, rule rule) {
	otherThread := f.ThreadID != s.known.ThreadID && (f.ThreadID != "" || rule.about != anything)
	otherTurn := f.TurnID != s.known.TurnID && f.TurnID != ""
	switch {
	case otherThread, rule.about != anything && f.ThreadID == "":
		s.failf(fault.OutOfScope, "%s names thread %.80q, not this run's", f.Method, f.ThreadID)
	case otherTurn && f.Method == codex.TokenUsage && s.Resumed():
		if s.past.overflow == "" { // after which the counts are nonsense
			s.emit(pipeline.Replay{Params: f.Params})
		}
	case otherTurn, rule.about == theTurn && f.TurnID == "":
		s.failf(fault.OutOfScope, "%s names turn %.80q, not this run's", f.Method, f.TurnID)
	case rule.handle != nil:
		rule.handle(s, f)
	}
}

// decode reports a failure that quotes nothing, since data may be private.
func (s *scope) decode(what string, data []byte, into any) (ok bool) {
	if json.Unmarshal(data, into) != nil {
		s.failf(fault.MalformedMessage, "malformed %s from Codex", what)
		return false
	}
	return true
}

func (s *scope) failf(reason fault.Reason, format string, args ...any) {
	s.emit(pipeline.Failf(reason, format, args...))
}
