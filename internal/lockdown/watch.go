package lockdown

import (
	"bytes"
	"regexp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Watch finds the built-in tools that Codex runs without any item or request.
// Such a call looks like one of a tool that does not exist, until Codex answers.
type Watch struct {
	// Offered reports whether the caller has a tool of this name.
	Offered func(name string) bool

	foreign map[string]string // the names of calls of other tools, by call ID
}

// notRun matches the JSON of what Codex answers to a call that it did not run.
var notRun = regexp.MustCompile(`^"(unsupported (custom tool )?call|(Wall time: [^\\]*\\n)?aborted)`)

// Item takes the parameters of a raw item's notification. If they show that a
// built-in tool has run, it returns the name.
func (w *Watch) Item(params []byte) (name string, ran bool) {
	if !bytes.Contains(params, []byte(`"call_id"`)) { // spares parsing the echo of the input
		return "", false
	}
	var p struct {
		Item struct {
			Type      string         `json:"type"`
			ID        string         `json:"call_id"`
			Namespace string         `json:"namespace"`
			Name      string         `json:"name"`
			Output    jsontext.Value `json:"output"`
		} `json:"item"`
	}
	_ = json.Unmarshal(params, &p) // raw events are unofficial
	switch item := p.Item; item.Type {
	case "function_call", "custom_tool_call":
		if item.Namespace != "" && item.Namespace != "functions" || !w.Offered(item.Name) {
			if w.foreign == nil {
				w.foreign = map[string]string{}
			}
			w.foreign[item.ID] = item.Name
		}
	case "function_call_output", "custom_tool_call_output":
		name, foreign := w.foreign[item.ID]
		delete(w.foreign, item.ID)
		return name, foreign && !notRun.Match(item.Output)
	}
	return "", false
}
