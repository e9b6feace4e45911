package pdf

import (
	"math"
	"strings"

	"github.com/codex-terra/terra/document/internal/pdf/layout"
)

// The kinds of object that FPDFPageObj_GetType returns. A group is a form XObject.
const (
	kindText  = 1
	kindPath  = 2
	kindImage = 3
	kindGroup = 5
)

// The ways to paint text that FPDFTextObj_GetTextRenderMode returns.
const (
	modeFill      = 0
	modeInvisible = 3
	modeClip      = 7
)

// ruleWidth is the thickness, in points, up to which a line hides no text.
const ruleWidth = 2.5

// An object is one thing that a page paints: a string, a path, an image or a shading.
type object struct {
	handle handle
	kind   int32
	order  int // in which it is painted
	box    layout.Rect
	color  color

	// plain says that it is painted whole and opaque, in its color. Otherwise only
	// drawing it tells what shows.
	plain bool

	mode int32 // of text

	segments  int  // of a path
	thin      bool // a path that is a line or a thin frame
	solid     bool // a path that is filled and has no outline
	twoColors bool // a path that is filled, and outlined in another color
}

type color struct{ red, green, blue, alpha uint8 }

var (
	white = color{255, 255, 255, 255} // PDFium also reports it for a gradient
	tiled = color{191, 191, 191, 255} // what PDFium reports for a tiled pattern
)

// lightness is from 0 to 255.
func (c color) lightness() int { return (30*int(c.red) + 59*int(c.green) + 11*int(c.blue)) / 100 }

// objects are what a page paints, with its groups opened.
type objects struct {
	texts    []object
	graphics []object // without those that are off the page
}

func (p *page) objects() objects {
	var all objects
	for i := range p.call("FPDFPage_CountObjects", p.handle) {
		p.collect(&all, p.call("FPDFPage_GetObject", p.handle, i), p.upright, false)
	}
	return all
}

func (p *page) collect(all *objects, h handle, place matrix, grouped bool) {
	if h == 0 {
		return
	}
	o := object{handle: h, kind: p.call("FPDFPageObj_GetType", h), order: len(all.texts) + len(all.graphics)}
	if o.kind == kindGroup {
		p.call("FPDFPageObj_GetMatrix", h, p.out(0))
		inner := p.outMatrix().then(place)
		for i := range p.call("FPDFFormObj_CountObjects", h) {
			p.collect(all, p.call("FPDFFormObj_GetObject", h, i), inner, true)
		}
		return
	}
	p.call("FPDFPageObj_GetBounds", h, p.out(0), p.out(1), p.out(2), p.out(3))
	o.box = place.rect(p.outFloat(0), p.outFloat(1), p.outFloat(2), p.outFloat(3))
	o.color = p.color("FPDFPageObj_GetFillColor", h)

	// PDFium does not tell whether a group is in a hidden layer. It drops a clip
	// that cuts nothing off.
	layered := p.readMarks(h)
	clipped := p.call("FPDFClipPath_CountPaths", p.call("FPDFPageObj_GetClipPath", h)) >= 0
	o.plain = !grouped && !layered && !clipped && !p.is("FPDFPageObj_HasTransparency", h) && o.color != tiled

	if o.kind == kindText {
		o.mode = p.call("FPDFTextObj_GetTextRenderMode", h)
		all.texts = append(all.texts, o)
		return
	}
	if o.kind == kindPath {
		p.describePath(&o, place)
	}
	if o.box.Grow(1).Overlaps(p.area) {
		all.graphics = append(all.graphics, o)
	}
}

func (p *page) color(getter string, h handle) color {
	if !p.is(getter, h, p.out(0), p.out(1), p.out(2), p.out(3)) {
		return color{alpha: 255}
	}
	return color{uint8(p.outInt(0)), uint8(p.outInt(1)), uint8(p.outInt(2)), uint8(p.outInt(3))}
}

func (p *page) describePath(o *object, place matrix) {
	const rectangleSegments = 5
	o.segments = int(p.call("FPDFPath_CountSegments", o.handle))
	p.call("FPDFPath_GetDrawMode", o.handle, p.out(0), p.out(1))
	filled := p.outInt(0) != 0
	outlined := p.outInt(1) != 0
	o.solid = filled && !outlined
	o.thin = min(o.box.Width(), o.box.Height()) <= ruleWidth
	if filled {
		o.twoColors = outlined && p.color("FPDFPageObj_GetStrokeColor", o.handle) != o.color
		return
	}
	o.color = p.color("FPDFPageObj_GetStrokeColor", o.handle)
	p.call("FPDFPageObj_GetMatrix", o.handle, p.out(0))
	scale := math.Sqrt(p.outMatrix().then(place).areaScale())
	p.call("FPDFPageObj_GetStrokeWidth", o.handle, p.out(0))
	o.thin = o.thin || o.segments <= rectangleSegments && p.outFloat(0)*scale <= ruleWidth
}

// readMarks reports whether an object is in a layer. It also removes its
// "ActualText", which PDFium would return in place of what is printed, unless that
// is short and has no digit, as the spelling of a ligature or a syllable is.
func (p *page) readMarks(h handle) (layered bool) {
	const room = 2 * (8 + 1) // eight units of UTF-16, and their end
	short := func(getter string, args ...int32) (string, bool) {
		if !p.is(getter, append(args, p.out(1), room, p.out(0))...) {
			return "", true
		}
		if size := p.outInt(0); size <= room {
			return fromUTF16(p.view(p.out(1), size)), true
		}
		return "", false
	}
	for i := range p.call("FPDFPageObj_CountMarks", h) {
		mark := p.call("FPDFPageObj_GetMark", h, i)
		if name, _ := short("FPDFPageObjMark_GetName", mark); name == "OC" {
			layered = true
		}
		actual, fits := short("FPDFPageObjMark_GetParamStringValue", mark, p.key("ActualText"))
		if !fits || strings.ContainsAny(actual, "0123456789") {
			p.call("FPDFPageObjMark_RemoveParam", h, mark, p.key("ActualText"))
		}
	}
	return layered
}

// show turns objects on or off, for drawing.
func (p *page) show(objects []object, on bool) {
	var active int32
	if on {
		active = 1
	}
	for i := range objects {
		p.call("FPDFPageObj_SetIsActive", objects[i].handle, active)
	}
}

// shift moves objects up by so many points.
func (p *page) shift(objects []object, distance float32) {
	for i, number := range []float32{1, 0, 0, 1, 0, distance} {
		p.memory.WriteFloat32Le(uint32(p.out(int32(i))), number)
	}
	for i := range objects {
		p.call("FPDFPageObj_TransformF", objects[i].handle, p.out(0))
	}
}

// imageShare returns the share of the page that is under images.
func (p *page) imageShare(graphics []object) float64 {
	covered := 0.0
	for _, o := range graphics {
		if o.kind == kindImage {
			covered += min(o.box.Width(), p.area.Width()) * min(o.box.Height(), p.area.Height())
		}
	}
	return covered / (p.area.Width() * p.area.Height())
}
