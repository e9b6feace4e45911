package agent

import (
	"fmt"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/pipeline"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func user(text string) history.Item { return history.Item{Kind: history.User, Text: text} }
func asks(id string) history.Item   { return history.Item{Kind: history.Call, CallID: id} }

func says(id, phase, text string) history.Item {
	return history.Item{Kind: history.Assistant, ID: id, Phase: phase, Text: text}
}

func gives(id, text string) history.Item {
	return history.Item{Kind: history.Result, CallID: id, Text: text}
}

var thinks = history.Item{Kind: history.Reasoning, ID: "r", Encrypted: "secret"}

func listing(items []history.Item) string {
	var words []string
	for _, item := range items {
		words = append(words, strings.TrimSpace(fmt.Sprintf("%s %s%.9s", item.Kind, item.CallID, item.Text)))
	}
	return strings.Join(words, ", ")
}

func TestTheRecordIsCorrectedByWhatTheFunctionsDid(t *testing.T) {
	ran := func(id string, result Result) *call { return &call{&pipeline.Call{ID: id}, result} }
	for name, c := range map[string]struct {
		recorded []history.Item
		calls    []*call
		want     string
	}{
		"a result that came too late":  {[]history.Item{asks("a"), gives("a", "canceled")}, []*call{ran("a", Result{Text: ":paid"})}, "call a, result a:paid"},
		"a call that was not recorded": {nil, []*call{ran("a", Result{Text: ":paid"})}, "call a, result a:paid"},
		"a call that never began":      {[]history.Item{asks("a")}, nil, "call a, result aError: th"},
		"a suspended call":             {[]history.Item{asks("a"), gives("a", "canceled")}, []*call{ran("a", Result{Suspended: true})}, "call a"},
		"a hidden call":                {[]history.Item{asks("hidden"), gives("hidden", ":unknown")}, nil, "call hidden, result hidden:unknown"},
		"reasoning that leads nowhere": {[]history.Item{thinks, says("m", "", "Hi"), thinks}, nil, "reasoning, assistant Hi"},
	} {
		var items []pipeline.Item
		for _, item := range c.recorded {
			items = append(items, pipeline.Item{Item: item, Hidden: item.CallID == "hidden"})
		}
		testenv.Equal(t, name, listing((&Turn{calls: c.calls}).merge(items)), c.want)
	}
}

func TestTheTextIsTheLastRealAnswer(t *testing.T) {
	discarded := says("", "", "Broken")
	discarded.Discarded = true
	testenv.Equal(t, "the text", Text([]history.Item{
		says("", history.PartialAnswer, "First."), says("", "", "Old."), says("", history.FinalAnswer, "Last."),
		discarded, says("", history.Commentary, "Let me check."), says("", history.FinalAnswer, " "),
	}), "First.\n\nLast.")
}

func TestEveryToolGetsAPlainNameOfItsOwn(t *testing.T) {
	long := strings.Repeat("x", 70)
	tools := []string{"kb.search", "kb_search", "kb/search", "mcp__files", "plain", long, long + "y"}
	names := NewNames(tools)
	var aliases []string
	for _, name := range tools {
		alias := names.ForModel(name)
		testenv.Equal(t, alias+" is plain", IsPlainName(alias), true)
		testenv.Equal(t, "back from "+alias, names.ForCaller(alias), name)
		aliases = append(aliases, strings.TrimLeft(alias, "x"))
	}
	testenv.Equal(t, "the names", strings.Join(aliases, " "), "kb_search_2 kb_search kb_search_3 tool_mcp__files plain  _2")
	testenv.Equal(t, "a tool that is gone", names.ForModel("old.tool"), "old_tool")
}

func TestAConversationCanGoOnAfterAFailure(t *testing.T) {
	overflow := pipeline.Failf(fault.ContextExceeded, "")
	huge := strings.Repeat("é", 100_000)
	h := history.History{Items: []history.Item{user("Hi"), thinks, asks("a"), gives("a", huge), says("m", "", "Wrong")}}

	cut := Recover(h, overflow).Items[3].Text
	testenv.Equal(t, "a cut result says so", len(cut) < 17<<10 && strings.HasSuffix(cut, "Ask for less at a time.]"), true)
	testenv.Equal(t, "the original", h.Items[3].Text, huge)
	long := history.History{Items: []history.Item{user(huge + huge)}}.With(h.Items...)
	testenv.Equal(t, "a result that is not the cause", Recover(long, overflow).Items[4].Text, huge)

	unreadable := &pipeline.Failure{Provider: &pipeline.ProviderError{Rejected: fault.StoredReasoning}}
	plain := Recover(h, unreadable).Items
	testenv.Equal(t, "without reasoning", fmt.Sprint(len(plain), plain[1].Kind, plain[3].ID), "4call")
	testenv.Equal(t, "without an invalid answer", len(Recover(h, pipeline.Failf(fault.InvalidArguments, "")).Items), 4)
}
