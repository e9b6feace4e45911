package layout

import (
	"math"
	"unicode"
)

func isMark(r rune) bool { return r >= 0x300 && unicode.Is(unicode.M, r) }

// ideographic reports whether r is of a script that is written without spaces,
// or is its punctuation.
func ideographic(r rune) bool {
	return r >= 0x3000 && r <= 0x30ff || r >= 0xff00 && r <= 0xffef || r > 0x30ff && unicode.Is(unicode.Han, r)
}

// turnVerticalWriting gives ideographs that are written downwards the angle of
// their column. Read that way, columns follow from right to left, as they should.
func turnVerticalWriting(glyphs []Glyph) {
	const leastInColumn = 4
	below := func(a, b *Glyph) bool {
		down := (b.Origin.Y - a.Origin.Y) / a.Size
		inLine := math.Abs(b.Origin.X-a.Origin.X) < a.Size/4 && down > 0.4 && down < 1.15
		return inLine && a.Angle == 0 && ideographic(a.Rune) && ideographic(b.Rune)
	}
	for start := 0; start < len(glyphs); {
		end := start + 1
		for end < len(glyphs) && below(&glyphs[end-1], &glyphs[end]) {
			end++
		}
		if end-start >= leastInColumn {
			for i := start; i < end; i++ {
				glyphs[i].Angle = math.Pi / 2
				glyphs[i].Advance = glyphs[i].Size
			}
		}
		start = end
	}
}
