package terra

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/pipeline"
)

const logInAgain = `Run "codex login" with CODEX_HOME set to this client's home, and choose ChatGPT.`

func (r *Readiness) add(what, cure string) { r.Problems = append(r.Problems, Problem{what, cure}) }

// reasonOf is empty for nil.
func reasonOf(err error) Reason {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Reason
	}
	return ""
}

func (r *Readiness) addAccount(found flow.Findings, loginErr, threadErr error) {
	switch {
	case loginErr != nil && reasonOf(loginErr) == reasonOf(threadErr): // one cause, which addThread names
	case reasonOf(loginErr) == ReasonInvalidConfig:
		r.add(loginErr.Error(), threadCure(loginErr))
	case loginErr != nil:
		r.add(loginErr.Error(), logInAgain)
	case found.LoginDead:
		r.add("OpenAI refuses Codex's login", logInAgain)
	default:
		r.LoggedIn = reasonOf(threadErr) != ReasonUnauthorized
	}

	var resets time.Time
	for _, limit := range found.Limits {
		r.Limits = append(r.Limits, Limit(limit))
		if limit.UsedPercent >= 100 && limit.ResetsAt.After(resets) {
			resets = limit.ResetsAt
		}
	}
	switch {
	case !found.Exhausted:
	case resets.IsZero():
		r.add("the account has reached a usage limit", "Add credits, or ask the workspace's owner to raise the limit.")
	default:
		r.add("the account has reached its usage limit, which resets at "+resets.UTC().Format(time.RFC3339),
			"Wait for the reset, add credits, or log in to an account with room.")
	}
}

func (r *Readiness) addThread(scope pipeline.Scope, err error) {
	const administrator = "Ask whoever manages Codex on this machine or in this workspace to "
	found := scope.Found
	for _, breach := range found.Breaches {
		r.add("runs are refused, since Terra cannot switch off the setting "+breach.String(),
			"Remove the setting, or use a tested release of Codex. If it is a managed one, ask your administrator.")
	}
	switch {
	case err == nil, len(found.Breaches) > 0:
	case found.LockedDown:
		r.add("Codex did not report the account's limits: "+err.Error(), "Check the network, or raise Config.Timeout.")
	default:
		r.add("a locked-down thread does not start: "+err.Error(), threadCure(err))
	}

	r.InstructionFiles = slices.Concat(scope.InstructionFiles, found.Instructions)
	for _, file := range scope.InstructionFiles {
		r.add("Codex adds "+file+" to every prompt", "Remove the file, or set Config.CodexHome to a home of the service's own.")
	}
	for _, source := range found.Instructions {
		r.add("Codex adds instructions from "+source+" to every prompt", administrator+"remove them.")
	}
	if scope.OwnInstructions {
		r.add("Codex's configuration has base instructions of its own, so no thread can be resumed",
			`Remove "instructions" and "model_instructions_file" from its config.toml.`)
	}
	if found.WarmUp {
		r.add("a managed file keeps the provider on WebSocket, where Codex does not report its warm-up request, so every bill is partial",
			administrator+"allow a provider without supports_websockets.")
	}
}

func threadCure(err error) string {
	switch reason := reasonOf(err); {
	case errors.Is(err, codex.ErrNoise):
		return "Set Config.Executable to Codex itself, or make the wrapper print to standard error."
	case reason == ReasonUnauthorized:
		return logInAgain
	case reason == ReasonProviderUnavailable:
		return "Check the network, and try again."
	}
	return "Correct the config.toml in the Codex home, or use a new home and a tested release of Codex."
}

func (c *Client) catalogProblems() []Problem {
	if risks := codex.CatalogRisks(c.config.ModelCatalog); len(risks) > 0 {
		return []Problem{{
			fmt.Sprintf("Config.ModelCatalog brings back built-in tools or compaction (%.500s)", strings.Join(risks, ", ")),
			"Remove these fields, or leave Config.ModelCatalog empty.",
		}}
	}
	return nil
}

// effortProblems knows the efforts that Codex takes for modes of its own.
func effortProblems(effort string) []Problem {
	if effort == "ultra" || effort == "persistent" {
		return []Problem{{
			fmt.Sprintf("ReasoningEffort %q is a mode of Codex's own agent, and the provider is sent another effort", effort),
			`Choose an effort that the model has, such as "xhigh" or "max".`,
		}}
	}
	return nil
}
