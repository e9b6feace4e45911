package evidence

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// momentKeys returns the keys of a value that is an ISO 8601 date, month, time, or date
// with a time. Midnight stands for a date alone, and the year 0 for a time alone.
func momentKeys(value string) (date, clock string) {
	value = strings.TrimSpace(value)
	if len(value) < len("15:04") || !isDigit(value[0]) {
		return "", ""
	}
	if t, err := time.Parse("2006-01", value); err == nil && isYear(t.Year()) {
		return value, ""
	}
	for _, layout := range momentLayouts {
		t, err := time.Parse(layout, value)
		if err != nil {
			continue
		}
		if t.Year() > 0 {
			date = t.Format(time.DateOnly)
		}
		if date == "" || t.Hour()+t.Minute()+t.Second() > 0 {
			clock = t.Format(time.TimeOnly)
		}
		break
	}
	return date, clock
}

var momentLayouts = []string{
	time.DateOnly, time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04",
	time.TimeOnly, "15:04:05Z07:00", "15:04",
}

func isYear(n int) bool { return 1800 <= n && n < 2200 }

// A dateReader notes each way in which each date of the source can be read.
type dateReader struct {
	*search
	years map[int]bool // of the dates that are asked for, and whether the source names each

	// The marks of dates that can only be read with the day first, or the month first.
	dayFirst, monthFirst map[string]bool
}

func (s *search) readDates() {
	r := dateReader{search: s, years: map[int]bool{}, dayFirst: map[string]bool{}, monthFirst: map[string]bool{}}
	for key := range s.readings {
		if date, err := time.Parse(time.DateOnly, key); err == nil {
			r.years[date.Year()] = false
		}
	}
	for i := range s.tokens {
		if s.is(i, digits) {
			r.survey(i)
		}
	}
	for i, t := range s.tokens {
		switch t.class {
		case digits:
			r.readNumericDate(i)
		case letters:
			r.readNamedDate(i)
		case ideograph:
			r.readCJKDate(i)
		}
	}
}

// survey learns from a year at token i what the source's other dates leave open.
func (r *dateReader) survey(i int) {
	year := r.integer(i, 4, 4)
	if _, isAskedFor := r.years[year]; isAskedFor {
		r.years[year] = true
	}
	// With another mark, three short numbers are as often a code.
	if short := r.integer(i, 2, 2); short >= 0 && r.before(i) == "/" {
		year = 2000 + short
	}
	if !isYear(year) || !r.isTriple(i-2) {
		return
	}
	a := r.integer(i-2, 1, 2)
	b := r.integer(i-1, 1, 2)
	if a > 12 && isDate(year, b, a) {
		r.dayFirst[r.mark(i)] = true
	}
	if b > 12 && isDate(year, a, b) {
		r.monthFirst[r.mark(i)] = true
	}
}

// mayStartWithMonth reports whether a date such as 03/04/2014 may be in March. Those who
// write dates with points, or amounts with commas, put the day first.
func (r *dateReader) mayStartWithMonth(mark string) bool {
	return r.monthFirst[mark] || !r.dayFirst[mark] && mark != "." && r.decimalMark != comma
}

// integer returns the number at token i if it has from fewest to most digits, or else -1.
func (t *text) integer(i, fewest, most int) int {
	if !t.is(i, digits) || len(t.word(i)) < fewest || len(t.word(i)) > most {
		return -1
	}
	n, _ := strconv.Atoi(string(t.word(i)))
	return n
}

// yearsAt returns the years that token i can mean.
func (r *dateReader) yearsAt(i int) []int {
	if year := r.integer(i, 4, 4); year >= 1000 {
		return []int{year}
	}
	if year := r.integer(i, 2, 2); year >= 0 {
		return []int{2000 + year, 1900 + year}
	}
	return nil
}

func isDate(year, month, day int) bool {
	if year < 1000 || month < 1 || month > 12 || day < 1 {
		return false
	}
	return time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Day() == day
}

// noteDate notes the tokens from first to last as a date, and reports whether it exists.
func (r *dateReader) noteDate(first, last, year, month, day int) bool {
	if !isDate(year, month, day) {
		return false
	}
	r.note(dateKey(year, month, day), r.place(first, last, Exact))
	r.noteMonth(first, last, year, month)
	if r.integer(first, 1, 2) == day {
		r.noteRangeStart(first, last, year, month)
	}
	return true
}

// rangeWords join two days, as a dash does.
var rangeWords = setOf("to through until bis au al ate tot till til do")

// noteRangeStart reads the first day of "1-15 May 2014", "vom 1. bis 15.05.2014" and
// "15.12. - 14.01.2014". The second day is token i.
func (r *dateReader) noteRangeStart(i, last, year, month int) {
	end := i
	if rangeWords[string(r.word(i-1))] {
		end = i - 1
	} else if !r.followsDash(i) {
		return
	}
	first := r.neighbour(end, -1)
	if own := r.monthAfterDay(first); own > 0 {
		if own > month {
			year--
		}
		day, from := r.dayEndingAt(r.neighbour(first, -1))
		if isDate(year, own, day) {
			r.note(dateKey(year, own, day), r.place(from, last, Exact))
		}
		return
	}
	day := r.integer(first, 1, 2)
	if isDate(year, month, day) && day < r.integer(i, 1, 2) && r.isEdge(int(r.tokens[first].at)) {
		r.note(dateKey(year, month, day), r.place(first, last, Exact))
	}
}

// monthAfterDay returns the month at token i of "15 May" or "15.05.", and else zero or less.
func (r *dateReader) monthAfterDay(i int) int {
	if r.continues(i, ".") && strings.HasPrefix(r.before(i+1), ".") {
		return r.integer(i, 1, 2)
	}
	return months()[string(r.word(i))]
}

func (t *text) followsDash(i int) bool {
	return !t.isApart(i) && strings.ContainsFunc(t.before(i), isDash)
}

func (r *dateReader) noteMonth(first, last, year, month int) {
	if isYear(year) && isDate(year, month, 1) {
		r.note(dateKey(year, month, 1)[:len("2006-01")], r.place(first, last, Exact))
	}
}

// noteDay notes a date that has no year as close to that day in each year of the source.
func (r *dateReader) noteDay(first, last, month, day int) {
	for year, isNamed := range r.years {
		if isNamed && isDate(year, month, day) {
			r.note(dateKey(year, month, day), r.place(first, last, Close))
		}
	}
}

func dateKey(year, month, day int) string { return fmt.Sprintf("%04d-%02d-%02d", year, month, day) }

// exclude keeps the tokens of a date or a time from being read as numbers, except a year.
func (s *search) exclude(first, last int) {
	for i := first; i <= last; i++ {
		s.taken[i] = true
		if year := s.integer(i, 4, 4); year >= 0 {
			s.note(strconv.Itoa(year), s.place(i, i, Exact))
		}
	}
}
