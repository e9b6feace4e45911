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
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"math"
	"runtime"
	"slices"
)

// The limits of one message.
const (
	MaxCount  = 20
	MaxPixels = 1 << 26 // in each file; a 64-megapixel camera's photo passes

	maxSourceSide = 1<<16 - 1 // the scaler's tables grow with a side

	// minSide is the least that the longer side is reduced to for lack of room.
	// Smaller, an image is as good as dropped.
	minSide = 640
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

// Fit returns the files as pictures whose URLs have at most room bytes together.
// It checks every header before it decodes any file. An error names the image
// as "Images[i]", or is the context's.
func Fit(ctx context.Context, files [][]byte, room int) ([]Picture, error) {
	name := func(i int, err error) error {
		return cmp.Or(ctx.Err(), fmt.Errorf("Images[%d] is %w", i, err)) //nolint:staticcheck // it begins with the name of a field
	}
	if len(files) > MaxCount {
		return nil, name(MaxCount, fmt.Errorf("one too many: a message may have %d images, and this has %d", MaxCount, len(files)))
	}
	var err error
	sources := make([]source, len(files))
	for i, file := range files {
		if sources[i], err = inspect(file); err != nil {
			return nil, name(i, err)
		}
	}
	pictures, order := make([]Picture, len(files)), make([]int, len(files))
	for i, s := range sources {
		if pictures[i], err = s.picture(ctx); err != nil {
			return nil, name(i, err)
		}
		order[i] = i
	}

	// Smallest first, each gets an equal share of the room that is left. So none
	// is reduced if all fit, and the large ones get what the small ones leave.
	slices.SortStableFunc(order, func(a, b int) int { return pictures[a].urlSize() - pictures[b].urlSize() })
	for done, i := range order {
		if share := room / (len(order) - done); pictures[i].urlSize() > share {
			if pictures[i], err = pictures[i].reduce(ctx, share); err != nil {
				return nil, name(i, err)
			}
		}
		room -= pictures[i].urlSize()
	}
	return pictures, nil
}

// Read returns one file as a picture, whatever room that takes.
func Read(ctx context.Context, file []byte) (Picture, error) {
	s, err := inspect(file)
	if err != nil {
		return Picture{}, err
	}
	p, err := s.picture(ctx)
	return p, cmp.Or(ctx.Err(), err)
}

// busy bounds the images in memory as pixels, however many runs start at once.
var busy = make(chan struct{}, runtime.GOMAXPROCS(0))

// withPixels decodes s for use, when its turn has come.
func (s source) withPixels(ctx context.Context, use func(image.Image) (Picture, error)) (Picture, error) {
	select {
	case busy <- struct{}{}:
		defer func() { <-busy }()
	case <-ctx.Done():
		return Picture{}, ctx.Err()
	}
	m, err := s.pixels(ctx)
	if err != nil {
		return Picture{}, err
	}
	return use(m)
}

func (s source) picture(ctx context.Context) (Picture, error) {
	return s.withPixels(ctx, func(m image.Image) (Picture, error) {
		_, lossy := m.(*image.YCbCr)
		return encode(ctx, m, s.orientation, lossy || s.name == "JPEG")
	})
}

// Encode returns m as a picture: a JPEG if it is a photo, or else a PNG.
func Encode(ctx context.Context, m image.Image, photo bool) (Picture, error) {
	return encode(ctx, m, 0, photo)
}

func encode(ctx context.Context, m image.Image, orientation uint16, photo bool) (Picture, error) {
	flat, err := resize(ctx, m, usable(m.Bounds().Size()))
	if err != nil {
		return Picture{}, err
	}
	flat = upright(flat, orientation)
	if photo {
		return asJPEG(ctx, flat, bestQuality)
	}
	var out bytes.Buffer
	err = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(stoppable{ctx, &out}, flat)
	return Picture{"image/png", out.Bytes()}, err
}

func asJPEG(ctx context.Context, m image.Image, quality int) (Picture, error) {
	var out bytes.Buffer
	err := jpeg.Encode(stoppable{ctx, &out}, m, &jpeg.Options{Quality: quality})
	return Picture{"image/jpeg", out.Bytes()}, err
}

// reduce returns p with a URL of at most room bytes. It gives up quality before
// size, since small print survives that better.
func (p Picture) reduce(ctx context.Context, room int) (Picture, error) {
	return source{format: formats[p.MediaType], file: p.Data}.withPixels(ctx, func(m image.Image) (_ Picture, err error) {
		for _, quality := range []int{fairQuality, leastQuality} {
			if p, err = asJPEG(ctx, m, quality); err != nil || p.urlSize() <= room {
				return p, err
			}
		}
		width, height := float64(m.Bounds().Dx()), float64(m.Bounds().Dy())
		least := minSide / max(width, height)
		for factor := 1.0; factor > least && room > 0; {
			factor = max(least, factor*0.95*math.Sqrt(float64(room)/float64(p.urlSize())))
			small, err := resize(ctx, m, scaled(width, height, factor))
			if err != nil {
				return Picture{}, err
			}
			if p, err = asJPEG(ctx, small, leastQuality); err != nil || p.urlSize() <= room {
				return p, err
			}
		}
		return Picture{}, fmt.Errorf("%w: the text and the other images leave it %d bytes of a line of 8 MiB, too few to keep it legible",
			ErrTooLarge, max(room, 0))
	})
}
