package ooxml

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/shopspring/decimal"
)

// Format is what a spreadsheet's number format says about the meaning of a number:
// that it is a date, a share, an amount of money or a code with leading zeros.
// How it rounds and groups digits is passed over, so no digit is lost.
type Format struct {
	sections []section // for positive numbers, negative ones and zero

	conditional bool // it chooses among its sections by tests of its own, which are not applied

	// Blank says that the format shows nothing, which is how a cell is hidden.
	Blank bool
}

type section struct {
	before, after string // words and signs around the digits
	word          string // is shown in place of any digits, as in "Yes"
	mask          string // of a whole number, as in "000-0000"
	decimals      int
	percent       bool
	scaled        bool // shown in thousands, so its words would be wrong for the full number

	year, month, day, clock, elapsed bool
}

const maxFormatBytes = 255 // as in Excel

var formatToken = regexp.MustCompile(`(?is)"[^"]*"|\[[^\]]*\]|[\\_*].|general|standard|am/pm|a/p|e[+-]|.`)

// placeholders are the tokens that stand for the number itself.
var placeholders = strings.Fields("0 # ? . , @ general standard e+ e-")

// ParseFormat reads a format's code, such as `#,##0.00 "€"`.
func ParseFormat(code string) Format {
	if len(code) > maxFormatBytes {
		return Format{}
	}
	f := Format{Blank: len(code) > 1 && strings.Trim(code, ";") == ""}
	f.conditional = strings.Contains(code, "[<") || strings.Contains(code, "[>") || strings.Contains(code, "[=")
	var tokens []string
	for _, token := range append(formatToken.FindAllString(code, -1), ";") {
		if token != ";" {
			tokens = append(tokens, token)
			continue
		}
		f.sections = append(f.sections, parseSection(tokens))
		tokens = nil
	}
	return f
}

func parseSection(tokens []string) section {
	var s section
	var digits strings.Builder // the placeholders
	var mask strings.Builder   // and what stands between them
	literal := ""
	for _, token := range tokens {
		lower := strings.ToLower(token)
		switch {
		case slices.Contains(placeholders, lower):
			if digits.Len() == 0 {
				s.before = literal
			} else {
				mask.WriteString(literal)
			}
			literal = ""
			digits.WriteString(token)
			mask.WriteString(token)
		case token == "%":
			s.percent = true
		case strings.HasPrefix(token, "[$"):
			currency, _, _ := strings.Cut(token[2:len(token)-1], "-")
			literal += currency
		case token[0] == '"':
			literal += strings.Trim(token, `"`)
		case token[0] == '\\':
			literal += token[1:]
		case token[0] != '_' && token[0] != '*' && !s.takeTime(lower) && token[0] != '[':
			literal += token
		}
	}
	s.after = literal
	s.takeDigits(digits.String(), mask.String())
	return s
}

// takeDigits reads the placeholders of a section, once all else is known.
func (s *section) takeDigits(pattern, mask string) {
	timed := s.year || s.month || s.day || s.clock || s.elapsed
	if pattern == "" && !timed && strings.ContainsFunc(s.after, unicode.IsLetter) {
		s.word = strings.TrimSpace(s.after)
	}
	s.scaled = strings.HasSuffix(pattern, ",") || strings.Contains(pattern, ",.")
	if _, fraction, ok := strings.Cut(pattern, "."); ok && !strings.ContainsAny(pattern, "eE") {
		s.decimals = strings.Count(fraction, "0")
	}
	if strings.Count(pattern, "0") > 1 && !strings.ContainsAny(pattern, ".,?eE") {
		s.mask = mask
	}
}

// Apply writes a stored number. Dates count from 1904 in some workbooks. What is
// no number comes back as it is.
func (f Format) Apply(stored string, from1904 bool) string {
	number, err := strconv.ParseFloat(stored, 64)
	if err != nil || math.IsInf(number, 0) || math.IsNaN(number) {
		return stored
	}
	var s section
	if len(f.sections) > 0 {
		s = f.sections[0]
	}
	if moment, ok := s.moment(number, from1904); ok {
		return moment
	}
	if number < 0 && len(f.sections) > 1 {
		s = f.sections[1]
	}
	if number == 0 && len(f.sections) > 2 && f.sections[2].word != "" {
		s = f.sections[2]
	}
	value := exact(stored, number)
	switch {
	case f.conditional && s.word != "":
		return value.String()
	case s.word != "":
		return s.word + " [stored as " + value.String() + "]"
	default:
		return s.amount(value)
	}
}

// exact drops the noise of binary fractions, as in 0.30000000000000004. Like
// Excel, it keeps 15 digits, but it leaves a longer whole number as it is.
func exact(stored string, number float64) decimal.Decimal {
	if len(stored) > 40 || strings.Trim(stored, "-0123456789") != "" {
		stored = strconv.FormatFloat(number, 'e', 14, 64)
	}
	value, _ := decimal.NewFromString(stored)
	return value
}

func (s section) amount(value decimal.Decimal) string {
	if s.percent {
		value = value.Shift(2)
	}
	digits := value.Abs().String()
	if _, fraction, _ := strings.Cut(digits, "."); len(fraction) < s.decimals {
		digits = value.Abs().StringFixed(int32(s.decimals))
	}
	if s.percent {
		digits += "%"
	}
	if s.mask != "" && !s.percent && value.IsInteger() && !value.IsNegative() {
		return strings.TrimSpace(s.before + fill(s.mask, digits) + s.after)
	}
	switch {
	case s.scaled && value.IsNegative():
		return "-" + digits
	case s.scaled:
		return digits
	case value.IsNegative():
		return s.negative(digits)
	default:
		return strings.TrimSpace(s.before + digits + s.after)
	}
}

// negative writes the sign as a minus, however the format shows it.
func (s section) negative(digits string) string {
	before := strings.TrimLeft(strings.Trim(s.before, "(-+"), " ")
	after := strings.Trim(s.after, "-+")
	if strings.Contains(s.before, "(") {
		after = strings.Trim(after, ")")
	}
	after = strings.TrimRight(after, " ")
	if strings.ContainsFunc(before, unicode.IsLetter) {
		return before + "-" + digits + after
	}
	return "-" + before + digits + after
}

// fill puts digits into a mask from the right.
func fill(mask, digits string) string {
	out := []byte(mask)
	for i := len(out) - 1; i >= 0 && digits != ""; i-- {
		if out[i] == '0' || out[i] == '#' {
			out[i] = digits[len(digits)-1]
			digits = digits[:len(digits)-1]
		}
	}
	return digits + strings.ReplaceAll(string(out), "#", "")
}
