package layout

import (
	"math"
	"slices"
	"unicode"
	"unicode/utf8"
)

// A writer collects the text of a page.
type writer struct {
	text     []byte
	words    []Word
	tangled  bool
	earlier  Headings // of the page before
	headings Headings
}

// writeRows adds rows as lines, apart from what is there already.
func (out *writer) writeRows(rows []row) {
	if len(rows) == 0 {
		return
	}
	lines := linesOf(rows)
	resumed := -1
	if len(out.text) > 0 {
		out.text = append(out.text, "\n\n"...)
	} else {
		resumed = out.earlier.resumesAt(lines)
	}
	if resumed >= 0 {
		lines = slices.Insert(lines, resumed, out.earlier.repeated()...)
	}
	out.headings.follow(lines)
	align(lines)
	for i, line := range lines {
		if i > 0 {
			out.text = append(out.text, '\n')
		}
		if i == resumed {
			out.text = append(out.text, repeatedNote+"\n"...)
		}
		column := 0
		for j, s := range line {
			padding := s.column - column
			if j > 0 {
				padding = max(padding, cellSpacing)
			}
			for range padding {
				out.text = append(out.text, ' ')
			}
			out.writeCell(s)
			column += padding + s.width
		}
	}
}

// linesOf returns the cells of each row, and an empty line for each gap that is
// wider than the usual one.
func linesOf(rows []row) [][]slot {
	pitches := make([]float64, len(rows))
	for i := 1; i < len(rows); i++ {
		pitches[i] = (rows[i].baseline - rows[i-1].baseline) / max(rows[i].size, rows[i-1].size)
	}
	usual := slices.Sorted(slices.Values(pitches))[len(rows)/2]
	wide := min(max(1.7, 1.3*usual), sectionGap)

	table := make([][]cell, len(rows))
	for i, r := range rows {
		table[i] = r.cells()
	}
	edges := findAmountEdges(table)
	tabular := slices.ContainsFunc(table, func(cells []cell) bool { return len(cells) > 1 })

	var lines [][]slot
	for i, cells := range table {
		if pitches[i] > wide {
			lines = append(lines, nil)
		}
		if tabular {
			cells = edges.split(splitAtSeams(rows, table, i, edges))
		}
		line := make([]slot, len(cells))
		for j, c := range cells {
			c.words = readingOrder(c.words)
			line[j] = slot{cell: c, width: width(c.words)}
		}
		lines = append(lines, line)
	}
	return lines
}

func width(words []*word) int {
	n := 0
	for i, w := range words {
		if i > 0 {
			n += len(joint(words[i-1], w))
		}
		n += len(w.text)
	}
	return n
}

func (out *writer) writeCell(s slot) {
	for i, w := range s.words {
		if i > 0 {
			out.text = append(out.text, joint(s.words[i-1], w)...)
		}
		start := len(out.text)
		for _, r := range w.text {
			out.text = utf8.AppendRune(out.text, r)
		}
		if !s.repeated {
			out.words = append(out.words, Word{start, len(out.text), w.box})
		}
	}
}

// joint returns what stands between two words of a cell. Those that touch are
// parts of one word, unless the second is raised, as in "$19^99", or lowered.
func joint(a, b *word) string {
	size := max(a.size, b.size)
	distance := max(b.left-a.right, a.left-b.right) / size
	rise := (a.baseline - b.baseline) / size
	digits := unicode.IsDigit(a.last()) && unicode.IsDigit(b.first())
	shifted := math.Abs(rise) > baselineSlack
	switch {
	case a.field || b.field || distance > stringSpace || overlap(a, b) || a.blankLine():
		return " "
	case rise > baselineSlack && b.size <= a.size && unicode.IsDigit(b.first()):
		return "^"
	case distance > plainSpace, b.afterSpace && b.order == a.order+1 && distance > hintedSpace:
		return " "
	case digits && (shifted || min(a.size, b.size) < 0.85*size):
		return " "
	case rise < -baselineSlack && a.size < b.size && a.line == a.baseline && unicode.IsLetter(b.first()):
		return " " // after the number of a footnote
	default:
		return ""
	}
}
