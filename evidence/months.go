package evidence

import (
	"strings"
	"sync"
)

// monthNames has each language's months as they stand in a date. Where two languages share
// an abbreviation, the earlier one has it.
var monthNames = []string{
	"january february march april may june july august september october november december",
	"januar februar märz april mai juni juli august september oktober november dezember",
	"jänner feber maerz/mrz",
	"janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
	"enero febrero marzo abril mayo junio julio agosto septiembre/setiembre octubre noviembre diciembre",
	"gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
	"janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
	"januari februari maart/mrt april mei juni juli augustus september oktober november december",
	"januari februari marts april maj juni juli augusti september oktober november desember",
	"stycznia/styczeń lutego/luty marca/marzec kwietnia/kwiecień maja czerwca/czerwiec lipca/lipiec " +
		"sierpnia/sierpień września/wrzesień października listopada grudnia/grudzień",
	"ledna/leden února března/březen dubna/duben května/květen června/červen července/červenec srpna/srpen září " +
		"října/říjen listopadu prosince/prosinec",
	"januára februára marca apríla mája júna júla augusta septembra októbra novembra decembra",
	"január február március április május június július augusztus szeptember október november december",
	"ianuarie februarie martie aprilie mai iunie iulie august septembrie octombrie noiembrie decembrie",
	"tammikuuta helmikuuta maaliskuuta huhtikuuta toukokuuta kesäkuuta heinäkuuta elokuuta syyskuuta lokakuuta " +
		"marraskuuta joulukuuta",
	"ocak şubat mart nisan mayıs haziran temmuz ağustos eylül ekim kasım aralık",
	"ιανουαρίου φεβρουαρίου μαρτίου απριλίου μαΐου ιουνίου ιουλίου αυγούστου σεπτεμβρίου οκτωβρίου νοεμβρίου δεκεμβρίου",
	"ιανουάριος φεβρουάριος μάρτιος απρίλιος μάιος ιούνιος ιούλιος αύγουστος σεπτέμβριος οκτώβριος νοέμβριος δεκέμβριος",
	"января/январь февраля/февраль марта апреля/апрель мая/май июня/июнь июля/июль августа сентября/сентябрь " +
		"октября/октябрь ноября/ноябрь декабря/декабрь",
	"січня лютого березня квітня травня червня липня серпня вересня жовтня листопада грудня",
}

// months maps folded names, and their first three letters or more, to numbers.
var months = sync.OnceValue(func() map[string]int {
	numbers := map[string]int{}
	for _, language := range monthNames {
		for i, forms := range strings.Fields(language) {
			for form := range strings.SplitSeq(forms, "/") {
				name := []rune(string(newText(form).folded))
				for length := 3; length <= len(name); length++ {
					if prefix := string(name[:length]); numbers[prefix] == 0 {
						numbers[prefix] = i + 1
					}
				}
			}
		}
	}
	return numbers
})

var romanMonths = countWords("i ii iii iv v vi vii viii ix x xi xii", "")

// dateFillers may stand between the parts of a date: "20th day of May", "1º de maio de 2014".
var dateFillers = setOf("st nd rd th er re e o a ste day of the this de del do di in year día días mes")

const (
	mostFillers = 4
	longestGap  = 24 // bytes between two parts of a date; forms leave blanks there
)

// neighbour returns the nearest token before or after token i that is no filler, or -1.
func (r *dateReader) neighbour(i, step int) int {
	for range mostFillers + 1 {
		if len(r.before(max(i, i+step))) > longestGap {
			break
		}
		i += step
		if !dateFillers[string(r.word(i))] {
			return i
		}
	}
	return -1
}

