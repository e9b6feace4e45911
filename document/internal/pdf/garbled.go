package pdf

import (
	"slices"
	"strings"
	"unicode"

	"github.com/codex-terra/terra/document/internal/pdf/layout"
)

// markGarbled takes the letters from the glyphs of a font that reads as nonsense.
// Printer drivers number a font's glyphs as they come, and PDFium then takes the
// numbers for punctuation or their names for dingbats, and reports no error.
func markGarbled(text printed) {
	const leastKinds = 6 // of odd characters; real text has a few, many times over
	type tally struct {
		all, odd int
		kinds    map[rune]bool
	}
	tallies := make(map[*font]*tally)
	var current *font
	var t *tally
	for i := range text.glyphs {
		g := &text.glyphs[i]
		if f := text.runs[g.Run].font; f != current {
			if tallies[f] == nil {
				tallies[f] = &tally{kinds: map[rune]bool{}}
			}
			current = f
			t = tallies[f]
		}
		if i > 0 && g.Rune == text.glyphs[i-1].Rune {
			continue // a line of stars counts once
		}
		t.all++
		if odd(g.Rune) {
			t.odd++
			t.kinds[g.Rune] = true
		}
	}
	for f, t := range tallies {
		if f.symbols || len(t.kinds) < leastKinds || 2*t.odd < t.all {
			continue
		}
		for i := range text.glyphs {
			if text.runs[text.glyphs[i].Run].font == f {
				text.glyphs[i].Rune = unicode.ReplacementChar
			}
		}
	}
}

// odd reports whether r is a dingbat, or among the first signs of ASCII.
func odd(r rune) bool {
	return r < '0' && !strings.ContainsRune(".,-", r) || r >= 0x2700 && r <= 0x27bf
}

// dropUnmapped leaves out the unknown glyphs. Those that touch known ones stay, as
// U+FFFD, so that "1?0" does not become "10".
func dropUnmapped(glyphs []layout.Glyph) []layout.Glyph {
	unknown := func(g layout.Glyph) bool { return g.Rune == unicode.ReplacementChar }
	if !slices.ContainsFunc(glyphs, unknown) {
		return glyphs
	}
	var kept []layout.Glyph
	for i, g := range glyphs {
		beside := func(j int) bool {
			return j >= 0 && j < len(glyphs) && !unknown(glyphs[j]) && glyphs[j].Box.Grow(g.Size/10).Overlaps(g.Box)
		}
		if !unknown(g) || beside(i-1) || beside(i+1) {
			kept = append(kept, g)
		}
	}
	return kept
}
