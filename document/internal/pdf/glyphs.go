package pdf

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/codex-terra/terra/document/internal/pdf/layout"
)

// lineEndHyphen is what PDFium puts for a hyphen that ends a line.
const lineEndHyphen = 2

// A font is what matters of one on this page.
type font struct {
	handle   handle
	embedded bool
	symbols  bool // its letters may stand for ticks and boxes

	// tallest is the height of its tallest glyph in ems, if it was set very small.
	// A Type 3 font has a scale of its own, which only this shows.
	tallest float64
}

// A run is a text object, and how its glyphs are set.
type run struct {
	*object
	font        *font
	angle       float64
	sin, cos    float64
	size, width float64 // of an em
}

// printed is the text that a page paints, whether or not it shows.
type printed struct {
	glyphs []layout.Glyph // Run is an index of runs; an unmapped one has unicode.ReplacementChar
	runs   []run          // one for each text object; without a font if it has no glyphs

	overLimit bool // it has more than maxPageCharacters, and none was read
}

// printed reuses the memory of buffer.
func (p *page) printed(texts []object, buffer []layout.Glyph) printed {
	out := printed{glyphs: buffer[:0], runs: make([]run, len(texts))}
	indexes := make(map[handle]int, len(texts))
	for i := range texts {
		indexes[texts[i].handle] = i
		out.runs[i].object = &texts[i]
	}
	fonts := map[handle]*font{}
	text := p.call("FPDFText_LoadPage", p.handle)
	defer p.call("FPDFText_ClosePage", text)

	count := p.call("FPDFText_CountChars", text)
	if count > maxPageCharacters {
		return printed{overLimit: true}
	}
	afterSpace := false
	for i := range count {
		r := p.character(text, i)
		if unicode.IsSpace(r) {
			afterSpace = true
			continue
		}
		index, ok := indexes[p.call("FPDFText_GetTextObject", text, i)]
		if !ok || invisible(r) {
			continue
		}
		if last := len(out.glyphs) - 1; last >= 0 && utf16.IsSurrogate(out.glyphs[last].Rune) && utf16.IsSurrogate(r) {
			out.glyphs[last].Rune = utf16.DecodeRune(out.glyphs[last].Rune, r)
			if invisible(out.glyphs[last].Rune) {
				out.glyphs = out.glyphs[:last]
			}
			continue
		}
		set := &out.runs[index]
		if set.font == nil {
			p.describeRun(set, text, i, fonts)
		}
		g := p.glyph(set, text, i)
		g.Rune = r
		g.Run = index
		g.AfterSpace = afterSpace
		afterSpace = false
		out.glyphs = append(out.glyphs, g)
	}
	for i := range out.glyphs {
		finish(&out.glyphs[i], out.runs[out.glyphs[i].Run].font)
	}
	return out
}

func (p *page) character(text handle, i int32) rune {
	r := p.call("FPDFText_GetUnicode", text, i)
	switch {
	case r == ' ':
		return r
	case p.is("FPDFText_HasUnicodeMapError", text, i):
		return unicode.ReplacementChar // r is the font's own number for the glyph
	case r == '\u00ad', r == lineEndHyphen && p.is("FPDFText_IsHyphen", text, i):
		return '-' // it may belong to an account number
	default:
		return r
	}
}

// invisible reports whether r has no shape, and does not change that of others.
func invisible(r rune) bool {
	return r > unicode.MaxLatin1 && unicode.Is(unicode.Cf, r) && !unicode.Is(unicode.Join_Control, r)
}

