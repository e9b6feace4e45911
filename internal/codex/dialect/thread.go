package dialect

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/pipeline"
)

var (
	threadInUse   = regexp.MustCompile(`active writer|resume running thread`)
	noSuchThread  = regexp.MustCompile(`no rollout found|invalid session id|invalid thread id`)
	otherProvider = regexp.MustCompile("Cannot change this thread's model provider from `([^`]*)`")
)

func (d *Dialect) openThread() {
	d.request(wire.OpenThread(d.policy, d.options.File, d.server.Dir, d.Found.Plan))
}

// threadRefused reports whether it knows why Codex has refused to open the thread.
func (d *Dialect) threadRefused(message string) (known bool) {
	// A conversation can go on under another thread ID.
	canBranch := d.policy.History != nil
	provider := otherProvider.FindStringSubmatch(message)
	switch {
	case threadInUse.MatchString(message), provider != nil && canBranch:
		d.emit(&pipeline.Failure{Reason: fault.ThreadInUse, Message: "another process is using the thread", Reconnect: canBranch})
	case provider != nil:
		d.resumeUnder(provider[1])
	case d.policy.Resumed() && noSuchThread.MatchString(message):
		d.failf(fault.ThreadNotFound, "this Codex home has no such thread; an ephemeral thread cannot be resumed")
	default:
		return false
	}
	return true
}

// resumeUnder tries again with the provider that a stored thread was started under.
func (d *Dialect) resumeUnder(provider string) {
	if d.Found.UseProvider(provider) {
		d.openThread()
		return
	}
	failure := pipeline.Failf(fault.InvalidConfig, "the thread was started under the provider %.80q, and Codex's configuration now names another", provider)
	failure.Cure = "Restore model_provider in the home's config.toml, or start a new thread."
	d.emit(failure)
}

func (d *Dialect) threadOpened(result []byte) {
	var r struct {
		wire.Identified
		Model            string   `json:"model"`
		InstructionFiles []string `json:"instructionSources"`
		Latest           turnPage `json:"initialTurnsPage"`
	}
	if !d.decode("thread response", result, &r) {
		return
	}
	if failure := d.wrongThread(r.Thread.ID, r.Model); failure != nil {
		d.emit(failure)
		return
	}
	d.Found.InstructionFiles = r.InstructionFiles
	d.past = past{unfinished: len(r.Latest.unfinished()) > 0, overflow: r.Latest.overflow()}
	d.scope = pipeline.Scope{ThreadID: r.Thread.ID, Login: d.Found.Login}
	d.policy.Log.Debug("terra: thread open", "thread", r.Thread.ID)
	// Held frames go first: if one is a failure, no turn is paid for.
	d.emit(d.scope)
	if d.Found.WarmUp {
		d.emit(pipeline.WarmUp{})
	}

	added := slices.Concat(r.InstructionFiles, d.Found.Instructions)
	switch {
	case len(added) > 0 && !d.options.AllowInstructionFiles && d.options.Goal == StartTurn:
		d.emit(InstructionsFailure(added))
	case d.verify:
		d.request(wire.ListFeatures(r.Thread.ID))
	default:
		d.lockedDown()
	}
}

func (d *Dialect) wrongThread(id, model string) *pipeline.Failure {
	asked := cmp.Or(d.options.File.ThreadID, d.policy.ThreadID)
	switch {
	case id == "":
		return pipeline.Failf(fault.MalformedMessage, "the thread response has no thread ID")
	case asked != "" && !strings.EqualFold(id, asked):
		return pipeline.Failf(fault.OutOfScope, "Codex resumed thread %.80q, not the one asked for", id)
	case model != "" && model != d.policy.Model:
		return pipeline.Failf(fault.Rerouted, "Codex opened the thread on %.80q, not on %q", model, d.policy.Model)
	}
	return nil
}

// InstructionsFailure is the refusal of a run whose prompt would have text from these sources.
func InstructionsFailure(sources []string) *pipeline.Failure {
	failure := pipeline.Failf(fault.NotLockedDown, "Codex would add %.1000s to the prompt, and has no setting that leaves it out",
		strings.Join(sources, " and "))
	failure.Cure = "Give Terra a Codex home of its own, with CODEX_HOME, and log in there. Or remove that text, or allow it with " +
		"Config.AllowInstructionFiles (--allow-instruction-files)."
	return failure
}
