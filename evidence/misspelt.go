package evidence

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

const (
	fewestLetters  = 6 // of a value that may differ at all
	lettersPerEdit = 8
	mostEdits      = 12
	mostAlignments = 32 // tried for one value
	impossible     = 1 << 20
)

// editsAllowed returns how many letters of value may be added, dropped or changed. A value
// that is mostly digits is a code, such as an IBAN, in which every letter counts. So does
// every ideograph, since it is a word: 南京 is not 北京.
func editsAllowed(value *text) int {
	if value.hasIdeographs {
		return 0
	}
	digitCount := 0
	for _, b := range value.folded {
		if isDigit(b) {
			digitCount++
		}
	}
	letterCount := utf8.RuneCount(value.folded) - digitCount
	if letterCount < max(fewestLetters, digitCount) {
		return 0
	}
	return min(max(letterCount/lettersPerEdit, 1), mostEdits)
}

// findMisspelt returns the places that differ from value in the fewest letters, if that is
// few enough.
func (s *search) findMisspelt(value *text) []place {
	allowed := editsAllowed(value)
	if allowed == 0 {
		return nil
	}
	var places []place
	fewest := allowed
	for _, near := range s.likelyStarts(value, allowed) {
		for start := max(near-allowed, 0); start <= min(near+allowed, len(s.folded)-1); start++ {
			if !s.isEdge(start) {
				continue
			}
			end, edits := s.align(value.folded, start, fewest)
			if edits > fewest || !s.sameNumbers(value, start, end) || !s.sameLegalForm(value, end) {
				continue
			}
			if edits < fewest {
				fewest = edits
				places = nil
			}
			places = append(places, s.place(s.tokenAt(start), s.tokenAt(end-1), Close))
		}
	}
	return places
}

var legalForms = setOf("ag kg se ug ohg gbr bv nv ab as oy sa sl sas srl spa llc llp lp plc")

// sameLegalForm reports whether the source, up to end, ends in the value's legal form if
// that has one. Müller KG is another company than Müller AG.
func (s *search) sameLegalForm(value *text, end int) bool {
	last := value.word(len(value.tokens) - 1)
	return !legalForms[string(last)] || bytes.HasSuffix(s.folded[:end], last)
}

// likelyStarts returns about where value may start. Of more pieces than there are edits, one
// must stand in the source unchanged. The rarest pieces are the most telling.
func (s *search) likelyStarts(value *text, edits int) []int {
	pieces := make([][]int, edits+1)
	for i := range pieces {
		from := len(value.folded) * i / len(pieces)
		to := len(value.folded) * (i + 1) / len(pieces)
		for _, offset := range s.lookup(value.folded[from:to], mostAlignments) {
			pieces[i] = append(pieces[i], offset-from)
		}
	}
	slices.SortStableFunc(pieces, func(a, b []int) int { return len(a) - len(b) })
	var starts []int
	for _, start := range slices.Concat(pieces...) {
		if len(starts) < mostAlignments && !slices.Contains(starts, start) {
			starts = append(starts, start)
		}
	}
	return starts
}

// align returns the edge at which the source, read from start, is nearest to value, and
// their edit distance. No edit may touch a digit. A distance over limit is not exact.
func (s *search) align(value []byte, start, limit int) (end, edits int) {
	source := s.folded[start:min(start+len(value)+limit, len(s.folded))]

	// Only the band around the diagonal can stay within limit. After i bytes of value,
	// band[k] is their distance to the first i+k-limit bytes of source.
	var cells [2*mostEdits + 2]int
	band := cells[:2*limit+2]
	for k := range band {
		band[k] = impossible
	}
	band[limit] = 0
	for j := 1; j <= min(limit, len(source)); j++ {
		band[limit+j] = band[limit+j-1] + editCost(source[j-1])
	}
	for i, b := range value {
		for k := range 2*limit + 1 {
			j := i + 1 + k - limit
			best := band[k+1] + editCost(b)
			if j >= 1 && j <= len(source) {
				best = min(best, band[k]+changeCost(b, source[j-1]))
				if k > 0 {
					best = min(best, band[k-1]+editCost(source[j-1]))
				}
			}
			band[k] = min(best, impossible)
		}
		if slices.Min(band) > limit {
			return 0, impossible
		}
	}

	edits = impossible
	for k, distance := range band {
		j := len(value) + k - limit
		if j >= 1 && j <= len(source) && distance < edits && s.isEdge(start+j) {
			end = start + j
			edits = distance
		}
	}
	return end, edits
}

func editCost(b byte) int {
	if isDigit(b) {
		return impossible
	}
	return 1
}

func changeCost(a, b byte) int {
	if a == b {
		return 0
	}
	return max(editCost(a), editCost(b))
}
