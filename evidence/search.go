package evidence

import (
	"cmp"
	"index/suffixarray"
	"slices"
	"strings"
)

// A place is where a value may stand in the source.
type place struct {
	start, end int
	token      int // the first
	line       int
	kind       Kind
}

// A search finds values in one source. Numbers, dates and times are read in one pass and
// looked up by what they mean. Words are looked up in a suffix array.
type search struct {
	*text
	index *suffixarray.Index // of folded; made when first needed

	// readings has a key for each number, date and time that some leaf asks for.
	readings map[string][]place
	taken    []bool // by token: it is part of a date, a time or a number such as 1万2000, and so no number
	known    map[query][]place

	decimalMark gap // see usualDecimalMark
}

// A query is all that the places of a leaf depend on.
type query struct {
	text     string
	isString bool
	verbatim bool
}

func newSearch(source string, leaves []*leaf) *search {
	s := &search{text: newText(source), readings: map[string][]place{}, known: map[query][]place{}}
	s.taken = make([]bool, len(s.tokens))
	for _, l := range leaves {
		if !l.checked {
			continue
		}
		date, clock := momentKeys(l.text)
		for _, key := range []string{numberKey(l.text), date, clock} {
			if key != "" {
				s.readings[key] = nil
			}
		}
	}
	if len(s.readings) > 0 {
		s.joinCents()
		s.decimalMark = s.usualDecimalMark()
		s.readDates()
		s.readTimes()
		s.readCJKNumbers()
		s.readNumbers()
	}
	return s
}

func (s *search) wants(key string) bool {
	_, wanted := s.readings[key]
	return wanted
}

// note records that the source can be read as key at a place.
func (s *search) note(key string, at place) {
	if s.wants(key) {
		s.readings[key] = append(s.readings[key], at)
	}
}

// lookup returns up to limit offsets of a string in folded.
func (s *search) lookup(folded []byte, limit int) []int {
	if s.index == nil {
		s.index = suffixarray.New(s.folded)
	}
	return s.index.Lookup(folded, limit)
}

// placesOf returns the exact places of a leaf or else the close ones, in the source's order.
func (s *search) placesOf(l *leaf) []place {
	q := query{strings.TrimSpace(l.text), l.isString, l.verbatim}
	if places, ok := s.known[q]; ok {
		return places
	}
	places := slices.Clone(s.find(q))
	if slices.ContainsFunc(places, func(p place) bool { return p.kind == Exact }) {
		places = slices.DeleteFunc(places, func(p place) bool { return p.kind != Exact })
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	places = slices.CompactFunc(places, func(a, b place) bool { return a.start == b.start })
	s.known[q] = places
	return places
}

// shortestIdentifier is the fewest digits of a whole number that is also looked for as an
// identifier, which may stand within a code or in groups.
const shortestIdentifier = 5

func (s *search) find(q query) []place {
	if key := numberKey(q.text); key != "" {
		isIdentifier := len(q.text) >= shortestIdentifier && strings.Trim(q.text, "0123456789") == ""
		places := s.readings[key]
		if q.isString && !strings.Contains(q.text, ".") {
			places = slices.DeleteFunc(slices.Clone(places), s.isPartOfCode)
		}
		if len(places) > 0 || !isIdentifier {
			return places
		}
	}
	date, clock := momentKeys(q.text)
	if places := s.findMoment(date, clock); len(places) > 0 {
		return places
	}
	if date != "" || clock != "" {
		return nil
	}

	value := newText(q.text)
	if len(value.tokens) == 0 {
		return s.findSymbols(q.text, Exact)
	}
	places := s.findWords(value)
	if len(places) == 0 {
		places = s.findCurrency(q.text)
	}
	if len(places) == 0 && !q.verbatim {
		places = append(s.findAbbreviated(value), s.findRespelt(value)...)
	}
	if len(places) == 0 {
		places = s.findWrapped(value)
	}
	if len(places) == 0 && !q.verbatim {
		places = s.findMisspelt(value)
	}
	return places
}

// isPartOfCode reports whether a number's place lacks some of an identifier, as 731 does of
// 00731 and 418 of 2026/418. A string of digits may be either, and a year may be in a date.
func (s *search) isPartOfCode(p place) bool {
	i := p.token
	if s.taken[i] || int(s.tokens[i].end) != p.end {
		return false
	}
	hasZeros := len(s.word(i)) > 1 && s.word(i)[0] == '0'
	return hasZeros || s.isLinked(i) || s.isLinked(i+1)
}

// findMoment returns the places of a date, of a time, or of a date whose time the source
// has too.
func (s *search) findMoment(date, clock string) []place {
	if date == "" {
		return s.readings[clock]
	}
	if clock != "" && len(s.readings[clock]) == 0 {
		return nil
	}
	return s.readings[date]
}
