package evidence

import "unicode/utf8"

var percentWords = setOf("percent prozent procent")

// scaleAfter returns the power of ten that the word after a figure stands for. A single
// letter is as often a unit, so it needs a currency: $2M, 120 T€.
func (s *search) scaleAfter(f figure) int32 {
	word := s.word(f.last + 1)
	last, _ := utf8.DecodeLastRuneInString(s.before(f.first))
	next, _ := utf8.DecodeRuneInString(s.before(f.last + 2))
	if isCurrencySign(next) || isCurrencySign(last) && s.gapBefore(f.last+1) == touching {
		return max(scales[string(word)], letterScales[string(word)])
	}
	return scales[string(word)]
}

var letterScales = map[string]int32{"t": 3, "m": 6, "b": 9, "md": 9, "mds": 9}

var scales = func() map[string]int32 {
	powers := map[string]int32{}
	for power, words := range map[int32]string{
		3: "k thousand tsd tausend teur keur mil mila mille duizend tys tis tkr тыс",
		6: "million millions millionen millón millones milione milioni milhão milhões miljoen miljoner mio mln meur mkr млн",
		9: "billion bn milliard milliards milliarde milliarden miliardo miliardi miljard miljarder mrd mld млрд",
	} {
		for word := range setOf(words) {
			powers[word] = power
		}
	}
	return powers
}()
