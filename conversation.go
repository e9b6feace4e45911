package terra

import (
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/pipeline"
)

// Conversation is all that an [Agent] has heard, said and done with one user. Its
// zero value is a new one. It is a value: no method changes it, and it is safe for
// concurrent use. Store it with [encoding/json], wherever you like.
//
// It holds messages, calls, results and the model's encrypted reasoning, and nothing
// of the agent or of Codex. Whoever can edit it can forge what was said, tool
// results included, but no instructions, tools or settings.
type Conversation struct{ history history.History }

// MarshalJSON returns the stored form, an object with a "version".
func (c Conversation) MarshalJSON() ([]byte, error) { return c.history.Encode() }

// UnmarshalJSON reads what this or an earlier release stored. A damaged or newer value
// is an [*Error] with [ReasonInvalidConversation], and leaves c as it was; so does
// null, without the error.
func (c *Conversation) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	h, err := history.Decode(data)
	if err != nil {
		return newError(ReasonInvalidConversation, "cannot read the conversation: %v", err)
	}
	c.history = h
	return nil
}

// Turns returns how many turns c has. Each begins with a message of the user.
func (c Conversation) Turns() int { return c.history.Turns() }

// Last returns c with no more than its latest n turns, which is the way on after
// [ReasonContextExceeded]. The provider then has a new prompt to cache, so drop many
// turns seldom rather than one each time.
func (c Conversation) Last(n int) Conversation { return Conversation{c.history.Last(n)} }

// Pending returns the suspended calls, which must all have a result before c can go on.
func (c Conversation) Pending() []FunctionCall {
	var calls []FunctionCall
	for _, item := range c.history.Pending() {
		calls = append(calls, storedCall(item))
	}
	return calls
}

// Resolve returns c with the result of a pending call, whose function is not run
// again. Once none is pending, [Agent.Reply] with an empty [Message] finishes the turn.
func (c Conversation) Resolve(callID string, result ToolResult) (Conversation, error) {
	switch {
	case !slices.ContainsFunc(c.history.Pending(), func(call history.Item) bool { return call.CallID == callID }):
		return c, newError(ReasonInvalidRequest, "no call with the ID %.80q is pending", callID)
	case !utf8.ValidString(result.Text):
		return c, newError(ReasonInvalidRequest, "the result is not valid UTF-8")
	case len(result.Text) > pipeline.MaxResult:
		return c, newError(ReasonInvalidRequest, "the result is longer than %d bytes", pipeline.MaxResult)
	}
	item := history.Item{Kind: history.Result, CallID: callID, Text: history.ResultText(result.Text, !result.Success), Failed: !result.Success}
	return Conversation{c.history.With(item)}, nil
}

// Role says whose an [Entry] is.
type Role string

// The roles.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// Entry is a message of a [Conversation], or a tool's result.
type Entry struct {
	Role   Role
	Text   string
	Images [][]byte // of a user's message: PNG or JPEG files, as the model sees them
	Phase  Phase    // of an assistant's message

	Call   FunctionCall // that a tool's result answers
	Failed bool
}

// Messages lists what was said and done, oldest first. It leaves out pending calls,
// reasoning and what a [Retry] discarded.
func (c Conversation) Messages() []Entry {
	var entries []Entry
	var open history.Open
	for _, item := range c.history.Items {
		entry := Entry{Text: item.Text, Phase: Phase(item.Phase), Failed: item.Failed}
		call, answered := open.Track(item)
		switch {
		case answered:
			entry.Role = RoleTool
			entry.Call = storedCall(call)
		case item.Kind == history.Assistant && !item.Discarded:
			entry.Role = RoleAssistant
		case item.Kind == history.User:
			entry.Role = RoleUser
			for _, url := range item.Images {
				entry.Images = append(entry.Images, history.ImageFile(url))
			}
		default:
			continue
		}
		entries = append(entries, entry)
	}
	return entries
}

func storedCall(item history.Item) FunctionCall {
	return newFunctionCall(item.CallID, item.Name, (*schema.Schema)(nil).Unwrap([]byte(item.Arguments)))
}

func newFunctionCall(id, name string, arguments []byte) FunctionCall {
	if !json.Valid(arguments) {
		arguments, _ = json.Marshal(string(arguments)) // so that the call can be encoded
	}
	return FunctionCall{ID: id, Name: name, Arguments: slices.Clone(arguments)}
}
