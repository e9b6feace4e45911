package agent

import (
	"context"
	"slices"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/pipeline"
)

var notRun = Failf("the turn was stopped before this call began, so nothing was done.")

// match pairs each call among items with the one that was started for it, or nil.
// The rest are calls that Codex asked for and did not live to write down.
func (t *Turn) match(items []history.Item) (matched map[int]*call, rest []*call) {
	matched, rest = map[int]*call{}, slices.Clone(t.calls)
	for at, item := range items {
		if item.Kind != history.Call || t.hidden(item) {
			continue
		}
		matched[at] = nil
		if i := slices.IndexFunc(rest, func(c *call) bool { return c.ID == item.CallID }); i >= 0 {
			matched[at] = rest[i]
			rest = slices.Delete(rest, i, i+1)
		}
	}
	return matched, rest
}

// hidden reports whether Codex answers a call by itself.
func (t *Turn) hidden(call history.Item) bool {
	return call.Namespace != "" && call.Namespace != "functions" || t.Functions[call.Name] == nil || !codex.Parses([]byte(call.Arguments))
}

// unasked returns the calls that were made together with a suspended one, and whose
// requests never came: an older Codex sends each only when the last has its result.
func (t *Turn) unasked(ctx context.Context, items []history.Item) (requests []*pipeline.Call) {
	matched, _ := t.match(items)
	for at, item := range items {
		if c, visible := matched[at]; !visible || c != nil || len(t.calls)+len(requests) >= t.Policy.MaxCalls {
			continue
		}
		request := &pipeline.Call{RequestID: []byte("null"), ID: item.CallID, Name: item.Name}
		s := t.Policy.Schemas[item.Name]
		request.Arguments = s.Unwrap([]byte(item.Arguments))
		var err error
		if request.Violations, err = s.Validate(ctx, request.Arguments); err != nil {
			return nil
		}
		requests = append(requests, request)
	}
	return requests
}

// merge corrects Codex's record of the turn by what really came of each call. Codex
// says of a call that it stopped waiting for that it was canceled, even if it ran.
func (t *Turn) merge(items []history.Item) (merged []history.Item) {
	matched, rest := t.match(items)
	for _, c := range rest {
		matched[len(items)] = c
		items = append(items, history.Item{Kind: history.Call, CallID: c.ID, Name: c.Name, Arguments: string(c.Arguments)})
	}

	var open []int // the places of the calls without a result
	settle := func(at int, recorded history.Item) {
		result := notRun
		switch c, visible := matched[at]; {
		case c != nil:
			result = c.result
		case !visible && recorded.Text != "":
			result = Result{Text: recorded.Text, Failed: true}
		}
		if !result.Suspended {
			merged = append(merged, history.Item{
				Kind: history.Result, ID: recorded.ID, CallID: items[at].CallID, Text: result.Text, Failed: result.Failed,
			})
		}
	}
	for at, item := range items {
		switch item.Kind {
		case history.Result:
			if i := slices.IndexFunc(open, func(at int) bool { return items[at].CallID == item.CallID }); i >= 0 {
				settle(open[i], item)
				open = slices.Delete(open, i, i+1)
			}
			continue
		case history.Call:
			open = append(open, at)
		case history.Assistant:
			item.Discarded = slices.Contains(t.discarded, item.ID)
		case history.Reasoning:
			if !leadsSomewhere(items[at:]) {
				continue
			}
		}
		merged = append(merged, item)
	}
	for _, at := range open {
		settle(at, history.Item{})
	}
	return merged
}

// leadsSomewhere reports whether the reasoning at the head of items is followed by
// its message or call. The provider is reported to refuse it otherwise.
func leadsSomewhere(items []history.Item) bool {
	next := slices.IndexFunc(items, func(i history.Item) bool { return i.Kind != history.Reasoning })
	return next >= 0 && items[next].Kind != history.Result
}
