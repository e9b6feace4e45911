package compose

import (
	"slices"
	"strings"
	"unicode"
)

// MergedAbove is the draft of a cell that the cell above reaches into.
const MergedAbove = "[merged with above]"

// MaxColumns is the most columns that one cell may span.
const MaxColumns = 1000

const (
	headerSearch = 20   // rows from the top in which a header is looked for
	longCell     = 4000 // bytes; a longer cell holds an article, and not a value
	smallTable   = 3    // lines of a cell whose own table is written within its row
)

var inCell = strings.NewReplacer("\n\n", " ¶ ", "\n", " ¶ ", "\t", " ", "|", `\|`, headerMark, "", bodyMark, "", endMark, "")

// Table returns rows of drafts as a table, with a line for each row that is not
// empty. A table that only frames or positions other blocks is written as those.
func (c *Composer) Table(rows [][]string) string {
	width := 0
	for _, row := range rows {
		width = max(width, len(row))
	}
	var blocks []string
	var pending [][]string
	for _, row := range rows {
		if filled(row) == 0 {
			continue
		}
		if width > 1 && !positions(row) {
			pending = append(pending, row)
			continue
		}
		blocks = append(blocks, c.Grid(pending, width))
		blocks = append(blocks, row...)
		pending = nil
	}
	return Join(append(blocks, c.Grid(pending, width))...)
}

// positions reports whether a row is only there to lay out what its cells hold.
func positions(row []string) bool {
	alone := filled(row) == 1
	return slices.ContainsFunc(row, func(cell string) bool {
		hasTable := strings.Contains(cell, endMark)
		return len(cell) > longCell || (hasTable && (alone || strings.Count(cell, "\n") >= smallTable))
	})
}

// Grid writes every row as a line of width cells.
func (c *Composer) Grid(rows [][]string, width int) string {
	if len(rows) == 0 {
		return ""
	}
	header := Header(rows)
	var out strings.Builder
	for i, row := range rows {
		if i > 0 {
			out.WriteString("\n")
		}
		if i == header+1 {
			out.WriteString(bodyMark)
		}
		if i == header {
			out.WriteString(headerMark)
		}
		for column := range width {
			cell := ""
			if column < len(row) {
				cell = inCell.Replace(row[column])
			}
			out.WriteString(c.Repeat("| " + cell + " "))
			if c.err != nil {
				return ""
			}
		}
		out.WriteString("|")
	}
	if header == len(rows)-1 {
		out.WriteString(bodyMark)
	}
	return out.String() + endMark
}

// Header returns the index of the row that most likely names the columns. Titles
// above a header fill few cells, and the rows below it usually have numbers.
func Header(rows [][]string) int {
	rows = rows[:min(len(rows), headerSearch)]
	most := 0
	for _, row := range rows {
		most = max(most, filled(row))
	}
	wide := func(row []string) bool { return 3*filled(row) >= 2*most }
	if i := slices.IndexFunc(rows, func(row []string) bool { return wide(row) && !HasNumber(row) }); i >= 0 {
		return i
	}
	return max(0, slices.IndexFunc(rows, wide))
}

// HasNumber reports whether a cell of the row has digits and no letters.
func HasNumber(row []string) bool {
	return slices.ContainsFunc(row, func(cell string) bool {
		return strings.ContainsFunc(cell, unicode.IsDigit) && !strings.ContainsFunc(cell, unicode.IsLetter)
	})
}

func filled(row []string) int {
	count := 0
	for _, cell := range row {
		if cell != "" {
			count++
		}
	}
	return count
}

// WithoutSlivers joins each very narrow column with the next, unless a row fills
// both. Word makes such a column where the borders of two rows almost line up, and
// a value that begins in it would stand under no heading.
func WithoutSlivers(rows [][]string, widths []float64) [][]string {
	const narrow = 8 // times less than the mean
	total := 0.0
	for _, width := range widths {
		total += width
	}
	sliver := make([]bool, len(widths))
	for i := range len(widths) - 1 {
		sliver[i] = widths[i]*narrow*float64(len(widths)) < total && (i == 0 || !sliver[i-1])
	}
	for _, row := range rows {
		for i := range min(len(row)-1, len(sliver)) {
			sliver[i] = sliver[i] && (row[i] == "" || row[i+1] == "")
		}
	}
	for number, row := range rows {
		var joined []string
		for i, cell := range row {
			if i > 0 && i <= len(sliver) && sliver[i-1] {
				joined[len(joined)-1] += cell
			} else {
				joined = append(joined, cell)
			}
		}
		rows[number] = joined
	}
	return rows
}

// EmptyCells returns the cells that another spans, or that a row skips.
func (c *Composer) EmptyCells(count int) []string {
	const cellBytes = 16
	count = min(max(count, 0), MaxColumns)
	c.Fail(c.Budget.Draft(count * cellBytes))
	if c.err != nil {
		return nil
	}
	return make([]string, count)
}
