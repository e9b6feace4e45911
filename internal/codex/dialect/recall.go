package dialect

import (
	"slices"

	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/fault"
)

// A stored thread keeps what its failed turns left. This file is the part of the
// handshake that looks at those turns before it starts the next.

// past is what the thread's latest turns came to.
type past struct {
	unfinished bool
	overflow   string // the ID of the turn to take back
}

// turnPage is a list of a thread's turns, latest first.
type turnPage struct {
	Turns []pastTurn `json:"data"`
	Next  string     `json:"nextCursor"`
}

type pastTurn struct {
	ID     string     `json:"id"`
	Status string     `json:"status"`
	Error  turnError  `json:"error"`
	Items  []pastItem `json:"items"`
}

type pastItem struct {
	itemHead
	Content []struct {
		Text string `json:"text"`
		URL  string `json:"url"`
	} `json:"content"`
}

// unfinished returns the turns since the last that completed.
func (p turnPage) unfinished() []pastTurn {
	if at := slices.IndexFunc(p.Turns, func(t pastTurn) bool { return t.Status == "completed" }); at >= 0 {
		return p.Turns[:at]
	}
	return p.Turns
}

// overflow returns the ID of the earliest unfinished turn that did not fit the context.
func (p turnPage) overflow() (id string) {
	for _, turn := range p.unfinished() {
		if code, _ := turn.Error.code(); providerReasons[code] == fault.ContextExceeded {
			id = turn.ID
		}
	}
	return id
}

// recall starts the turn, once it has dealt with those that did not finish.
func (d *Dialect) recall() {
	overflow := d.past.overflow
	switch {
	case overflow != "":
		// Codex would compact the thread first, whatever its settings say.
		d.policy.Log.Warn("terra: the thread overflowed the context, so that turn is taken out of it", "thread", d.scope.ThreadID, "turn", overflow)
		d.request(wire.Revert(d.scope.ThreadID, overflow))
	case d.past.unfinished:
		d.listTurn("")
	default:
		d.startTurn(false)
	}
}

// listTurn asks for one turn at a time, since each can fill a line.
func (d *Dialect) listTurn(cursor string) {
	d.request(wire.ListTurn(d.scope.ThreadID, cursor))
}

// turnListed goes back to the latest message. If that has had no answer and is this
// turn's too, the model goes on from it instead of getting it again.
func (d *Dialect) turnListed(result []byte) {
	var page turnPage
	if !d.decode("thread/turns/list response", result, &page) {
		return
	}
	if len(page.unfinished()) == 0 || slices.ContainsFunc(page.Turns[0].Items, pastItem.isAnswer) {
		d.startTurn(false)
		return
	}
	items := page.Turns[0].Items
	at := slices.IndexFunc(items, func(i pastItem) bool { return i.Type == "userMessage" })
	switch {
	case at >= 0:
		d.startTurn(d.repeats(items[at]))
	case page.Next != "": // that turn was another try
		d.listTurn(page.Next)
	default:
		d.startTurn(false)
	}
}

func (i pastItem) isAnswer() bool { return i.Type == "agentMessage" && i.Phase == "final_answer" }

func (d *Dialect) repeats(message pastItem) bool {
	var text string
	var images []string
	for _, part := range message.Content {
		text += part.Text
		if part.URL != "" {
			images = append(images, part.URL)
		}
	}
	return text == d.policy.Input && slices.Equal(images, d.policy.Images)
}