// readNamedDate reads the date around token i, if that is the name of a month.
func (r *dateReader) readNamedDate(i int) {
	month := months()[string(r.word(i))]
	if month == 0 {
		r.readRomanDate(i)
		return
	}
	before := r.neighbour(i, -1)
	after := r.neighbour(i, +1)
	dayBefore, first, dayAfter := r.daysAround(i, before, after)

	// A whole year settles the order. After it, "20 May 14" is tried before "May 20 14".
	second := -1
	if dayAfter > 0 {
		second = r.neighbour(after, +1)
	}
	startsWithYear := isYear(r.integer(before, 4, 4)) && !r.isApart(i) && r.isEdge(int(r.tokens[before].at))
	switch {
	case r.isWholeYearAt(second):
		r.noteNamed(i, second, second, month, dayAfter)
	case r.followsDash(second) && r.integer(second, 1, 2) > dayAfter && r.isWholeYearAt(second+1): // May 1-15, 2014
		r.noteNamed(i, second+1, second+1, month, dayAfter)
		r.noteNamed(i, second+1, second+1, month, r.integer(second, 1, 2))
	case dayBefore > 0 && r.isYearAt(after):
		r.noteNamed(first, after, after, month, dayBefore)
	case dayAfter > 0 && r.isYearAt(second) && (!startsWithYear || r.mark(i) != "."): // 2014. máj. 20.
		r.noteNamed(i, second, second, month, dayAfter)
	case dayAfter > 0 && startsWithYear:
		r.noteNamed(before, after, before, month, dayAfter)
	case dayBefore > 0:
		r.noteDay(first, i, month, dayBefore)
	case dayAfter > 0:
		r.noteDay(i, after, month, dayAfter)
	default:
		r.noteMonth(i, after, r.integer(after, 4, 4), month)
	}
}

// daysAround reads the neighbours of the month at token i as days. First is the first token
// of the day before it.
func (r *dateReader) daysAround(i, before, after int) (dayBefore, first, dayAfter int) {
	dayBefore, first = r.dayEndingAt(before)
	dayAfter = -1
	if r.standsAlone(after) {
		dayAfter = r.integer(after, 1, 2)
	}
	// In a statement, a number of another cell or another date may stand next to the month.
	if dayBefore > 0 && dayAfter > 0 {
		switch {
		case r.gapBefore(after) == column && !r.isApart(i):
			dayAfter = -1
		case r.isApart(i) && !r.isApart(after), r.isMonth(first-1) && !r.isMonth(after+1):
			dayBefore = 0
		}
	}
	return dayBefore, first, dayAfter
}

// readRomanDate reads 20.V.2014.
func (r *dateReader) readRomanDate(i int) {
	if r.is(i-1, digits) && isYear(r.integer(i+1, 4, 4)) {
		r.noteDate(i-1, i+1, r.integer(i+1, 4, 4), romanMonths[string(r.word(i))], r.integer(i-1, 1, 2))
	}
}

func (r *dateReader) noteNamed(first, last, yearAt, month, day int) {
	for _, year := range r.yearsAt(yearAt) {
		// "3 out of 10" reads as a Portuguese date, so only a clear date hides its numbers.
		isClear := len(r.word(yearAt)) == 4 && isYear(year) || r.gapBefore(last) == link
		if r.noteDate(first, last, year, month, day) && isClear {
			r.exclude(first, last)
		}
	}
}

var firstDays = setOf("premier primero primo primeiro")

// dayEndingAt reads a day in digits or in words, and returns its first token too.
func (r *dateReader) dayEndingAt(i int) (day, first int) {
	if firstDays[string(r.word(i))] {
		return 1, i
	}
	if !r.is(i, digits) {
		return r.wordsEndingAt(i, ordinals)
	}
	if r.continues(i, ".") || r.continues(i, ":") || r.continues(i, ",") && r.gapBefore(i+1) != link {
		return 0, i
	}
	return r.integer(i, 1, 2), i
}

// standsAlone reports whether the digits at token i do not begin an amount or a time.
func (r *dateReader) standsAlone(i int) bool {
	if r.continues(i+1, ":") {
		return false
	}
	beginsAmount := r.continues(i+1, ".") || r.continues(i+1, ",")
	return !beginsAmount || isYear(r.integer(i+1, 4, 4))
}

func (r *dateReader) isMonth(i int) bool { return months()[string(r.word(i))] > 0 }

// isWholeYearAt tells the year of "May 20, 1999" from the amount of "May 20  1999.00".
func (r *dateReader) isWholeYearAt(i int) bool {
	return isYear(r.integer(i, 4, 4)) && (r.mark(i) == "," || r.isYearAt(i))
}

func (r *dateReader) isYearAt(i int) bool {
	// The 15 of "1 May - 15 May" is a day.
	startsDate := r.gapBefore(i) != link && r.isMonth(r.neighbour(i, +1)) && !r.isApart(i+1)
	if len(r.word(i)) == 2 && (r.isApart(i) || startsDate) {
		return false
	}
	// In "20 May 2014,12.50" a cell with an amount follows.
	beforeCell := r.continues(i+1, ",") && r.continues(i+2, ".") && len(r.word(i+1)) != 3
	return r.yearsAt(i) != nil && (r.standsAlone(i) || beforeCell || isYear(r.integer(i, 4, 4)) && len(r.word(i+1)) != 2)
}
