// Package history is what a conversation holds, and its stored form. The form is
// Terra's own and closed: it has no place for a role, a setting, a path or an
// address, so a stored value can tell the model only what a user or a tool could.
package history

import (
	"crypto/rand"
	"slices"
	"strings"
)

// Kind is the type of an [Item].
type Kind string

// The kinds of item.
const (
	User      Kind = "user"
	Assistant Kind = "assistant"
	Reasoning Kind = "reasoning"
	Call      Kind = "call"
	Result    Kind = "result"
)

// The phases of an assistant message. It may also have none.
const (
	Commentary    = "commentary"
	PartialAnswer = "partial_answer"
	FinalAnswer   = "final_answer"
)

// Item is one element of the model's prompt.
type Item struct {
	Kind Kind   `json:"type"`
	ID   string `json:"id,omitempty"` // the provider's or Codex's, kept so that the prompt does not change

	Text   string   `json:"text,omitempty"`   // of a message or a result
	Images []string `json:"images,omitempty"` // of a user's message, as data URLs

	Phase     string `json:"phase,omitempty"`
	Discarded bool   `json:"discarded,omitzero"` // its response broke off, and was asked for again

	Summary   []string `json:"summary,omitempty"`
	Encrypted string   `json:"encrypted,omitempty"` // reasoning that only the provider can read

	CallID    string `json:"call_id,omitempty"` // of a call and of its result
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"` // as the model wrote them, JSON or not
	Failed    bool   `json:"failed,omitzero"`
}

// ResultText returns what the model is told of a result. It never sees whether one
// has failed, so a failure without a text gets one.
func ResultText(text string, failed bool) string {
	if failed && strings.TrimSpace(text) == "" {
		return "Error: the call was refused, and nothing was done."
	}
	return text
}

// History is a conversation. A turn is a user's message and all that follows it up
// to the next. No method changes Items in place, so copies may share them.
type History struct {
	ID         string // random; the provider's cache key is made from it
	Unfinished bool   // the model has yet to end the last turn
	Items      []Item
}

// With returns h with more items.
func (h History) With(items ...Item) History {
	h.Items = slices.Concat(h.Items, items)
	return h
}

// Ask returns h with a new turn, unless that would only repeat the message of an
// unfinished one.
func (h History) Ask(text string, images []string) History {
	if h.Unfinished {
		if last := h.Last(1).Items[0]; last.Text == text && slices.Equal(last.Images, images) {
			return h
		}
	}
	if h.ID == "" {
		h.ID = rand.Text()
	}
	h.Unfinished = true
	return h.With(Item{Kind: User, Text: text, Images: images})
}

// Turns returns how many turns h has.
func (h History) Turns() (n int) {
	for i := range h.Items {
		if h.Items[i].Kind == User {
			n++
		}
	}
	return n
}

// Size returns about how many bytes of text the model is given, and how many images.
func (h History) Size() (bytes, images int) {
	for i := range h.Items {
		bytes += len(h.Items[i].Text) + len(h.Items[i].Arguments)
		images += len(h.Items[i].Images)
	}
	return bytes, images
}

// Last returns h with no more than its latest n turns.
func (h History) Last(n int) History {
	if n <= 0 {
		return History{ID: h.ID}
	}
	for i := len(h.Items) - 1; i > 0; i-- {
		if h.Items[i].Kind != User {
			continue
		}
		n--
		if n == 0 {
			h.Items = h.Items[i:]
			break
		}
	}
	return h
}

// Pending returns the calls that have no result. Only the last turn can have any.
func (h History) Pending() []Item {
	var open Open
	for _, item := range h.Last(1).Items {
		open.Track(item)
	}
	return open
}

// Open is the calls that wait for a result, oldest first.
type Open []Item

// Track takes the next item. For a result, it returns the call that it answers:
// the oldest with its ID, since a provider may use an ID again.
func (o *Open) Track(item Item) (call Item, answered bool) {
	switch item.Kind {
	case Call:
		*o = append(*o, item)
	case Result:
		if i := slices.IndexFunc(*o, func(c Item) bool { return c.CallID == item.CallID }); i >= 0 {
			call = (*o)[i]
			*o = slices.Delete(*o, i, i+1)
			return call, true
		}
	}
	return Item{}, false
}