func (p *page) describeRun(set *run, text handle, i int32, fonts map[handle]*font) {
	h := p.call("FPDFTextObj_GetFont", set.handle)
	if fonts[h] == nil {
		name := strings.ToLower(string(p.bytes("FPDFFont_GetBaseFontName", h)))
		symbols := strings.Contains(name, "dings") || strings.Contains(name, "dingbats")
		fonts[h] = &font{handle: h, embedded: p.is("FPDFFont_GetIsEmbedded", h), symbols: symbols}
	}
	set.font = fonts[h]

	p.call("FPDFTextObj_GetFontSize", set.handle, p.out(0))
	size := p.outFloat(0)
	p.call("FPDFText_GetMatrix", text, i, p.out(0))
	m := matrix{a: size, d: size}.then(p.outMatrix()).then(p.upright)
	set.angle = math.Atan2(m.b, m.a)
	set.sin, set.cos = math.Sincos(set.angle)
	set.width = math.Hypot(m.a, m.b)
	set.size = m.areaScale() / set.width
}

func (p *page) glyph(set *run, text handle, i int32) layout.Glyph {
	p.call("FPDFText_GetCharOrigin", text, i, p.out(0), p.out(2))
	g := layout.Glyph{Origin: p.upright.point(p.outDouble(0), p.outDouble(2)), Angle: set.angle, Size: set.size}

	// PDFium gives the upright box around the glyph and its advance.
	p.call("FPDFText_GetLooseCharBox", text, i, p.out(0))
	box := p.outRect()
	middle := box.Center()
	toMiddle := (middle.X-g.Origin.X)*set.cos + (middle.Y-g.Origin.Y)*set.sin
	if slanted := math.Abs(set.sin*set.cos) > 0.01; slanted {
		g.Advance = 2 * toMiddle
	} else {
		g.Advance = toMiddle + (box.Width()*math.Abs(set.cos)+box.Height()*math.Abs(set.sin))/2
	}
	g.Advance = max(0, g.Advance)

	if set.size < smallestSize {
		p.call("FPDFText_GetCharBox", text, i, p.out(0), p.out(2), p.out(4), p.out(6))
		ink := max(p.outDouble(2)-p.outDouble(0), p.outDouble(6)-p.outDouble(4))
		set.font.tallest = max(set.font.tallest, ink/set.size)
	}
	return g
}

// bullets are those of Word's lists, which it writes with their numbers in Symbol
// and Wingdings.
var bullets = map[rune]rune{0xf0b7: '•', 0xf0a7: '▪'}

// variants are the radicals and the vertical punctuation that share a glyph with an
// ordinary character. Some programs name the glyph by them.
var variants = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x2f00, Hi: 0x2fd5, Stride: 1},
	{Lo: 0xfe10, Hi: 0xfe18, Stride: 1},
	{Lo: 0xfe35, Hi: 0xfe48, Stride: 1},
}}

// finish completes a glyph once all of its font's have been seen.
func finish(g *layout.Glyph, f *font) {
	const tallestOrdinary = 3
	if f.tallest > tallestOrdinary {
		g.Size *= f.tallest
	}
	g.Box = g.Part(0, 1, 0.8, 0.2)
	if g.Rune >= ' ' && g.Rune <= '~' {
		return
	}
	if bullet, ok := bullets[g.Rune]; ok {
		g.Rune = bullet
	}
	if unicode.Is(variants, g.Rune) {
		g.Rune, _ = utf8.DecodeRuneInString(norm.NFKC.String(string(g.Rune)))
	}
	if g.Rune < 0 || g.Rune > unicode.MaxRune || unicode.In(g.Rune, unicode.Cc, unicode.Co, unicode.Cs, unicode.Noncharacter_Code_Point) {
		g.Rune = unicode.ReplacementChar
	}
}

// drawable reports whether PDFium has a shape for the glyph. It has no fonts but
// the file's and a few Latin ones.
func (p *page) drawable(g *layout.Glyph, f *font) bool {
	if f.embedded || g.Rune <= unicode.MaxLatin1 || !unicode.IsLetter(g.Rune) {
		return true
	}
	return p.is("FPDFFont_GetGlyphPath", f.handle, g.Rune, int32(math.Float32bits(1)))
}
