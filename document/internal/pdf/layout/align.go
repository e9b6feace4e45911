package layout

import (
	"cmp"
	"math"
	"slices"
)

const (
	cellSpacing = 2   // the least number of spaces between cells
	maxIndent   = 300 // no padding goes beyond this character of a line
	edgeSlack   = 1.0 // the points by which aligned edges may differ
)

// A slot is a cell, and its place in a line of text.
type slot struct {
	cell
	width  int // in characters
	column int // of its first character

	// alone says that it is the only cell of its row, like a title or a line of a paragraph.
	// The cells of other rows that are to its right are indented, but need not clear it.
	alone bool

	repeated bool // it is a heading from an earlier page
}

// align sets the columns of the slots with the least padding by which a cell that
// is wholly right of another on the page is so in the text too. An empty cell then
// shows as a gap, and a line of prose costs nothing.
func align(lines [][]slot) {
	for len(lines) > 0 {
		n := tableLength(lines)
		alignTable(lines[:n])
		lines = lines[n:]
	}
}

func alignTable(lines [][]slot) {
	var slots []*slot
	for _, line := range lines {
		for i := range line {
			line[i].alone = len(line) == 1
			slots = append(slots, &line[i])
		}
	}
	slices.SortStableFunc(slots, func(a, b *slot) int { return cmp.Compare(a.right, b.right) })
	stacks := findStacks(slots)
	slices.SortStableFunc(stacks, func(a, b stack) int { return cmp.Compare(a.left, b.left) })

	column := 0
	for _, s := range stacks {
		for ; len(slots) > 0 && slots[0].right < s.left; slots = slots[1:] {
			end := slots[0].column
			if !slots[0].alone {
				end += slots[0].width
			}
			column = min(maxIndent, max(column, end+cellSpacing))
		}
		for _, member := range s.slots {
			member.column = column + s.width - member.width
		}
	}
}

// A stack is cells that are placed as one, flush right: a column of amounts with
// its heading, or any single cell.
type stack struct {
	slots []*slot
	left  float64 // of its narrowest cell
	width int     // of its longest
}

// findStacks needs the slots in the order of their right edges.
func findStacks(slots []*slot) []stack {
	const widest = 24 // characters
	var lefts []float64
	for _, s := range slots {
		lefts = append(lefts, s.left)
	}
	slices.Sort(lefts)
	flushLeftWith := func(s *slot) int {
		first, _ := slices.BinarySearch(lefts, s.left-edgeSlack)
		end, _ := slices.BinarySearch(lefts, s.left+edgeSlack)
		return end - first
	}

	var stacks []stack
	for len(slots) > 0 {
		n := 1
		for n < len(slots) && slots[n].right <= slots[n-1].right+edgeSlack {
			n++
		}
		// A cell may share its left edge with others by chance, but hardly most of a column.
		flushLeft := 0
		for _, s := range slots[:n] {
			if flushLeftWith(s) > n {
				flushLeft++
			}
		}
		numeric := amounts(slots[:n])
		var flushRight []*slot
		for _, s := range slots[:n] {
			if numeric && s.width <= widest && (2*flushLeft <= n || flushLeftWith(s) <= n) {
				flushRight = append(flushRight, s)
			} else {
				stacks = append(stacks, newStack(s))
			}
		}
		if len(flushRight) > 0 {
			stacks = append(stacks, newStack(flushRight...))
		}
		slots = slots[n:]
	}
	return stacks
}

// amounts reports whether at least half of the slots hold a number and little else.
// Other cells end at the same edge by chance.
func amounts(slots []*slot) bool {
	numbers := 0
	for _, s := range slots {
		if s.number() {
			numbers++
		}
	}
	return numbers > 0 && 2*numbers >= len(slots)
}

func newStack(slots ...*slot) stack {
	s := stack{slots: slots, left: math.Inf(-1)}
	for _, member := range slots {
		s.left = max(s.left, member.left)
		s.width = max(s.width, member.width)
	}
	return s
}
