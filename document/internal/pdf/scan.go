package pdf

import "slices"

// The shares of a page under images from which it may be a scan, with recognised
// text unpainted over it, or painted under it.
const (
	scanShare      = 0.2
	wholeScanShare = 0.7
)

// keepRecognised brings back the glyphs of a string that is a scan's recognised
// text. It does not show itself, but the scan has print in its place.
func keepRecognised(text printed, glyphs []int, graphics []object, imageShare float64, backdrop snapshot, hidden []bool) {
	set := text.runs[text.glyphs[glyphs[0]].Run]
	box := text.glyphs[glyphs[0]].Box
	for _, i := range glyphs {
		box = box.Union(text.glyphs[i].Box)
	}
	scan := slices.IndexFunc(graphics, func(o object) bool {
		if o.kind != kindImage || !o.box.Overlaps(box) {
			return false
		}
		return set.unpainted() && imageShare >= scanShare || o.order > set.order && imageShare >= wholeScanShare
	})
	if scan < 0 && set.mode != modeClip { // a clip shows as whatever is painted through it
		return
	}
	if darkest, lightest := backdrop.lightnessRange(box); lightest-darkest < inkChange {
		return
	}
	for _, i := range glyphs {
		blacksOut := func(o object) bool { return o.plain && o.solid && o.box.Holds(core(&text.glyphs[i])) }
		if scan < 0 || !slices.ContainsFunc(graphics[scan+1:], blacksOut) {
			hidden[i] = false
		}
	}
}
