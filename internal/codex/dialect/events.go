package dialect

import (
	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/pipeline"
)

// turn is what the dialect remembers of the turn in progress.
type turn struct {
	failed      bool   // Codex has reported the provider's last error
	inMessage   bool   // a message has begun, and has not ended
	rawAnswer   bool   // a raw event has given the answer
	lastMessage string // the ID of the latest whole message
	completed   bool

	recorded map[string]bool   // the IDs of the items in the thread's file
	foreign  map[string]string // the names of calls of tools that were not offered, by call ID
}

func (d *Dialect) delta(f *pipeline.Frame) {
	if !d.policy.Streams {
		return
	}
	var p struct {
		Delta string `json:"delta"`
	}
	if d.decode(f.Method, f.Params, &p) {
		d.emit(pipeline.Delta(p.Delta))
	}
}

type itemHead struct {
	Type  string `json:"type"`
	ID    string `json:"id"`
	Phase string `json:"phase"`
}

// modelItem returns the item of a notification, unless it is the user's or is forbidden.
func (d *Dialect) modelItem(f *pipeline.Frame) (_ itemHead, ok bool) {
	var p struct {
		Item itemHead `json:"item"`
	}
	ok = d.decode(f.Method, f.Params, &p) && d.allow(p.Item) && p.Item.Type != "userMessage"
	return p.Item, ok
}

func (d *Dialect) allow(item itemHead) bool {
	if !items[item.Type] {
		d.failf(fault.ForbiddenEvent, "the turn has an item of type %.80q, which a locked-down thread never has", item.Type)
	}
	return items[item.Type]
}

func (d *Dialect) itemStarted(f *pipeline.Frame) {
	item, ok := d.modelItem(f)
	if !ok {
		return
	}
	d.emit(pipeline.Output{})
	if item.Type == "agentMessage" && d.policy.Streams {
		d.turn.inMessage = true
		d.emit(pipeline.MessageStart{ID: item.ID, Phase: item.Phase})
	}
}

func (d *Dialect) itemCompleted(f *pipeline.Frame) {
	item, ok := d.modelItem(f)
	if ok && item.Type == "dynamicToolCall" && d.policy.Streams {
		d.emit(echoed(f))
	}
	if ok && item.Type == "agentMessage" && (d.policy.Streams || d.policy.OneRound) {
		d.messageEnded(f, item)
	}
}

// echoed measures the result of a call, for an estimate. What does not fit counts nothing.
func echoed(f *pipeline.Frame) (size pipeline.Echoed) {
	var p struct {
		Item struct {
			Content []struct {
				Type string    `json:"type"`
				Text wire.Span `json:"text"`
			} `json:"contentItems"`
		} `json:"item"`
	}
	_ = json.Unmarshal(f.Params, &p)
	for _, part := range p.Item.Content {
		size.Bytes += len(part.Text.In(f.Params))
		if part.Type == "inputImage" {
			size.Images++
		}
	}
	return size
}

func (d *Dialect) messageEnded(f *pipeline.Frame, item itemHead) {
	var p struct {
		Item struct {
			Text string `json:"text"`
		} `json:"item"`
	}
	if !d.decode(f.Method, f.Params, &p) {
		return
	}
	d.turn.inMessage = false
	d.turn.lastMessage = item.ID
	d.emit(pipeline.MessageEnd{ID: item.ID, Phase: item.Phase, Text: p.Item.Text})
	if item.Phase != history.Commentary && !d.turn.rawAnswer {
		d.emit(pipeline.Answer(p.Item.Text))
	}
}

func (d *Dialect) rerouted(f *pipeline.Frame) {
	var p struct {
		To string `json:"toModel"`
	}
	if d.decode(f.Method, f.Params, &p) {
		d.emit(pipeline.Served{Model: p.To})
		d.emit(pipeline.Output{}) // the other model is at work already
		d.failf(fault.Rerouted, "the provider moved the turn from %q to %.80q", d.policy.Model, p.To)
	}
}

func (d *Dialect) turnCompleted(f *pipeline.Frame) {
	var p struct {
		Turn struct {
			Status string     `json:"status"`
			Error  turnError  `json:"error"`
			Items  []itemHead `json:"items"`
		} `json:"turn"`
	}
	if d.decode(f.Method, f.Params, &p) {
		d.judgeStatus(p.Turn.Status, p.Turn.Error)
	}
	for _, item := range p.Turn.Items {
		d.allow(item)
	}
	d.turn.completed = p.Turn.Status == "completed"
	d.turn.rawAnswer = false
	if d.policy.MayTurnAgain() { // the tooling stage decides
		d.awaited[wire.TurnID] = true
		d.awaited[wire.InjectID] = d.policy.History != nil
	}
	d.emit(pipeline.End{Completed: d.turn.completed})
}

func (d *Dialect) judgeStatus(status string, e turnError) {
	switch status {
	case "completed":
		// Codex begins the message of a refusal, cannot read it, and completes the turn.
		if d.turn.inMessage {
			d.failf(fault.Refusal, "the model refused to answer")
		}
	case "failed":
		d.turnFailed(e)
	case "interrupted":
		if d.stream.opened && !d.turn.failed {
			d.emit(pipeline.Accepted{})
		}
		d.failf(fault.Interrupted, "the turn was interrupted")
	default:
		d.failf(fault.MalformedMessage, "the turn ended with the status %.40q", status)
	}
}

// recorded takes an item that Codex has added to the conversation's file.
func (d *Dialect) recorded(item pipeline.Item) {
	if d.turn.recorded == nil {
		d.turn.recorded = map[string]bool{}
	}
	d.turn.recorded[item.ID] = true
	if item.Kind == history.Call {
		item.Hidden = !d.offered(qualified(item.Namespace, item.Name)) || !wire.Parses([]byte(item.Arguments))
	}
	d.emit(item)
}

// checkRecord fails a turn whose last message is not in the conversation's file. The
// model would not remember it, and nobody would know.
func (d *Dialect) checkRecord() {
	if d.turn.completed && d.turn.lastMessage != "" && !d.turn.recorded[d.turn.lastMessage] {
		d.failf(fault.MalformedMessage,
			"the answer is not in the thread's file: the disk is full, or this Codex writes another format than %s", wire.NewestTested)
	}
}
