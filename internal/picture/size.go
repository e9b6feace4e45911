package picture

import (
	"image"
	"math"
)

// The model sees an image at high detail in at most this many square patches.
// Codex 0.153 scales and encodes a larger one again, which can make its echo
// longer than what was sent.
const (
	maxSide    = 2048
	patchSide  = 32
	maxPatches = 2500
)

const (
	squareSide   = 1600 // of the largest square that the model uses
	stripWidth   = 1216 // the most that goes with a length of maxSide
	legibleWidth = 900  // a page of small print needs so many pixels across
	overlap      = 128  // a few lines, so that each is whole in some tile
)

// Largest returns the largest size that the model uses for one picture of these
// proportions. Both must be positive.
func Largest(width, height float64) image.Point {
	for side := float64(maxSide); ; side-- {
		size := scaled(width, height, side/max(width, height))
		if fits(size) {
			return size
		}
	}
}

// Legible returns the size at which to show something of these proportions. It
// is [Largest], unless that is too narrow to read; then it needs several [Tiles].
func Legible(width, height float64) image.Point {
	whole := Largest(width, height)
	if min(whole.X, whole.Y) >= legibleWidth {
		return whole
	}
	return scaled(width, height, stripWidth/min(width, height))
}

// Tiles covers a picture of this size with overlapping parts that the model takes
// unscaled, in reading order.
func Tiles(size image.Point) []image.Rectangle {
	if fits(size) {
		return []image.Rectangle{{Max: size}}
	}
	side := squareSide
	if min(size.X, size.Y) <= stripWidth {
		side = maxSide
	}
	var tiles []image.Rectangle
	for _, rows := range cut(size.Y, side) {
		for _, columns := range cut(size.X, side) {
			tiles = append(tiles, image.Rect(columns.start, rows.start, columns.end, rows.end))
		}
	}
	return tiles
}

type span struct{ start, end int }

// cut divides a length into the fewest equal spans of at most side that overlap.
func cut(length, side int) []span {
	if length <= side {
		return []span{{0, length}}
	}
	advance := length - overlap
	spans := make([]span, divideUp(advance, side-overlap))
	for i := range spans {
		spans[i] = span{advance * i / len(spans), advance*(i+1)/len(spans) + overlap}
	}
	return spans
}

func fits(size image.Point) bool {
	patches := divideUp(size.X, patchSide) * divideUp(size.Y, patchSide)
	return max(size.X, size.Y) <= maxSide && patches <= maxPatches
}

func divideUp(a, b int) int { return (a + b - 1) / b }

func scaled(width, height, factor float64) image.Point {
	return image.Pt(max(1, int(math.Round(width*factor))), max(1, int(math.Round(height*factor))))
}

// wholeSize returns the size of an image as one picture. It is never enlarged.
func wholeSize(size image.Point) image.Point {
	if fits(size) {
		return size
	}
	return Largest(float64(size.X), float64(size.Y))
}

// legibleSize returns the size of an image that may be cut. It is never enlarged.
func legibleSize(size image.Point) image.Point {
	whole := wholeSize(size)
	switch {
	case min(whole.X, whole.Y) >= legibleWidth:
		return whole
	case min(size.X, size.Y) <= stripWidth:
		return size
	default:
		return Legible(float64(size.X), float64(size.Y))
	}
}
