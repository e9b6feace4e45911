package main

import (
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/codex-terra/terra"
)

// A problem is an error with what to do about it.
type problem struct{ what, cure string }

func (p *problem) Error() string { return p.what }

const (
	cureInstall = `Install Codex with "npm install -g @openai/codex", or name its executable with --codex.`
	cureLogin   = `Run "codex login" and sign in with ChatGPT; that takes a plan that includes Codex.`
	cureCheck   = `"terra check" tests Codex and the books.`
	cureLive    = `"terra check --live" tests the service.`
)

// cures has the reasons that would fail every input, which stop a batch at once.
var cures = map[terra.Reason]string{
	terra.ReasonInvalidConfig:     "Correct that flag.",
	terra.ReasonInvalidSchema:     "Correct the file that --schema names.",
	terra.ReasonStartFailed:       cureInstall,
	terra.ReasonNotLoggedIn:       cureLogin,
	terra.ReasonUnauthorized:      `The login has expired. Run "codex login" again.`,
	terra.ReasonOverBudget:        `"terra budget list" shows what is left, and "terra budget set" raises it.`,
	terra.ReasonUsageLimit:        "Wait until the plan's limit resets.",
	terra.ReasonLedgerBacklog:     cureCheck,
	terra.ReasonLedgerClosed:      cureCheck,
	terra.ReasonLedgerUnavailable: cureCheck,
	terra.ReasonNotLockedDown:     cureCheck,
	terra.ReasonUnpricedModel:     "Choose another --model, or give its price with --prices.",
	terra.ReasonModelNotServed:    "Choose another --model, or add a --fallback.",
	terra.ReasonUnknownEvent:      `This release of Codex may be too new for Terra. ` + cureCheck,
	terra.ReasonForbiddenEvent:    cureCheck,
}

// outages has the reasons that are no input's fault, but may pass. Several in a
// row stop a batch.
var outages = map[terra.Reason]string{
	terra.ReasonRateLimit:           "Wait a little, and lower --parallel.",
	terra.ReasonProviderUnavailable: "Check the network, or wait a little.",
	terra.ReasonProcessFailed:       cureCheck,
	terra.ReasonRequestRefused:      cureCheck,
	terra.ReasonMalformedMessage:    cureCheck,
}

// suspects has the reasons that may lie with one input or with them all, as when
// the provider refuses the schema. They count as outages until an input succeeds.
var suspects = map[terra.Reason]string{
	terra.ReasonTurnFailed:   `Check --schema, --model and --effort. ` + cureLive,
	terra.ReasonRerouted:     "Choose another --model.",
	terra.ReasonMissingUsage: cureLive,
	terra.ReasonInvalidUsage: cureLive,
	terra.ReasonTimeout:      "Check the network, or raise --timeout.",
}

// flagNames puts the command's words in place of the library's.
var flagNames = strings.NewReplacer(
	"Config.Executable and Config.WorkingDirectory", "--codex", "Config.Executable", "--codex",
	"the ledger refused the run: ", "", "Config.CodexHome", "CODEX_HOME", "this client's home", "the same folder",
	`the schema of tool "`+toolName+`"`, "the schema", "Config.Model", "--model", "Config.Timeout", "--timeout", "Config.Prices", "--prices",
	"Config.ReasoningEffort", "--effort", "ReasoningEffort", "--effort",
)

// explain words an error for the terminal.
func explain(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	e, ok := errors.AsType[*terra.Error](err)
	if !ok {
		return &problem{what: strings.TrimPrefix(strings.TrimPrefix(err.Error(), "document: "), "ledger: ")}
	}
	p := &problem{what: describe(e), cure: cures[e.Reason] + outages[e.Reason]}
	if strings.HasPrefix(p.what, "--prices") {
		p.cure = curePrices
	}
	if e.Reason == terra.ReasonUsageLimit && !e.ResetsAt.IsZero() {
		p.cure = "The plan's limit resets at " + moment(e.ResetsAt) + "."
	}
	return p
}

// describe is an error's text without its kind and reason. For an invalid answer
// it is the rules that were broken, which the library keeps out of logs.
func describe(e *terra.Error) string {
	if e.Reason == terra.ReasonContextExceeded {
		return "it is too long for the model; split it, or choose some --pages" // Codex speaks of threads
	}
	var broken []string
	for _, v := range e.Violations[:min(len(e.Violations), 5)] {
		broken = append(broken, strings.TrimPrefix(v.Pointer+": ", ": ")+v.Message)
	}
	if e.Reason == terra.ReasonInvalidArguments && broken != nil {
		return "the answer does not fit the schema: " + strings.Join(broken, "; ")
	}
	return reword(e.Error())
}

var kindAndReason = regexp.MustCompile(`terra: [a-z ]+ \([a-z_]+\): `)

func reword(text string) string { return flagNames.Replace(kindAndReason.ReplaceAllString(text, "")) }

func reasonOf(err error) terra.Reason {
	if e, ok := errors.AsType[*terra.Error](err); ok {
		return e.Reason
	}
	return ""
}

func moment(t time.Time) string { return t.Local().Format("2006-01-02 15:04 MST") }
