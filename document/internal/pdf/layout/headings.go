package layout

import (
	"math"
	"regexp"
	"slices"
	"unicode"
)

// repeatedNote stands above headings that are not printed on their page.
const repeatedNote = "[Column headings, repeated from an earlier page]"

// Headings are those of the table in which a page ends. The zero value is none.
//
// A statement may go on over the page without them. Its debits and credits would
// then look alike, above all where one of the two columns is empty.
type Headings struct {
	lines   [][]slot
	line    []slot // the first of them that is enough for a table
	amounts []slot // one from each column of numbers
	below   int    // the number of lines after the table's last row
}

// leastColumns is the size from which a table's order no longer tells its columns.
const leastColumns = 3

// isHeading reports whether a line has only names, enough for a table.
func isHeading(line []slot) bool { return len(line) >= leastColumns && onlyNames(line) }

// onlyNames reports whether a line has several cells, and no numbers but years.
func onlyNames(line []slot) bool {
	figure := func(w *word) bool {
		return slices.ContainsFunc(w.text, unicode.IsDigit) && !year.MatchString(string(w.text))
	}
	return len(line) > 1 && !slices.ContainsFunc(line, func(s slot) bool { return s.number() && slices.ContainsFunc(s.words, figure) })
}

var year = regexp.MustCompile(`^(?:19|20)\d\d$`)

// headingLines returns the range of lines that name the columns together with lines[i].
func headingLines(lines [][]slot, i int) (start, end int) {
	const mostLines = 3
	start = i
	if i > 0 && onlyNames(lines[i-1]) && !isHeading(lines[i-1]) {
		start--
	}
	end = i + 1
	for end < len(lines) && onlyNames(lines[end]) {
		end++
		if end-i > mostLines { // they are rows of words
			return i, i + 1
		}
	}
	return start, end
}

// follow notes the headings among the lines, and the numbers under them. A later
// line of names replaces them, unless it is shorter and in the same columns, as the
// second line of a row is.
func (h *Headings) follow(lines [][]slot) {
	for i := 0; i < len(lines); i++ {
		line := lines[i]
		if isHeading(line) && (len(line) >= len(h.line) || !flush(line, h.line)) {
			start, end := headingLines(lines, i)
			*h = Headings{lines: lines[start:end], line: line}
			i = end - 1
			continue
		}
		if len(line) < 2 || !hasNumber(line) || !h.covers(line) {
			h.below++
			continue
		}
		h.below = 0
		for _, s := range line {
			if s.number() && len(h.amounts) < 2*len(h.line) && !h.hasColumn(s) {
				h.amounts = append(h.amounts, s)
			}
		}
	}
}

// covers reports whether each number of the line is under a heading.
func (h *Headings) covers(line []slot) bool {
	for _, s := range line {
		above := func(heading slot) bool {
			slack := 2 * s.words[0].size
			return heading.left-slack < s.right && s.left < heading.right+slack
		}
		if s.number() && !slices.ContainsFunc(h.lines, func(line []slot) bool { return slices.ContainsFunc(line, above) }) {
			return false
		}
	}
	return true
}

func (h *Headings) hasColumn(s slot) bool {
	return slices.ContainsFunc(h.amounts, func(other slot) bool {
		return min(math.Abs(s.left-other.left), math.Abs(s.right-other.right)) <= edgeSlack
	})
}

// resumesAt returns the index of the line at which the table goes on, or -1. It
// must have reached the foot of its page, and go on near the top of this one.
func (h *Headings) resumesAt(lines [][]slot) int {
	const marginLines = 10 // a footer or a letterhead, with its gaps
	if len(h.amounts) == 0 || h.below > marginLines {
		return -1
	}
	columns := append(slices.Concat(h.lines...), h.amounts...)
	own := func(line []slot) bool { return isHeading(line) && len(line) == len(h.line) && flush(line, columns) }
	if slices.ContainsFunc(lines, own) {
		return -1
	}
	for i, line := range lines[:min(len(lines), marginLines)] {
		if len(line) > 1 && flush(line, columns) && slices.ContainsFunc(line[1:], h.hasAmount) {
			return i
		}
		if isHeading(line) {
			break
		}
	}
	return -1
}

func (h *Headings) hasAmount(s slot) bool {
	return h.hasColumn(s) && slices.ContainsFunc(s.words, (*word).amount)
}

// repeated returns the headings for another page.
func (h *Headings) repeated() [][]slot {
	var lines [][]slot
	for _, line := range h.lines {
		line = slices.Clone(line)
		for i := range line {
			line[i].repeated = true
		}
		lines = append(lines, line)
	}
	return lines
}
