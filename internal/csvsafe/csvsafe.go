// Package csvsafe keeps text in a CSV file from being run as a formula, or
// changed into a number or a date, when a spreadsheet opens the file.
package csvsafe

import (
	"regexp"
	"strings"
)

var (
	// Some spreadsheets skip white space first, and some take the full-width signs too.
	formula = regexp.MustCompile(`^([\t\r\n]|[\s\v\x{85}\p{Z}]*[=+\-@＝＋－＠])`)

	// A negative amount begins like a formula, but does no harm.
	negativeAmount = regexp.MustCompile(`^-\d+(\.\d+)?$`)

	// A spreadsheet would make these into numbers with other digits (00123, 12E5,
	// a card's 16), or into dates (1/2, 10-12).
	code = regexp.MustCompile(`^(-?(0\d+|\d{16,}|\d+[eE][+-]?\d+)|\d{1,2}[-/]\d{1,4})$`)
)

// Escape puts an apostrophe before text that a spreadsheet would run or damage.
// Text that already looks escaped gets one more, so no two texts give the same
// cell. Use it for text only: a number needs no escape.
func Escape(text string) string {
	if isUnsafe(text) {
		return "'" + text
	}
	return text
}

// Unescape returns the text that [Escape] made a cell from.
func Unescape(cell string) string {
	if isUnsafe(cell) {
		return strings.TrimPrefix(cell, "'")
	}
	return cell
}

func isUnsafe(text string) bool {
	text = strings.TrimLeft(text, "'")
	if code.MatchString(text) {
		return true
	}
	return formula.MatchString(text) && !negativeAmount.MatchString(text)
}
