package pdf

import (
	"slices"

	"github.com/codex-terra/terra/document/internal/pdf/layout"
)

const (
	smallestSize  = 2.5 // points; nobody reads smaller type on paper or at a page's width
	narrowestEm   = 0.8
	clearContrast = 90 // of lightness; with less, the pixels decide

	// With more graphics than this, comparing each with each text costs more than drawing.
	maxCompared = 2000
)

// findHidden reports for each glyph whether no reader can see it.
//
// Most text is plainly visible, and is never drawn. Text that something might hide
// is drawn, and counts as seen if that changes the pixels. Covers are the boxes of
// annotations, which are painted last.
func (p *page) findHidden(text printed, all objects, covers []layout.Rect) []bool {
	hidden := make([]bool, len(text.glyphs))
	inDoubt := make([]bool, len(text.runs))
	for i, set := range text.runs {
		inDoubt[i] = set.font != nil && !p.stopped() && !plainlyVisible(set.object, all.graphics, covers)
	}
	var doubtful []int
	for i := range text.glyphs {
		g := &text.glyphs[i]
		switch {
		case !p.readable(g, text.runs[g.Run]):
			hidden[i] = true
		case inDoubt[g.Run]:
			doubtful = append(doubtful, i)
		}
	}
	if len(doubtful) > 0 {
		p.compareDrawings(text, all, doubtful, hidden)
	}
	return hidden
}

// readable reports whether a glyph is on the page and large enough. It is false
// for one with a number that is not finite.
func (p *page) readable(g *layout.Glyph, set run) bool {
	const usualPage = 800 // points; the type of a smaller page is judged as if it were enlarged
	longSide := max(p.area.Width(), p.area.Height())
	size := g.Size * max(1, usualPage/longSide)
	middle := g.Box.Center()
	return p.area.Holds(layout.Around(middle, middle)) && g.Box.Width()+g.Box.Height() < 10*longSide &&
		size >= smallestSize && size*set.width/set.size >= narrowestEm
}

func plainlyVisible(text *object, graphics []object, covers []layout.Rect) bool {
	const mostRules = 4 // that may cross it; many could blot it out
	if !text.plain || text.mode != modeFill || !contrasts(text.color, white) || len(graphics) > maxCompared {
		return false
	}
	rules := 0
	for i := range graphics {
		o := &graphics[i]
		if !o.box.Overlaps(text.box) {
			continue
		}
		backdrop := o.order < text.order && o.solid && o.color != tiled && contrasts(text.color, o.color)
		if o.thin {
			rules++
		} else if !backdrop {
			return false
		}
	}
	return rules <= mostRules && !slices.ContainsFunc(covers, text.box.Overlaps)
}

func contrasts(a, b color) bool {
	difference := a.lightness() - b.lightness()
	return max(difference, -difference) >= clearContrast
}

// checkWhite draws the paths that claim to be white, and so to add nothing to the
// paper. If something shows, it marks them as of unknown color.
func (p *page) checkWhite(all objects) {
	const side = 128 // pixels; a smaller shape still tints one
	var whites []object
	for _, o := range all.graphics {
		if o.whitePath() {
			whites = append(whites, o)
		}
	}
	if len(whites) == 0 {
		return
	}
	p.show(all.texts, false)
	p.show(all.graphics, false)
	p.show(whites, true)
	drawn := p.snapshot(p.area, side/max(p.area.Width(), p.area.Height()), false)
	p.show(all.texts, true)
	p.show(all.graphics, true)
	if darkest, _ := drawn.lightnessRange(p.area); darkest >= 254 {
		return
	}
	for i := range all.graphics {
		if all.graphics[i].whitePath() {
			all.graphics[i].color = tiled
		}
	}
}

func (o *object) whitePath() bool { return o.kind == kindPath && o.color == white && !o.twoColors }
