package scope

import (
	"maps"
	"slices"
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
	delete(s.awaited, id)

	switch id {
	case codex.InitializeID:
		s.initialized(f.Result)
	case codex.ConfigID:
		s.configRead(f.Result)
	case codex.SkillsID:
		s.skillsListed(f.Result)
	case codex.ThreadID:
		s.threadOpened(f.Result)
	case codex.TurnID:
		s.turnStarted(f.Result)
	}
}

func (s *scope) refused(id codex.RequestID, body []byte) {
	var e struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}
	resuming := id == codex.ThreadID && s.Resumed()
	switch {
	case !s.decode("error response", body, &e):
	case id == codex.ConfigID: // its message can quote the user's configuration
		s.failf(fault.RequestRefused, "Codex could not read its configuration (code %d)", e.Code)
	case resuming && strings.Contains(e.Message, "active writer"):
		s.failf(fault.ThreadInUse, "another process is using the thread")
	case resuming && (strings.Contains(e.Message, "no rollout found") || strings.Contains(e.Message, "invalid session id") ||
		strings.Contains(e.Message, "invalid thread id")):
		s.failf(fault.ThreadNotFound, "this Codex home has no such thread; an ephemeral thread cannot be resumed")
	default:
		s.failf(fault.RequestRefused, "Codex refused a request: %.500s (code %d)", e.Message, e.Code)
	}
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
	if s.Until == flow.Greeted {
		s.emit(pipeline.End{})
	} else {
		s.inspect()
	}
}

// inspect asks what the next thread would inherit. Codex reads its configuration
// again for each one.
func (s *scope) inspect() {
	s.known.UserAgent = s.server.UserAgent
	s.emit(s.known)
	s.request(codex.ConfigID, codex.ReadConfig(s.server.Dir))
	s.request(codex.SkillsID, codex.ListSkills(s.server.Dir))
}

func (s *scope) configRead(result []byte) {
	var r struct {
		Config struct {
			MCPServers       map[string]struct{} `json:"mcp_servers"`
			Instructions     *string             `json:"instructions"`
			InstructionsFile *string             `json:"model_instructions_file"`
		} `json:"config"`
	}
	if !s.decode("config/read response", result, &r) {
		return
	}
	// A new thread's instructions outrank these. A resumed one's do not, and no
	// setting takes them away.
	s.known.OwnInstructions = r.Config.Instructions != nil || r.Config.InstructionsFile != nil
	if s.known.OwnInstructions && s.Resumed() {
		s.failf(fault.InvalidConfig, `Codex's config.toml sets "instructions" or "model_instructions_file", `+
			"which would replace the instructions of a resumed thread; remove the setting, or use a dedicated Codex home")
	}
	s.inherited.MCPServers = slices.Collect(maps.Keys(r.Config.MCPServers))
	s.openThread()
}

func (s *scope) skillsListed(result []byte) {
	var r struct {
		Data []struct {
			Skills []struct {
				Path string `json:"path"`
			} `json:"skills"`
		} `json:"data"`
	}
	if !s.decode("skills/list response", result, &r) {
		return
	}
	for _, entry := range r.Data {
		for _, skill := range entry.Skills {
			s.inherited.SkillPaths = append(s.inherited.SkillPaths, skill.Path)
		}
	}
	s.openThread()
}

// openThread waits for both lists of what to switch off.
func (s *scope) openThread() {
	if len(s.awaited) == 0 {
		s.request(codex.ThreadID, s.Thread.Open(s.server.Dir, s.inherited))
	}
}

func (s *scope) threadOpened(result []byte) {
	var r struct {
		identified
		Model            string   `json:"model"`
		InstructionFiles []string `json:"instructionSources"`
	}
	switch {
	case !s.decode("thread response", result, &r):
		return
	case r.Thread.ID == "":
		s.failf(fault.MalformedMessage, "the thread response has no thread ID")
		return
	case s.Resumed() && !strings.EqualFold(r.Thread.ID, s.Thread.ResumeID):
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

	// Held frames go first: if one is a failure, no turn is paid for.
	s.release()
	if s.Until == flow.ThreadOpen {
		s.emit(pipeline.End{})
	} else {
		s.request(codex.TurnID, codex.StartTurn(r.Thread.ID, s.Input))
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
