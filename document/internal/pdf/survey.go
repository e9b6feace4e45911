package pdf

import (
	"strings"
	"unicode"

	"github.com/codex-terra/terra/document/internal/content"
	"github.com/codex-terra/terra/document/internal/pdf/layout"
)

// What tells a scan from a page of text.
const (
	fewCharacters = 200  // a scanner's stamp or a fax header has fewer
	unmappedShare = 0.1  // of the characters
	photoShare    = 0.1  // of the page; a logo covers less
	manySegments  = 2000 // letters drawn as outlines have more, a table's rules fewer
)

// A survey is a page's text, and what else there is to see on it.
type survey struct {
	text  string
	words []content.Word

	characters int     // printed, seen and known
	unmapped   int     // printed and seen, in a font that does not say what they are
	typeSize   float64 // the mean size of those; zero if there are none
	hidden     bool    // some text was left out, since no reader sees it
	undrawable bool    // some text is in a font that the file lacks
	overLimit  bool    // it has more than a page may have, and was not read

	marked    bool       // it has something to see beyond its text and its ornaments
	ornaments []ornament // they are nothing to see if every page has them
	photo     bool       // it has large images
	segments  int        // of its paths
}

func (s survey) blank() bool { return s.text == "" && !s.marked && len(s.ornaments) == 0 }

// usable reports whether the text could stand for the page. Notes on a scan cannot.
func (s survey) usable() bool {
	if s.characters == 0 || float64(s.unmapped) > unmappedShare*float64(s.characters+s.unmapped) {
		return false
	}
	return s.characters >= fewCharacters || !s.photo && s.segments < manySegments
}

func (p *page) survey() survey {
	all := p.objects()
	added := p.annotations()
	p.checkWhite(all)
	s := survey{hidden: added.hidden, marked: added.marked, overLimit: added.overLimit()}
	if s.overLimit {
		return s
	}
	text := p.visibleText(all, added.covers, &s)
	if text.overLimit {
		return survey{overLimit: true}
	}
	markGarbled(text)
	p.describeText(text, &s)
	p.describeGraphics(all.graphics, text.glyphs, &s)

	glyphs := dropUnmapped(text.glyphs)
	composed := layout.Compose(glyphs, labelled(added.fields, glyphs), p.headings)
	p.headings = composed.Headings
	s.marked = s.marked || composed.Tangled
	s.words = make([]content.Word, 0, len(composed.Words))
	for _, w := range composed.Words {
		s.words = append(s.words, content.Word{Start: w.Start, End: w.End, Box: p.fraction(w.Box)})
	}
	var whole strings.Builder
	whole.WriteString(composed.Text)
	for _, note := range added.notes {
		if whole.Len() > 0 {
			whole.WriteString("\n")
		}
		whole.WriteString("[Note] ")
		s.words = append(s.words, content.Word{Start: whole.Len(), End: whole.Len() + len(note.Text), Box: p.fraction(note.Box)})
		whole.WriteString(note.Text)
	}
	s.text = whole.String()
	return s
}

// visibleText returns the glyphs that a reader sees.
func (p *page) visibleText(all objects, covers []layout.Rect, s *survey) printed {
	text := p.printed(all.texts, p.glyphBuffer)
	hidden := p.findHidden(text, all, covers)
	if unseen := whollyHidden(text, hidden); len(unseen) > 0 {
		// PDFium keeps only the first of two equal strings in one place, and the
		// second may be the one that shows.
		const farAway = 16384 // points
		s.hidden = s.hidden || hidesWords(text, hidden)
		rest := objects{graphics: all.graphics}
		var aside []object
		for i := range all.texts {
			if unseen[i] {
				aside = append(aside, all.texts[i])
			} else {
				rest.texts = append(rest.texts, all.texts[i])
			}
		}
		p.show(aside, false)
		p.shift(aside, farAway)
		text = p.printed(rest.texts, text.glyphs)
		p.shift(aside, -farAway)
		hidden = p.findHidden(text, rest, covers)
		p.show(aside, true)
	}
	s.hidden = s.hidden || hidesWords(text, hidden)
	seen := text.glyphs[:0]
	for i, g := range text.glyphs {
		if !hidden[i] {
			seen = append(seen, g)
		}
	}
	text.glyphs = seen
	p.glyphBuffer = seen
	return text
}

// hidesWords reports whether more is hidden than, say, the line under a field.
func hidesWords(text printed, hidden []bool) bool {
	for i := range text.glyphs {
		if r := text.glyphs[i].Rune; hidden[i] && r != '_' && r != '.' {
			return true
		}
	}
	return false
}

// whollyHidden returns the indexes of the runs that have glyphs, all of them hidden.
func whollyHidden(text printed, hidden []bool) map[int]bool {
	unseen := map[int]bool{}
	for i := range text.glyphs {
		if hidden[i] {
			unseen[text.glyphs[i].Run] = true
		}
	}
	for i := 0; i < len(text.glyphs) && len(unseen) > 0; i++ {
		if !hidden[i] {
			delete(unseen, text.glyphs[i].Run)
		}
	}
	return unseen
}

func (p *page) describeText(text printed, s *survey) {
	sizes := 0.0
	for i := range text.glyphs {
		g := &text.glyphs[i]
		set := &text.runs[g.Run]
		sizes += g.Size
		if g.Rune == unicode.ReplacementChar {
			s.unmapped++
			s.marked = true
			continue
		}
		s.characters++
		s.undrawable = s.undrawable || !set.unpainted() && !p.drawable(g, set.font)

		// Accounts print a negative amount in red.
		red := int(set.color.red) > 100+int(max(set.color.green, set.color.blue))
		symbol := set.font.symbols && g.Rune <= unicode.MaxLatin1
		s.marked = s.marked || symbol || red && unicode.IsDigit(g.Rune)
	}
	if len(text.glyphs) > 0 {
		s.typeSize = sizes / float64(len(text.glyphs))
	}
}
