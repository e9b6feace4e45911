package dialect

import (
	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

// breakdown is counts as Codex sends them. Required fields are pointers, because a
// missing or null count must not pass as zero.
type breakdown struct {
	Input      *int64 `json:"inputTokens"`
	Cached     *int64 `json:"cachedInputTokens"`
	CacheWrite int64  `json:"cacheWriteInputTokens"`
	Output     *int64 `json:"outputTokens"`
	Reasoning  *int64 `json:"reasoningOutputTokens"`
	Total      *int64 `json:"totalTokens"`
}

// tokens returns nil if a count is missing.
func (b breakdown) tokens() *pipeline.Tokens {
	if b.Input == nil || b.Cached == nil || b.Output == nil || b.Reasoning == nil || b.Total == nil {
		return nil
	}
	return &pipeline.Tokens{
		Counts: ledger.Counts{Input: *b.Input, Cached: *b.Cached, CacheWrite: b.CacheWrite, Output: *b.Output, Reasoning: *b.Reasoning},
		Sum:    *b.Total,
	}
}

func (d *Dialect) tokenUsage(f *pipeline.Frame) {
	var p struct {
		Usage struct {
			Total breakdown `json:"total"`
			Last  breakdown `json:"last"`
		} `json:"tokenUsage"`
	}
	totals := pipeline.Totals{Replayed: f.TurnID != d.scope.TurnID}
	if totals.Replayed && d.past.overflow != "" {
		return // after an overflow the totals are nonsense
	}
	if json.Unmarshal(f.Params, &p) == nil {
		totals.Total = p.Usage.Total.tokens()
		totals.Last = p.Usage.Last.tokens()
	}
	if totals.Total != nil {
		d.stream.usage(totals.Total.Sum)
	}
	d.emit(totals)
}

func (d *Dialect) rawCompleted(f *pipeline.Frame) {
	var p struct {
		Usage breakdown `json:"usage"`
	}
	var counts pipeline.Counts
	if json.Unmarshal(f.Params, &p) == nil {
		counts.Tokens = p.Usage.tokens()
	}
	d.emit(counts)
}
