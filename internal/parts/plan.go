package parts

import (
	"slices"
	"sort"
)

// A Span is the sections from From up to To, which it does not include.
type Span struct {
	From int `json:"from"`
	To   int `json:"to"`
}

func (s Span) canSplit() bool { return s.To-s.From > 1 }

func (s Span) halves() []Span {
	middle := (s.From + s.To) / 2
	return []Span{{s.From, middle}, {middle, s.To}}
}

// Plan cuts a document into the fewest spans that fit. A section that does not fit by itself
// is a span too, so that its run says what is wrong.
func Plan(doc Document, fits func(input string, images [][]byte) bool) []Span {
	sections := doc.Sections()
	if sections <= 1 || fits(doc.Part(0, sections)) {
		return []Span{{0, sections}}
	}
	var spans []Span
	for from := 0; from < sections; {
		// Doubling first keeps the work in proportion to the span, not to the document.
		size := 1
		for from+2*size <= sections && fits(doc.Part(from, from+2*size)) {
			size *= 2
		}
		to := from + size
		to += sort.Search(min(size-1, sections-to), func(more int) bool { return !fits(doc.Part(from, to+more+1)) })
		spans = append(spans, Span{from, to})
		from = to
	}
	return spans
}

// CutAround halves spans as an earlier reading did that found them too long, until the
// spans which that reading finished are among them.
func CutAround(spans, finished []Span) []Span {
	var cut []Span
	for _, span := range spans {
		isWithin := func(other Span) bool { return span.From <= other.From && other.To <= span.To }
		if span.canSplit() && !slices.Contains(finished, span) && slices.ContainsFunc(finished, isWithin) {
			cut = append(cut, CutAround(span.halves(), finished)...)
		} else {
			cut = append(cut, span)
		}
	}
	return cut
}
