package output

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/cmd/terra/internal/tree"
)

// This file reads the cells of a CSV file that a spreadsheet has saved again.

// fragile matches a cell whose digits a spreadsheet may change. A row has a copy of each
// in its details, which is all that tells a true 1125 from a 1.125 that lost its point.
var fragile = regexp.MustCompile(`^-?(\d+\.\d+|\d{12,})$`)

var (
	pointNumber = regexp.MustCompile(`^-?(\d+|[1-9]\d{0,2}([,'’]\d{3})+)(\.\d+)?([eE][+-]?\d{1,3})?$`)
	commaNumber = regexp.MustCompile(`^-?(\d+|[1-9]\d{0,2}([.\p{Zs}]\d{3})+)(,\d+)?([eE][+-]?\d{1,3})?$`)
	groupMark   = regexp.MustCompile(`[,.'’\p{Zs}]`)
)

// A sheet is how a file was saved.
type sheet struct {
	// Spreadsheets separate cells by semicolons where the day comes before the month, and
	// most often a comma before the fraction.
	european bool
}

// restore returns a cell as Terra writes it. Written is the copy from the row's details,
// if it has one. A cell that a person has changed keeps its new value.
func (s sheet) restore(cell, written string, shape *tree.Shape) (string, error) {
	if cell == written || cell == "" {
		return cell, nil
	}
	readings := numbersIn(cell)
	if fragile.MatchString(written) {
		for _, reading := range readings {
			if decimal.RequireFromString(reading).Equal(decimal.RequireFromString(written)) {
				return written, nil
			}
		}
		if isDamaged(cell, written, shape) {
			return "", fmt.Errorf("a spreadsheet seems to have made %.40q of %.40s", cell, written)
		}
	}
	switch {
	case isNumeric(shape):
		return s.number(cell, readings)
	case shape.Date:
		return s.date(cell), nil
	case shape.Has(tree.Boolean) && !shape.Has(tree.String):
		return boolean(cell), nil
	}
	return cell, nil
}

func isNumeric(shape *tree.Shape) bool {
	return shape.Decimal || shape.Has(tree.Number) && !shape.Has(tree.String)
}

// numbersIn returns what a cell means with a decimal point, and with a decimal comma.
func numbersIn(cell string) []string {
	var readings []string
	read := func(mark string) string {
		whole, fraction, hasFraction := strings.Cut(cell, mark)
		whole = groupMark.ReplaceAllString(whole, "")
		if hasFraction {
			return whole + "." + fraction
		}
		return whole
	}
	if pointNumber.MatchString(cell) {
		readings = append(readings, read("."))
	}
	if commaNumber.MatchString(cell) {
		readings = append(readings, read(","))
	}
	return slices.Compact(readings)
}

// isDamaged reports whether a number was rounded to 1.23E+19, lost its point, or became
// a date.
func isDamaged(cell, written string, shape *tree.Shape) bool {
	if len(numbersIn(cell)) == 0 {
		return isNumeric(shape)
	}
	withoutPoint := decimal.RequireFromString(strings.Replace(written, ".", "", 1))
	return strings.Contains(cell, "E+") || cell == withoutPoint.String()
}

func (s sheet) number(cell string, readings []string) (string, error) {
	switch {
	case len(readings) == 0:
		return cell, nil // the schema refuses it
	case len(readings) == 1:
		return readings[0], nil
	case s.european && strings.Contains(cell, ","):
		return readings[1], nil
	case !s.european && strings.Contains(cell, "."):
		return readings[0], nil
	}
	return "", fmt.Errorf("%q may have thousands or a fraction", cell)
}

// date leaves a cell with two readings as it is, and the schema then refuses it.
func (s sheet) date(cell string) string {
	layouts := []string{"2006/1/2", "2.1.2006", "2/1/2006", "2-1-2006"}
	if !s.european {
		layouts = append(layouts, "1/2/2006", "1-2-2006")
	}
	var readings []string
	for _, layout := range layouts {
		if date, err := time.Parse(layout, cell); err == nil {
			readings = append(readings, date.Format(time.DateOnly))
		}
	}
	if len(slices.Compact(readings)) != 1 {
		return cell
	}
	return readings[0]
}

func boolean(cell string) string {
	switch cell {
	case "WAHR", "VRAI", "VERDADERO", "VERO", "VERDADEIRO", "WAAR", "SANT", "SAND", "SANN", "TOSI", "PRAWDA", "PRAVDA":
		return "true"
	case "FALSCH", "FAUX", "FALSO", "ONWAAR", "FALSKT", "FALSK", "USANN", "EPÄTOSI", "FAŁSZ", "NEPRAVDA":
		return "false"
	}
	return cell
}
