package direct

import (
	"time"

	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/pipeline"
)

// longestID bounds what a provider can put on a bill.
const longestID = 256

// A dialect follows a run's requests, and says what comes of each.
type dialect struct {
	transport *Transport
	policy    *pipeline.Policy
	talk      *conversation
	deadline  time.Time // of the run; zero if it has none
	emit      func(pipeline.Msg)

	request  *request // nil once its response has ended
	response Response
	ended    bool // End has been emitted since the latest request

	// What the round in progress has used up.
	retries int
	widened bool // a response that was cut short has been asked for again
}

func (*dialect) Subject(*pipeline.Frame, func(pipeline.Msg)) pipeline.Subject { return pipeline.AtOnce }

func (d *dialect) Translate(m pipeline.Msg, emit func(pipeline.Msg)) {
	d.emit = emit
	switch m := m.(type) {
	case pipeline.Begin:
		emit(pipeline.Scope{Login: d.transport.Login})
		emit(pipeline.StartTurn{})
	case *request:
		d.request = m
		d.response = Response{Streams: d.policy.Streams}
		d.ended = false
		emit(pipeline.Sent{InputTokens: m.inputBound, OutputTokens: m.allowance.OutputTokens})
	case *pipeline.Frame:
		d.frame(m)
	case refused:
		d.refused(m)
	case unsent:
		d.unsent(m.err)
	case finished:
		d.finished(m.err)
	case added:
		d.record(history.Item(m))
		emit(pipeline.Echoed{Bytes: len(m.Text)})
	case stopped:
		d.stop(m.failure)
	default:
		emit(m)
	}
}

func (d *dialect) frame(f *pipeline.Frame) {
	q := d.request
	if q == nil {
		return
	}
	d.response.emit = d.emit
	wasSilent := d.response.pieces == 0
	q.decoder.Frame(f, &d.response)
	if wasSilent && d.response.pieces > 0 {
		d.transport.pace.accepted()
	}
	ending := d.response.ending
	if ending == nil {
		return
	}
	d.request = nil
	q.answered.Store(true)
	if ending.Served != "" {
		d.emit(pipeline.Served{Model: ending.Served})
	}
	if ending.ID != "" && len(ending.ID) <= longestID {
		d.emit(pipeline.Scope{TurnID: ending.ID, Login: d.transport.Login})
	}
	if ending.Tokens != nil && ending.Tokens.Input > q.inputBound {
		d.policy.Log.Warn("terra: the provider counted more input than a request can hold, so a cap may be passed",
			"counted", ending.Tokens.Input, "bound", q.inputBound)
	}
	if ending.Problem != nil {
		d.spoiled(q, ending)
	} else {
		d.completed(ending.Tokens)
	}
}

// completed passes on a whole response. Its cost comes ahead of its calls, whose
// replies buy the next round.
func (d *dialect) completed(tokens *pipeline.Tokens) {
	items := d.response.items
	hasCalls := d.response.hasCalls()
	d.response = Response{}
	d.retries = 0
	d.widened = false
	d.talk.addOutput(items, tokens)

	for _, item := range items {
		d.record(item)
		leadsToCall := item.Phase == history.Commentary || item.Phase == "" && hasCalls
		if item.Kind == history.Assistant && !leadsToCall {
			d.emit(pipeline.Answer(item.Text))
		}
	}
	d.emit(pipeline.Counts{Tokens: tokens})
	if !hasCalls {
		d.ended = true
		d.emit(pipeline.End{Completed: true})
		return
	}
	for _, item := range items {
		if item.Kind == history.Call {
			d.emit(pipeline.Output{NeedsReply: true})
			d.emit(&pipeline.Call{RequestID: []byte(item.CallID), ID: item.CallID, Name: item.Name, Arguments: []byte(item.Arguments)})
		}
	}
}

func (d *dialect) record(item history.Item) {
	if d.policy.History != nil {
		d.emit(pipeline.Item{Item: item})
	}
}

// stop ends the turn. failure may be nil.
func (d *dialect) stop(failure *pipeline.Failure) {
	if failure != nil {
		d.emit(failure)
	}
	if failure != nil || !d.ended {
		d.ended = true
		d.emit(pipeline.End{})
	}
}
