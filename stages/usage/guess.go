package usage

import (
	"unicode"

	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

// The guesses behind an estimate. They err on the high side for English text.
const (
	bytesPerToken = 3
	imageTokens   = 3000 // of the largest that the model is shown
	outputTokens  = 1000
)

// longestToken is more letters than any text has for each of its tokens.
const longestToken = 16

// Guess returns what a run's first request is expected to use. It cannot see the
// earlier turns of a resumed thread.
func Guess(p *pipeline.Policy) ledger.Counts {
	size := len(p.Input)
	images := len(p.Images)
	if p.History != nil {
		size, images = p.History.Size()
	}
	guess := ledger.Counts{Input: int64((promptBytes(p)+size)/bytesPerToken + images*imageTokens), Output: outputTokens}
	if p.MaxOutputTokens > 0 {
		guess.Output = min(guess.Output, p.MaxOutputTokens)
	}
	return guess
}

func promptBytes(p *pipeline.Policy) int {
	size := len(p.Instructions) + len(p.Rule)
	for _, tool := range p.Tools {
		size += len(tool.Description) + len(tool.Schema.Parameters)
	}
	if p.Form != nil {
		size += len(p.Form.Schema)
	}
	return size
}

// Least returns what a run's first request surely uses. All but the input may be cached.
func Least(p *pipeline.Policy) ledger.Counts {
	all := leastTokens(p.Input)
	uncached := all
	if p.History != nil {
		all = 0
		for _, item := range p.History.Items {
			if item.Kind == history.User || item.Kind == history.Assistant && !item.Discarded {
				all += leastTokens(item.Text)
			}
		}
	}
	all = max(all, uncached) + leastTokens(p.Instructions)
	return ledger.Counts{Input: all, Cached: all - uncached}
}

// leastTokens relies on the fact that no token spans two words.
func leastTokens(text string) int64 {
	var words, letters int64
	inWord := false
	for _, r := range text {
		isLetter := unicode.IsLetter(r) || unicode.IsDigit(r)
		if isLetter {
			letters++
		}
		if isLetter && !inWord {
			words++
		}
		inWord = isLetter || inWord && !unicode.IsSpace(r)
	}
	return max(words, letters/longestToken)
}
