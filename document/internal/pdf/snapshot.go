package pdf

import (
	"image"
	"iter"

	"github.com/codex-terra/terra/document/internal/pdf/layout"
)

// A snapshot is a part of the page as pixels, to be asked about places on the page.
type snapshot struct {
	pix            []uint8
	origin, size   image.Point
	scaleX, scaleY float64
}

func (p *page) snapshot(region layout.Rect, scale float64, annotations bool) snapshot {
	whole := p.sizeAt(scale)
	s := snapshot{size: whole, scaleX: float64(whole.X) / p.area.Width(), scaleY: float64(whole.Y) / p.area.Height()}
	part := s.bounds(region)
	s.origin = part.Min
	s.size = part.Size()
	if !part.Empty() {
		s.pix = p.draw(whole, part, annotations).Pix
	}
	return s
}

// bounds returns the pixels of s that r touches.
func (s snapshot) bounds(r layout.Rect) image.Rectangle {
	touched := image.Rect(int(r.Left*s.scaleX), int(r.Top*s.scaleY), int(r.Right*s.scaleX)+1, int(r.Bottom*s.scaleY)+1)
	return touched.Sub(s.origin).Intersect(image.Rectangle{Max: s.size})
}

// pixels yields the indexes of the pixels that r touches.
func (s snapshot) pixels(r layout.Rect) iter.Seq[int] {
	return func(yield func(int) bool) {
		b := s.bounds(r)
		for y := b.Min.Y; y < b.Max.Y; y++ {
			for x := b.Min.X; x < b.Max.X; x++ {
				if !yield(y*s.size.X + x) {
					return
				}
			}
		}
	}
}

// change returns the largest difference in r from another snapshot of the same part.
func (s snapshot) change(other snapshot, r layout.Rect) int {
	largest := 0
	for pixel := range s.pixels(r) {
		for i := 4 * pixel; i < 4*pixel+3; i++ {
			difference := int(s.pix[i]) - int(other.pix[i])
			largest = max(largest, difference, -difference)
		}
	}
	return largest
}

func (s snapshot) lightnessRange(r layout.Rect) (darkest, lightest int) {
	darkest = 255
	for pixel := range s.pixels(r) {
		rgb := s.pix[4*pixel:]
		lightness := color{red: rgb[0], green: rgb[1], blue: rgb[2]}.lightness()
		darkest = min(darkest, lightness)
		lightest = max(lightest, lightness)
	}
	return darkest, lightest
}
