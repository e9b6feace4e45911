package evidence

// This file learns from a source's clear figures how to read its unclear ones.

// isAmount reports whether a figure has two decimals, and is no time and no part of a date.
func (s *search) isAmount(f figure) bool {
	mark := s.gapBefore(f.last)
	if f.first == f.last || len(s.word(f.last)) != 2 || !s.isGrouped(figure{f.first, f.last - 1}, mark) {
		return false
	}
	isPadded := len(s.word(f.first)) > 1 && s.word(f.first)[0] == '0'
	return !isPadded && !s.isLinked(f.last+1) && !hourWords[string(s.word(f.last+1))]
}

// usualDecimalMark returns the mark of the source's amounts if they all have the same one,
// or else inToken. It tells whether 1.234 is about one or about a thousand.
func (s *search) usualDecimalMark() gap {
	const enough = 2 // plain amounts; one with thousands, such as 1.234,50, is enough alone
	weights := map[gap]int{}
	for f := range s.figures {
		if s.isAmount(f) {
			weights[s.gapBefore(f.last)] += f.last - f.first
		}
	}
	switch {
	case weights[point] >= enough && weights[comma] == 0:
		return point
	case weights[comma] >= enough && weights[point] == 0:
		return comma
	}
	return inToken
}

// spacesDivide reports whether the source writes amounts as 1,234.50, so that a space between
// digits stands between two numbers. Where the decimal mark is a comma, points and spaces both
// group thousands.
func (s *search) spacesDivide() bool {
	if s.decimalMark != point {
		return false
	}
	for f := range s.figures {
		if f.last-f.first > 1 && s.gapBefore(f.last-1) == comma && s.isAmount(f) {
			return true
		}
	}
	return false
}
