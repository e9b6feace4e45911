package wire

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/pipeline"
)

// Line is a run's way to Codex: a process of its own, or its share of one. Its methods
// are those of [pipeline.Connection], but for two.
type Line interface {
	// Offset is what must be added to the ID of each request.
	Offset() int
	// Write blocks until a message's line is written whole, or fails.
	Write(m Message, line []byte) error

	Frames() <-chan []pipeline.Msg
	CloseInput()
	Kill()
	CloseOutput()
	Exited() <-chan struct{}
	Close() (stderr string, exit error)
}

// Connect returns the connection of a run on a line.
func Connect(line Line, p *pipeline.Policy) pipeline.Connection { return connection{line, p} }

type connection struct {
	Line
	policy *pipeline.Policy
}

func (connection) Peer() string { return "Codex" }

func (c connection) Encode(command pipeline.Command) pipeline.Packet {
	var m Message
	switch command := command.(type) {
	case pipeline.StartTurn:
		m = startTurn(c.policy, command)
	case pipeline.Reply:
		m = reply(command)
	case pipeline.Interrupt:
		m = Interrupt(command.ThreadID, command.TurnID)
	case Message:
		m = command
	default:
		return pipeline.Packet{Command: command} // it is for what wraps this connection
	}
	return pipeline.Packet{Command: m, Line: m.Line(c.Offset())}
}

func (c connection) Send(packet pipeline.Packet) error {
	m, ok := packet.Command.(Message)
	if !ok {
		return nil
	}
	if m.first != nil {
		if err := c.Write(*m.first, m.first.Line(c.Offset())); err != nil {
			return err
		}
	}
	return c.Write(m, packet.Line)
}

// content is a part of a message or of a result. The two spell it differently.
type content struct {
	Type     string  `json:"type"`
	Text     *string `json:"text,omitzero"`
	URL      string  `json:"url,omitzero"`
	ImageURL string  `json:"imageUrl,omitzero"`
}

func startTurn(p *pipeline.Policy, start pipeline.StartTurn) Message {
	params := struct {
		ThreadID     string         `json:"threadId"`
		Input        []content      `json:"input"`
		Environments []string       `json:"environments"` // a resumed thread has forgotten that it has none
		Effort       string         `json:"effort,omitempty"`
		OutputSchema jsontext.Value `json:"outputSchema,omitzero"` // it holds for this turn only
	}{ThreadID: start.ThreadID, Effort: p.Effort}

	var first *Message
	switch {
	case start.Repair != "" && p.History != nil:
		// A repair can quote the conversation, and Codex copies a turn's input into its home.
		first = new(inject(start.ThreadID, start.Repair))
	case start.Repair != "":
		params.Input = []content{{Type: "text", Text: &start.Repair}}
	case !start.GoesOn:
		params.Input = []content{{Type: "text", Text: &p.Input}}
		for _, url := range p.Images {
			params.Input = append(params.Input, content{Type: "image", URL: url})
		}
	}
	if p.Form != nil {
		params.OutputSchema = p.Form.Schema
	}
	m := request(TurnID, StartTurnMethod, params)
	m.first = first
	return m
}

// inject returns the request that adds a user's message to a thread, outside any turn.
func inject(threadID, text string) Message {
	type item struct {
		Type    string    `json:"type"`
		Role    string    `json:"role"`
		Content []content `json:"content"`
	}
	return request(InjectID, "thread/inject_items", struct {
		ThreadID string `json:"threadId"`
		Items    []item `json:"items"`
	}{threadID, []item{{"message", "user", []content{{Type: "input_text", Text: &text}}}}})
}

func reply(r pipeline.Reply) Message {
	items := []content{{Type: "inputText", Text: new(history.ResultText(r.Text, !r.Success))}}
	for _, url := range r.Images {
		items = append(items, content{Type: "inputImage", ImageURL: url})
	}
	return Message{ReplyTo: r.Call.RequestID, Body: encode(struct {
		Success bool      `json:"success"`
		Items   []content `json:"contentItems"`
	}{r.Success, items})}
}
