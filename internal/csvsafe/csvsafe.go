// Package csvsafe keeps text in a CSV file from being run as a formula, or
// changed into a number or a date, when a spreadsheet opens the file.
package csvsafe

import (
	"regexp"
	"strings"
)

// innerStart matches the start of a formula within a text, after any apostrophes, spaces and
// quotes: an equals sign, or another sign that leads to a call such as SUM( or to a "|".
const innerStart = `'*[ \t"]*(?:=|[+\-@][^;\r\n]*(?:\w\(|\|))`

var (
	// Some spreadsheets skip white space first, and some take the full-width signs too.
	formula = regexp.MustCompile(`^([\t\r\n]|[\s\v\x{85}\p{Z}]*[=+\-@＝＋－＠])`)

	// A negative amount begins like a formula, but does no harm.
	negativeAmount = regexp.MustCompile(`^-\d+(\.\d+)?$`)

	// A spreadsheet that expects semicolons ignores the quotes of a file with commas, and
	// begins a cell after each semicolon and line break. A sign there is most often a dash
	// or a bullet, so it counts only if a function or another program is called.
	innerFormula   = regexp.MustCompile(`([;\r\n])(` + innerStart + `)`)
	escapedFormula = regexp.MustCompile(`([;\r\n])'(` + innerStart + `)`)

	// A spreadsheet would make these into numbers with other digits (00123, 12E5,
	// a card's 16), or into dates (1/2, 10-12).
	code = regexp.MustCompile(`^(-?(0\d+|\d{16,}|\d+[eE][+-]?\d+)|\d{1,2}[-/]\d{1,4})$`)
)

// Escape puts an apostrophe before text that a spreadsheet would run or damage.
// Text that already looks escaped gets one more, so no two texts give the same
// cell. Use it for text only: a number needs no escape.
func Escape(text string) string {
	text = innerFormula.ReplaceAllString(text, "$1'$2")
	if isUnsafe(text) {
		return "'" + text
	}
	return text
}

// Unescape returns the text that [Escape] made a cell from.
func Unescape(cell string) string {
	if isUnsafe(cell) {
		cell = strings.TrimPrefix(cell, "'")
	}
	return escapedFormula.ReplaceAllString(cell, "$1$2")
}

func isUnsafe(text string) bool {
	text = strings.TrimLeft(text, "'")
	if code.MatchString(text) {
		return true
	}
	return formula.MatchString(text) && !negativeAmount.MatchString(text)
}
