package pdf

import (
	"bytes"
	"context"
	"image"
	"math"

	"github.com/codex-terra/terra/internal/picture"
)

// The flags of FPDF_RenderPageBitmap.
const (
	drawAnnotations = 0x01
	drawAsRGB       = 0x10
)

// maxTiles is the most pictures that a page is cut into. One run must take them all.
const maxTiles = 16

// draw returns a part of the page, when all of it is drawn at this size.
func (p *page) draw(size image.Point, part image.Rectangle, annotations bool) *image.RGBA {
	const opaqueWhite = -1
	m := image.NewRGBA(image.Rectangle{Max: part.Size()})
	width := int32(part.Dx())
	height := int32(part.Dy())
	bitmap := p.call("FPDFBitmap_Create", width, height, 0)
	if bitmap == 0 {
		p.fail(errOutOfMemory)
		return m
	}
	defer p.call("FPDFBitmap_Destroy", bitmap)
	p.call("FPDFBitmap_FillRect", bitmap, 0, 0, width, height, opaqueWhite)

	var flags int32 = drawAsRGB
	if annotations {
		flags |= drawAnnotations
	}
	args := []int32{bitmap, p.handle, int32(-part.Min.X), int32(-part.Min.Y), int32(size.X), int32(size.Y), 0, flags}
	p.call("FPDF_RenderPageBitmap", args...)
	if annotations && p.hasForm {
		p.call("FPDF_FFLDraw", append([]int32{p.form}, args...)...)
	}
	copy(m.Pix, p.view(p.call("FPDFBitmap_GetBuffer", bitmap), 4*width*height))
	for i := 3; i < len(m.Pix); i += 4 {
		m.Pix[i] = 255
	}
	return m
}

// legibleSize returns the size at which the model can read the page. If it is long,
// or large for its type, that takes several tiles.
func (p *page) legibleSize(s survey) image.Point {
	const (
		pixelsPerEm = 10         // the least at which type can be read
		fineScale   = 200.0 / 72 // pixels a point, at which any print can
	)
	whole := picture.Largest(p.area.Width(), p.area.Height())
	scale := float64(whole.X) / p.area.Width()
	scan := s.photo && s.characters < fewCharacters
	switch {
	case scale >= fineScale:
		return whole
	case scan || s.typeSize == 0:
		legible := picture.Legible(p.area.Width(), p.area.Height())
		if float64(legible.X)/p.area.Width() > 1.5*fineScale {
			return p.sizeAt(1.5 * fineScale)
		}
		return legible
	case scale*s.typeSize >= pixelsPerEm:
		return whole
	default:
		return p.sizeAt(1.5 * pixelsPerEm / s.typeSize)
	}
}

// withinTiles returns size, or the largest smaller one that needs at most maxTiles.
func withinTiles(size image.Point) image.Point {
	const longest = maxTiles * 2048 // checked first, since a page may claim any proportions
	for max(size.X, size.Y) > longest || len(picture.Tiles(size)) > maxTiles {
		size = image.Pt(max(1, size.X-size.X/20), max(1, size.Y-size.Y/20))
	}
	return size
}

// pictures returns the page at this size, in overlapping tiles. PDFium skips what
// it cannot decode and reports nothing, so a blank picture is the only sign of that.
func (p *page) pictures(ctx context.Context, size image.Point, photo bool) (files [][]byte, blank bool, err error) {
	blank = true
	for _, tile := range picture.Tiles(size) {
		m := p.draw(size, tile, true)
		if p.err != nil {
			return nil, false, p.err
		}
		blank = blank && bytes.Equal(m.Pix[4:], m.Pix[:len(m.Pix)-4])
		encoded, err := picture.Encode(ctx, m, photo)
		if err != nil {
			return nil, false, err
		}
		files = append(files, encoded.Data)
	}
	return files, blank, nil
}

// sizeAt returns the size of the page at so many pixels a point.
func (p *page) sizeAt(scale float64) image.Point {
	pixels := func(points float64) int { return int(min(1<<30, max(1, math.Round(points*scale)))) }
	return image.Pt(pixels(p.area.Width()), pixels(p.area.Height()))
}
