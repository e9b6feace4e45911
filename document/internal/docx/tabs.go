package docx

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/codex-terra/terra/document/internal/ooxml"
)

// mostStops is how many tab stops Word lets a paragraph have.
const mostStops = 64

// These widths are in twentieths of a point, as a stop's position is.
const (
	widestPage   = 31680
	narrowLetter = 80 // so narrow that text seldom outgrows its column
)

// A tabStop is where the text after a tab stands.
type tabStop struct {
	column int    // in letters
	align  string // as the file names it
}

// tabStops returns the first count stops of a paragraph with these layers of properties.
func tabStops(layers []*ooxml.Node, count int) []tabStop {
	if count == 0 {
		return nil
	}
	aligns := map[int]string{}
	for _, properties := range layers {
		tabs := properties.Child("tabs").Children()
		for _, tab := range tabs[:min(len(tabs), mostStops)] {
			position := min(tab.Int("pos"), widestPage)
			switch align := tab.Attr("val"); align {
			case "clear":
				delete(aligns, position)
			case "bar", "num": // no typed tab stops there
			default:
				aligns[position] = align
			}
		}
	}
	var stops []tabStop
	for _, position := range slices.Sorted(maps.Keys(aligns))[:min(len(aligns), count)] {
		stops = append(stops, tabStop{position / narrowLetter, aligns[position]})
	}
	return stops
}

// A typedTable is a series of paragraphs with tabs. If they agree on their stops, the
// number of tabs tells a cell's column. If not, one tab may lead to the debits in one
// row and to the credits in the next, so the cells are padded to where they stand.
type typedTable struct {
	rows   []typedRow
	stops  []tabStop // for each tab, its stop in the first row that has it
	differ bool      // some row has another stop for one of those tabs
}

type typedRow struct {
	index int // among the drafts
	stops []tabStop
}

func (t *typedTable) add(index int, stops []tabStop) {
	shared := min(len(stops), len(t.stops))
	t.differ = t.differ || !slices.Equal(stops[:shared], t.stops[:shared])
	t.stops = append(t.stops, stops[shared:]...)
	t.rows = append(t.rows, typedRow{index, stops})
}

// pad rewrites the drafts of a table's rows, if their stops differ.
func (r *reader) pad(table typedTable, drafts []string) {
	if !table.differ {
		return
	}
	for _, row := range table.rows {
		var lines []string
		for line := range strings.SplitSeq(drafts[row.index], "\n") {
			lines = append(lines, r.Repeat(padded(line, row.stops)))
		}
		drafts[row.index] = strings.Join(lines, "\n")
	}
}

// padded puts spaces in place of each tab that has a stop.
func padded(line string, stops []tabStop) string {
	const leastGap = 2
	cells := strings.SplitN(line, "\t", len(stops)+1)
	var out strings.Builder
	out.WriteString(cells[0])
	end := utf8.RuneCountInString(cells[0])
	for i, cell := range cells[1:] {
		width := utf8.RuneCountInString(cell)
		start := stops[i].column
		switch stops[i].align {
		case "right", "end", "decimal":
			start -= width
		case "center":
			start -= width / 2
		}
		gap := max(start-end, leastGap)
		out.WriteString(strings.Repeat(" ", gap) + cell)
		end += gap + width
	}
	return out.String()
}
