package layout

import (
	"math"
	"slices"
	"unicode"
)

// tableLength returns how many of the lines are aligned together. Aligning two
// tables as one would pad both, but a row must never lose its headings. So the
// lines are taken a paragraph at a time, and a table ends only before one that
// does not fit it.
func tableLength(lines [][]slot) int {
	var fullest []slot
	length := 0
	for start := 0; start < len(lines); {
		end := start + 1
		for end < len(lines) && len(lines[end]) > 0 {
			end++
		}
		paragraph := lines[start:end]
		widest := slices.MaxFunc(paragraph, func(a, b []slot) int { return len(a) - len(b) })
		switch {
		case start == 0 && len(widest) < 2:
			return end
		case len(widest) >= 2 && start > 0 && !continues(fullest, widest):
			return length
		case start > 0 && titledList(paragraph, lines[:length]):
			return length
		case len(widest) >= 2 || slices.ContainsFunc(paragraph, hasNumber):
			length = end
		}
		if len(widest) > len(fullest) {
			fullest = widest
		}
		start = end
	}
	return length
}

// continues reports whether a line could belong to the table that has this row.
// Amounts need not be flush with their headings, but words are.
func continues(row, line []slot) bool {
	amounts := slices.ContainsFunc(line, func(s slot) bool { return s.number() || s.width == 1 })
	switch {
	case len(line) > 2*len(row):
		return false
	case len(line) > len(row):
		return flush(row, line) || amounts && !hasNumber(row)
	default:
		return amounts || flush(line, row)
	}
}

// titledList reports whether a paragraph is a title over a label and its value, like
// an invoice's totals. That needs no headings if its label is in no column of the
// table above, and its value is in the last, which every row fills.
func titledList(paragraph, table [][]slot) bool {
	lines := paragraph[1:] // after the empty one
	if len(lines) < 2 || len(lines[0]) != 1 || hasNumber(lines[0]) || len(lines[1]) != 2 || lines[1][0].number() {
		return false
	}
	label := lines[1][0]
	value := lines[1][1]
	inColumn := func(s slot) bool { return math.Abs(s.left-label.left) < 2*label.words[0].size }
	hasRows := false
	for _, row := range table {
		if len(row) < 2 {
			continue
		}
		if math.Abs(row[len(row)-1].right-value.right) > label.words[0].size {
			return false
		}
		if hasNumber(row) && slices.ContainsFunc(row, inColumn) {
			return false
		}
		hasRows = hasRows || hasNumber(row)
	}
	return hasRows
}

// flush reports whether each of few cells is aligned with one among many.
func flush(few, many []slot) bool {
	for _, s := range few {
		aligned := func(other slot) bool {
			left := s.left - other.left
			right := s.right - other.right
			return min(math.Abs(left), math.Abs(right), math.Abs(left+right)/2) <= 2*edgeSlack
		}
		if !slices.ContainsFunc(many, aligned) {
			return false
		}
	}
	return true
}

func hasNumber(line []slot) bool { return slices.ContainsFunc(line, slot.number) }

// number reports whether the cell holds digits and little else.
func (s slot) number() bool {
	digits := 0
	for _, w := range s.words {
		for _, r := range w.text {
			if unicode.IsDigit(r) {
				digits++
			}
		}
	}
	return 3*digits >= s.width
}
