package direct

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/pipeline"
)

// Response is what a [Decoder] has read of a response so far.
type Response struct {
	// Streams says that somebody wants the text as it comes. Otherwise a decoder need
	// not read deltas, and may call Progress for each.
	Streams bool

	emit   func(pipeline.Msg)
	pieces int64 // of output, each of which is a token or more
	items  []history.Item
	size   int
	shown  pipeline.Discard // all that has been streamed
	open   string           // the ID of the message that is being streamed
	ending *Ending
}

// Ending is the provider's last word on a response.
type Ending struct {
	ID     string
	Served string           // the model that answered, if it is another than was asked for
	Tokens *pipeline.Tokens // nil if the provider gave none

	// Problem is nil if the response is whole.
	Problem *Problem
}

// Problem is what is wrong with a response, or why there is none.
type Problem struct {
	fault.Complaint
	Code    string
	Message string // the provider's, which may quote the key

	// Free says that the provider turns such a request away before the model works on it.
	Free bool
	// Mended says that the API has learnt from the problem, and that the same prompt
	// will now make a better request.
	Mended bool
	// AtLimit says that the response has stopped at the limit on its output.
	AtLimit bool
}

// NewProblem returns a problem that is no more than a reason and a message.
func NewProblem(reason fault.Reason, message string) *Problem {
	return &Problem{Complaint: fault.Complaint{Reason: reason}, Message: message}
}

// Unparsed returns the problem of a server that cannot parse its own model's output. Its
// message is left out, since it quotes that output.
func Unparsed() *Problem { return NewProblem(fault.NoCall, "it could not parse the model's output") }

// Malformed returns the ending of a response that cannot be read.
func Malformed(what string) Ending {
	return Ending{Problem: NewProblem(fault.MalformedMessage, what)}
}

// TooLarge returns the ending of a response whose output is over the limit of a frame.
func TooLarge() Ending {
	return Ending{Problem: NewProblem(fault.MessageTooLarge, "its output has more than 8 MiB")}
}

// Progress says that the model has produced a further piece of output.
func (r *Response) Progress() {
	if r.pieces == 0 {
		r.emit(pipeline.Output{})
	}
	r.pieces++
}

// BeginMessage starts an assistant message.
func (r *Response) BeginMessage(id, phase string) {
	r.open = id
	if r.Streams {
		r.shown.MessageIDs = append(r.shown.MessageIDs, id)
		r.emit(pipeline.MessageStart{ID: id, Phase: phase})
	}
}

// Delta takes a piece of an assistant message.
func (r *Response) Delta(text string) {
	r.Progress()
	if !r.Streams || text == "" {
		return
	}
	if r.open == "" {
		r.BeginMessage(NewID("msg_"), "")
	}
	r.shown.Bytes += len(text)
	r.emit(pipeline.Delta(text))
}

// Add takes a whole item of output.
func (r *Response) Add(item history.Item) {
	r.size += ItemBytes(item) + len(item.Encrypted)
	if r.size > pipeline.MaxFrame {
		r.End(TooLarge())
		return
	}
	r.Progress()
	switch item.Kind {
	case history.Assistant:
		item.ID = r.endMessage(item)
	case history.Call:
		if item.CallID == "" {
			item.CallID = NewID("call_")
		}
		item.Arguments = cmp.Or(item.Arguments, "{}")
	}
	r.items = append(r.items, item)
}

// endMessage returns the ID under which a message was shown.
func (r *Response) endMessage(message history.Item) string {
	if !r.Streams {
		return message.ID
	}
	if r.open == "" { // it came in one piece
		r.BeginMessage(cmp.Or(message.ID, NewID("msg_")), message.Phase)
		r.Delta(message.Text)
	}
	id := r.open
	r.open = ""
	r.emit(pipeline.MessageEnd{ID: id, Phase: message.Phase, Text: message.Text})
	return id
}

// HasItems reports whether Add has been called.
func (r *Response) HasItems() bool { return len(r.items) > 0 }

// End ends the response. Only the first call counts.
func (r *Response) End(e Ending) {
	if r.ending == nil {
		r.ending = &e
	}
}

func (r *Response) hasCalls() bool {
	return slices.ContainsFunc(r.items, func(item history.Item) bool { return item.Kind == history.Call })
}

// NewID returns an ID for an item to which the provider has given none.
func NewID(prefix string) string { return prefix + rand.Text() }

// CutAt returns the problem of a response that has stopped at a limit on its output.
// Zero stands for a limit of the model's own.
func CutAt(limit int64) *Problem {
	p := NewProblem(fault.OutputCut, "the output stopped at the model's limit")
	if limit > 0 {
		p.Message = fmt.Sprintf("the output stopped at its limit of %d tokens", limit)
		p.Cure = "Raise the limit on output tokens, or ask for less."
		p.AtLimit = true
	}
	return p
}
