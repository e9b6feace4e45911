package evidence

import (
	"github.com/shopspring/decimal"
)

// cjkUnits has the powers of ten of the signs in a number such as 3億5,000万, with the forms
// that cheques and invoices use.
var cjkUnits = map[string]int32{
	"十": 1, "拾": 1, "십": 1, "百": 2, "佰": 2, "백": 2, "千": 3, "仟": 3, "천": 3,
	"万": 4, "萬": 4, "만": 4, "億": 8, "亿": 8, "억": 8, "兆": 12, "角": -1, "分": -2,
}

const (
	myriad           = 4 // from this power on, a unit also counts for the smaller ones before it
	longestCJKNumber = 32
)

// A cjkNumber is a number in the course of being read.
type cjkNumber struct {
	total, section, digits decimal.Decimal
	hasDigits, hasYuan     bool
	units, figures         int
}

func (n *cjkNumber) value() decimal.Decimal {
	sum := n.total.Add(n.section)
	if n.hasYuan { // the 一 of 三万元一次 begins another word
		return sum
	}
	return sum.Add(n.digits)
}

func (n *cjkNumber) addUnit(power int32) {
	count := n.digits
	if !n.hasDigits && n.section.IsZero() {
		count = decimal.NewFromInt(1) // 十五
	}
	if power >= myriad {
		n.total = n.total.Add(n.section.Add(count).Shift(power))
		n.section = decimal.Zero
	} else {
		n.section = n.section.Add(count.Shift(power))
	}
	n.digits = decimal.Zero
	n.hasDigits = false
}

// readCJKNumbers notes the numbers that have such units.
func (s *search) readCJKNumbers() {
	for i := 0; s.hasIdeographs && i < len(s.tokens); i++ {
		n, last := s.cjkNumberAt(i)
		if n.units > 0 || n.hasYuan {
			s.noteSigned(figure{i, last}, last, n.value().String())
		}
		// One figure still counts alone, as in a table of thousands. The parts of 1万2000 do not.
		for j := i; n.figures > 1 && j <= last; j++ {
			s.taken[j] = true
		}
		i = max(i, last)
	}
}

func (s *search) cjkNumberAt(first int) (n cjkNumber, last int) {
	last = first - 1
	for i := first; i < min(first+longestCJKNumber, len(s.tokens)) && !s.taken[i]; i++ {
		if i > first && !s.continuesCJKNumber(i) {
			break
		}
		sign := s.written(i)
		digit, isDigit := cjkDigits[sign]
		power, isUnit := cjkUnits[sign]
		switch {
		case s.is(i, digits) && !n.hasDigits && !n.hasYuan:
			f := s.figureAt(i)
			i = f.last
			magnitudes := s.magnitudesOf(f, point)
			if len(magnitudes) != 1 || len(magnitudes[0]) > longestCJKNumber {
				return cjkNumber{}, i
			}
			n.digits = decimal.RequireFromString(magnitudes[0])
			n.hasDigits = true
			n.figures++
		case s.isSign(i, "元圆圓"):
			if i == first {
				return n, last
			}
			n.endYuan()
			continue
		case isDigit && (!n.hasDigits || n.digits.IsZero()):
			n.digits = decimal.NewFromInt(int64(digit))
			n.hasDigits = true
		case isUnit && (power < 0) == n.hasYuan && (i > first || power == 1):
			n.addUnit(power)
			n.units++
		default:
			return n, last
		}
		last = i
	}
	return n, last
}

// endYuan ends the whole yuan. Tenths and hundredths may follow.
func (n *cjkNumber) endYuan() {
	n.section = n.section.Add(n.digits)
	n.digits = decimal.Zero
	n.hasDigits = false
	n.hasYuan = true
}

// continuesCJKNumber reports whether token i may belong to the number before it. Korean
// leaves a space after a large unit, and a PDF may leave one before any.
func (s *search) continuesCJKNumber(i int) bool {
	if s.gapBefore(i) == space {
		return s.isSign(i-1, "만억") || s.is(i-1, digits) && cjkUnits[s.written(i)] >= myriad
	}
	return s.gapBefore(i) == touching
}
