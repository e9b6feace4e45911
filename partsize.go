package terra

import (
	"cmp"
	"context"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/parts"
	"github.com/codex-terra/terra/internal/picture"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/usage"
)

const (
	// maxPartRunes leaves room for the violations that a second reading adds.
	maxPartRunes = maxInputRunes - 8<<10
	// maxPartBytes is what fits a frame with no image made smaller.
	maxPartBytes = pipeline.MaxFrame - 2<<20
)

// A runSize is the most that one run of a document is given.
type runSize struct{ tokens int64 }

// sizeOfRun keeps a run under the cheaper price tier of each model that it may use. A
// quarter of the tier is left for the answer, which is input to the round after it.
func (c *Client) sizeOfRun(e Extraction, p plan) runSize {
	size := runSize{math.MaxInt64}
	prompt := tokensIn(c.config.BaseInstructions + p.instructions + string(p.tools[0].InputSchema))
	for _, model := range append([]string{cmp.Or(e.Model, c.config.Model)}, e.Fallbacks...) {
		if tier := c.config.Prices.Models[model].LongAbove; tier > 0 {
			size.tokens = min(size.tokens, tier-tier/4-prompt)
		}
	}
	return size
}

func (s runSize) fits(input string, images [][]byte) bool {
	if len(images) > picture.MaxCount || utf8.RuneCountInString(input) > maxPartRunes {
		return false
	}
	bytes := len(input)
	for _, image := range images {
		bytes += len(image) * 4 / 3 // as base64
	}
	imageTokens := usage.Guess(&pipeline.Policy{Images: make([]string, len(images))}).Input
	return bytes <= maxPartBytes && tokensIn(input)+imageTokens <= s.tokens
}

// tokensIn errs on the high side. A table of figures has twice the tokens of prose of its length.
func tokensIn(text string) int64 {
	var sixths int64
	for _, b := range []byte(text) {
		switch {
		case '0' <= b && b <= '9':
			sixths += 3
		case strings.IndexByte("\n.,:;/|-()", b) >= 0:
			sixths += 6
		default:
			sixths += 2
		}
	}
	return sixths / 6
}

// coverParts refuses a document whose input alone surely costs more than a cap. Its first
// parts would be paid for, to no use.
func (c *Client) coverParts(e Extraction, spans []parts.Span) *Error {
	tariff := c.tariff(cmp.Or(e.Model, c.config.Model))
	if tariff == nil || len(spans) <= 1 || e.MaxCents.IsZero() && e.Cap == nil {
		return nil // the runs see to it
	}
	var least decimal.Decimal
	for _, span := range spans {
		input, _ := e.Document.Part(span.From, span.To)
		least = least.Add(tariff.Cents(usage.Least(&pipeline.Policy{Input: input})))
	}
	if !e.MaxCents.IsZero() && least.GreaterThan(e.MaxCents) || e.Cap != nil && least.GreaterThan(e.Cap.Left()) {
		return newError(ReasonOverCap, "the input of the document's %d parts costs at least %s cents, which is more than the cap leaves",
			len(spans), least)
	}
	return nil
}

// estimateDocument adds up the estimates of a document's parts.
func (c *Client) estimateDocument(ctx context.Context, e Extraction) (Estimate, error) {
	whole := e.plan(e.Schema)
	if err := c.checkDocument(ctx, e, whole); err != nil {
		return Estimate{}, err
	}
	spans, kept := c.planParts(e, whole, c.sizeOfRun(e, whole))
	var sum Estimate
	var all, dearest decimal.Decimal
	for _, span := range spans {
		part := e
		part.Document = nil
		part.Input, part.Images = e.Document.Part(span.From, span.To)
		estimate, err := c.Estimate(ctx, part)
		if err != nil {
			return Estimate{}, err
		}
		if !kept.has(span) {
			sum.Least = sum.Least.Add(estimate.Least)
			sum.Most = sum.Most.Add(estimate.Most)
		}
		all = all.Add(estimate.Most)
		dearest = decimal.Max(dearest, estimate.Most)
	}
	if len(spans) == 1 {
		return sum, nil
	}
	sum.Most = sum.Most.Add(dearest) // for the run that settles
	if e.Attempts > 1 {
		sum.Most = sum.Most.Add(all).Add(dearest) // for reading it all once more
	}
	return sum, nil
}
