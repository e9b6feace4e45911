package picture

import (
	"bytes"
	"context"
	"fmt"
	"image"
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
	"image/webp": {"WebP", imagemeta.WebP, webp.DecodeConfig, webp.Decode},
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
	orientation uint16 // as in EXIF; zero if the file has none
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
		return source{}, s.damaged(err)
	case max(size.Width, size.Height) > maxSourceSide || int64(size.Width)*int64(size.Height) > MaxPixels:
		return source{}, fmt.Errorf("%w: it has %d by %d pixels, and the limit is %d in all and %d a side",
			ErrTooLarge, size.Width, size.Height, MaxPixels, maxSourceSide)
	}

	// Broken metadata does not spoil the pixels. Viewers show them too.
	meta, _ := imagemeta.Decode(imagemeta.Options{
		R: bytes.NewReader(file), ImageFormat: f.meta, Sources: imagemeta.EXIF | imagemeta.CONFIG,
		HandleTag: func(tag imagemeta.TagInfo) error {
			if value, ok := tag.Value.(uint16); ok && tag.Tag == "Orientation" {
				s.orientation = value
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

func (s source) pixels(ctx context.Context) (m image.Image, err error) {
	defer func() {
		if p := recover(); p != nil { // the file is untrusted, and decoders have had such bugs
			err = s.damaged(p)
		}
	}()
	if m, err = s.decode(stoppable{ctx, bytes.NewBuffer(s.file)}); err != nil {
		return nil, s.damaged(err)
	}
	if m.Bounds().Empty() {
		return nil, s.damaged("it has no pixels")
	}
	return m, nil
}

// stoppable lets a context stop a decoder or an encoder.
type stoppable struct {
	ctx    context.Context
	buffer *bytes.Buffer
}

func (s stoppable) Read(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.buffer.Read(p)
}

func (s stoppable) Write(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.buffer.Write(p)
}
