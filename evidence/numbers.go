package evidence

import (
	"regexp"
	"strings"

	"github.com/shopspring/decimal"
)

// numeral matches a JSON number of a size that a document can have.
var numeral = regexp.MustCompile(`^-?(0|[1-9][0-9]{0,99})(\.[0-9]{1,100})?([eE][+-]?[0-9]{1,2})?$`)

// numberKey returns the one spelling of a number, or "" for any other value.
func numberKey(value string) string {
	value = strings.TrimSpace(value)
	if !numeral.MatchString(value) {
		return ""
	}
	return decimal.RequireFromString(value).String()
}

// A figure is a run of digit tokens that are joined by single marks, such as 1.234,50.
type figure struct{ first, last int }

// figures yields the figures of the source, but for those of the dates and times read so far.
func (s *search) figures(yield func(figure) bool) {
	for i := 0; i < len(s.tokens); i++ {
		if s.is(i, digits) && !s.taken[i] {
			f := s.figureAt(i)
			if !yield(f) {
				return
			}
			i = f.last
		}
	}
}

// readNumbers notes each way in which each number of the source can be read.
func (s *search) readNumbers() {
	for i := range s.tokens {
		if s.is(i, letters) {
			s.readNumberWord(i)
		}
	}
	spacesDivide := s.spacesDivide()
	for f := range s.figures {
		s.readFigure(f, spacesDivide)
	}
}

func (s *search) figureAt(first int) figure {
	last := first
	// A space joins only groups of thousands. The 4 of A4 and the 12 of 20/12 are none.
	grouping := len(s.word(first)) <= 3 && s.word(first)[0] != '0' && !s.inCode(first) && !s.continues(first, "/")
	for s.is(last+1, digits) && !s.taken[last+1] {
		g := s.gapBefore(last + 1)
		if g == point || g == comma {
			grouping = false
		} else if !grouping || len(s.word(last+1)) != 3 || g != space && !s.isApostrophe(last+1) {
			break
		}
		last++
	}
	return figure{first, last}
}

func (s *search) isApostrophe(i int) bool {
	return s.gapBefore(i) == link && strings.ContainsAny(s.before(i), "'’‘´")
}

func (s *search) readFigure(f figure, spacesDivide bool) {
	magnitudes := s.magnitudesOf(f, s.decimalMark)
	for _, magnitude := range magnitudes {
		s.noteNumber(f, magnitude)
	}
	if f.first == f.last {
		return
	}

	// "2 150,00" is a quantity and a price for a value that has both, and in a source that
	// writes its thousands in another way.
	if s.before(f.first+1) == " " {
		count := string(s.word(f.first))
		rest := figure{f.first + 1, f.last}
		for _, magnitude := range s.magnitudesOf(rest, s.decimalMark) {
			if spacesDivide && s.isAmount(rest) || s.wants(count) && s.wants(magnitude) {
				s.noteNumber(figure{f.first, f.first}, count)
				s.noteNumber(rest, magnitude)
			}
		}
	}
	if len(magnitudes) == 0 || s.inCSV(f.first) {
		s.readList(f)
	}
}

// readList reads a figure as numbers that commas divide.
func (s *search) readList(f figure) {
	first := f.first
	for i := f.first + 1; i <= f.last+1; i++ {
		if i <= f.last && s.gapBefore(i) != comma {
			continue
		}
		item := figure{first, i - 1}
		if item != f {
			for _, magnitude := range s.magnitudesOf(item, point) {
				s.noteNumber(item, magnitude)
			}
		}
		first = i
	}
}

// inCSV reports whether the digits around token i have a comma on one side that is not
// followed by a space, as between the cells of a table.
func (t *text) inCSV(i int) bool {
	const farthest = 16
	isInner := func(j int) bool {
		return t.is(j-1, digits) && t.is(j, digits) && (t.gapBefore(j) == comma || t.gapBefore(j) == point)
	}
	first := i
	for isInner(first) && first > i-farthest {
		first--
	}
	next := i + 1
	for isInner(next) && next < i+farthest {
		next++
	}
	after := t.before(next)
	return strings.HasSuffix(t.before(first), ",") || after == "," && next < len(t.tokens) || strings.HasPrefix(after, `,"`)
}

// magnitudesOf returns the keys of what a figure can mean, without its sign.
func (s *search) magnitudesOf(f figure, usual gap) []string {
	if f.first == f.last {
		return s.magnitudesOfDigits(f.first)
	}
	if s.is(f.last+1, ideograph) {
		usual = point
	}
	mark := s.gapBefore(f.last)
	whole := figure{f.first, f.last - 1}
	isFraction := (mark == point || mark == comma) && s.isGrouped(whole, mark)
	isWhole := s.isGrouped(f, inToken)
	if isFraction && isWhole && (usual != inToken || s.isSumOfMoney(f)) {
		isFraction = mark == usual
		isWhole = !isFraction
	}
	var magnitudes []string
	if isFraction {
		magnitudes = append(magnitudes, spell(s.digitsOf(whole), string(s.word(f.last))))
	}
	if isWhole {
		magnitudes = append(magnitudes, spell(s.digitsOf(f), ""))
	}
	return magnitudes
}

// isGrouped reports whether a figure is a whole number, in groups of thousands or of
// lakhs that one mark divides. That mark cannot be the decimal mark.
func (s *search) isGrouped(f figure, decimalMark gap) bool {
	if f.first == f.last {
		return true
	}
	mark := s.gapBefore(f.last)
	if mark == decimalMark || len(s.word(f.last)) != 3 || len(s.word(f.first)) > 3 || s.word(f.first)[0] == '0' {
		return false
	}
	for i := f.first + 1; i < f.last; i++ {
		size := len(s.word(i))
		isLakh := size == 2 && mark == comma
		if s.gapBefore(i) != mark || size != 3 && !isLakh {
			return false
		}
	}
	return true
}

func (s *search) digitsOf(f figure) string {
	return string(s.folded[s.tokens[f.first].at : int(s.tokens[f.last].at)+len(s.word(f.last))])
}

// spell returns the key of a number.
func spell(whole, fraction string) string {
	whole = strings.TrimLeft(whole, "0")
	if whole == "" {
		whole = "0"
	}
	fraction = strings.TrimRight(fraction, "0")
	if fraction == "" {
		return whole
	}
	return whole + "." + fraction
}
