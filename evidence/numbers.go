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

// readNumbers notes each way in which each figure of the source can be read.
func (s *search) readNumbers() {
	var figures []figure
	for i := 0; i < len(s.tokens); i++ {
		if s.is(i, letters) {
			s.readNumberWord(i)
		}
		if s.is(i, digits) && !s.inDate[i] {
			f := s.figureAt(i)
			figures = append(figures, f)
			i = f.last
		}
	}
	usual := s.usualDecimalMark(figures)
	for _, f := range figures {
		s.readFigure(f, usual)
	}
}

func (s *search) figureAt(first int) figure {
	last := first
	// A space joins only groups of thousands.
	grouping := len(s.word(first)) <= 3 && s.word(first)[0] != '0'
	for s.is(last+1, digits) && !s.inDate[last+1] {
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

func (s *search) isApostrophe(i int) bool { return s.before(i) == "'" || s.before(i) == "’" }

// usualDecimalMark returns the mark of the source's amounts if they all have the same one,
// or else inToken. It tells whether 1.234 is about one or about a thousand.
func (s *search) usualDecimalMark(figures []figure) gap {
	const fewestAmounts = 2
	amounts := map[gap]int{}
	for _, f := range figures {
		mark := s.gapBefore(f.last)
		if f.last > f.first && len(s.word(f.last)) == 2 && s.isGrouped(figure{f.first, f.last - 1}, mark) {
			amounts[mark]++
		}
	}
	switch {
	case amounts[point] >= fewestAmounts && amounts[comma] == 0:
		return point
	case amounts[comma] >= fewestAmounts && amounts[point] == 0:
		return comma
	}
	return inToken
}

func (s *search) readFigure(f figure, usual gap) {
	magnitudes := s.magnitudesOf(f, usual)
	for _, magnitude := range magnitudes {
		s.noteNumber(f, magnitude)
	}
	if f.first == f.last {
		return
	}

	// "2 150,00" is a quantity and a price only for a value that has both.
	if s.before(f.first+1) == " " {
		count := string(s.word(f.first))
		rest := figure{f.first + 1, f.last}
		for _, magnitude := range s.magnitudesOf(rest, usual) {
			if s.wants(count) && s.wants(magnitude) {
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
	mark := s.gapBefore(f.last)
	whole := figure{f.first, f.last - 1}
	isFraction := (mark == point || mark == comma) && s.isGrouped(whole, mark)
	isWhole := s.isGrouped(f, inToken)
	if isFraction && isWhole && usual != inToken {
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
