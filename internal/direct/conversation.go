package direct

import (
	"slices"
	"sync"

	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/pipeline"
)

// What a provider may add to the text of a request, in tokens.
const (
	requestOverhead = 1024 // its own preamble
	itemOverhead    = 32   // the marks around a message or a tool
)

// A conversation is what the next request will say. The dialect adds the model's part,
// and the connection adds the caller's.
type conversation struct {
	mu        sync.Mutex
	items     []history.Item
	awaited   int // calls that have no result
	repairing bool

	// The provider has counted items[:counted], with the instructions and the tools.
	counted       int
	countedTokens int64
}

func newConversation(p *pipeline.Policy) *conversation {
	if p.History == nil {
		items := make([]history.Item, 1, 2) // with room for the answer
		items[0] = history.Item{Kind: history.User, Text: p.Input, Images: p.Images}
		return &conversation{items: items}
	}
	// A local model would take a trailing message of its own as the start of its next.
	items := p.History.Items
	for len(items) > 1 && isModels(items[len(items)-1]) {
		items = items[:len(items)-1]
	}
	items = slices.Clone(items)
	for end := range items {
		if end == len(items)-1 || items[end+1].Kind != history.Result {
			sortLastResults(items[:end+1])
		}
	}
	return &conversation{items: items}
}

// sortLastResults puts the results at the end of items in the order of their calls. They
// come as their functions finish, but a local model has only the order to match them by.
func sortLastResults(items []history.Item) {
	first := len(items)
	for first > 0 && items[first-1].Kind == history.Result {
		first--
	}
	place := func(result history.Item) int {
		at := first - 1
		for at > 0 && (items[at].Kind != history.Call || items[at].CallID != result.CallID) {
			at--
		}
		return at
	}
	slices.SortStableFunc(items[first:], func(a, b history.Item) int { return place(a) - place(b) })
}

func isModels(item history.Item) bool {
	return item.Kind == history.Assistant || item.Kind == history.Reasoning
}

// addOutput takes a whole response. tokens may be nil.
func (c *conversation) addOutput(items []history.Item, tokens *pipeline.Tokens) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items = append(c.items, items...)
	for i := range items {
		if items[i].Kind == history.Call {
			c.awaited++
		}
	}
	if tokens != nil && tokens.Input > 0 && tokens.Output >= 0 {
		c.counted = len(c.items)
		c.countedTokens = tokens.Input + tokens.Output
	}
}

// addResult reports whether every call now has its result.
func (c *conversation) addResult(result history.Item) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items = append(c.items, result)
	sortLastResults(c.items)
	c.awaited--
	return c.awaited == 0
}

func (c *conversation) addRepair(message history.Item) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items = append(c.items, message)
	c.repairing = true
}

// prompt returns the next request, and the most input tokens that it can have. No
// token is shorter than a byte, and stored reasoning is longer than its tokens.
func (c *conversation) prompt(p *pipeline.Policy, imageTokens int64) (_ Prompt, inputBound int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	inputBound = requestOverhead + c.countedTokens
	if c.counted == 0 {
		inputBound += int64(PreambleBytes(p))
	}
	for _, item := range c.items[c.counted:] {
		inputBound += int64(ItemBytes(item)+len(item.Encrypted)) + int64(len(item.Images))*imageTokens
	}
	return Prompt{Policy: p, Items: c.items, Repairing: c.repairing}, inputBound
}

// PreambleBytes returns the most that a request can say before its first item.
func PreambleBytes(p *pipeline.Policy) int {
	size := len(p.Instructions) + len(p.Rule)
	for _, tool := range p.Tools {
		size += itemOverhead + len(tool.Name) + len(tool.Description) + len(tool.Schema.Parameters) + len(tool.Schema.Note(tool.Name))
	}
	if p.Form != nil {
		size += 2 * len(p.Form.Schema) // it may be in the instructions too
	} else if p.Answer != nil {
		size += len(p.Answer.Parameters)
	}
	return size
}

// ItemBytes returns the size of an item's text, with the marks around it.
func ItemBytes(item history.Item) int {
	size := itemOverhead + len(item.CallID) + len(item.Name) + len(item.Arguments)
	size += len(history.ResultText(item.Text, item.Failed))
	for _, summary := range item.Summary {
		size += len(summary)
	}
	return size
}
