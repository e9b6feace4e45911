package usage

import (
	"github.com/codex-terra/terra/ledger"
)

// maxCount is far above any real count, and keeps every sum within an int64.
const maxCount = 1 << 53

// wireCounts is a breakdown as Codex sends it. Required fields are pointers,
// because a missing or null count must not pass as zero.
type wireCounts struct {
	Input      *int64 `json:"inputTokens"`
	Cached     *int64 `json:"cachedInputTokens"`
	CacheWrite int64  `json:"cacheWriteInputTokens"`
	Output     *int64 `json:"outputTokens"`
	Reasoning  *int64 `json:"reasoningOutputTokens"`
	Total      *int64 `json:"totalTokens"`
}

// counts is a breakdown whose fields are all present and in range.
type counts struct {
	ledger.Counts
	total int64
}

func (w wireCounts) counts() (c counts, ok bool) {
	for _, n := range []*int64{w.Input, w.Cached, &w.CacheWrite, w.Output, w.Reasoning, w.Total} {
		if n == nil || *n < 0 || *n > maxCount {
			return counts{}, false
		}
	}
	return counts{
		ledger.Counts{Input: *w.Input, Cached: *w.Cached, CacheWrite: w.CacheWrite, Output: *w.Output, Reasoning: *w.Reasoning},
		*w.Total,
	}, true
}

// minus returns c - d, and whether no count fell.
func (c counts) minus(d counts) (diff counts, monotonic bool) {
	diff = counts{ledger.Counts{
		Input:      c.Input - d.Input,
		Cached:     c.Cached - d.Cached,
		CacheWrite: c.CacheWrite - d.CacheWrite,
		Output:     c.Output - d.Output,
		Reasoning:  c.Reasoning - d.Reasoning,
	}, c.total - d.total}
	return diff, min(diff.Input, diff.Cached, diff.CacheWrite, diff.Output, diff.Reasoning, diff.total) >= 0
}

// addsUp reports whether c can be one round. A thread's total need not add up:
// after a context overflow, Codex sets only its sum to the window's size.
func (c counts) addsUp() bool {
	return c.Cached+c.CacheWrite <= c.Input && c.Reasoning <= c.Output && c.total == c.Input+c.Output
}
