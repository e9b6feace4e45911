package direct

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/pipeline"
)

// Prompt is what one request says. An API does not change it.
type Prompt struct {
	*pipeline.Policy
	Items       []history.Item
	OutputLimit int64 // in tokens; zero means none

	// Repairing says that the model has given its answer, which was rejected. It
	// needs no more tools.
	Repairing bool
}

// System returns the system message of a prompt. With showSchema it has the schema of
// the answer too, for a server that does not show that to the model.
func (p Prompt) System(showSchema bool) string {
	parts := append(make([]string, 0, 4), p.Instructions)
	for _, tool := range p.Tools {
		parts = append(parts, tool.Schema.Note(tool.Name))
	}
	parts = append(parts, p.Rule)
	if showSchema && p.Form != nil {
		parts = append(parts, "Your final answer is JSON alone, and satisfies this output schema:", string(p.Form.Schema))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

// Grammar returns the schema that a local server is to hold the answer to, or nil. It has
// only the answer's shape, since some patterns and lengths crash such a server.
//
// A grammar keeps the model from calling a tool. So a run with tools has one only in a
// repair, and the request then leaves the tools out.
func (p Prompt) Grammar() []byte {
	switch {
	case p.Answer == nil || len(p.Tools) > 0 && !p.Repairing:
		return nil
	case p.Form != nil:
		return p.Form.Shape()
	case p.Answer.Root() != "": // it is not an object
		return nil
	}
	// The server cannot make a grammar of these, or makes one that excludes valid answers.
	for _, hazard := range []string{`"#"`, `"minItems":`, `"allOf":`, `"patternProperties":`, `"unevaluatedProperties":`} {
		if bytes.Contains(p.Answer.Original, []byte(hazard)) {
			return []byte(`{"type":"object"}`)
		}
	}
	return p.Answer.Parameters
}

// HasImages reports whether a run has an image for the model.
func HasImages(p *pipeline.Policy) bool {
	if p.History == nil {
		return len(p.Images) > 0
	}
	_, images := p.History.Size()
	return images > 0
}

// Lacks returns the failure of a run that needs what its model cannot take, such as
// "images". A fallback may be able to.
func Lacks(model, what string) *pipeline.Failure {
	failure := pipeline.Failf(fault.ModelNotServed, "the model %q takes no %s, and would not be shown them", model, what)
	failure.Cure = "Choose a model that takes " + what + "."
	return failure
}

// ObjectOrEmpty returns a call's arguments for a server that refuses a whole request
// for one earlier call whose arguments are not an object.
func ObjectOrEmpty(arguments string) string {
	value := jsontext.Value(arguments)
	if value.Kind() != '{' || !value.IsValid() {
		return "{}"
	}
	return arguments
}
