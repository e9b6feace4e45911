package openai

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/direct"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/pipeline"
)

// A decoder reads one response. It parses only the events that it needs.
type decoder struct {
	api        *api
	model      string
	limit      int64
	included   bool // the request asked for the reasoning
	forLlama   bool // it was made for llama.cpp
	hasGrammar bool

	skipped      [][]byte // events with whole items, not yet parsed
	skippedBytes int
	problem      *direct.Problem // of an item; it waits for the usage
}

type outputItem struct {
	Type    string `json:"type"`
	ID      string `json:"id"`
	Phase   string `json:"phase"`
	Content []struct {
		Type string `json:"type"`
		Text string `json:"text"`
	} `json:"content"`

	Summary []struct {
		Text string `json:"text"`
	} `json:"summary"`
	Encrypted string `json:"encrypted_content"`

	CallID    string `json:"call_id"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

type itemEvent struct {
	Item outputItem `json:"item"`
}

func (d *decoder) Frame(f *pipeline.Frame, r *direct.Response) {
	name := f.Method
	if name == "" || name == "message" {
		name = typeOf(f.Params)
	}
	switch name {
	case "response.output_item.added":
		r.Progress()
		if r.Streams {
			begin(f, r)
		}
	case "response.output_text.delta":
		delta(f, r)
	case "response.output_item.done":
		d.itemDone(f, r)
	case "response.completed", "response.incomplete", "response.failed":
		d.lastEvent(name, f.Params, r)
	case direct.WholeResponse:
		d.wholeResponse(f.Params, r)
	case "error":
		r.End(direct.Ending{Problem: readError(0, f.Params)})
	default:
		if strings.HasSuffix(name, ".delta") {
			r.Progress()
		}
	}
}

// typeOf names an event of a server that does not.
func typeOf(data []byte) string {
	var event struct {
		Type  string         `json:"type"`
		Error jsontext.Value `json:"error"`
	}
	_ = json.Unmarshal(data, &event) // "[DONE]" is no event
	if event.Type == "" && event.Error != nil {
		return "error"
	}
	return event.Type
}

// decode ends the response if it cannot read data. The error would quote the model's output.
func decode[T any](data []byte, into *T, r *direct.Response) bool {
	if json.Unmarshal(data, into) != nil {
		r.End(direct.Malformed(fmt.Sprintf("an event of %d bytes is not what the Responses API sends", len(data))))
		return false
	}
	return true
}

// itemDone puts off an item that nobody waits for. The last event usually has it again.
func (d *decoder) itemDone(f *pipeline.Frame, r *direct.Response) {
	d.skippedBytes += f.Size
	if !r.Streams && d.skippedBytes <= pipeline.MaxFrame {
		d.skipped = append(d.skipped, f.Params)
		return
	}
	d.addSkipped(r)
	d.addEvent(f.Params, r)
}

func (d *decoder) addSkipped(r *direct.Response) {
	for _, data := range d.skipped {
		d.addEvent(data, r)
	}
	d.skipped = nil
}

func (d *decoder) addEvent(data []byte, r *direct.Response) {
	var event itemEvent
	if decode(data, &event, r) {
		d.add(&event.Item, r)
	}
}

func begin(f *pipeline.Frame, r *direct.Response) {
	var event itemEvent
	if decode(f.Params, &event, r) && event.Item.Type == "message" && event.Item.ID != "" {
		r.BeginMessage(event.Item.ID, event.Item.phase())
	}
}

func delta(f *pipeline.Frame, r *direct.Response) {
	if !r.Streams {
		r.Progress()
		return
	}
	var event struct {
		Delta string `json:"delta"`
	}
	if decode(f.Params, &event, r) {
		r.Delta(event.Delta)
	}
}

func (d *decoder) add(item *outputItem, r *direct.Response) {
	switch item.Type {
	case "message":
		d.addMessage(item, r)
	case "function_call":
		r.Add(history.Item{Kind: history.Call, ID: item.ID, CallID: item.CallID, Namespace: item.Namespace, Name: item.Name, Arguments: item.Arguments})
	case "reasoning":
		if item.Encrypted == "" { // it cannot be sent back
			return
		}
		stored := history.Item{Kind: history.Reasoning, ID: item.ID, Encrypted: item.Encrypted}
		for _, summary := range item.Summary {
			stored.Summary = append(stored.Summary, summary.Text)
		}
		r.Add(stored)
	default:
		d.problem = direct.NewProblem(fault.ForbiddenEvent, fmt.Sprintf("it has an item of type %.64q, which the run did not ask for", item.Type))
	}
}

func (d *decoder) addMessage(item *outputItem, r *direct.Response) {
	message := history.Item{Kind: history.Assistant, ID: item.ID, Phase: item.phase()}
	for _, part := range item.Content {
		if part.Type == "refusal" {
			d.problem = direct.NewProblem(fault.Refusal, "the model refused to answer")
			return
		}
		message.Text += part.Text
	}
	r.Add(message)
}

func (item *outputItem) phase() string {
	if history.KnownPhase(item.Phase) {
		return item.Phase
	}
	return ""
}
