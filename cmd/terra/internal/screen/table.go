package screen

import (
	"math"
	"strings"

	"github.com/rivo/uniseg"
)

// A Column of a [Table] holds text, or numbers that line up on their points.
type Column struct {
	Title  string
	Number bool
}

// A Row of a [Table] has a cell for each column.
type Row struct {
	Cells []string
	Share float64 // the length of its bar, from 0 to 1
	Style Style   // of its bar
	Total bool
}

// A Table is rows under titles, each with a bar.
type Table struct {
	Columns []Column
	Rows    []Row
}

// Table writes a table. The bars take the room that the cells leave.
func (s *Screen) Table(t Table) {
	lines := make([]string, len(t.Rows)+1)
	for i, column := range t.Columns {
		cells := []string{Clean(column.Title)}
		for _, row := range t.Rows {
			cells = append(cells, Clean(row.Cells[i]))
		}
		if column.Number {
			alignPoints(cells[1:])
		}
		width := widest(cells)
		for j, cell := range cells {
			if pad := strings.Repeat(" ", width-uniseg.StringWidth(cell)); column.Number {
				lines[j] += pad + cell + "  "
			} else {
				lines[j] += cell + pad + "  "
			}
		}
	}
	room := 24
	if s.IsTerminal() {
		room = max(0, min(room, s.columns()-1-widest(lines)))
	}
	s.Printf("%s", s.Paint(Bold, strings.TrimRight(lines[0], " ")))
	for i, row := range t.Rows {
		line := strings.TrimRight(lines[i+1]+s.Paint(row.Style, Bar(row.Share, room)), " ")
		if row.Total {
			line = s.Paint(Bold, line)
		}
		s.Printf("%s", line)
	}
}

func widest(texts []string) (width int) {
	for _, text := range texts {
		width = max(width, uniseg.StringWidth(text))
	}
	return width
}

func alignPoints(numbers []string) {
	fraction := func(number string) int {
		if point := strings.IndexByte(number, '.'); point >= 0 {
			return len(number) - point
		}
		return 0
	}
	most := 0
	for _, number := range numbers {
		most = max(most, fraction(number))
	}
	for i, number := range numbers {
		numbers[i] += strings.Repeat(" ", most-fraction(number))
	}
}

// Bar draws a share of width cells, in eighths. Any share above zero shows.
func Bar(share float64, width int) string {
	eighths := int(math.Ceil(min(max(share, 0), 1) * float64(8*width)))
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}
