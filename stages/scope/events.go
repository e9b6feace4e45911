package scope

import (
	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/pipeline"
)

func (s *scope) pass(f *pipeline.Frame) { s.emit(f) }

func (s *scope) rawItem(f *pipeline.Frame) {
	if name, ran := s.watch.Item(f.Params); ran {
		s.failf(fault.ForbiddenEvent, "Codex ran its built-in tool %.64q, which a locked-down thread never has", name)
	}
	s.emit(f)
}

func (s *scope) delta(f *pipeline.Frame) {
	if !s.Streams {
		return
	}
	var p struct {
		Delta string `json:"delta"`
	}
	if s.decode(f.Method, f.Params, &p) {
		s.emit(pipeline.Delta(p.Delta))
	}
}

type itemHead struct {
	Type  string `json:"type"`
	ID    string `json:"id"`
	Phase string `json:"phase"`
}

func (s *scope) item(f *pipeline.Frame) {
	var p struct {
		Item itemHead `json:"item"`
	}
	if !s.decode(f.Method, f.Params, &p) || !s.allow(p.Item) || p.Item.Type == "userMessage" {
		return
	}
	started := f.Method == "item/started"
	if started {
		s.emit(pipeline.Output{})
	}
	switch item := p.Item; {
	case s.OneRound && item.Type == "agentMessage" && !started:
		s.messageEnded(f, item)
	case !s.Streams:
	case item.Type == "dynamicToolCall" && !started:
		s.emit(flow.Echoed{})
	case item.Type == "agentMessage" && started:
		s.emit(flow.MessageStart{ID: item.ID, Phase: item.Phase})
	case item.Type == "agentMessage":
		s.messageEnded(f, item)
	}
}

func (s *scope) messageEnded(f *pipeline.Frame, item itemHead) {
	var p struct {
		Item struct {
			Text string `json:"text"`
		} `json:"item"`
	}
	if !s.decode(f.Method, f.Params, &p) {
		return
	}
	s.emit(flow.MessageEnd{ID: item.ID, Phase: item.Phase, Text: p.Item.Text})
	if item.Phase != "commentary" {
		s.emit(pipeline.Answer(p.Item.Text))
	}
}

func (s *scope) allow(item itemHead) bool {
	if !items[item.Type] {
		s.failf(fault.ForbiddenEvent, "the turn has an item of type %.80q, which a locked-down thread never has", item.Type)
	}
	return items[item.Type]
}

func (s *scope) rerouted(f *pipeline.Frame) {
	var p struct {
		To string `json:"toModel"`
	}
	if s.decode(f.Method, f.Params, &p) {
		s.emit(pipeline.Output{}) // the other model is at work already
		s.failf(fault.Rerouted, "the provider moved the turn from %q to %.80q", s.Thread.Model, p.To)
	}
}

func (s *scope) turnCompleted(f *pipeline.Frame) {
	var p struct {
		Turn struct {
			Status string     `json:"status"`
			Error  turnError  `json:"error"`
			Items  []itemHead `json:"items"`
		} `json:"turn"`
	}
	switch {
	case !s.decode(f.Method, f.Params, &p):
	case p.Turn.Status == "failed":
		s.emit(s.providerFailure(p.Turn.Error))
	case p.Turn.Status == "interrupted":
		s.failf(fault.Interrupted, "the turn was interrupted")
	case p.Turn.Status != "completed":
		s.failf(fault.MalformedMessage, "the turn ended with the status %.40q", p.Turn.Status)
	}
	for _, item := range p.Turn.Items {
		s.allow(item)
	}
	if s.MayTurnAgain() { // the next stage decides, and sends the request
		s.awaited[codex.TurnID], s.known.TurnID = true, ""
	}
	s.emit(pipeline.End{Completed: p.Turn.Status == "completed"})
}
