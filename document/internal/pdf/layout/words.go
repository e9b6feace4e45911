package layout

import (
	"math"
	"slices"
	"unicode"
)

// The gaps between glyphs, in ems, beyond the spacing of their letters.
const (
	hintedSpace = 0.04 // is a space if the file says so
	plainSpace  = 0.16 // is one in any case
	stringSpace = 0.3  // is one even in a string that has no space there
	phraseGap   = 0.8  // is never the spacing of letters

	baselineSlack = 0.12 // by which glyphs on one baseline may differ
)

// A word is glyphs on one baseline with no space between them, or a line of a
// field. Its lengths are in the frame of its direction, except for box.
type word struct {
	text        []rune
	left, right float64
	baseline    float64
	line        float64 // the baseline of its row, which a raised word is above
	size        float64
	box         Rect
	order       int // in the file
	afterSpace  bool
	field       bool
}

func (w *word) first() rune { return w.text[0] }
func (w *word) last() rune  { return w.text[len(w.text)-1] }

// findWords joins the glyphs that follow one another in the file and on the page.
// It moves their origins into the frame.
func findWords(glyphs []Glyph, view frame) []*word {
	for i := range glyphs {
		glyphs[i].Origin = view.turn(glyphs[i].Origin)
	}
	pageOrder(glyphs)
	text := make([]rune, len(glyphs))
	var words []*word
	spacing := 0.0
	for start := 0; start < len(glyphs); {
		end := start + 1
		for end < len(glyphs) && samePhrase(&glyphs[end-1], &glyphs[end]) {
			end++
		}
		if start > 0 && math.Abs(glyphs[start].Origin.Y-glyphs[start-1].Origin.Y) > baselineSlack*glyphs[start].Size {
			spacing = 0
		}
		spacing = letterSpacing(glyphs[start:end], spacing)
		first := start
		for i := start + 1; i <= end; i++ {
			if i == end || parted(&glyphs[i-1], &glyphs[i], spacing) {
				words = append(words, newWord(glyphs[first:i], text[first:i:i], words))
				first = i
			}
		}
		start = end
	}
	return words
}

// newWord fills text, which has room for the glyphs.
func newWord(glyphs []Glyph, text []rune, before []*word) *word {
	spellingOrder(glyphs)
	g := &glyphs[0]
	w := &word{
		text: text, left: g.Origin.X, right: g.Origin.X, baseline: g.Origin.Y, line: g.Origin.Y,
		box: g.Box, order: len(before), afterSpace: g.AfterSpace,
	}
	for i := range glyphs {
		g := &glyphs[i]
		text[i] = g.Rune
		w.left = min(w.left, g.Origin.X)
		w.right = max(w.right, g.Origin.X+g.Advance)
		w.size = max(w.size, g.Size)
		w.box = w.box.Union(g.Box)
	}
	if len(before) > 0 && w.hangsOn(before[len(before)-1]) {
		w.line = before[len(before)-1].line
	}
	return w
}

// hangsOn reports whether w is written as an index or an exponent of host.
func (w *word) hangsOn(host *word) bool {
	shift := math.Abs(w.baseline - host.baseline)
	touches := math.Abs(w.left-host.right) < stringSpace*host.size
	return touches && w.size < 0.9*host.size && shift < 0.6*host.size
}

// gap returns the distance between two glyphs in ems, whichever is on the left.
func gap(a, b *Glyph) float64 {
	return max(b.Origin.X-a.Origin.X-a.Advance, a.Origin.X-b.Origin.X-b.Advance) / max(a.Size, b.Size)
}

func samePhrase(a, b *Glyph) bool {
	size := max(a.Size, b.Size)
	if math.Abs(a.Origin.Y-b.Origin.Y) > baselineSlack*size || gap(a, b) > phraseGap {
		return false
	}
	if unicode.IsDigit(a.Rune) && unicode.IsDigit(b.Rune) && min(a.Size, b.Size) < 0.85*size {
		return false // small cents beside large dollars
	}
	movesBack := b.Origin.X+b.Advance/2 < a.Origin.X-hintedSpace*size
	return !movesBack || isMark(b.Rune)
}

// letterSpacing returns the gap that a phrase has between the letters of a word.
// It is zero except in spaced-out type. Digits that stand apart may be a table,
// so they count only if they are spaced as the phrase before them on the line is.
func letterSpacing(phrase []Glyph, before float64) float64 {
	const widestForLetters, widestForDigits = 0.6, 0.2
	wide := 0
	for i := 1; i < len(phrase); i++ {
		if gap(&phrase[i-1], &phrase[i]) > hintedSpace {
			wide++
		}
	}
	if wide == 0 || wide < len(phrase)*2/3 {
		return 0
	}
	var gaps []float64
	letters := 0
	for i := 1; i < len(phrase); i++ {
		gaps = append(gaps, gap(&phrase[i-1], &phrase[i]))
		if unicode.IsLetter(phrase[i].Rune) {
			letters++
		}
	}
	slices.Sort(gaps)
	usual := gaps[(len(gaps)-1)/2]
	asBefore := math.Abs(usual-before) < 2*hintedSpace
	narrow := usual < widestForDigits && wide >= 2
	lettered := usual < widestForLetters && letters >= 3 && 2*letters > len(gaps)
	if asBefore || narrow || lettered {
		return max(0, usual)
	}
	return 0
}

// parted reports whether there is a space between two glyphs of a phrase.
func parted(a, b *Glyph, spacing float64) bool {
	distance := gap(a, b) - spacing
	switch {
	case isMark(b.Rune):
		return false
	case b.AfterSpace && spacing > 0:
		return distance > plainSpace
	case b.AfterSpace:
		return distance > hintedSpace
	case a.Run == b.Run:
		return distance > stringSpace
	default:
		return distance > plainSpace
	}
}
