package evidence

import "strings"

// eras has the year before the first of each era that Japan and Taiwan count from.
var eras = map[string]int{
	"令和": 2018, "R": 2018, "平成": 1988, "H": 1988, "昭和": 1925, "S": 1925, "民國": 1911, "民国": 1911,
}

var cjkDigits = map[string]int{
	"〇": 0, "零": 0, "元": 1, "一": 1, "二": 2, "三": 3, "四": 4, "五": 5, "六": 6, "七": 7, "八": 8, "九": 9,
	"○": 0, "壹": 1, "壱": 1, "贰": 2, "貳": 2, "弐": 2, "两": 2, "叁": 3, "參": 3, "参": 3, "肆": 4, "伍": 5, "陆": 6, "陸": 6,
	"柒": 7, "捌": 8, "玖": 9,
}

// readCJKDate reads a date such as 2014年5月20日 around token i, if that is the sign for month.
func (r *dateReader) readCJKDate(i int) {
	if !r.isSign(i, "月월") {
		return
	}
	month, monthAt := r.cjkNumberBefore(i)
	year := 0
	first := monthAt
	if r.isSign(monthAt-1, "年년") {
		year, first = r.cjkYearBefore(monthAt - 1)
	}
	const longestDay = 3 // 二十一
	for last := i + 2; last <= i+1+longestDay; last++ {
		day, dayAt := r.cjkNumberBefore(last)
		if !r.isSign(last, "日号號일") || dayAt != i+1 {
			continue
		}
		if year == 0 {
			r.noteDay(first, last, month, day)
		} else if r.noteDate(first, last, year, month, day) {
			r.exclude(first, last)
			r.readCJKRangeEnd(first, last+1, year, month)
		}
		return
	}
	r.noteMonth(first, i, year, month)
}

// readCJKRangeEnd reads the second day of 2014年5月1日～20日, which is token i.
func (r *dateReader) readCJKRangeEnd(first, i, year, month int) {
	if r.isSign(i, "至") {
		i++
	} else if !r.followsDash(i) && !strings.ContainsAny(r.before(i), "~～〜") {
		return
	}
	if r.isSign(i+1, "日号號일") {
		r.noteDate(first, i+1, year, month, r.integer(i, 1, 2))
	}
}

// isSign reports whether token i is one of some characters.
func (t *text) isSign(i int, signs string) bool {
	return t.is(i, ideograph) && strings.Contains(signs, t.written(i))
}

func (r *dateReader) cjkYearBefore(i int) (year, first int) {
	year, first = r.cjkNumberBefore(i)
	if inEra, from := r.yearOfEra(year, first); inEra > 0 {
		return inEra, from
	}
	if year > 0 && year < 100 {
		year += 2000
	}
	return year, first
}

// yearOfEra returns what a year at token i is if it counts from an era, and else zero. It
// returns the first token too. Taiwan leaves out the era's name before three digits.
func (r *dateReader) yearOfEra(year, i int) (common, first int) {
	if year < 1 || year >= 200 || !r.hasIdeographs {
		return 0, i
	}
	if start, ok := eras[r.written(i-2)+r.written(i-1)]; ok && r.is(i-2, ideograph) {
		return start + year, i - 2
	}
	if start, ok := eras[r.written(i-1)]; ok && r.gapBefore(i) == touching {
		return start + year, i - 1
	}
	if year >= 100 {
		return eras["民國"] + year, i
	}
	return 0, i
}

// cjkNumberBefore reads the number that ends before token i, in digits or in characters:
// 20, 二十 or 二〇一四. It returns its first token too.
func (r *dateReader) cjkNumberBefore(i int) (number, first int) {
	if r.is(i-1, digits) {
		return r.integer(i-1, 1, 4), i - 1
	}
	weight := 1
	for first = i; first > i-4; first-- {
		word := string(r.word(first - 1))
		digit, isDigit := cjkDigits[word]
		switch {
		case word == "十":
			weight = 10
			if cjkDigits[string(r.word(first-2))] == 0 {
				number += 10
			}
		case isDigit:
			number += digit * weight
			weight *= 10
		default:
			return number, first
		}
	}
	return number, first
}
