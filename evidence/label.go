package evidence

import (
	"bytes"
	"regexp"
)

// A label is a field's name as the source may print it.
type label struct {
	words  [][]byte
	tokens []int // some of those that are one of the words
}

var camelCase = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)

func (c *chooser) labelOf(name string) *label {
	if known := c.labels[name]; known != nil {
		return known
	}
	l := &label{}
	words := newText(camelCase.ReplaceAllString(name, "$1 $2"))
	for i := range words.tokens {
		word := words.word(i)
		l.words = append(l.words, word)
		for _, offset := range c.lookup(word, maxCandidates) {
			l.tokens = append(l.tokens, c.tokenAt(offset))
		}
	}
	c.labels[name] = l
	return l
}

// labelled returns from 0 to 1 how much of a label stands before a place, and how near.
func (c *chooser) labelled(p place, name *label) (score float64) {
	for _, word := range name.words {
		for distance := range min(labelReach, p.token) {
			i := p.token - 1 - distance
			linesUp := p.line - int(c.tokens[i].line)
			if linesUp <= 2 && bytes.Equal(c.word(i), word) {
				score += 1 / (1 + 0.2*float64(distance) + 0.5*float64(linesUp))
				break
			}
		}
	}
	return score / float64(max(len(name.words), 1))
}

// usualColumns learns each field's column from the items whose value stands only once.
func (s *search) usualColumns(leaves []*leaf) map[string]int {
	columns := map[string]int{}
	for _, l := range leaves {
		if l.record.inList && len(l.places) == 1 {
			columns[l.name] = s.columnOf(l.places[0])
		}
	}
	return columns
}

// columnOf counts the words after a place on its line. It counts from the right, since a
// row's description has any number of words.
func (s *search) columnOf(p place) (words int) {
	const farthest = 40 // tokens
	for _, t := range s.tokens[p.token:min(p.token+farthest, len(s.tokens))] {
		g := s.gaps[t.at]
		if int(t.line) == p.line && int(t.start) >= p.end && (g == space || g == punctuation || g == column) {
			words++
		}
	}
	return words
}
