package evidence

import (
	"slices"
	"sort"
	"strings"
)

// maxCandidates bounds the places that an inexact search tries for one piece of a value,
// so that its time does not grow with the source.
const maxCandidates = 64

// findWords returns the places that have all the letters and digits of value, in a row.
func (s *search) findWords(value *text) []place {
	// The places of a value can overlap, as in "a a a a", so the source's size is no bound.
	const mostCompared = 1 << 22 // bytes
	limit := max(mostCompared/len(value.folded), maxCandidates)

	var places []place
	whole := value.place(0, len(value.tokens)-1, Exact)
	accents := accentsOf(value.source[whole.start:whole.end])
	for _, start := range s.lookup(value.folded, limit) {
		end := start + len(value.folded)
		if !s.isEdge(start) || !s.isEdge(end) || !s.sameNumbers(value, start, end) {
			continue
		}
		p := s.place(s.tokenAt(start), s.tokenAt(end-1), Close)
		if s.sameWords(value, start) && accentsOf(s.source[p.start:p.end]) == accents {
			p.kind = Exact
		}
		places = append(places, s.withEndsOf(value, p))
	}
	return places
}

// withEndsOf adds the punctuation around value to a place, where the source has it too.
func (s *search) withEndsOf(value *text, p place) place {
	if lead := value.before(0); strings.HasSuffix(s.source[:p.start], lead) {
		p.start -= len(lead)
	}
	if trail := value.before(len(value.tokens)); strings.HasPrefix(s.source[p.end:], trail) {
		p.end += len(trail)
	}
	return p
}

// isEdge reports whether a value may start or end at an offset: not within a word, and not
// within a number such as 12.50 or 2024-001.
func (t *text) isEdge(offset int) bool {
	switch t.gaps[offset] {
	case inToken:
		return false
	case comma:
		return !t.isDigitAt(offset-1) || !t.isDigitAt(offset) || t.inCSV(t.tokenAt(offset))
	case point, link:
		return !t.isDigitAt(offset-1) || !t.isDigitAt(offset)
	}
	return true
}

// sameWords reports whether the letters at start are divided into words as those of value.
func (t *text) sameWords(value *text, start int) bool {
	for i := 1; i < len(value.folded); i++ {
		theirs := t.gaps[start+i]
		if theirs == hyphenation || value.isDigitAt(i) {
			continue
		}
		if (theirs == inToken) != (value.gaps[i] == inToken) {
			return false
		}
	}
	return true
}

// sameNumbers reports whether the digits from start to end form the numbers of value.
// The caller has seen that the digits themselves are the same.
func (t *text) sameNumbers(value *text, start, end int) bool {
	ours := value.digitGaps(0, len(value.folded))
	theirs := t.digitGaps(start, end)
	if !slices.EqualFunc(ours, theirs, sameGrouping) {
		return false
	}
	if len(theirs) == 0 {
		return true
	}
	// Some groups of a number that is written in groups are only a part of it.
	goesOn := func(offset int, gaps []gap) bool {
		return t.gaps[offset] == space && t.isDigitAt(offset-1) && t.isDigitAt(offset) && slices.Contains(gaps, space)
	}
	// The same holds for the 250,00 of "1 250,00".
	first := t.tokenAt(start)
	endsAmount := len(t.word(first)) == 3 && len(t.word(first-1)) <= 3 && decimalsOf(theirs[0]) > 0
	if endsAmount && goesOn(start, []gap{space}) {
		return false
	}
	return !goesOn(start, theirs[0]) && !goesOn(end, theirs[len(theirs)-1])
}

// digitGaps returns the gaps between the digits of each stretch that has no letter.
func (t *text) digitGaps(start, end int) [][]gap {
	var all [][]gap
	for i := start; i < end; i++ {
		first := i
		for i < end && t.isDigitAt(i) {
			i++
		}
		if i > first {
			all = append(all, t.gaps[first+1:i])
		}
	}
	return all
}

// sameGrouping reports whether two ways to divide the same digits mean the same. 1.5 is
// not 15, but a long number such as an IBAN may be written in any groups.
func sameGrouping(a, b []gap) bool {
	const shortestGrouped = 7
	if slices.EqualFunc(a, b, func(x, y gap) bool { return (x == inToken) == (y == inToken) }) {
		return true
	}
	// Digits touch where one of them is raised.
	if slices.ContainsFunc(slices.Concat(a, b), func(g gap) bool { return g == column || g == touching }) {
		return false
	}
	return len(a) == len(b) && len(a)+1 >= shortestGrouped && decimalsOf(a) == decimalsOf(b)
}

// decimalsOf returns how many digits follow the decimal mark, if there is one.
func decimalsOf(gaps []gap) int {
	for i, g := range slices.Backward(gaps) {
		if (g == point || g == comma) && slices.Index(gaps, g) == i {
			return len(gaps) - i
		}
		if g != inToken {
			break
		}
	}
	return 0
}

// findSymbols returns the first places of a string that has no letter or digit.
func (s *search) findSymbols(symbols string, kind Kind) []place {
	var places []place
	for from := 0; len(places) < maxCandidates; {
		i := strings.Index(s.source[from:], symbols)
		if i < 0 {
			break
		}
		p := place{start: from + i, end: from + i + len(symbols), kind: kind}
		p.token = sort.Search(len(s.tokens), func(i int) bool { return int(s.tokens[i].start) > p.start })
		if p.token > 0 {
			p.line = int(s.tokens[p.token-1].line)
		}
		places = append(places, p)
		from = p.end
	}
	return places
}
