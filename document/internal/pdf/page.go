package pdf

import (
	"fmt"
	"math"

	"github.com/codex-terra/terra/document/internal/content"
	"github.com/codex-terra/terra/document/internal/pdf/layout"
)

// A page is a loaded page. Places on it are in points from the top left corner of
// what a viewer shows, which is cropped and turned as the file says.
type page struct {
	*file
	handle  handle
	area    layout.Rect
	upright matrix // from the file's coordinates
	hasForm bool   // the form filler knows of this page
}

// withPage loads a page for use. An error of the engine outranks that of use.
func (f *file) withPage(number int, use func(*page) error) error {
	name := fmt.Sprint("page ", number)
	p := &page{file: f, handle: f.call("FPDF_LoadPage", f.document, int32(number-1))}
	if p.handle == 0 || !p.measure() {
		return f.failed(name)
	}
	err := use(p)
	if p.hasForm {
		f.call("FORM_OnBeforeClosePage", p.handle, f.form)
	}
	f.call("FPDF_ClosePage", p.handle)
	if f.err != nil {
		return f.failed(name)
	}
	return err
}

// measure reports whether the page has a size.
func (p *page) measure() bool {
	p.call("FPDF_GetPageBoundingBox", p.handle, p.out(0))
	left := p.outFloat(0)
	top := p.outFloat(1)
	right := p.outFloat(2)
	bottom := p.outFloat(3)
	switch p.call("FPDFPage_GetRotation", p.handle) { // quarter turns, clockwise
	case 1:
		p.upright = matrix{0, 1, 1, 0, -bottom, -left}
	case 2:
		p.upright = matrix{-1, 0, 0, 1, right, -bottom}
	case 3:
		p.upright = matrix{0, -1, -1, 0, top, right}
	default:
		p.upright = matrix{1, 0, 0, -1, -left, top}
	}
	p.area = p.upright.rect(left, top, right, bottom)
	size := p.area.Width() * p.area.Height()
	return size > 0 && !math.IsInf(size, 0)
}

// outRect returns the FS_RECTF that a call has written, as a place on the page.
func (p *page) outRect() layout.Rect {
	return p.upright.rect(p.outFloat(0), p.outFloat(1), p.outFloat(2), p.outFloat(3))
}

// outMatrix returns the FS_MATRIX that a call has written.
func (p *page) outMatrix() matrix {
	return matrix{p.outFloat(0), p.outFloat(1), p.outFloat(2), p.outFloat(3), p.outFloat(4), p.outFloat(5)}
}

// fraction returns a place in fractions of the page.
func (p *page) fraction(r layout.Rect) content.Box {
	share := func(length, whole float64) float32 { return float32(min(1, max(0, length/whole))) }
	return content.Box{
		Left:   share(r.Left, p.area.Right),
		Top:    share(r.Top, p.area.Bottom),
		Right:  share(r.Right, p.area.Right),
		Bottom: share(r.Bottom, p.area.Bottom),
	}
}

// A matrix maps (x, y) to (ax + cy + e, bx + dy + f).
type matrix struct{ a, b, c, d, e, f float64 }

func (m matrix) point(x, y float64) layout.Point {
	return layout.Point{X: m.a*x + m.c*y + m.e, Y: m.b*x + m.d*y + m.f}
}

// rect returns the box around the rectangle that has these opposite corners.
func (m matrix) rect(x0, y0, x1, y1 float64) layout.Rect {
	return layout.Around(m.point(x0, y0), m.point(x1, y1)).Union(layout.Around(m.point(x0, y1), m.point(x1, y0)))
}

// then returns the matrix that applies m, and then n.
func (m matrix) then(n matrix) matrix {
	origin := n.point(m.e, m.f)
	return matrix{m.a*n.a + m.b*n.c, m.a*n.b + m.b*n.d, m.c*n.a + m.d*n.c, m.c*n.b + m.d*n.d, origin.X, origin.Y}
}

// areaScale returns the factor by which m changes areas.
func (m matrix) areaScale() float64 { return math.Abs(m.a*m.d - m.b*m.c) }
