package dialect

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/pipeline"
)

// qualified returns a call's name. One from another namespace is no name of a caller's tool.
func qualified(namespace, name string) string {
	if namespace == "" || namespace == "functions" {
		return name
	}
	return namespace + "." + name
}

func (d *Dialect) offered(name string) bool {
	return d.storedTools[name] != nil || d.policy.Schema(name) != nil
}

func (d *Dialect) toolCall(f *pipeline.Frame) {
	var p struct {
		ID        string    `json:"callId"`
		Namespace string    `json:"namespace"`
		Name      string    `json:"tool"`
		Arguments wire.Span `json:"arguments"`
	}
	d.emit(pipeline.Output{NeedsReply: true})
	err := json.Unmarshal(f.Params, &p)
	if err != nil || p.ID == "" || p.Name == "" || p.Arguments == (wire.Span{}) {
		d.failf(fault.MalformedMessage, "malformed %s from Codex", f.Method)
		return
	}
	call := &pipeline.Call{RequestID: f.ID, ID: p.ID, Name: qualified(p.Namespace, p.Name), Arguments: p.Arguments.In(f.Params)}
	if d.offered(call.Name) {
		d.emit(call)
		return
	}
	failure := pipeline.Failf(fault.WrongTool, "the model called %.64q, which it was not offered", call.Name)
	failure.Call = call
	d.emit(failure)
}

func (d *Dialect) rawItem(f *pipeline.Frame) {
	// Most raw items are echoes of the input, which are not worth parsing.
	if d.policy.Answer != nil || bytes.Contains(f.Params, []byte(`"call_id"`)) {
		d.providerItem(wire.ParseRawEvent(f.Params))
	}
}

func (d *Dialect) providerItem(item wire.ProviderItem) {
	switch {
	case strings.HasSuffix(item.Type, "_call"):
		d.announce(item)
	case strings.HasSuffix(item.Type, "_call_output"):
		d.watch(item)
	case item.Text != "" && item.Phase != history.Commentary && d.policy.Answer != nil:
		// Codex cuts its own markup, such as <oai-mem-citation>, out of what it shows,
		// even from within a JSON string. Only a raw event has the text whole.
		d.turn.rawAnswer = true
		d.emit(pipeline.Answer(item.Text))
	}
}

// announce tells of every call, those that never become a request included. Codex
// answers an unknown tool or broken JSON by itself.
func (d *Dialect) announce(item wire.ProviderItem) {
	call := &pipeline.Call{ID: item.CallID, Name: qualified(item.Namespace, item.Name), Arguments: item.Arguments}
	if item.Type != "function_call" {
		call.Name = qualified(item.Type, item.Name)
	}
	offered := d.offered(call.Name)
	if !offered {
		if d.turn.foreign == nil {
			d.turn.foreign = map[string]string{}
		}
		d.turn.foreign[call.ID] = item.Name
	}
	if offered && !wire.Parses(call.Arguments) {
		call.Violations = []schema.Violation{{Message: whyUnreadable(call.Arguments)}}
	}
	d.emit(pipeline.Announced{Call: call, Hidden: !offered || call.Violations != nil})
}

func whyUnreadable(arguments []byte) string {
	if len(bytes.TrimSpace(arguments)) == 0 {
		return "the arguments are empty, which Codex refuses; a call without any must have {}"
	}
	return "the arguments are not JSON, or are nested too deep"
}

// notRun matches the JSON of what Codex answers to a call that it did not run.
var notRun = regexp.MustCompile(`^"(unsupported (custom tool )?call|(Wall time: [^\\]*\\n)?aborted)`)

// watch finds the built-in tools that Codex runs without any item or request. Such a
// call looks like one of a tool that does not exist, until Codex answers it.
func (d *Dialect) watch(result wire.ProviderItem) {
	name, foreign := d.turn.foreign[result.CallID]
	delete(d.turn.foreign, result.CallID)
	if foreign && !notRun.Match(result.Output) {
		d.failf(fault.ForbiddenEvent, "Codex ran its built-in tool %.64q, which a locked-down thread never has", name)
	}
}
