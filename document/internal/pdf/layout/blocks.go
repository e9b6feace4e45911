package layout

import "slices"

// A block is what the file writes down the left of a gutter, and then down its
// right: a pair of columns, or a row of a table.
type block struct {
	start, end int  // its rows
	titled     bool // it has rows on the left above all those on the right
}

// findColumns returns the first range of rows, from rows[i] on, that is prose on
// both sides of x. A page may have several with one gutter, and a table between
// them. If it finds none, end is the number of rows.
func findColumns(rows []row, i int, x float64) (start, end int, found bool) {
	const tallestTableRow = 10 // lines
	if proseLineByLine(rows, x) {
		return 0, len(rows), true
	}
	blocks := findBlocks(rows, x)
	for n, b := range blocks {
		inTable := n > 0 && b.follows(blocks[n-1]) || n+1 < len(blocks) && blocks[n+1].follows(b)
		if b.end <= i || inTable && b.end-b.start <= tallestTableRow {
			continue
		}
		if proseColumnByColumn(rows[b.start:b.end], x) {
			return b.start, b.end, true
		}
	}
	return 0, len(rows), false
}

// follows reports whether b could be the next row of a table.
func (b block) follows(above block) bool { return b.start == above.end && !b.titled }

// findBlocks returns the blocks in the order in which the file writes them.
func findBlocks(rows []row, x float64) []block {
	strokes := findStrokes(rows, x)
	var blocks []block
	for i := 1; i < len(strokes); i++ {
		left := strokes[i-1]
		right := strokes[i]
		if left.right || !right.right || right.top > left.bottom {
			continue
		}
		bottom := max(left.bottom, right.bottom)
		if i >= 2 && !strokes[i-2].right && strokes[i-2].top <= left.bottom {
			bottom = max(bottom, strokes[i-2].bottom) // the first of three columns
		}
		blocks = append(blocks, block{start: min(left.top, right.top), end: bottom + 1, titled: left.top < right.top})
	}
	return blocks
}

// A stroke is words that the file writes one after another, down one side of a gutter.
type stroke struct {
	top, bottom int // its first and last row
	right       bool
}

func findStrokes(rows []row, x float64) []stroke {
	type placed struct {
		*word
		row int
	}
	var words []placed
	for i, r := range rows {
		for _, w := range r.words {
			if !w.field {
				words = append(words, placed{w, i})
			}
		}
	}
	slices.SortFunc(words, func(a, b placed) int { return a.order - b.order })
	var strokes []stroke
	for _, w := range words {
		right := w.left >= x-1
		if last := len(strokes) - 1; last >= 0 && strokes[last].right == right && strokes[last].bottom <= w.row {
			strokes[last].bottom = w.row
			continue
		}
		strokes = append(strokes, stroke{top: w.row, bottom: w.row, right: right})
	}
	return strokes
}
