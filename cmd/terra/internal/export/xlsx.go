package export

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/rivo/uniseg"
	"github.com/xuri/excelize/v2"

	"github.com/codex-terra/terra/cmd/terra/internal/tree"
)

const (
	sheetName = "Sheet1"

	// A spreadsheet keeps 15 digits of a number, and shows at most 30 places.
	maxDigits = 15
	maxPlaces = 30

	textFormat = "@"
	dateFormat = "yyyy-mm-dd"
)

// firstDate is the day from which spreadsheets agree: Excel has a 29 February 1900.
var firstDate = time.Date(1900, time.March, 1, 0, 0, 0, 0, time.UTC)

// WriteXLSX writes a workbook of one sheet, which has no formula. Numbers, dates and
// booleans are typed. A number that a spreadsheet would round is written as text.
func (t Table) WriteXLSX(w io.Writer) (err error) {
	if len(t.Rows) >= excelize.TotalRows || len(t.Columns) > excelize.MaxColumns {
		return fmt.Errorf("%d rows of %d columns are more than a sheet holds; export to .csv", len(t.Rows), len(t.Columns))
	}
	book := workbook{file: excelize.NewFile(), styles: map[string]int{}}
	defer func() { err = errors.Join(err, book.file.Close()) }()

	layouts := make([]layout, len(t.Columns))
	for i := range layouts {
		layouts[i] = t.layoutOf(i)
	}
	sheet, err := book.startSheet(t.Columns, layouts)
	if err != nil {
		return err
	}
	for i, row := range t.Rows {
		cells := make([]any, len(row))
		for j, value := range row {
			cells[j], err = book.cell(value, layouts[j])
			if err != nil {
				return fmt.Errorf("%.100s, column %.100s: %w", row[0].Text, t.Columns[j], err)
			}
		}
		if err := sheet.SetRow("A"+strconv.Itoa(i+2), cells); err != nil {
			return err
		}
	}
	if err := sheet.Flush(); err != nil {
		return err
	}
	return book.file.Write(w)
}

// A layout is how one column is shown.
type layout struct {
	width  int
	places int  // after the point: the most that any of its numbers has
	dates  bool // most of its texts are dates; elsewhere a text that looks like one stays text
}

func (t Table) layoutOf(column int) layout {
	l := layout{width: uniseg.StringWidth(t.Columns[column])}
	var texts, dates, wholeDigits int
	for _, row := range t.Rows {
		value := row[column]
		l.width = max(l.width, uniseg.StringWidth(value.Text))
		if value.Kind == tree.Number && fitsNumber(value) {
			digits, power := value.Digits()
			l.places = min(max(l.places, -power, writtenPlaces(value.Text)), maxPlaces)
			wholeDigits = max(wholeDigits, len(digits)+power)
		}
		if value.Kind == tree.String && value.Text != "" {
			texts++
			if _, ok := asDate(value.Text); ok {
				dates++
			}
		}
	}
	l.dates = 2*dates > texts
	// A number that is wider than its column shows as ###.
	l.width = max(min(l.width, 60), len("-.")+wholeDigits+l.places) + 2
	return l
}

// writtenPlaces counts the zeros at the end too, so that 19.90 is not shown as 19.9.
func writtenPlaces(number string) int {
	if strings.ContainsAny(number, "eE") {
		return 0
	}
	_, fraction, _ := strings.Cut(number, ".")
	return len(fraction)
}

func fitsNumber(number tree.Node) bool {
	digits, power := number.Digits()
	return len(digits) <= maxDigits && power >= -maxPlaces && len(digits)+power <= maxDigits
}

func asDate(text string) (time.Time, bool) {
	date, err := time.Parse(time.DateOnly, text)
	return date, err == nil && !date.Before(firstDate)
}

type workbook struct {
	file   *excelize.File
	styles map[string]int // by number format
}

// startSheet writes the header, which stays in view.
func (b workbook) startSheet(names []string, layouts []layout) (*excelize.StreamWriter, error) {
	sheet, err := b.file.NewStreamWriter(sheetName)
	if err != nil {
		return nil, err
	}
	bold, err := b.file.NewStyle(&excelize.Style{Font: &excelize.Font{Bold: true}})
	if err != nil {
		return nil, err
	}
	header := make([]any, len(names))
	for i, name := range names {
		header[i] = excelize.Cell{StyleID: bold, Value: name}
		if err := sheet.SetColWidth(i+1, i+1, float64(layouts[i].width)); err != nil {
			return nil, err
		}
	}
	if err := sheet.SetPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}); err != nil {
		return nil, err
	}
	return sheet, sheet.SetRow("A1", header)
}

func (b workbook) cell(value tree.Node, l layout) (excelize.Cell, error) {
	date, isDate := asDate(value.Text)
	switch {
	case value.Text == "":
		return excelize.Cell{}, nil
	case value.Kind == tree.Boolean:
		return excelize.Cell{Value: value.Text == "true"}, nil
	case value.Kind == tree.Number && fitsNumber(value):
		number, err := strconv.ParseFloat(value.Text, 64)
		if err != nil {
			return excelize.Cell{}, err
		}
		return b.formatted(number, strings.TrimSuffix("0."+strings.Repeat("0", l.places), "."))
	case isDate && l.dates:
		return b.formatted(date, dateFormat)
	case len(utf16.Encode([]rune(value.Text))) > excelize.TotalCellChars:
		return excelize.Cell{}, fmt.Errorf("a cell holds at most %d characters; use --each for a list, or export to .csv", excelize.TotalCellChars)
	}
	return b.formatted(value.Text, textFormat)
}

func (b workbook) formatted(value any, format string) (excelize.Cell, error) {
	if _, known := b.styles[format]; !known {
		style, err := b.file.NewStyle(&excelize.Style{CustomNumFmt: &format})
		if err != nil {
			return excelize.Cell{}, err
		}
		b.styles[format] = style
	}
	return excelize.Cell{StyleID: b.styles[format], Value: value}, nil
}
