package picture

import (
	"context"
	"image"

	"golang.org/x/image/draw"
)

// band is how many rows or columns are scaled at once. The scaler needs 32 bytes
// for each pixel that it is given, and no context can stop it.
const band = 128

// resize returns a part of m at size, on white: JPEG has no transparency, and
// black text on none would turn into black on black.
func resize(ctx context.Context, m image.Image, part image.Rectangle, size image.Point) (*image.RGBA, error) {
	narrow := image.NewRGBA(image.Rect(0, 0, size.X, part.Dy()))
	flat := image.NewRGBA(image.Rect(0, 0, part.Dx(), band))
	scaler := draw.CatmullRom.NewScaler(size.X, band, part.Dx(), band)
	for y := 0; y < part.Dy(); y += band {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		draw.Draw(flat, flat.Rect, image.White, image.Point{}, draw.Src)
		draw.Draw(flat, flat.Rect, m, part.Min.Add(image.Pt(0, y)), draw.Over)
		rows := image.Rect(0, y, size.X, y+band)
		if size.X == part.Dx() {
			draw.Draw(narrow, rows, flat, image.Point{}, draw.Src)
		} else {
			scaler.Scale(narrow, rows, flat, flat.Rect, draw.Src, nil)
		}
	}
	if size.Y == part.Dy() {
		return narrow, nil
	}

	out := image.NewRGBA(image.Rectangle{Max: size})
	scaler = draw.CatmullRom.NewScaler(band, size.Y, band, part.Dy())
	for x := 0; x < size.X; x += band {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		end := min(x+band, size.X)
		scaler.Scale(out, image.Rect(x, 0, end, size.Y), narrow, image.Rect(x, 0, end, part.Dy()), draw.Src, nil)
	}
	return out, nil
}

// An orientation says how to turn a stored image upright: first mirror it, then
// swap its axes.
type orientation struct{ mirrorX, mirrorY, swap bool }

// orientations are those of EXIF, by their numbers. Any other is upright.
var orientations = map[uint32]orientation{
	2: {mirrorX: true},
	3: {mirrorX: true, mirrorY: true},
	4: {mirrorY: true},
	5: {swap: true},
	6: {mirrorY: true, swap: true},
	7: {mirrorX: true, mirrorY: true, swap: true},
	8: {mirrorX: true, swap: true},
}

func (o orientation) upright(m *image.RGBA) *image.RGBA {
	if o == (orientation{}) {
		return m
	}
	size := m.Rect.Size()
	out := image.NewRGBA(image.Rectangle{Max: o.axes(size)})
	for y := range size.Y {
		for x := range size.X {
			to := image.Pt(x, y)
			if o.mirrorX {
				to.X = size.X - 1 - x
			}
			if o.mirrorY {
				to.Y = size.Y - 1 - y
			}
			to = o.axes(to)
			out.SetRGBA(to.X, to.Y, m.RGBAAt(x, y))
		}
	}
	return out
}

func (o orientation) axes(p image.Point) image.Point {
	if o.swap {
		return image.Pt(p.Y, p.X)
	}
	return p
}

// backwards reports whether the stored image, of this size, has the end of its
// longer side first.
func (o orientation) backwards(size image.Point) bool {
	if size.X > size.Y {
		return o.mirrorX
	}
	return o.mirrorY
}
