package agent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/pipeline"
)

// keptOfResult is how many bytes stay of a result that does not fit the context.
const keptOfResult = 16 << 10

// Recover returns a conversation that can go on after a failure, for the failures that
// would otherwise come again at every try.
func Recover(h history.History, failure *pipeline.Failure) history.History {
	switch {
	case RejectsReasoning(failure):
		return withoutReasoning(h)
	case failure.Reason == fault.ContextExceeded:
		return withResultCut(h)
	case failure.Reason == fault.InvalidArguments:
		return withoutAnswer(h)
	}
	return h
}

// RejectsReasoning reports whether the provider cannot read the conversation's encrypted
// reasoning, as under another account.
func RejectsReasoning(failure *pipeline.Failure) bool {
	return failure != nil && failure.Provider != nil && failure.Provider.Rejected == fault.StoredReasoning
}

// withoutReasoning also drops the items' IDs, by which the provider would ask for it.
func withoutReasoning(h history.History) history.History {
	h.Items = slices.DeleteFunc(slices.Clone(h.Items), func(item history.Item) bool { return item.Kind == history.Reasoning })
	for i := range h.Items {
		h.Items[i].ID = ""
	}
	return h
}

// withResultCut cuts the long results of the last turn, if that turn is most of the
// conversation. Dropping the earlier turns would then be no way on.
func withResultCut(h history.History) history.History {
	last := h.Last(1)
	whole, _ := h.Size()
	if size, _ := last.Size(); 2*size < whole {
		return h
	}
	h.Items = slices.Clone(h.Items)
	for i := len(h.Items) - len(last.Items); i < len(h.Items); i++ {
		item := &h.Items[i]
		if item.Kind == history.Result && len(item.Text) > 2*keptOfResult {
			item.Text = fmt.Sprintf("%s\n[This result had %d bytes, which did not fit the context, so the rest is left out. Ask for less at a time.]",
				strings.ToValidUTF8(item.Text[:keptOfResult], ""), len(item.Text))
		}
	}
	return h
}

// withoutAnswer cuts the last turn after its last result, so that the model answers afresh.
func withoutAnswer(h history.History) history.History {
	for {
		last := h.Items[len(h.Items)-1].Kind
		if last == history.Result || last == history.User {
			return h
		}
		h.Items = h.Items[:len(h.Items)-1]
	}
}
