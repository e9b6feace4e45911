package agent

import (
	"context"
	"slices"

	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/pipeline"
)

var notRun = Failf("the turn was stopped before this call began, so nothing was done.")

// match pairs the place of each call among items with the call that was started for it,
// if there is one. The rest are calls that the transport asked for, and did not live to record.
func (t *Turn) match(items []pipeline.Item) (matched map[int]*call, rest []*call) {
	matched = map[int]*call{}
	rest = slices.Clone(t.calls)
	for at, item := range items {
		if item.Kind != history.Call || item.Hidden {
			continue
		}
		if i := slices.IndexFunc(rest, func(c *call) bool { return c.ID == item.CallID }); i >= 0 {
			matched[at] = rest[i]
			rest = slices.Delete(rest, i, i+1)
		}
	}
	return matched, rest
}

// unasked returns the calls that were made together with a suspended one, and that never
// came: the run was stopped first, or the transport sends each when the last has its result.
func (t *Turn) unasked(ctx context.Context, items []pipeline.Item) (requests []*pipeline.Call) {
	matched, _ := t.match(items)
	for at, item := range items {
		if item.Kind != history.Call || item.Hidden || matched[at] != nil || len(t.calls)+len(requests) >= t.Policy.MaxCalls {
			continue
		}
		s := t.Policy.Schema(item.Name)
		request := &pipeline.Call{ID: item.CallID, Name: item.Name, Arguments: s.Unwrap([]byte(item.Arguments))}
		if s != nil {
			violations, err := s.Validate(ctx, request.Arguments)
			if err != nil {
				return nil
			}
			request.Violations = violations
		}
		requests = append(requests, request)
	}
	return requests
}

// merge corrects the transport's record of the turn by what really came of each call.
// Codex says of a call that it stopped waiting for that it was canceled, even if it ran.
func (t *Turn) merge(items []pipeline.Item) (merged []history.Item) {
	matched, rest := t.match(items)
	for _, c := range rest {
		matched[len(items)] = c
		items = append(items, pipeline.Item{Item: history.Item{Kind: history.Call, CallID: c.ID, Name: c.Name, Arguments: string(c.Arguments)}})
	}

	var open []int // the places of the calls without a result
	addResult := func(at int, recorded history.Item) {
		result := notRun
		if c := matched[at]; c != nil {
			result = c.result
		} else if items[at].Hidden && recorded.Text != "" {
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
				addResult(open[i], item.Item)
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
		merged = append(merged, item.Item)
	}
	for _, at := range open {
		addResult(at, history.Item{})
	}
	return merged
}

// leadsSomewhere reports whether the reasoning at the head of items is followed by
// its message or call. The provider is reported to refuse it otherwise.
func leadsSomewhere(items []pipeline.Item) bool {
	next := slices.IndexFunc(items, func(i pipeline.Item) bool { return i.Kind != history.Reasoning })
	return next >= 0 && items[next].Kind != history.Result
}
