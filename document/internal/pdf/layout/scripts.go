package layout

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
)

func isMark(r rune) bool { return r >= 0x300 && unicode.Is(unicode.M, r) }

func rightToLeft(r rune) bool {
	return r >= 0x590 && !unicode.IsDigit(r) && unicode.In(r, unicode.Hebrew, unicode.Arabic, unicode.Syriac, unicode.Thaana)
}

// ideographic reports whether r is of a script that is written without spaces,
// or is its punctuation.
func ideographic(r rune) bool {
	return r >= 0x3000 && r <= 0x30ff || r >= 0xff00 && r <= 0xffef || r > 0x30ff && unicode.Is(unicode.Han, r)
}

// turnVerticalWriting gives ideographs that are written downwards the angle of
// their column. Read that way, columns follow from right to left, as they should.
func turnVerticalWriting(glyphs []Glyph) {
	const leastInColumn = 4
	below := func(a, b *Glyph) bool {
		down := (b.Origin.Y - a.Origin.Y) / a.Size
		inLine := math.Abs(b.Origin.X-a.Origin.X) < a.Size/4 && down > 0.5 && down < 1.15
		return inLine && a.Angle == 0 && ideographic(a.Rune) && ideographic(b.Rune)
	}
	for start := 0; start < len(glyphs); {
		end := start + 1
		for end < len(glyphs) && below(&glyphs[end-1], &glyphs[end]) {
			end++
		}
		if end-start >= leastInColumn {
			for i := start; i < end; i++ {
				glyphs[i].Angle = math.Pi / 2
				glyphs[i].Advance = glyphs[i].Size
			}
		}
		start = end
	}
}

// spellingOrder sorts the glyphs of a word that is read from right to left. Files
// write them either way. Numbers within it keep their direction.
func spellingOrder(glyphs []Glyph) {
	backwards := func(g Glyph) bool { return rightToLeft(g.Rune) }
	if !slices.ContainsFunc(glyphs, backwards) {
		return
	}
	slices.SortStableFunc(glyphs, func(a, b Glyph) int { return cmp.Compare(b.Origin.X, a.Origin.X) })
	forwards := func(g Glyph) bool { return unicode.IsDigit(g.Rune) || unicode.IsLetter(g.Rune) && !backwards(g) }
	reverseRuns(glyphs, forwards, backwards)

	// Arabic has one glyph for a lam and the alef after it.
	for i := 1; i < len(glyphs); i++ {
		if glyphs[i].Rune == 'ل' && strings.ContainsRune("اأإآ", glyphs[i-1].Rune) && glyphs[i].Origin == glyphs[i-1].Origin {
			slices.Reverse(glyphs[i-1 : i+1])
		}
	}
}

// readingOrder returns the words of a cell, which stand from left to right, in
// the order in which they are read.
func readingOrder(words []*word) []*word {
	backwards := 0
	forwards := 0
	for _, w := range words {
		if w.rightToLeft() {
			backwards++
		} else if w.leftToRight() {
			forwards++
		}
	}
	if backwards == 0 {
		return words
	}
	words = slices.Clone(words)
	if backwards < forwards {
		reverseRuns(words, (*word).rightToLeft, (*word).leftToRight)
		return words
	}
	slices.Reverse(words)
	reverseRuns(words, (*word).leftToRight, (*word).rightToLeft)
	return words
}

func (w *word) rightToLeft() bool { return slices.ContainsFunc(w.text, rightToLeft) }

func (w *word) leftToRight() bool {
	return slices.ContainsFunc(w.text, unicode.IsLetter) && !w.rightToLeft()
}

// reverseRuns reverses each run of items that begins and ends with a member, and
// has no stranger in it.
func reverseRuns[T any](items []T, member, stranger func(T) bool) {
	for start := 0; start < len(items); start++ {
		if !member(items[start]) {
			continue
		}
		last := start
		for i := start; i < len(items) && !stranger(items[i]); i++ {
			if member(items[i]) {
				last = i
			}
		}
		slices.Reverse(items[start : last+1])
		start = last
	}
}
