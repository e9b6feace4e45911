package picture

import (
	"image"
	"io"
	"math"

	"golang.org/x/image/webp"
)

// decodeWebP mends the colours of a lossy file. It stores them in the narrow range
// of video, where white is 235, and [image.YCbCr] means the full range of JPEG.
func decodeWebP(r io.Reader) (image.Image, error) {
	m, err := webp.Decode(r)
	switch m := m.(type) {
	case *image.YCbCr:
		widenRange(m)
	case *image.NYCbCrA:
		widenRange(&m.YCbCr)
	}
	return m, err
}

func widenRange(m *image.YCbCr) {
	stretch(m.Y, 16, 0, 255.0/219)
	stretch(m.Cb, 128, 128, 255.0/224)
	stretch(m.Cr, 128, 128, 255.0/224)
}

// stretch moves the level from to the level to, and the others in proportion.
func stretch(levels []byte, from, to, factor float64) {
	var table [256]byte
	for level := range table {
		table[level] = byte(min(255, max(0, math.Round(to+(float64(level)-from)*factor))))
	}
	for i, level := range levels {
		levels[i] = table[level]
	}
}
