package scope

import (
	"strconv"
	"strings"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/pipeline"
)

func (s *scope) begin() {
	if s.server.Greeted {
		s.inspect()
	} else {
		s.request(codex.InitializeID, codex.Initialize())
	}
}

func (s *scope) request(id codex.RequestID, line []byte) {
	s.awaited[id] = true
	s.emit(pipeline.Write{Line: line, StartsTurn: id == codex.TurnID})
}

func (s *scope) response(f *pipeline.Frame) {
	n, _ := strconv.Atoi(string(f.ID))
	id := codex.RequestID(n)
	// The response to turn/interrupt lands here too. By then there is a verdict.
	if !s.awaited[id] {
		s.failf(fault.OutOfScope, "a response has the ID %.40q, which no open request has", f.ID)
		return
	}
	if f.Error != nil && string(f.Error) != "null" {
		s.refused(id, f.Error)
		return
	}
	switch id {
	case codex.ConfigID, codex.RequirementsID, codex.SkillsID, codex.DefaultsID, codex.LoginID:
		s.inspected(id, f.Result)
		return
	}
	delete(s.awaited, id)

	switch id {
	case codex.InitializeID:
		s.initialized(f.Result)
	case codex.ThreadID:
		s.threadOpened(f.Result)
	case codex.FeaturesID:
		s.featuresListed(f.Result)
	case codex.LimitsID:
		s.limitsRead(f.Result)
	case codex.TurnsID:
		s.turnListed(f.Result)
	case codex.RevertID:
		s.listTurn("")
	case codex.TurnID:
		s.turnStarted(f.Result)
	}
}

// refused leaves the request open unless the run can do without its answer, so the
// handshake goes no further.
func (s *scope) refused(id codex.RequestID, body []byte) {
	var e struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}
	if !s.decode("error response", body, &e) {
		return
	}
	resuming := id == codex.ThreadID && s.Resumed()
	switch reason, cause := codex.Diagnose(e.Message); {
	case id == codex.LoginID:
		s.inspected(id, nil)
	case id == codex.LimitsID: // an API key has none
		s.known.Found.LoginDead = reason == fault.Unauthorized || strings.Contains(e.Message, "401 Unauthorized")
		s.limitsRead(nil)
	case id == codex.TurnsID: // at worst, the model gets a message twice
		s.startTurn(false)
	case id == codex.RevertID:
		s.failf(fault.ContextExceeded, "the thread has overflowed the context, and Codex cannot take that turn back; start a new one")
	case reason != "":
		s.failf(reason, "%s", cause)
	case id == codex.ConfigID, id == codex.RequirementsID: // the message can quote the user's configuration
		s.failf(fault.RequestRefused, "Codex could not read its configuration (code %d)", e.Code)
	case id == codex.ThreadID && (strings.Contains(e.Message, "active writer") || strings.Contains(e.Message, "resume running thread")):
		s.failf(fault.ThreadInUse, "another process is using the thread")
	case resuming && (strings.Contains(e.Message, "no rollout found") || strings.Contains(e.Message, "invalid session id") ||
		strings.Contains(e.Message, "invalid thread id")):
		s.failf(fault.ThreadNotFound, "this Codex home has no such thread; an ephemeral thread cannot be resumed")
	default:
		s.failf(fault.RequestRefused, "Codex refused a request: %.500s (code %d)", e.Message, e.Code)
	}
}

// explain blames the executable for a line that comes before Codex's first. That
// is the work of a wrapper, such as a version manager's.
func (s *scope) explain(failure *pipeline.Failure) *pipeline.Failure {
	if failure.Reason == fault.MalformedMessage && !s.server.Greeted {
		failure.Cause = codex.ErrNoise
		failure.Message = codex.ErrNoise.Error() + "; a wrapper must keep its own messages to standard error"
	}
	return failure
}

func (s *scope) initialized(result []byte) {
	var r struct {
		UserAgent string `json:"userAgent"`
	}
	if !s.decode("initialize response", result, &r) {
		return
	}
	s.server.Greeted, s.server.UserAgent = true, r.UserAgent
	s.emit(pipeline.Write{Line: codex.Initialized()})
	s.learn()
	s.inspect()
}

func (s *scope) threadOpened(result []byte) {
	var r struct {
		identified
		Model            string   `json:"model"`
		InstructionFiles []string `json:"instructionSources"`
		Latest           turnPage `json:"initialTurnsPage"`
	}
	switch {
	case !s.decode("thread response", result, &r):
		return
	case r.Thread.ID == "":
		s.failf(fault.MalformedMessage, "the thread response has no thread ID")
		return
	case s.Thread.ResumeID != "" && !strings.EqualFold(r.Thread.ID, s.Thread.ResumeID):
		s.failf(fault.OutOfScope, "Codex resumed thread %.80q, not the one asked for", r.Thread.ID)
		return
	case r.Model != "" && r.Model != s.Thread.Model:
		s.failf(fault.Rerouted, "Codex opened the thread on %.80q, not on %q", r.Model, s.Thread.Model)
		return
	}
	s.known.ThreadID, s.known.InstructionFiles = r.Thread.ID, r.InstructionFiles
	s.emit(s.known)
	if len(r.InstructionFiles) > 0 {
		s.Log.Warn("terra: Codex adds instruction files to the prompt; use a dedicated Codex home", "files", r.InstructionFiles)
	}
	s.Log.Debug("terra: thread open", "thread", r.Thread.ID)

	if s.Resumed() {
		s.past = past{len(r.Latest.unfinished()) > 0, r.Latest.overflow()}
		s.emit(flow.Stored{Path: r.Thread.Path})
	}

	// Held frames go first: if one is a failure, no turn is paid for.
	s.release()
	if s.verify {
		s.request(codex.FeaturesID, codex.ListFeatures(r.Thread.ID))
	} else {
		s.lockedDown()
	}
}

// lockedDown goes on with a thread that is safe to use.
func (s *scope) lockedDown() {
	if s.Until == flow.ThreadOpen {
		s.known.Found.LockedDown = true
		s.emit(s.known)
		s.request(codex.LimitsID, codex.ReadLimits())
	} else {
		s.recall()
	}
}

func (s *scope) turnStarted(result []byte) {
	var r identified
	switch {
	case !s.decode("turn/start response", result, &r):
	case r.Turn.ID == "":
		s.failf(fault.MalformedMessage, "the turn/start response has no turn ID")
	default:
		s.known.TurnID = r.Turn.ID
		s.emit(s.known)
		s.Log.Debug("terra: turn started", "thread", s.known.ThreadID, "turn", r.Turn.ID)
		s.release()
	}
}
