package evidence

import (
	"strconv"
	"strings"
)

// This file reads dates that are written in digits alone.

// isTriple reports whether three numbers start at token i, joined by the same mark and not
// part of more.
func (r *dateReader) isTriple(i int) bool {
	if !r.is(i, digits) || !r.is(i+1, digits) || !r.is(i+2, digits) {
		return false
	}
	mark := r.mark(i + 1)
	// Scandinavia writes 20/5-2014 and 20/5 2014.
	if r.before(i+1) == "/" && (r.before(i+2) == "-" || r.before(i+2) == " ") && isYear(r.integer(i+2, 4, 4)) {
		return !r.isLinked(i) && r.isEdge(int(r.tokens[i+2].at)+len("2014"))
	}
	if mark != r.mark(i+2) || r.gapBefore(i+1) == column || r.gapBefore(i+2) == column {
		return false
	}
	switch mark {
	case ".", "/", "-", "–", "‐", "‑", "／", "．", "－":
		return !r.continues(i, mark) && !r.continues(i+3, mark)
	case "":
		return r.before(i+1) == " " && r.before(i+2) == " " && len(r.word(i+1)) == 2 && isYear(r.integer(i+2, 4, 4))
	}
	return false
}

// continues reports whether a mark joins token i to a number before it.
func (t *text) continues(i int, mark string) bool {
	return t.is(i-1, digits) && t.is(i, digits) && t.before(i) == mark
}

func (r *dateReader) readNumericDate(i int) {
	if word := string(r.word(i)); len(word) == 8 && r.isEdge(int(r.tokens[i].at)) {
		part := func(from, to int) int {
			n, _ := strconv.Atoi(word[from:to])
			return n
		}
		r.noteDate(i, i, part(0, 4), part(4, 6), part(6, 8))
		r.noteDate(i, i, part(4, 8), part(2, 4), part(0, 2))
		r.noteDate(i, i, part(4, 8), part(0, 2), part(2, 4))
		return
	}
	if !r.isTriple(i) {
		r.readNumericPair(i)
		return
	}
	mark := r.mark(i + 1)
	a := r.integer(i, 1, 2)
	b := r.integer(i+1, 1, 2)
	if year, first := r.yearOfEra(r.integer(i, 1, 3), i); r.noteDate(first, i+2, year, b, r.integer(i+2, 1, 2)) {
		r.exclude(i, i+2)
		return
	}
	found := false
	for _, year := range r.yearsAt(i + 2) {
		if a > 12 || r.dayFirst[mark] || !r.monthFirst[mark] {
			found = r.noteDate(i, i+2, year, b, a) || found
		}
		if b > 12 || r.mayStartWithMonth(mark) {
			found = r.noteDate(i, i+2, year, a, b) || found
		}
	}
	// Outside East Asia, 12.03.26 does not begin with its year.
	if a < 0 || a > 31 || mark != "." || r.hasIdeographs {
		for _, year := range r.yearsAt(i) {
			found = r.noteDate(i, i+2, year, b, r.integer(i+2, 1, 2)) || found
		}
	}
	if found {
		r.exclude(i, i+2)
	}
}

// readNumericPair reads 05/2014 and 2014-05 as months, and 20.05. and 05/20 as days.
func (r *dateReader) readNumericPair(i int) {
	mark := r.before(i + 1)
	if mark != "/" && mark != "." && mark != "-" || !r.is(i+1, digits) || r.continues(i, mark) || r.continues(i+2, mark) {
		return
	}
	r.noteMonth(i, i+1, r.integer(i+1, 4, 4), r.integer(i, 1, 2))
	r.noteMonth(i, i+1, r.integer(i, 4, 4), r.integer(i+1, 2, 2))
	a := r.integer(i, 2, 2)
	b := r.integer(i+1, 2, 2)
	if mark == "/" && r.mayStartWithMonth(mark) {
		r.noteDay(i, i+1, a, b)
	}
	if mark == "/" && !r.monthFirst[mark] || mark == "." && strings.HasPrefix(r.before(i+2), ".") && !r.isTriple(i) {
		r.noteDay(i, i+1, b, a)
	}
}
