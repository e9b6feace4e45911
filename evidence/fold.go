package evidence

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

func classOf(r rune) class {
	switch {
	case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z':
		return letters
	case '0' <= r && r <= '9':
		return digits
	case r == '&':
		return ampersand
	case r < utf8.RuneSelf:
		return separator
	case unicode.IsDigit(r):
		return digits
	case isAccent(r), unicode.Is(unicode.Cf, r):
		return ignored
	case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai), strings.ContainsRune("○㈱㈲", r):
		return ideograph
	case unicode.In(r, unicode.L, unicode.M, unicode.Nl, unicode.No):
		return letters
	}
	return separator
}

// isAccent leaves out the marks of scripts in which they are vowels.
func isAccent(r rune) bool { return 0x300 <= r && r <= 0x36f }

// spellings has what Unicode does not decompose.
var spellings = map[rune]string{
	'ß': "ss", 'æ': "ae", 'œ': "oe", 'ø': "o", 'ł': "l", 'đ': "d", 'ı': "i", 'ς': "σ",
}

// appendFolded appends a letter in lower case and without accents, or a digit in ASCII.
func appendFolded(folded []byte, r rune) []byte {
	switch {
	case r == '&':
		return append(folded, "and"...)
	case r < utf8.RuneSelf:
		return append(folded, byte(unicode.ToLower(r)))
	case unicode.IsDigit(r):
		return append(folded, digitOf(r))
	}
	length := len(folded)
	for _, part := range norm.NFKD.String(string(r)) {
		part = unicode.ToLower(part)
		if spelling, ok := spellings[part]; ok {
			folded = append(folded, spelling...)
		} else if !isAccent(part) && part != '(' && part != ')' { // those of ㈱
			folded = utf8.AppendRune(folded, part)
		}
	}
	if len(folded) == length { // no token may be empty
		return utf8.AppendRune(folded, r)
	}
	return folded
}

// digitOf relies on Unicode having each script's digits in a row, from zero to nine.
func digitOf(r rune) byte {
	zero := r
	for unicode.IsDigit(zero - 1) {
		zero--
	}
	return '0' + byte((r-zero)%10)
}

// accentsOf returns the accents that folding takes from s.
func accentsOf(s string) string {
	return strings.Map(func(r rune) rune {
		if isAccent(r) {
			return r
		}
		return -1
	}, norm.NFD.String(s))
}

// setOf returns the folded words of a list.
func setOf(list string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		set[string(newText(word).folded)] = true
	}
	return set
}
