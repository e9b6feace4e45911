package compose

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
)

// TinyPoints is the largest size of type that counts as hidden.
const TinyPoints = 2

// White is the colour of paper, as RRGGBB.
const White = "FFFFFF"

// SameColor reports whether a reader could not tell two RRGGBB colours apart.
// Anything else is unlike every colour.
func SameColor(a, b string) bool {
	const nearest = 8 // of 255
	if len(a) != len(White) || len(b) != len(White) {
		return false
	}
	both, err := hex.DecodeString(a + b)
	if err != nil {
		return false
	}
	for i := range 3 {
		if max(both[i], both[i+3])-min(both[i], both[i+3]) > nearest {
			return false
		}
	}
	return true
}

// Numeral writes the number of a list's item in a format that Word names, such as
// "lowerRoman". An unknown format is decimal.
func Numeral(number int, format string) string {
	if number < 1 || number > 3999 {
		format = "decimal"
	}
	switch format {
	case "decimalZero":
		return fmt.Sprintf("%02d", number)
	case "lowerLetter":
		return strings.Repeat(string(rune('a'+(number-1)%26)), (number-1)/26+1)
	case "upperLetter":
		return strings.ToUpper(Numeral(number, "lowerLetter"))
	case "upperRoman":
		return roman(number)
	case "lowerRoman":
		return strings.ToLower(roman(number))
	default:
		return strconv.Itoa(number)
	}
}

func roman(number int) string {
	values := []int{1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1}
	var out strings.Builder
	for i, symbol := range strings.Fields("M CM D CD C XC L XL X IX V IV I") {
		out.WriteString(strings.Repeat(symbol, number/values[i]))
		number %= values[i]
	}
	return out.String()
}
