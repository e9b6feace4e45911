package evidence

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/shopspring/decimal"
	"golang.org/x/text/currency"
)

// This file reads what stands around a figure: its currency, its sign and its scale.

// numberPrefixes may touch a number without making it part of a code, as may the code of a
// currency.
var numberPrefixes = setOf("x no nr r rm rs rp kr fr")

func (s *search) isNumberPrefix(i int) bool {
	word := s.word(i)
	if numberPrefixes[string(word)] {
		return true
	}
	if len(word) != 3 {
		return false
	}
	_, err := currency.ParseISO(string(word))
	return err == nil
}

func isCurrencySign(r rune) bool { return unicode.Is(unicode.Sc, r) }

// isSumOfMoney reports whether a figure stands next to a currency, and so has no third
// decimal. A dinar has one, and so may the price of a unit, as in 1,759 €/l.
func (s *search) isSumOfMoney(f figure) bool {
	lead := strings.TrimRight(s.before(f.first), " \u00a0\u202f")
	trail := strings.TrimLeft(s.before(f.last+1), " \u00a0\u202f")
	codeFollows := trail == "" && s.isCurrencyWithoutThousandths(f.last+1)
	if strings.HasSuffix(trail, "/") || codeFollows && s.before(f.last+2) == "/" {
		return false
	}
	last, _ := utf8.DecodeLastRuneInString(lead)
	next, _ := utf8.DecodeRuneInString(trail)
	return isCurrencySign(last) || isCurrencySign(next) || codeFollows || noCents.MatchString(trail) ||
		lead == "" && s.isCurrencyWithoutThousandths(f.first-1)
}

// noCents matches the end of "1.234,–".
var noCents = regexp.MustCompile(`^,[-–—=]`)

var currencyWords = setOf("euro euros zł kč kr lei tl руб грн")

// joinCents makes a decimal comma of the mark in 12€50, 12'50 € and 12:50 kr.
func (s *search) joinCents() {
	for i := range s.tokens {
		if !s.is(i-1, digits) || !s.is(i, digits) || len(s.word(i)) != 2 || s.continues(i+1, ",") || s.continues(i+1, ".") {
			continue
		}
		inEuros := s.isApostrophe(i) && strings.HasPrefix(s.mark(i+1), "€")
		inKronor := s.before(i) == ":" && s.gapBefore(i+1) == space && string(s.word(i+1)) == "kr"
		if s.before(i) == "€" || inEuros || inKronor {
			s.gaps[s.tokens[i].at] = comma
		}
	}
}

func (s *search) isCurrencyWithoutThousandths(i int) bool {
	if currencyWords[string(s.word(i))] {
		return true
	}
	unit, err := currency.ParseISO(string(s.word(i)))
	decimals, _ := currency.Standard.Rounding(unit)
	return err == nil && decimals < 3
}

// inCode reports whether the digits at token i go on from letters, as in A4 and SH01.
func (s *search) inCode(i int) bool {
	return s.gapBefore(i) == touching && s.is(i-1, letters) && !s.isNumberPrefix(i-1)
}

// magnitudesOfDigits returns what a figure of one token can mean.
func (s *search) magnitudesOfDigits(i int) []string {
	word := string(s.word(i))
	// The 4 of A4 and the 99 of 19^99 are no numbers.
	if s.inCode(i) && len(word) < 4 || s.continues(i, "^") {
		return nil
	}
	// Nor is the 07 of 07-386.
	if word[0] == '0' && len(word) > 1 && (!s.isEdge(int(s.tokens[i].at)) || !s.isEdge(int(s.tokens[i].at)+len(word))) {
		return nil
	}
	lead, hasPoint := strings.CutSuffix(s.before(i), ".")
	last, _ := utf8.DecodeLastRuneInString(lead)
	if hasPoint && (unicode.IsSpace(last) || isCurrencySign(last) || last == '-' || i == 0 && lead == "") {
		return []string{spell("", word)}
	}
	return []string{spell(word, "")}
}

// noteNumber notes a figure with both signs. The sign that it does not show is only close:
// a debit column has no minus, and a discount may have one.
func (s *search) noteNumber(f figure, magnitude string) {
	s.noteSigned(f, f.last, magnitude)
	// Package document writes the raised cents of a price tag as 19^99.
	if s.before(f.last+1) == "^" && s.integer(f.last+1, 2, 2) >= 0 && !strings.Contains(magnitude, ".") {
		s.noteSigned(f, f.last+1, spell(magnitude, string(s.word(f.last+1))))
	}
	if len(magnitude) > 40 {
		return
	}
	after := strings.TrimLeftFunc(s.before(f.last+1), unicode.IsSpace)
	percentFollows := strings.HasPrefix(after, "%") || strings.HasPrefix(after, "％")
	percentLeads := strings.HasSuffix(s.before(f.first), " %") // as in Turkish
	percentInWords := after == "" && percentWords[string(s.word(f.last+1))]
	if percentFollows || percentLeads || percentInWords {
		s.noteSigned(f, f.last, decimal.RequireFromString(magnitude).Shift(-2).String())
	}
	if scale := s.scaleAfter(f); scale > 0 && after == "" {
		s.noteSigned(f, f.last+1, decimal.RequireFromString(magnitude).Shift(scale).String())
	}
}

