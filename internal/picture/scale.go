package picture

import (
	"context"
	"image"
	"image/draw"
	"math"

	"github.com/disintegration/imaging"
)

// The model sees an image at high detail in at most this many square patches.
// Codex 0.153 scales and encodes a larger one again, which can make its echo
// longer than what was sent.
const (
	maxSide    = 2048
	patchSide  = 32
	maxPatches = 2500
)

// Largest returns the largest size that the model uses for a picture of these
// proportions. Both must be positive.
func Largest(width, height float64) image.Point {
	patches := func(pixels int) int { return (pixels + patchSide - 1) / patchSide }
	for side := float64(maxSide); ; side-- {
		size := scaled(width, height, side/max(width, height))
		if patches(size.X)*patches(size.Y) <= maxPatches {
			return size
		}
	}
}

func scaled(width, height, factor float64) image.Point {
	return image.Pt(max(1, int(math.Round(width*factor))), max(1, int(math.Round(height*factor))))
}

// usable returns size, or what the model would reduce it to.
func usable(size image.Point) image.Point {
	if largest := Largest(float64(size.X), float64(size.Y)); largest.X < size.X || largest.Y < size.Y {
		return largest
	}
	return size
}

// resize returns m at size, on white: JPEG has no transparency, and black text
// on none would turn into black on black.
func resize(ctx context.Context, m image.Image, size image.Point) (*image.RGBA, error) {
	// The width goes first and in strips, so that a context can stop a large image.
	const rows = 256
	from := m.Bounds()
	narrow := image.NewRGBA(image.Rect(0, 0, size.X, from.Dy()))
	draw.Draw(narrow, narrow.Rect, image.White, image.Point{}, draw.Src)
	for y := 0; y < from.Dy(); y += rows {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		strip := imaging.Crop(m, image.Rect(0, y, from.Dx(), y+rows).Add(from.Min))
		strip = imaging.Resize(strip, size.X, strip.Rect.Dy(), imaging.CatmullRom)
		draw.Draw(narrow, strip.Rect.Add(image.Pt(0, y)), strip, image.Point{}, draw.Over)
	}
	return opaque(imaging.Resize(narrow, size.X, size.Y, imaging.CatmullRom)), nil
}

// turns undoes each EXIF orientation but the first, which is upright.
var turns = map[uint16]func(image.Image) *image.NRGBA{
	2: imaging.FlipH, 3: imaging.Rotate180, 4: imaging.FlipV,
	5: imaging.Transpose, 6: imaging.Rotate270, 7: imaging.Transverse, 8: imaging.Rotate90,
}

func upright(m *image.RGBA, orientation uint16) *image.RGBA {
	if turn := turns[orientation]; turn != nil {
		return opaque(turn(m))
	}
	return m
}

// opaque relabels an image without transparency as the type that the JPEG
// encoder has a fast path for.
func opaque(m *image.NRGBA) *image.RGBA { return (*image.RGBA)(m) }
