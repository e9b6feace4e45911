package xlsx

import (
	"maps"
	"slices"

	"github.com/codex-terra/terra/document/internal/compose"
)

// tables writes the sheet's cells without its empty rows and columns. A row of
// words after a gap, below a row with numbers, begins another table.
func (s *sheet) tables() string {
	index := map[int32]int{} // of each column that has a value
	for _, c := range s.cells {
		index[c.column] = 0
	}
	for i, column := range slices.Sorted(maps.Keys(index)) {
		index[column] = i
	}

	var drafts []string
	var rows [][]string
	var previous int32
	for cells := s.cells; len(cells) > 0 && !s.Stopped(); {
		count := 1
		for count < len(cells) && cells[count].row == cells[0].row {
			count++
		}
		row := s.spread(cells[:count], index)
		gap := cells[0].row > previous+1 && !s.hiddenRows[previous+1]
		if gap && len(rows) > 0 && compose.HasNumber(rows[len(rows)-1]) && !compose.HasNumber(row) {
			drafts = append(drafts, s.Grid(rows, len(index)))
			rows = nil
		}
		rows = append(rows, row)
		previous = cells[0].row
		cells = cells[count:]
	}
	return compose.Join(append(drafts, s.Grid(rows, len(index)))...)
}

// spread puts the cells of one row in their columns.
func (s *sheet) spread(cells []cell, index map[int32]int) []string {
	width := index[cells[len(cells)-1].column] + 1
	s.Fail(s.Budget.Draft(max(0, width-len(cells)) * 4)) // the empty cells take memory too
	row := make([]string, width)
	for _, c := range cells {
		i := index[c.column]
		if row[i] == "" {
			row[i] = c.draft
		} else {
			row[i] = s.Repeat(row[i] + " " + c.draft)
		}
	}
	return row
}
