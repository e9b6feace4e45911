package picture

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"

	"github.com/bep/imagemeta"
	"github.com/gabriel-vasile/mimetype"
	"golang.org/x/image/webp"
)

// A format is one kind of file. The registry of package image is not used, since
// the host may have added any decoder to it.
type format struct {
	name   string
	meta   imagemeta.ImageFormat
	config func(io.Reader) (image.Config, error)
	decode func(io.Reader) (image.Image, error)
}

var formats = map[string]format{
	"image/png":  {"PNG", imagemeta.PNG, png.DecodeConfig, png.Decode},
	"image/apng": {"PNG", imagemeta.PNG, png.DecodeConfig, png.Decode},
	"image/jpeg": {"JPEG", imagemeta.JPEG, jpeg.DecodeConfig, jpeg.Decode},
	"image/webp": {"WebP", imagemeta.WebP, webp.DecodeConfig, decodeWebP},
	"image/gif":  {"GIF", imagemeta.GIF, gif.DecodeConfig, gif.Decode},
}

// Takes reports whether a media type, as package mimetype names it, is one of
// the four formats.
func Takes(mediaType string) bool {
	_, ok := formats[mediaType]
	return ok
}

// A source is a file whose header is within the limits.
type source struct {
	format
	file        []byte
	header      image.Config
	size        image.Point
	orientation orientation
}

// inspect reads a file's header and metadata, and allocates no pixels.
func inspect(file []byte) (source, error) {
	if len(file) == 0 {
		return source{}, fmt.Errorf("%w: it is empty", ErrDamaged)
	}
	mediaType := mimetype.Detect(file).String()
	f, ok := formats[mediaType]
	if !ok {
		return source{}, fmt.Errorf("%w: it is %s, not PNG, JPEG, WebP or GIF", ErrUnsupported, mediaType)
	}
	s := source{format: f, file: file}
	size, err := f.config(bytes.NewReader(file))
	switch {
	case err != nil:
		return source{}, s.refused(err)
	case size.Width < 1 || size.Height < 1:
		return source{}, s.damaged("it has no pixels")
	case max(size.Width, size.Height) > maxSourceSide || int64(size.Width)*int64(size.Height) > MaxPixels:
		return source{}, fmt.Errorf("%w: it has %d by %d pixels, and the limit is %d in all and %d a side",
			ErrTooLarge, size.Width, size.Height, MaxPixels, maxSourceSide)
	}
	s.header = size
	s.size = image.Pt(size.Width, size.Height)

	// Broken metadata does not spoil the pixels. Viewers show them too.
	meta, _ := imagemeta.Decode(imagemeta.Options{
		R: bytes.NewReader(file), ImageFormat: f.meta, Sources: imagemeta.EXIF | imagemeta.CONFIG,
		HandleTag: func(tag imagemeta.TagInfo) error {
			if tag.Tag != "Orientation" {
				return nil
			}
			switch number := tag.Value.(type) { // some programs write a wider one than the standard's
			case uint16:
				s.orientation = orientations[uint32(number)]
			case uint32:
				s.orientation = orientations[number]
			}
			return nil
		},
	})
	if frames := meta.ImageConfig.FrameCount; frames > 1 {
		return source{}, fmt.Errorf("%w: it is an animated %s of %d frames, and the model would see only one", ErrUnsupported, f.name, frames)
	}
	return s, nil
}

func (s source) damaged(cause any) error {
	return fmt.Errorf("%w: it does not decode as %s: %v", ErrDamaged, s.name, cause)
}

// refused names the cause of a decoder's error.
func (s source) refused(err error) error {
	if feature, ok := errors.AsType[jpeg.UnsupportedError](err); ok {
		return fmt.Errorf("%w: it is a rare kind of JPEG (%s); save it again as PNG or JPEG", ErrUnsupported, string(feature))
	}
	return s.damaged(err)
}

// withPixels decodes s for use, when there is memory for it.
func (s source) withPixels(ctx context.Context, use func(image.Image) error) error {
	release, err := Reserve(ctx, int64(s.size.X)*int64(s.size.Y)*s.bytesPerPixel())
	if err != nil {
		return err
	}
	defer release()
	m, err := s.pixels(ctx)
	if err != nil {
		return err
	}
	return use(m)
}

// bytesPerPixel is about the most that the decoder allocates.
func (s source) bytesPerPixel() int64 {
	const progressiveMarker = "\xff\xc2"
	switch {
	case s.name == "JPEG" && bytes.Contains(s.file, []byte(progressiveMarker)):
		return 16
	case s.header.ColorModel == color.YCbCrModel:
		return 4
	default:
		return 8
	}
}

func (s source) pixels(ctx context.Context) (m image.Image, err error) {
	defer func() {
		if p := recover(); p != nil { // the file is untrusted, and decoders have had such bugs
			err = s.damaged(p)
		}
	}()
	var file io.Reader = bytes.NewReader(s.file)
	if s.name == "JPEG" {
		file = completeJPEG(s.file, s.header)
	}
	m, err = s.decode(stoppableReader{ctx, file})
	if err != nil {
		return nil, s.refused(err)
	}
	if m.Bounds() != (image.Rectangle{Max: s.size}) { // a GIF's frame may cover only a part
		return canvas{m, s.size}, nil
	}
	return m, nil
}

// A canvas is an image with transparent margins.
type canvas struct {
	image.Image
	size image.Point
}

func (c canvas) Bounds() image.Rectangle { return image.Rectangle{Max: c.size} }

func (c canvas) At(x, y int) color.Color {
	if !image.Pt(x, y).In(c.Image.Bounds()) {
		return color.Transparent
	}
	return c.Image.At(x, y)
}
