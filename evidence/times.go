package evidence

import (
	"cmp"
	"fmt"
)

// readTimes notes each time of day: 14:30, 2:30:15 PM, 2 pm, 14h30, 14.30 Uhr and 14時30分.
func (s *search) readTimes() {
	for i := range s.tokens {
		hour := s.integer(i, 1, 2)
		if hour < 0 || hour > 24 || s.taken[i] || s.continues(i, ":") || s.continues(i, ".") {
			continue
		}
		minute, second, last := s.restOfTime(i)
		half, end := s.halfOfDay(last + 1)
		if minute < 0 || minute > 59 || second > 59 || last == i && half == "" {
			continue
		}
		isNamed := half != "" || hourWords[string(s.word(last+1))] || clockWords[string(s.word(i-1))]
		if g := s.gapBefore(i + 1); !isNamed && (g == point || g == comma) {
			continue // an amount
		}
		half = cmp.Or(half, cjkHalves[s.written(i-2)+s.written(i-1)])
		switch {
		case half == "am" && hour == 12: // not the 14 of "14:30 am Montag"
			hour = 0
		case half == "pm":
			hour = hour%12 + 12
		}
		at := s.place(i, end, Exact)
		s.note(fmt.Sprintf("%02d:%02d:%02d", hour, minute, second), at)
		if second > 0 {
			s.note(fmt.Sprintf("%02d:%02d:00", hour, minute), at)
		}
		if s.before(i+1) == ":" {
			s.exclude(i, last)
		}
	}
}

var (
	hourWords  = setOf("h uhr uur 時 时 点 시")
	clockWords = setOf("kl klo ore godz") // these come first
	cjkHalves  = map[string]string{"午前": "am", "上午": "am", "오전": "am", "午後": "pm", "下午": "pm", "晚上": "pm", "오후": "pm"}
)

// restOfTime reads what follows the hour at token i. If nothing does, last is i.
func (s *search) restOfTime(i int) (minute, second, last int) {
	mark := s.mark(i + 1)
	switch {
	case (mark == ":" || mark == "：" || s.before(i+1) == ".") && s.is(i+1, digits):
		minute = s.integer(i+1, 2, 2)
		second = s.integer(i+2, 2, 2)
		if second >= 0 && s.mark(i+2) == mark {
			return minute, second, i + 2
		}
		return minute, 0, i + 1
	case mark == "" && hourWords[string(s.word(i+1))]:
		minute = s.integer(i+2, 1, 2)
		second = s.integer(i+4, 1, 2)
		if minute >= 0 && second >= 0 && s.isSign(i+5, "秒초") {
			return minute, second, i + 4
		}
		if minute >= 0 && s.mark(i+2) == "" {
			return minute, 0, i + 2
		}
		return 0, 0, i + 1
	}
	return 0, 0, i
}

// halfOfDay reads "am" or "p.m." at token i, and returns the last token of the time.
func (s *search) halfOfDay(i int) (half string, last int) {
	if g := s.gapBefore(i); g != space && g != touching {
		return "", i - 1
	}
	switch word := string(s.word(i)); {
	case word == "am", word == "pm":
		return word, i
	case (word == "a" || word == "p") && string(s.word(i+1)) == "m":
		return word + "m", i + 1
	}
	return "", i - 1
}
