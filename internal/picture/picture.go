// Package picture makes image files ready for the model. Codex replaces an image
// that it cannot read with a sentence and goes on, and echoes the others whole.
// So each is decoded, turned upright, scaled and encoded afresh, which also
// leaves its metadata behind.
package picture

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"image"
	"image/jpeg"
	"image/png"
	"slices"
)

// The limits of one message.
const (
	MaxCount  = 20
	MaxPixels = 1 << 26 // in each file; a 64-megapixel camera's photo passes

	maxSourceSide = 1<<16 - 1 // the scaler's tables grow with a side

)

// The JPEG qualities: the first for every photo, the others to save room.
const bestQuality, fairQuality, leastQuality = 90, 75, 55

// The causes of a refusal.
var (
	ErrUnsupported = errors.New("unsupported")
	ErrDamaged     = errors.New("damaged")
	ErrTooLarge    = errors.New("too large")
)

// Picture is a PNG or JPEG file that Codex passes on unchanged.
type Picture struct {
	MediaType string
	Data      []byte
}

// URL returns p as a data URL. It needs no escapes in JSON.
func (p Picture) URL() string { return p.prefix() + base64.StdEncoding.EncodeToString(p.Data) }

func (p Picture) prefix() string { return "data:" + p.MediaType + ";base64," }

func (p Picture) urlSize() int { return len(p.prefix()) + base64.StdEncoding.EncodedLen(len(p.Data)) }

// Prepare returns an image file as the PNG or JPEG files that the model gets: one,
// or overlapping strips in reading order if it is too long to be read whole.
func Prepare(ctx context.Context, file []byte) ([][]byte, error) {
	s, err := inspect(file)
	if err != nil {
		return nil, err
	}
	strips, err := s.pictures(ctx, legibleSize(s.size))
	return files(strips), cmp.Or(ctx.Err(), err)
}

// PrepareImage is [Prepare] for pixels. A photo becomes JPEG, and anything else PNG.
func PrepareImage(ctx context.Context, m image.Image, photo bool) ([][]byte, error) {
	strips, err := encodeTiles(ctx, m, legibleSize(m.Bounds().Size()), orientation{}, photo)
	return files(strips), err
}

// Read returns an image file as one picture, however long it is.
func Read(ctx context.Context, file []byte) (Picture, error) {
	s, err := inspect(file)
	if err != nil {
		return Picture{}, err
	}
	whole, err := s.pictures(ctx, wholeSize(s.size))
	if err != nil {
		return Picture{}, cmp.Or(ctx.Err(), err)
	}
	return whole[0], nil
}

// Encode is [Read] for pixels. A photo becomes JPEG, and anything else PNG.
func Encode(ctx context.Context, m image.Image, photo bool) (Picture, error) {
	whole, err := encodeTiles(ctx, m, wholeSize(m.Bounds().Size()), orientation{}, photo)
	if err != nil {
		return Picture{}, err
	}
	return whole[0], nil
}

func files(pictures []Picture) [][]byte {
	var out [][]byte
	for _, p := range pictures {
		out = append(out, p.Data)
	}
	return out
}

func (s source) pictures(ctx context.Context, size image.Point) (pictures []Picture, err error) {
	err = s.withPixels(ctx, func(m image.Image) error {
		_, lossy := m.(*image.YCbCr)
		pictures, err = encodeTiles(ctx, m, size, s.orientation, lossy || s.name == "JPEG")
		return err
	})
	return pictures, err
}

// encodeTiles scales m to size, and returns its [Tiles].
func encodeTiles(ctx context.Context, m image.Image, size image.Point, turn orientation, photo bool) ([]Picture, error) {
	bounds := m.Bounds()
	unscale := func(p image.Point) image.Point {
		return bounds.Min.Add(image.Pt(p.X*bounds.Dx()/size.X, p.Y*bounds.Dy()/size.Y))
	}
	var pictures []Picture
	for _, tile := range Tiles(size) {
		flat, err := resize(ctx, m, image.Rectangle{Min: unscale(tile.Min), Max: unscale(tile.Max)}, tile.Size())
		if err != nil {
			return nil, err
		}
		p, err := encode(ctx, turn.upright(flat), photo)
		if err != nil {
			return nil, err
		}
		pictures = append(pictures, p)
	}
	if turn.backwards(size) {
		slices.Reverse(pictures)
	}
	return pictures, nil
}

func encode(ctx context.Context, m *image.RGBA, photo bool) (Picture, error) {
	if photo {
		return asJPEG(ctx, grayIfPossible(m), bestQuality)
	}
	var out bytes.Buffer
	encoder := png.Encoder{CompressionLevel: png.BestSpeed}
	err := encoder.Encode(stoppableWriter{ctx, &out}, grayIfPossible(m))
	return Picture{"image/png", out.Bytes()}, err
}

func asJPEG(ctx context.Context, m image.Image, quality int) (Picture, error) {
	var out bytes.Buffer
	err := jpeg.Encode(stoppableWriter{ctx, &out}, m, &jpeg.Options{Quality: quality})
	return Picture{"image/jpeg", out.Bytes()}, err
}

// grayIfPossible returns m with one channel if it has no colour, as most pages do
// not. That makes a smaller file, sooner.
func grayIfPossible(m *image.RGBA) image.Image {
	gray := image.NewGray(m.Rect)
	for i := range gray.Pix {
		pixel := m.Pix[4*i:]
		if pixel[0] != pixel[1] || pixel[0] != pixel[2] {
			return m
		}
		gray.Pix[i] = pixel[0]
	}
	return gray
}