func (s *search) noteSigned(f figure, last int, magnitude string) {
	negative := "-" + magnitude
	if !s.wants(magnitude) && !s.wants(negative) {
		return
	}
	asPositive := s.place(f.first, last, Exact)
	asNegative := asPositive
	switch s.signOf(f) {
	case minus:
		if magnitude != "0" {
			asPositive.kind = Close
		}
		if sign, size := utf8.DecodeLastRuneInString(s.before(f.first)); isDash(sign) {
			asPositive.start -= size
			asNegative.start -= size
		}
	case plus:
		asNegative.kind = Close
	}
	s.note(magnitude, asPositive)
	s.note(negative, asNegative)
}

type sign int

const (
	plus sign = iota
	minus
	eitherSign // brackets, or a dash that may be punctuation
)

var bookingSides = setOf("cr dr")

func (s *search) signOf(f figure) sign {
	lead := s.before(f.first)
	touchesWord := f.first > 0
	if s.mark(f.first) == "" && s.isNumberPrefix(f.first-1) { // -RM 0.02
		lead = s.before(f.first - 1)
		touchesWord = f.first > 1
	}
	if i := strings.LastIndexFunc(lead, isCurrencySign); i >= 0 && !strings.ContainsFunc(lead[i:], isDash) {
		lead = lead[:i] // -$5
	}
	last, size := utf8.DecodeLastRuneInString(lead)
	isLeader := strings.HasSuffix(lead, "--") // Coffee ----5.00
	if isDash(last) && !isLeader && (len(lead) > size || !touchesWord) {
		return minus
	}
	if after := s.before(f.last + 1); s.isAmount(f) && isTrailingMinus(after, f.last+1 == len(s.tokens)) {
		return minus
	}
	last, _ = utf8.DecodeLastRuneInString(strings.TrimRight(lead, " "))
	next, _ := utf8.DecodeRuneInString(s.before(f.last + 1))
	if isDash(last) || isDash(next) || strings.ContainsRune("(△▲", last) || bookingSides[string(s.word(f.last+1))] {
		return eitherSign
	}
	return plus
}

// isTrailingMinus reports whether the text after an amount is that of "5,00-", and does not
// lead on to another word as in "5,00-7,00".
func isTrailingMinus(after string, endsSource bool) bool {
	rest, ok := strings.CutPrefix(after, "-")
	next, _ := utf8.DecodeRuneInString(rest)
	return ok && (unicode.IsSpace(next) || rest == "" && endsSource)
}

func isDash(r rune) bool { return r == '-' || r == '−' || r == '–' || r == '－' }

// cardinals and ordinals have the English words that contracts use for small numbers.
var (
	cardinals = countWords("one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "+
		"sixteen seventeen eighteen nineteen", "twenty thirty forty fifty sixty seventy eighty ninety")
	ordinals = countWords("first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "+
		"fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth", "twentieth thirtieth")
)

func countWords(fromOne, fromTwenty string) map[string]int {
	numbers := map[string]int{}
	for i, word := range strings.Fields(fromOne) {
		numbers[word] = 1 + i
	}
	for i, word := range strings.Fields(fromTwenty) {
		numbers[word] = 20 + 10*i
	}
	return numbers
}

// wordsEndingAt reads a number whose last word is token i and is one of the given words,
// such as "twenty-first". It returns zero if there is none.
func (s *search) wordsEndingAt(i int, words map[string]int) (number, first int) {
	number = words[string(s.word(i))]
	if number == 0 || number > 9 {
		return number, i
	}
	if tens := cardinals[string(s.word(i-1))]; tens >= 20 {
		return tens + number, i - 1
	}
	return number, i
}

func (s *search) readNumberWord(i int) {
	number, first := s.wordsEndingAt(i, cardinals)
	if number == 0 {
		return
	}
	isLarge := func(word string) bool { return word == "hundred" || scales[word] > 0 }
	next := string(s.word(i + 1))
	if cardinals[next] > 0 || isLarge(next) || isLarge(string(s.word(first-1))) {
		return // part of a longer number
	}
	s.note(strconv.Itoa(number), s.place(first, i, Close))
}
