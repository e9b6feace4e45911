package layout

import (
	"cmp"
	"math"
	"slices"
	"unicode"
)

// The gaps between words, in ems, that begin a new cell.
const (
	cellGap   = 0.9
	numberGap = 0.45 // between digits, where one space could be taken for a thousands separator
)

// A row is the words of one line across the page, from left to right.
type row struct {
	words    []*word
	baseline float64 // of its largest words
	size     float64
}

// A cell is words of a row with only spaces between them.
type cell struct {
	words       []*word
	left, right float64
}

// findRows returns the rows from top to bottom.
func findRows(words []*word) []row {
	const slack = 0.25 // ems
	slices.SortStableFunc(words, func(a, b *word) int { return cmp.Compare(a.line, b.line) })
	const mostParts = 8 // baselines in a row; each is sorted in anew
	var rows []row
	parts := 0
	for start := 0; start < len(words); {
		first := words[start]
		end := start + 1
		for end < len(words) && words[end].line-first.line <= slack*min(first.size, words[end].size) {
			end++
		}
		next := newRow(words[start:end:end])
		if last := len(rows) - 1; last >= 0 && parts < mostParts && rows[last].level(next) && !rows[last].collides(next) {
			rows[last] = newRow(slices.Concat(rows[last].words, next.words))
			parts++
		} else {
			rows = append(rows, next)
			parts = 1
		}
		start = end
	}
	return rows
}

func newRow(words []*word) row {
	slices.SortStableFunc(words, func(a, b *word) int { return cmp.Compare(a.left, b.left) })
	r := row{words: slices.CompactFunc(words, sameWord)}
	for _, w := range r.words {
		if w.size > r.size {
			r.size = w.size
			r.baseline = w.line
		}
	}
	return r
}

// sameWord finds a word that is printed twice, to make it bold or give it a shadow.
func sameWord(a, b *word) bool {
	return math.Abs(a.left-b.left) < 0.15*a.size && slices.Equal(a.text, b.text)
}

// level reports whether the smaller of two rows is mostly beside the other.
func (r row) level(next row) bool {
	const above, below = 0.75, 0.2 // the ems that letters reach from the baseline
	top := max(r.baseline-above*r.size, next.baseline-above*next.size)
	bottom := min(r.baseline+below*r.size, next.baseline+below*next.size)
	return bottom-top > 0.55*min(r.size, next.size)
}

// collides reports whether a word of one row is over or under a word of the other.
func (r row) collides(next row) bool {
	a := r.words
	b := next.words
	for len(a) > 0 && len(b) > 0 {
		if overlap(a[0], b[0]) {
			return true
		}
		if a[0].right < b[0].right {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return false
}

func (r row) overprinted() bool {
	for i := 1; i < len(r.words); i++ {
		if overlap(r.words[i-1], r.words[i]) {
			return true
		}
	}
	return false
}

// overlap reports whether two words claim the same width. A value may stand on a
// line that is printed for it.
func overlap(a, b *word) bool {
	shared := min(a.right, b.right) - max(a.left, b.left)
	return shared > 0.3*min(a.size, b.size) && !a.blankLine() && !b.blankLine()
}

func (w *word) blankLine() bool {
	n := len(w.text)
	return n >= 3 && (w.last() == '_' || w.last() == '.') && w.text[n-2] == w.last()
}

func (r row) cells() []cell {
	var cells []cell
	start := 0
	right := math.Inf(-1)
	for i, w := range r.words {
		right = max(right, w.right)
		if i+1 == len(r.words) || apart(w, r.words[i+1], r.words[i+1].left-right) {
			cells = append(cells, cell{r.words[start : i+1], r.words[start].left, right})
			start = i + 1
		}
	}
	return cells
}

// apart reports whether two neighbours, at this distance, are in different cells.
func apart(a, b *word, distance float64) bool {
	ems := distance / max(a.size, b.size)
	if ems > cellGap {
		return true
	}
	if a.field && b.field {
		return true
	}
	digits := unicode.IsDigit(a.last()) && unicode.IsDigit(b.first())
	return ems > numberGap && digits && (wideSpace(a, b) || a.amount() && b.amount())
}

// wideSpace reports whether there is more than a space between two neighbours.
// A typewriter's space is as wide as its letters.
func wideSpace(a, b *word) bool {
	const widestSpace = 0.4 // ems
	distance := b.left - a.right
	letterWidth := (a.right - a.left) / float64(len(a.text))
	typewriter := b.afterSpace && math.Abs(distance-letterWidth) < 0.02*a.size
	return distance > widestSpace*max(a.size, b.size) && !typewriter
}
