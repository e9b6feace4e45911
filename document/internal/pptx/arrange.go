package pptx

import (
	"cmp"
	"slices"

	"github.com/codex-terra/terra/document/internal/compose"
)

// arrange writes the shapes from top to bottom, and those side by side as a row.
// The file lists them in the order in which they were made.
func (s *slide) arrange() string {
	paper := s.paper()
	var shown []shape
	for _, sh := range s.shapes {
		if s.Stopped() {
			return ""
		}
		sh.draft = s.content(sh, paper)
		if sh.draft != "" {
			shown = append(shown, sh)
		}
	}
	slices.SortStableFunc(shown, func(a, b shape) int { return cmp.Compare(a.top, b.top) })

	var drafts []string
	var rows [][]string
	var first []shape // of the rows
	for len(shown) > 0 && !s.Stopped() {
		count := 1
		for count < len(shown) && shown[0].level(shown[count].box) {
			count++
		}
		beside := shown[:count]
		shown = shown[count:]
		slices.SortStableFunc(beside, func(a, b shape) int { return cmp.Compare(a.left, b.left) })
		row := under(first, beside)
		if row == nil {
			drafts = append(drafts, s.Table(rows))
			rows = nil
			first = beside
			row = under(first, beside)
		}
		rows = append(rows, row)
	}
	return compose.Join(append(drafts, s.Table(rows))...)
}

// level reports whether a box begins so little below b that they stand in one row.
func (b box) level(lower box) bool {
	const sixPoints = 6 * 12700
	height := min(b.bottom-b.top, lower.bottom-lower.top)
	return lower != box{} && lower.top-b.top <= max(sixPoints, height/3)
}

// under returns the drafts of shapes in the columns that the first row of a table
// sets, or nil if they do not go on with that table.
func under(first, shapes []shape) []string {
	row := make([]string, len(first))
	if len(shapes) == len(first) {
		for i, sh := range shapes {
			row[i] = sh.draft
		}
		return row
	}
	if len(shapes) == 1 {
		return nil
	}
	column := 0
	for _, sh := range shapes {
		for column < len(first) && first[column].right <= sh.left {
			column++
		}
		if column == len(first) || sh.right <= first[column].left {
			return nil
		}
		row[column] = sh.draft
		column++
		if column < len(first) && first[column].left < sh.right {
			return nil
		}
	}
	return row
}
