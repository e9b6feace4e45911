package layout

import (
	"slices"
	"strings"
	"unicode"
)

const leastLines = 3 // of prose in a column

// proseColumnByColumn reports whether there is prose on both sides of x, and the
// file writes one side after the other. It would write a table row by row.
func proseColumnByColumn(rows []row, x float64) bool {
	left, right := cutAt(rows, x)
	return flowing(proseLines(left)) && flowing(proseLines(right)) && gutterCrossings(rows, x) <= 2+len(rows)/20
}

// proseLineByLine is for a file that writes across the gutter. Nearly every line
// must then continue a sentence, or it may be a table of long texts.
func proseLineByLine(rows []row, x float64) bool {
	left, right := cutAt(rows, x)
	continuing := min(lowerCaseShare(proseLines(left)), lowerCaseShare(proseLines(right)))
	return continuing >= 0.7 && gutterCrossings(rows, x) >= len(rows)*3/4
}

// gutterCrossings counts how often the file goes on from the left of x to its right.
func gutterCrossings(rows []row, x float64) int {
	var words []*word
	for _, r := range rows {
		words = append(words, r.words...)
	}
	slices.SortFunc(words, func(a, b *word) int { return a.order - b.order })
	crossings := 0
	for i := 1; i < len(words); i++ {
		if words[i-1].left < x-1 && words[i].left >= x-1 {
			crossings++
		}
	}
	return crossings
}

// proseLines returns a column's lines of prose, or nil if it is not mostly prose.
func proseLines(cells []cell) []cell {
	var lines []cell
	var words, proseWords, numbers int
	for _, c := range cells {
		words += len(c.words)
		if c.prose() {
			lines = append(lines, c)
			proseWords += len(c.words)
		} else if unicode.IsDigit(c.last()) {
			numbers++
		}
	}
	if len(lines) < leastLines || proseWords < words*2/3 || numbers > len(lines)/2 {
		return nil
	}
	return lines
}

// flowing reports whether sentences go on from line to line, as they do not in a
// list. Small letters show that, but text in capitals or in German has few at the
// start of its lines. There it takes long lines, and sentences that end.
func flowing(lines []cell) bool {
	const leastWords = 6 // in a long line
	if lowerCaseShare(lines) >= 0.3 {
		return true
	}
	var long, sentences int
	for _, c := range lines {
		if len(c.words) >= leastWords && !c.words[len(c.words)-1].endsSentence() {
			long++
		}
		if slices.ContainsFunc(c.words, (*word).endsSentence) {
			sentences++
		}
	}
	return long > 0 && 2*long >= len(lines) && 8*sentences >= len(lines)
}

// lowerCaseShare returns the share of the lines that cannot begin a sentence.
func lowerCaseShare(lines []cell) float64 {
	count := 0
	for _, c := range lines {
		if first := c.words[0].first(); unicode.IsLetter(first) && !unicode.IsUpper(first) {
			count++
		}
	}
	return min(1, float64(count)/float64(max(1, len(lines)-1)))
}

func (w *word) endsSentence() bool { return strings.ContainsRune(".;!?", w.last()) }

func (c cell) last() rune { return c.words[len(c.words)-1].last() }

// prose reports whether a cell could be a line of running text.
func (c cell) prose() bool {
	const leastWords, leastLetters, leastIdeographs = 3, 16, 10
	letters := 0
	ideographs := 0
	all := 0
	for _, w := range c.words {
		all += len(w.text)
		for _, r := range w.text {
			if ideographic(r) {
				ideographs++
			} else if unicode.IsLetter(r) {
				letters++
			}
		}
	}
	return ideographs >= leastIdeographs || len(c.words) >= leastWords && letters >= leastLetters && letters > all*2/3
}
