package layout_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/codex-terra/terra/document/internal/pdf/layout"
	"github.com/codex-terra/terra/internal/testenv"
)

// A sheet is glyphs of 10 points, each 5 wide, with spaces of 3.
type sheet struct {
	glyphs []layout.Glyph
	runs   int
}

func (s *sheet) write(x, y float64, text string) *sheet {
	s.runs++
	afterSpace := true
	for _, r := range text {
		if r == ' ' {
			x += 3
			afterSpace = true
			continue
		}
		g := layout.Glyph{Rune: r, Origin: layout.Point{X: x, Y: y}, Advance: 5, Size: 10, Run: s.runs, AfterSpace: afterSpace}
		g.Box = g.Part(0, 1, 0.8, 0.2)
		s.glyphs = append(s.glyphs, g)
		x += 5
		afterSpace = false
	}
	return s
}

func (s *sheet) lines(x, y float64, lines ...string) *sheet {
	for i, line := range lines {
		s.write(x, y+12*float64(i), line)
	}
	return s
}

func (s *sheet) text() string {
	return layout.Compose(slices.Clone(s.glyphs), nil, layout.Headings{}).Text
}

var (
	left  = []string{"The supplier shall deliver", "the goods within a month", "after the order was given", "and accepted in writing."}
	right = []string{"The buyer shall pay them", "within two weeks of the day", "on which they have arrived", "and were found to be sound."}
)

func TestColumnsOfProseAreReadInTurn(t *testing.T) {
	want := strings.Join(left, "\n") + "\n\n" + strings.Join(right, "\n")
	testenv.Equal(t, "level", new(sheet).lines(0, 0, left...).lines(150, 0, right...).text(), want)
	testenv.Equal(t, "offset", new(sheet).lines(0, 0, left...).lines(150, 6, right...).text(), want)

	var byLine sheet
	for i := range left {
		byLine.write(0, 12*float64(i), left[i]).write(150, 12*float64(i), right[i])
	}
	testenv.Equal(t, "written line by line", byLine.text(), want)
}

func TestATableOfLongTextsKeepsItsRows(t *testing.T) {
	var amounts sheet
	amounts.lines(0, 0, left...).lines(150, 0, right...).lines(320, 0, "1.00", "2.00", "3.00", "4.00")
	testenv.Equal(t, "with amounts", strings.Split(amounts.text(), "\n")[1], "the goods within a month    within two weeks of the day  2.00")

	var byCell sheet
	for row := range 4 {
		y := 50 * float64(row)
		byCell.lines(0, y, left...).lines(150, y, right...)
	}
	testenv.Equal(t, "written cell by cell", strings.Count(byCell.text(), "deliver  The buyer"), 4)
}

func TestARowKeepsItsHeadingsAcrossAGap(t *testing.T) {
	var s sheet
	s.write(0, 0, "Details").write(200, 0, "Debit").write(300, 0, "Credit")
	s.write(0, 50, "A line of prose that is much longer than any cell")
	s.write(0, 100, "Fee").write(310, 100, "2.50")
	s.write(0, 150, "Signed by").write(100, 150, "Ada")
	testenv.Equal(t, "text", s.text(), `Details  Debit  Credit

A line of prose that is much longer than any cell

Fee               2.50

Signed by  Ada`)
}

func TestDigitsInNarrowColumnsStayApart(t *testing.T) {
	var s sheet
	for i, digit := range []string{"1", "2", "3", "4", "5"} {
		s.write(10.5*float64(i), 0, digit)
	}
	testenv.Equal(t, "text", s.text(), "1  2  3  4  5")
}

func TestVerticalWriting(t *testing.T) {
	var s sheet
	for column, line := range []string{"右の列が先", "左の列が後"} {
		for i, r := range []rune(line) {
			s.write(100-15*float64(column), 10*float64(i), string(r))
		}
	}
	testenv.Equal(t, "text", s.text(), "右の列が先\n左の列が後")
}

// table draws a table with a heading over each column, and some empty cells.
func table(t *rapid.T) (s sheet, cells [][]string) {
	headings := []string{"Alpha", "Beta", "Gamma", "Delta"}
	flushRight := rapid.SliceOfN(rapid.Bool(), 4, 4).Draw(t, "flush right")
	cells = append(cells, headings)
	for range rapid.IntRange(1, 6).Draw(t, "rows") {
		cells = append(cells, rapid.SliceOfN(rapid.StringMatching(`|[1-9][0-9]{0,8}`), 4, 4).Draw(t, "row"))
	}
	for column := range headings {
		for row := range cells {
			x := 80 * float64(column)
			if flushRight[column] {
				x += 50 - 5*float64(len(cells[row][column]))
			}
			s.write(x, 14*float64(row), cells[row][column])
		}
	}
	return s, slices.DeleteFunc(cells, func(row []string) bool { return strings.Join(row, "") == "" })
}

func TestEachCellStandsUnderItsOwnHeading(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, cells := table(t)
		text := s.text()
		lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
		for row, line := range lines {
			from := 0
			for column, cell := range cells[row] {
				start := from + strings.Index(line[from:], cell)
				from = start + len(cell)
				heading := strings.Index(lines[0], cells[0][column])
				if cell != "" && (from <= heading || start >= heading+len(cells[0][column])) {
					t.Fatalf("%q is not under %s:\n%s", cell, cells[0][column], text)
				}
			}
		}
	})
}

func TestTurningThePageChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, _ := table(t)
		want := s.text()
		angle := rapid.Float64Range(-math.Pi, math.Pi).Draw(t, "angle")
		sin, cos := math.Sincos(angle)
		for i := range s.glyphs {
			g := &s.glyphs[i]
			g.Origin = layout.Point{X: g.Origin.X*cos - g.Origin.Y*sin, Y: g.Origin.X*sin + g.Origin.Y*cos}
			g.Angle = angle
		}
		if got := s.text(); got != want {
			t.Fatalf("got\n%s\nwant\n%s", got, want)
		}
	})
}

func TestNoGlyphIsLostOrDoubled(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s sheet
		var want []rune
		for i := range rapid.IntRange(0, 60).Draw(t, "strings") {
			shape := rapid.SampledFrom([]string{"xx", "xxx xxxx xxxx xxxxx xx xxxxx"}).Draw(t, "shape")
			text := strings.ReplaceAll(shape, "x", string(rune(0x430+i))) // a letter of its own
			s.write(150*float64(rapid.IntRange(0, 3).Draw(t, "column")), 6*float64(rapid.IntRange(0, 40).Draw(t, "line")), text)
			want = append(want, []rune(strings.ReplaceAll(text, " ", ""))...)
		}
		got := layout.Compose(s.glyphs, nil, layout.Headings{})
		var inWords []rune
		for _, w := range got.Words {
			inWords = append(inWords, []rune(got.Text[w.Start:w.End])...)
		}
		slices.Sort(inWords)
		if !slices.Equal(inWords, want) {
			t.Fatalf("got\n%s", got.Text)
		}
	})
}
