package usage

import (
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

// maxCount is far above any real count, and keeps every sum within an int64.
const maxCount = 1 << 53

func inRange(t *pipeline.Tokens) bool {
	return t != nil &&
		min(t.Input, t.Cached, t.CacheWrite, t.Output, t.Reasoning, t.Sum) >= 0 &&
		max(t.Input, t.Cached, t.CacheWrite, t.Output, t.Reasoning, t.Sum) <= maxCount
}

// addsUp reports whether t can be one round. A thread's total need not add up:
// after a context overflow, Codex sets only its sum to the window's size.
func addsUp(t pipeline.Tokens) bool {
	return t.Cached+t.CacheWrite <= t.Input && t.Reasoning <= t.Output && t.Sum == t.Input+t.Output
}

// problemOf says why counts cannot be one round's. No counts at all are no such problem.
func problemOf(t *pipeline.Tokens) string {
	if t == nil || inRange(t) && addsUp(*t) {
		return ""
	}
	return "the counts of a round contradict one another"
}

// minus returns a - b, and whether no count fell.
func minus(a, b pipeline.Tokens) (difference pipeline.Tokens, monotonic bool) {
	difference.Counts = ledger.Counts{
		Input:      a.Input - b.Input,
		Cached:     a.Cached - b.Cached,
		CacheWrite: a.CacheWrite - b.CacheWrite,
		Output:     a.Output - b.Output,
		Reasoning:  a.Reasoning - b.Reasoning,
	}
	difference.Sum = a.Sum - b.Sum
	return difference, inRange(&difference)
}
