// Package tiff reads every page of a TIFF file, as fax servers and scanners write it.
package tiff

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	"math"

	"github.com/hhrutter/tiff"
	"golang.org/x/image/draw"
	"golang.org/x/image/math/f64"

	"github.com/codex-terra/terra/document/internal/content"
	"github.com/codex-terra/terra/internal/picture"
)

// Read returns as pictures the pages that choose picks, of so many.
func Read(ctx context.Context, file []byte, choose func(count int) ([]int, error)) (content.File, error) {
	directories, err := pages(file)
	if err != nil {
		return content.File{}, err
	}
	numbers, err := choose(len(directories))
	if err != nil {
		return content.File{}, err
	}
	out := content.File{PageCount: len(directories)}
	var budget content.Budget
	for _, number := range numbers {
		page := content.Page{Number: number}
		err := directories[number-1].withPixels(ctx, file, func(m image.Image, photo bool) (err error) {
			page.Images, err = picture.PrepareImage(ctx, m, photo)
			return err
		})
		if err == nil {
			err = budget.Draw(page.Images)
		}
		if err != nil {
			return content.File{}, fmt.Errorf("%w (page %d)", err, number)
		}
		out.Pages = append(out.Pages, page)
	}
	return out, nil
}

// Render returns one picture of a whole page.
func Render(ctx context.Context, file []byte, number int) ([]byte, error) {
	directories, err := pages(file)
	if err != nil {
		return nil, err
	}
	if number > len(directories) {
		return nil, fmt.Errorf("%w: there is no page %d; the last is %d", content.ErrPages, number, len(directories))
	}
	var whole picture.Picture
	err = directories[number-1].withPixels(ctx, file, func(m image.Image, photo bool) (err error) {
		whole, err = picture.Encode(ctx, m, photo)
		return err
	})
	return whole.Data, err
}

// bytesPerPixel covers the decoded page and its upright copy.
const bytesPerPixel = 12

// withPixels decodes the page for use, when there is room for it.
func (d directory) withPixels(ctx context.Context, file []byte, use func(m image.Image, photo bool) error) (err error) {
	defer func() {
		if recover() != nil { // the file is untrusted, and decoders have had such bugs
			err = undecodable(errors.New("the decoder failed"))
		}
	}()
	config, err := tiff.DecodeConfigAt(bytes.NewReader(file), d.offset)
	if err != nil {
		return undecodable(err)
	}
	_, paletted := config.ColorModel.(color.Palette)
	gray := !paletted && (config.ColorModel == color.GrayModel || config.ColorModel == color.Gray16Model)
	if d.planar && !gray && !paletted {
		return undecodable(tiff.UnsupportedError("colours in separate planes"))
	}
	across, down := d.stretch()
	pixels := float64(config.Width) * across * float64(config.Height) * down
	if pixels > picture.MaxPixels || max(config.Width, config.Height) > math.MaxUint16 {
		return fmt.Errorf("%w: it has %d by %d pixels, and the limit is %d in all and %d a side",
			content.ErrTooLarge, config.Width, config.Height, picture.MaxPixels, math.MaxUint16)
	}
	if pixels == 0 {
		return undecodable(errors.New("it has no pixels"))
	}
	release, err := picture.Reserve(ctx, int64(pixels)*bytesPerPixel)
	if err != nil {
		return err
	}
	defer release()
	m, err := tiff.DecodeAt(stoppable{ctx, bytes.NewReader(file)}, d.offset)
	if err != nil {
		return undecodable(err)
	}
	if pixels, ok := m.(*image.Gray); ok && d.blackIsZero && d.compression >= huffman && d.compression <= group4 {
		for i := range pixels.Pix { // the decoder takes every fax as one whose zero is white
			pixels.Pix[i] ^= 0xff
		}
	}
	return use(d.upright(m), !paletted && !blackAndWhite(m))
}

func undecodable(err error) error {
	if _, ok := errors.AsType[tiff.UnsupportedError](err); ok {
		return fmt.Errorf("%w: this kind of TIFF is not read (%w); save it as PDF or PNG", content.ErrUnsupported, err)
	}
	return fmt.Errorf("%w: it does not decode as TIFF: %w", content.ErrDamaged, err)
}

func blackAndWhite(m image.Image) bool {
	gray, ok := m.(*image.Gray)
	return ok && bytes.Count(gray.Pix, []byte{0})+bytes.Count(gray.Pix, []byte{0xff}) == len(gray.Pix)
}

// stretch returns the factors that make the pixels square. Those of a standard
// fax are twice as high as they are wide.
func (d directory) stretch() (across, down float64) {
	ratio := d.xResolution / d.yResolution
	switch {
	case ratio > 1.2 && ratio < 5:
		return 1, ratio
	case ratio < 1/1.2 && ratio > 0.2:
		return 1 / ratio, 1
	default:
		return 1, 1
	}
}

// upright returns m as a viewer shows it.
func (d directory) upright(m image.Image) image.Image {
	x, y := d.stretch()
	w := math.Round(float64(m.Bounds().Dx()) * x)
	h := math.Round(float64(m.Bounds().Dy()) * y)
	turns := map[int]f64.Aff3{
		2: {-x, 0, w, 0, y, 0},
		3: {-x, 0, w, 0, -y, h},
		4: {x, 0, 0, 0, -y, h},
		5: {0, y, 0, x, 0, 0},
		6: {0, -y, h, x, 0, 0},
		7: {0, -y, h, -x, 0, w},
		8: {0, y, 0, -x, 0, w},
	}
	matrix, turned := turns[d.orientation]
	if !turned && x == y {
		return m
	}
	if !turned {
		matrix = f64.Aff3{x, 0, 0, 0, y, 0}
	}
	bounds := image.Rect(0, 0, int(w), int(h))
	if matrix[0] == 0 {
		bounds = image.Rect(0, 0, int(h), int(w))
	}
	out := image.NewRGBA(bounds)
	draw.NearestNeighbor.Transform(out, matrix, m, m.Bounds(), draw.Src, nil)
	return out
}

// stoppable lets a context stop the decoder.
type stoppable struct {
	ctx context.Context
	*bytes.Reader
}

func (s stoppable) ReadAt(p []byte, offset int64) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.Reader.ReadAt(p, offset)
}
