// Package layout turns glyphs and their positions into text that reads as the page
// does. Glyphs become words, words become rows of cells, columns of prose are set
// one after another, and cells are padded until their columns line up.
//
// Lengths are in points, from the top left corner of the page. An em is the size
// of the font.
package layout

import (
	"math"
	"slices"
	"unicode"
)

// Glyph is a character that can be seen on the page. Its numbers are finite, and
// its Size is positive.
type Glyph struct {
	Rune    rune
	Origin  Point   // where it begins, on the baseline
	Angle   float64 // of the baseline, in radians, clockwise
	Advance float64 // along the baseline
	Size    float64
	Box     Rect

	Run        int  // numbers the strings in the order in which the file writes them
	AfterSpace bool // the file has, or suggests, a space before it
}

// Field is the value of a form field.
type Field struct {
	Text string
	Box  Rect
}

// Text is a page as text.
type Text struct {
	Text  string
	Words []Word

	// Tangled says that words run across others or at a slant, as a stamp's do, or
	// stand turned among them, as headings do. Text cannot show what they belong to.
	Tangled bool

	Headings Headings // for the next page
}

// Word is the place on the page of Text[Start:End].
type Word struct {
	Start, End int
	Box        Rect
}

// sameDirection is the angle within which glyphs are read together.
const sameDirection = 10 * math.Pi / 180

// Compose lays out a page. It changes the glyphs.
// The direction in which most are written comes first, with the fields.
// If the page goes on with the table that has the earlier headings, they are repeated.
func Compose(glyphs []Glyph, fields []Field, earlier Headings) Text {
	out := writer{earlier: earlier}
	glyphs = dropDoubles(glyphs)
	slices.SortStableFunc(glyphs, func(a, b Glyph) int { return a.Run - b.Run })
	glyphs = dropLeaders(glyphs)
	turnVerticalWriting(glyphs)
	var body Rect // around the words of the first direction
	for len(glyphs) > 0 || len(fields) > 0 {
		angle := commonestAngle(glyphs)
		var along []Glyph
		along, glyphs = partition(glyphs, angle)
		view := newFrame(angle)

		words := findWords(along, view)
		words = append(words, fieldWords(fields, words, view)...)
		fields = nil
		if len(out.words) == 0 {
			body = boxOf(words)
		} else if slices.ContainsFunc(words, func(w *word) bool { return w.box.Overlaps(body) }) {
			out.tangled = true
		}
		rows := findRows(words)
		slanted := math.Abs(math.Remainder(angle, math.Pi/2)) > sameDirection
		out.tangled = out.tangled || slanted || slices.ContainsFunc(rows, row.overprinted)
		for _, column := range splitColumns(rows, 0) {
			out.writeRows(column)
		}
	}
	return Text{Text: string(out.text), Words: out.words, Tangled: out.tangled, Headings: out.headings}
}

func boxOf(words []*word) Rect {
	var box Rect
	for i, w := range words {
		if i == 0 {
			box = w.box
		}
		box = box.Union(w.box)
	}
	return box
}

// dropDoubles leaves out a glyph that repeats its neighbour in nearly the same
// place, as a shadow or false bold type does.
func dropDoubles(glyphs []Glyph) []Glyph {
	return slices.CompactFunc(glyphs, func(a, b Glyph) bool {
		return a.Rune == b.Rune && a.Run != b.Run && math.Hypot(a.Origin.X-b.Origin.X, a.Origin.Y-b.Origin.Y) < 0.12*a.Size
	})
}

// dropLeaders leaves out the dots that lead the eye from a label to its value. They
// would join the two into one cell, and the last would read as a decimal point.
func dropLeaders(glyphs []Glyph) []Glyph {
	const leastDots = 8 // fewer may mask the digits of a card
	kept := glyphs[:0]
	for len(glyphs) > 0 {
		dots := 0
		for dots < len(glyphs) && glyphs[dots].Rune == '.' {
			dots++
		}
		if dots < leastDots {
			n := max(1, dots)
			kept = append(kept, glyphs[:n]...)
			glyphs = glyphs[n:]
			continue
		}
		if dots < len(glyphs) && decimalPoint(glyphs[dots-2:dots+1]) {
			dots--
		}
		glyphs = glyphs[dots:]
	}
	return kept
}

// decimalPoint reports whether the second of three glyphs is parted from the dot
// before it, and begins a number such as ".50".
func decimalPoint(three []Glyph) bool {
	before := three[0]
	point := three[1]
	after := three[2]
	parted := before.Run != point.Run || point.AfterSpace && !before.AfterSpace
	return parted && after.Run == point.Run && !after.AfterSpace && unicode.IsDigit(after.Rune)
}

// commonestAngle returns the mean angle of the glyphs in the fullest whole degree.
// That takes the tilt out of a scan's recognised text.
func commonestAngle(glyphs []Glyph) float64 {
	var counts [360]int
	var offsets [360]float64
	best := 0
	for i := range glyphs {
		degrees := glyphs[i].Angle * 180 / math.Pi
		whole := math.Round(degrees)
		bin := (int(whole)%360 + 360) % 360
		counts[bin]++
		offsets[bin] += degrees - whole
		if counts[bin] > counts[best] {
			best = bin
		}
	}
	return (float64(best) + offsets[best]/float64(max(1, counts[best]))) * math.Pi / 180
}

// partition parts the glyphs that run at about this angle from the others.
func partition(glyphs []Glyph, angle float64) (along, others []Glyph) {
	along = glyphs[:0]
	for _, g := range glyphs {
		if g.Angle != angle && math.Abs(math.Remainder(g.Angle-angle, 2*math.Pi)) > sameDirection {
			others = append(others, g)
		} else {
			along = append(along, g)
		}
	}
	return along, others
}
