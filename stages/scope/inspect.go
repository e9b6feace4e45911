package scope

import (
	"fmt"
	"strings"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/lockdown"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

// learn asks for what holds as long as the process lives, unless it is known.
func (s *scope) learn() {
	if _, tested := codex.Version(s.server.UserAgent); !tested {
		s.request(codex.DefaultsID, codex.ListDefaults())
	}
	if s.server.Login == "" {
		s.request(codex.LoginID, codex.ReadLogin())
	}
}

// configWarning fails a process that could not load its configuration at the start.
// It carries on without Terra's catalog, even if the configuration loads later.
func (s *scope) configWarning(f *pipeline.Frame) {
	var p struct {
		Summary string `json:"summary"`
		Details string `json:"details"`
	}
	if s.decode(f.Method, f.Params, &p) && strings.Contains(p.Summary, "using defaults") {
		reason, cause := codex.Diagnose("invalid configuration: " + p.Details)
		s.failf(reason, "%s", cause)
	}
}

// inspect asks what the next thread would inherit. Codex reads its configuration
// again for each one, managed files included.
func (s *scope) inspect() {
	s.known.UserAgent = s.server.UserAgent
	s.emit(s.known)
	s.request(codex.ConfigID, codex.ReadConfig(s.server.Dir))
	s.request(codex.RequirementsID, codex.ReadRequirements())
	// A skill does nothing until a user's message names it, as in "$name". The list
	// costs Codex a tenth of a run, so a run whose only message names none goes without.
	if s.Until != flow.Greeted && (!s.OneCall || s.Attempts > 1 || strings.Contains(s.Input, "$")) {
		s.request(codex.SkillsID, codex.ListSkills(s.server.Dir))
	}
}

// inspected takes the response to a request of learn or inspect.
func (s *scope) inspected(id codex.RequestID, result []byte) {
	ok := true
	switch id {
	case codex.ConfigID:
		ok = s.decode("config/read response", result, &s.survey.Config)
	case codex.RequirementsID:
		ok = s.decode("configRequirements/read response", result, &s.survey.Requirements)
	case codex.SkillsID:
		ok = s.decode("skills/list response", result, &s.survey.Skills)
	case codex.DefaultsID:
		var features lockdown.Features
		ok = s.decode("experimentalFeature/list response", result, &features)
		s.server.Defaults = features.Defaults()
	default:
		s.server.Login = codex.ParseLogin(result)
	}
	if ok {
		delete(s.awaited, id)
		s.openThread()
	}
}

// openThread goes on once every question has its answer.
func (s *scope) openThread() {
	if len(s.awaited) > 0 {
		return
	}
	var tested bool
	s.survey.Version, tested = codex.Version(s.server.UserAgent)
	s.survey.Defaults, s.survey.Off = s.server.Defaults, s.server.Off
	plan := s.survey.Plan()
	s.survey = lockdown.Survey{} // it holds the user's secrets
	s.verify = !tested || len(s.server.Off) > 0 || s.Until == flow.ThreadOpen

	s.known.OwnInstructions = plan.OwnInstructions
	s.known.Found = flow.Findings{Login: s.server.Login, Instructions: plan.Instructions, WarmUp: plan.WarmUp}
	if plan.OwnKey {
		s.known.Found.Login = ledger.LoginAPIKey
	}
	switch {
	case len(plan.Breaches) > 0:
		s.breached(plan.Breaches, nil)
	case plan.Restart != nil:
		s.breached(plan.Restart.On, plan.Restart)
	case s.Until == flow.Greeted: // the process is clean, whatever its files say later
		s.emit(pipeline.End{})
	case plan.OwnInstructions && s.Resumed():
		s.failf(fault.InvalidConfig, `Codex's config.toml sets "instructions" or "model_instructions_file", `+
			"which would replace the instructions of a resumed thread; remove the setting, or use a dedicated Codex home")
	default:
		if len(plan.Instructions) > 0 {
			s.Log.Warn("terra: Codex adds managed instructions to the prompt", "sources", plan.Instructions)
		}
		s.request(codex.ThreadID, s.Thread.Open(s.server.Dir, plan))
	}
}

// featuresListed takes Codex's own word on the open thread. It is asked for when
// a feature had to be switched off, or the release is not a tested one.
func (s *scope) featuresListed(result []byte) {
	var features lockdown.Features
	if !s.decode("experimentalFeature/list response", result, &features) {
		return
	}
	if breaches := features.Breaches(); len(breaches) > 0 {
		s.breached(breaches, nil)
	} else {
		s.lockedDown()
	}
}

func (s *scope) breached(breaches []lockdown.Breach, cause error) {
	s.known.Found.Breaches = breaches
	s.emit(s.known)
	const shown = 5
	var names []string
	for _, breach := range breaches[:min(shown, len(breaches))] {
		names = append(names, breach.String())
	}
	if more := len(breaches) - shown; more > 0 {
		names = append(names, fmt.Sprintf("and %d more, which Client.Check lists", more))
	}
	failure := pipeline.Failf(fault.NotLockedDown, "Terra cannot switch off a setting of Codex that may give the model more than the caller's tools: %s",
		strings.Join(names, "; "))
	failure.Cause = cause
	s.emit(failure)
}
