package dialect

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/internal/codex/lockdown"
	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

// learn asks for what holds as long as the process lives, unless it is known.
func (d *Dialect) learn() {
	if !d.server.HasKnownFeatures() {
		d.request(wire.ListDefaults())
	}
	if d.server.Login == "" {
		d.request(wire.ReadLogin())
	}
}

// configWarning fails a process that could not load its configuration at the start.
// It carries on without Terra's catalog, even if the configuration loads later.
func (d *Dialect) configWarning(f *pipeline.Frame) {
	var p struct {
		Summary string `json:"summary"`
		Details string `json:"details"`
	}
	if d.decode(f.Method, f.Params, &p) && strings.Contains(p.Summary, "using defaults") {
		reason, cause := d.server.Diagnose("invalid configuration: " + p.Details)
		d.emit(&pipeline.Failure{Reason: reason, Message: cause, Reconnect: reason == fault.Unauthorized})
	}
}

// inspect asks what the next thread would inherit. Codex reads its configuration
// again for each one, managed files included.
func (d *Dialect) inspect() {
	d.Found.UserAgent = d.server.UserAgent
	if d.policy.History != nil && d.server.LogsCalls() && !d.options.Private {
		d.emit(&pipeline.Failure{Reason: fault.NotLockedDown, Message: ErrLogsCalls.Error(), Cause: ErrLogsCalls, Reconnect: true})
		return
	}
	d.request(wire.ReadConfig(d.server.Dir))
	d.request(wire.ReadRequirements())
	// A skill does nothing until a user's message names it, as in "$name". The list
	// costs Codex a tenth of a run, so a run whose only message names none goes without.
	oneMessage := d.policy.OneCall && d.policy.Attempts <= 1
	if d.options.Goal != Greet && (!oneMessage || strings.Contains(d.policy.Input, "$")) {
		d.request(wire.ListSkills(d.server.Dir))
	}
}

// inspected takes the response to a request of learn or inspect.
func (d *Dialect) inspected(id wire.RequestID, result []byte) {
	ok := true
	switch id {
	case wire.ConfigID:
		ok = d.decode("config/read response", result, &d.survey.Config)
	case wire.RequirementsID:
		ok = d.decode("configRequirements/read response", result, &d.survey.Requirements)
	case wire.SkillsID:
		ok = d.decode("skills/list response", result, &d.survey.Skills)
	case wire.DefaultsID:
		var features lockdown.Features
		ok = d.decode("experimentalFeature/list response", result, &features)
		d.server.Defaults = features.Defaults()
	default:
		var login struct {
			Mode string `json:"authMethod"`
		}
		_ = json.Unmarshal(result, &login) // the login stays unknown
		d.server.Login = wire.LoginOf(login.Mode)
	}
	if !ok {
		return
	}
	delete(d.awaited, id)
	if len(d.awaited) == 0 {
		d.plan()
	}
}

// plan goes on once every question has its answer.
func (d *Dialect) plan() {
	d.survey.Version, _ = wire.Version(d.server.UserAgent)
	d.survey.Defaults = d.server.Defaults
	d.survey.Off = d.server.Off
	plan := d.survey.Plan()
	d.survey = lockdown.Survey{} // it holds the user's secrets
	d.verify = !d.server.HasKnownFeatures() || len(d.server.Off) > 0 || d.options.Goal == OpenThread

	d.Found.Plan = plan
	d.Found.Login = d.server.Login
	if plan.OwnKey {
		d.Found.Login = ledger.LoginAPIKey
	}
	switch {
	case len(plan.Breaches) > 0:
		d.emit(d.breached(plan.Breaches))
	case plan.Restart != nil:
		failure := d.breached(plan.Restart.On)
		failure.Cause = plan.Restart
		failure.Reconnect = true
		d.emit(failure)
	case d.options.Goal == Greet: // the process is clean, whatever its files say later
		d.emit(pipeline.End{})
	case plan.OwnInstructions && d.policy.Resumed():
		d.failf(fault.InvalidConfig, `Codex's config.toml sets "instructions" or "model_instructions_file", `+
			"which would replace the instructions of a resumed thread; remove the setting, or use a dedicated Codex home")
	default:
		d.openThread()
	}
}

// featuresListed takes Codex's own word on the open thread. It is asked for when
// a feature had to be switched off, or the release's features are not known.
func (d *Dialect) featuresListed(result []byte) {
	var features lockdown.Features
	if !d.decode("experimentalFeature/list response", result, &features) {
		return
	}
	if breaches := features.Breaches(); len(breaches) > 0 {
		d.emit(d.breached(breaches))
	} else {
		d.lockedDown()
	}
}

func (d *Dialect) breached(breaches []lockdown.Breach) *pipeline.Failure {
	d.Found.Breaches = breaches
	const shown = 5
	var names []string
	for _, breach := range breaches[:min(shown, len(breaches))] {
		names = append(names, breach.String())
	}
	if more := len(breaches) - shown; more > 0 {
		names = append(names, fmt.Sprintf("and %d more, which a check lists", more))
	}
	return pipeline.Failf(fault.NotLockedDown, "Terra cannot switch off a setting of Codex that may give the model more than the caller's tools: %s",
		strings.Join(names, "; "))
}
