package pdf

import (
	"math"
	"slices"
	"unicode"

	"github.com/codex-terra/terra/document/internal/pdf/layout"
)

// Changes of a pixel, from 0 to 255.
const (
	noChange    = 2
	faintChange = 16 // text that makes no more cannot be told from its background
	inkChange   = 40 // between paper and print in a scan
)

// compareDrawings decides on the doubtful glyphs, by drawing their part of the page
// without any text, and then with them.
func (p *page) compareDrawings(text printed, all objects, doubtful []int, hidden []bool) {
	const pixelsPerEm, mostPixels = 10, 6 << 20
	region := text.glyphs[doubtful[0]].Box
	smallest := math.Inf(1)
	for _, i := range doubtful {
		region = region.Union(text.glyphs[i].Box)
		smallest = min(smallest, text.glyphs[i].Size)
	}
	region = region.Grow(smallest)
	scale := min(pixelsPerEm/smallest, math.Sqrt(mostPixels/(region.Width()*region.Height())))

	p.show(all.texts, false)
	defer p.show(all.texts, true)
	backdrop := p.snapshot(region, scale, true)
	images := p.imageShare(all.graphics)

	runs := byRun(text, doubtful)
	for _, layer := range p.separate(text, runs, backdrop) {
		var painted []object
		for _, glyphs := range layer {
			if o := text.runs[text.glyphs[glyphs[0]].Run].object; !o.unpainted() {
				painted = append(painted, *o)
			}
		}
		drawn := backdrop
		if len(painted) > 0 {
			p.show(painted, true)
			drawn = p.snapshot(region, scale, true)
			p.show(painted, false)
		}
		for _, glyphs := range layer {
			p.judge(text, glyphs, backdrop, drawn, hidden)
			if p.stopped() {
				return
			}
			keepRecognised(text, glyphs, all.graphics, images, backdrop, hidden)
		}
	}
}

func (o *object) unpainted() bool {
	return o.mode == modeInvisible || o.mode == modeClip || o.mode == modeFill && o.color.alpha == 0
}

// byRun groups the indexes of glyphs by their text object.
func byRun(text printed, indexes []int) [][]int {
	groups := make([][]int, len(text.runs))
	for _, i := range indexes {
		groups[text.glyphs[i].Run] = append(groups[text.glyphs[i].Run], i)
	}
	return slices.DeleteFunc(groups, func(group []int) bool { return group == nil })
}

// core is the part of a letter or digit that has its ink and none of its neighbours'.
func core(g *layout.Glyph) layout.Rect { return g.Part(0.2, 0.8, 0.65, 0) }

// separate sorts strings into layers within which none lies on another. Drawn
// together, an amount that was painted over would pass for the one that replaced it.
func (p *page) separate(text printed, runs [][]int, grid snapshot) [][][]int {
	const mostLayers = 8
	layers := make([][][]int, mostLayers)
	taken := make([]uint8, grid.size.X*grid.size.Y) // a bit for each layer
	for _, glyphs := range runs {
		var used uint8
		for _, i := range glyphs {
			if p.stopped() {
				return nil
			}
			for pixel := range grid.pixels(core(&text.glyphs[i])) {
				used |= taken[pixel]
			}
		}
		layer := 0
		for layer < mostLayers-1 && used&(1<<layer) != 0 {
			layer++
		}
		layers[layer] = append(layers[layer], glyphs)
		for _, i := range glyphs {
			for pixel := range grid.pixels(text.glyphs[i].Part(0.3, 0.7, 0.65, 0)) {
				taken[pixel] |= 1 << layer
			}
		}
	}
	return layers
}

// judge decides on the glyphs of one string. Faintness is judged for the whole,
// so that a pale number cannot lose its decimal point.
func (p *page) judge(text printed, glyphs []int, backdrop, drawn snapshot, hidden []bool) {
	set := text.runs[text.glyphs[glyphs[0]].Run]
	strongest := 0
	onlyPunctuation := true
	for _, i := range glyphs {
		if p.stopped() {
			return
		}
		g := &text.glyphs[i]
		box := core(g)
		if unicode.IsLetter(g.Rune) || unicode.IsDigit(g.Rune) {
			onlyPunctuation = false
		} else {
			box = g.Part(0, 1, 0.8, 0.25)
		}
		change := backdrop.change(drawn, box)
		if !set.unpainted() && !p.drawable(g, set.font) {
			darkest, lightest := backdrop.lightnessRange(box)
			change = max(lightest-set.color.lightness(), set.color.lightness()-darkest)
		}
		hidden[i] = change <= noChange
		strongest = max(strongest, change)
	}
	darkDot := onlyPunctuation && contrasts(set.color, white) // too small to change a pixel much
	if strongest <= faintChange && !darkDot {
		for _, i := range glyphs {
			hidden[i] = true
		}
		return
	}

	// An accent, or a letter of a joined script, may have its ink outside its place.
	for n := 1; n < len(glyphs); n++ {
		r := text.glyphs[glyphs[n]].Rune
		between := n+1 < len(glyphs) && !hidden[glyphs[n+1]] && !unicode.IsDigit(r)
		if !hidden[glyphs[n-1]] && (between || unicode.IsMark(r)) {
			hidden[glyphs[n]] = false
		}
	}
}
