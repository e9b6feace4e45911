package main

import (
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/cmd/terra/internal/output"
	"github.com/codex-terra/terra/document"
)

// A problem is an error with what to do about it.
type problem struct{ what, cure string }

func (p *problem) Error() string { return p.what }

var errInterrupted = &problem{what: "interrupted"}

const cureCheck = `"terra check" tests the provider and the books.`

// hints follow the library's cure, and name the flag or the command that applies it.
var hints = map[terra.Reason]string{
	terra.ReasonInvalidSchema:     "It is in the file that --schema names.",
	terra.ReasonStartFailed:       "The flags are --codex PATH, --provider openai and --provider ollama.",
	terra.ReasonOverBudget:        `"terra budget list" shows what is left, and "terra budget set" raises it.`,
	terra.ReasonOverCap:           "--max-cents counts from zero each time.",
	terra.ReasonUnpricedModel:     "The flags are --model and --prices.",
	terra.ReasonModelNotServed:    "The flags are --model and --fallback.",
	terra.ReasonRateLimit:         "The flag is --parallel.",
	terra.ReasonTimeout:           "The flag is --timeout.",
	terra.ReasonTurnFailed:        `"terra check --live" tests the service.`,
	terra.ReasonLedgerUnavailable: cureCheck,
}

// explain returns an error as the terminal shows it.
func explain(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	e, ok := errors.AsType[*terra.Error](err)
	if !ok {
		what := strings.TrimPrefix(strings.TrimPrefix(err.Error(), "document: "), "ledger: ")
		if errors.Is(err, document.ErrEncoding) {
			what += "; the flag is --encoding"
		}
		return &problem{what: what}
	}
	p := &problem{what: describe(e), cure: strings.TrimSpace(e.Cure + " " + hints[e.Reason])}
	if !e.ResetsAt.IsZero() {
		p.cure += " It resets at " + moment(e.ResetsAt) + "."
	}
	return p
}

// shownViolations is how many of an answer's violations a message names.
const shownViolations = 5

// describe says what went wrong. For an invalid answer that is its violations,
// which the library keeps out of an error's text because they quote the input.
func describe(e *terra.Error) string {
	if e.Reason == terra.ReasonInvalidArguments && len(e.Violations) > 0 {
		var broken []string
		for _, v := range e.Violations[:min(len(e.Violations), shownViolations)] {
			broken = append(broken, strings.TrimPrefix(v.Pointer+": ", ": ")+v.Message)
		}
		return "the answer does not fit the schema: " + strings.Join(broken, "; ")
	}
	if e.Stderr != "" {
		return e.Message + "; stderr: " + e.Stderr
	}
	return e.Message
}

// failureOf returns an error as a record has it.
func failureOf(err error) *output.Failure {
	failure := &output.Failure{Reason: "unreadable", Message: explain(err).what}
	if e, ok := errors.AsType[*terra.Error](err); ok {
		failure.Reason = string(e.Reason)
		if refused := jsontext.Value(e.Arguments); refused.IsValid() {
			failure.Value = refused
		}
	}
	return failure
}

// isRefusedRequest reports whether the provider answered with the status of an error.
func isRefusedRequest(err error) bool {
	e, ok := errors.AsType[*terra.Error](err)
	return ok && e.HTTPStatus != 0
}

func reasonOf(err error) terra.Reason {
	if e, ok := errors.AsType[*terra.Error](err); ok {
		return e.Reason
	}
	return ""
}

func moment(t time.Time) string { return t.Local().Format("2006-01-02 15:04 MST") }
