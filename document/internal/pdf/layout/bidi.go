package layout

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
)

func rightToLeft(r rune) bool {
	return r >= 0x590 && unicode.In(r, unicode.Hebrew, unicode.Arabic, unicode.Syriac, unicode.Thaana) && unicode.In(r, unicode.L, unicode.M)
}

func (g Glyph) rightToLeft() bool { return rightToLeft(g.Rune) }

// pageOrder sorts from left to right each line that has letters which are read the
// other way. Neither the order of such a line's glyphs nor its spaces can be trusted.
func pageOrder(glyphs []Glyph) {
	for len(glyphs) > 0 {
		n := 1
		for n < len(glyphs) && math.Abs(glyphs[n].Origin.Y-glyphs[0].Origin.Y) <= baselineSlack*glyphs[0].Size {
			n++
		}
		line := glyphs[:n]
		glyphs = glyphs[n:]
		if !slices.ContainsFunc(line, Glyph.rightToLeft) {
			continue
		}
		spellLigatures(line)
		slices.SortStableFunc(line, func(a, b Glyph) int { return cmp.Compare(a.Origin.X, b.Origin.X) })
		for i := 1; i < len(line); i++ {
			line[i].AfterSpace = gap(&line[i-1], &line[i]) > plainSpace
		}
	}
}

// spellLigatures orders the letters that Arabic writes as one glyph, which come
// either way round. The common ones begin with a lam.
func spellLigatures(glyphs []Glyph) {
	const lam = 'ل'
	for len(glyphs) > 0 {
		n := 1
		for n < len(glyphs) && math.Abs(glyphs[n].Origin.X-glyphs[0].Origin.X) < hintedSpace*glyphs[0].Size {
			glyphs[n].Origin.X = glyphs[0].Origin.X // so that sorting keeps their order
			n++
		}
		if glyphs[n-1].Rune == lam {
			slices.Reverse(glyphs[:n])
		}
		glyphs = glyphs[n:]
	}
}

// spellingOrder sorts the glyphs of a word that is read from right to left.
// Numbers within it keep their direction.
func spellingOrder(glyphs []Glyph) {
	if !slices.ContainsFunc(glyphs, Glyph.rightToLeft) {
		return
	}
	slices.SortStableFunc(glyphs, func(a, b Glyph) int { return cmp.Compare(b.Origin.X, a.Origin.X) })
	forwards := func(g Glyph) bool { return unicode.IsDigit(g.Rune) || unicode.IsLetter(g.Rune) && !g.rightToLeft() }
	reverseRuns(glyphs, forwards, Glyph.rightToLeft)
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
	for i, w := range words {
		neighbours := words[max(0, i-1):min(len(words), i+2)]
		inPhrase := slices.ContainsFunc(neighbours, func(other *word) bool { return other != w && other.leftToRight() })
		if !w.rightToLeft() && backwards >= forwards && !inPhrase {
			w.turnPunctuation()
		}
		w.faceBrackets()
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

const punctuation = ".,:;!?()[]،؛؟"

// turnPunctuation is for a number or a Latin word in a line that is read from the
// right. The signs on its left follow it.
func (w *word) turnPunctuation() {
	slices.Reverse(w.text)
	member := func(r rune) bool { return !strings.ContainsRune(punctuation, r) }
	reverseRuns(w.text, member, rightToLeft)
}

// faceBrackets makes a bracket that begins a word an opening one, and one that ends
// it a closing one. Files name mirrored brackets by their shape or by their meaning.
func (w *word) faceBrackets() {
	text := string(w.text)
	core := strings.Trim(text, punctuation)
	if core == "" || strings.ContainsAny(core, "()[]") {
		return
	}
	before, after, _ := strings.Cut(text, core)
	w.text = []rune(opening.Replace(before) + core + closing.Replace(after))
}

var (
	opening = strings.NewReplacer(")", "(", "]", "[")
	closing = strings.NewReplacer("(", ")", "[", "]")
)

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
