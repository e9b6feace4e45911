package compose

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"image"
	"strconv"

	"github.com/gabriel-vasile/mimetype"

	"github.com/codex-terra/terra/document/internal/content"
	"github.com/codex-terra/terra/document/internal/tiff"
	"github.com/codex-terra/terra/internal/picture"
)

const (
	missingPicture = "[Picture, not shown]"
	spacerPixels   = 4 // an image no wider or no higher is a spacer or a rule
)

// Margins are the shares of a picture's width and height that are cropped off.
type Margins struct{ Left, Top, Right, Bottom float64 }

type pictureKey struct {
	name string
	crop Margins
}

// Picture returns the draft of an image file that stands in the text.
func (c *Composer) Picture(file []byte) string {
	sum := sha256.Sum256(file)
	return c.Named(string(sum[:]), Margins{}, func() []byte { return file })
}

// Named is Picture for a file that may stand in many places. It is loaded once.
func (c *Composer) Named(name string, crop Margins, load func() []byte) string {
	key := pictureKey{name, crop}
	draft, known := c.drafts[key]
	if !known && !c.Stopped() {
		draft = c.newPicture(load(), crop)
		c.drafts[key] = draft
	}
	return draft
}

// Missing returns the draft of a picture that the model does not get, and warns of it.
func (c *Composer) Missing(warning string) string {
	c.Warn(warning)
	return missingPicture
}

// Linked is Missing for a picture that is stored outside the file.
func (c *Composer) Linked() string {
	return c.Missing("pictures that the file only links to are not fetched")
}

func (c *Composer) newPicture(file []byte, crop Margins) string {
	size, _, err := image.DecodeConfig(bytes.NewReader(file))
	if err == nil && min(size.Width, size.Height) <= spacerPixels {
		return ""
	}
	if c.NoPictures {
		return c.Missing("pictures are left out, because they are turned off")
	}
	images, err := c.prepare(file, size, crop)
	switch {
	case errors.Is(err, content.ErrUnsupported):
		return c.Missing("a picture is left out, because it is animated or not PNG, JPEG, WebP, GIF or TIFF; a PDF of the file would show it")
	case errors.Is(err, content.ErrTooLarge):
		c.Fail(fmt.Errorf("a picture is %w", err))
		return ""
	case err != nil || len(images) == 0:
		return c.Missing("a picture is left out, because it is damaged")
	}
	c.Fail(c.Budget.Draw(images))
	c.figures = append(c.figures, images)
	return figureMark + strconv.Itoa(len(c.figures)-1) + figureMark
}

func (c *Composer) prepare(file []byte, size image.Config, crop Margins) ([][]byte, error) {
	if pixels := size.Width * size.Height; crop != (Margins{}) && pixels > 0 && pixels <= picture.MaxPixels {
		return c.cropped(file, pixels, crop)
	}
	if !mimetype.Detect(file).Is("image/tiff") {
		return picture.Prepare(c.ctx, file)
	}
	read, err := tiff.Read(c.ctx, file, func(int) ([]int, error) { return []int{1}, nil })
	if err != nil {
		return nil, err
	}
	return read.Pages[0].Images, nil
}

// cropped prepares the part of a picture that the document shows. The file keeps
// the rest, often without its author's knowing.
func (c *Composer) cropped(file []byte, pixels int, crop Margins) ([][]byte, error) {
	const bytesPerPixel = 8
	release, err := picture.Reserve(c.ctx, int64(pixels)*bytesPerPixel)
	if err != nil {
		return nil, err
	}
	defer release()
	m, format, err := image.Decode(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	width := float64(m.Bounds().Dx())
	height := float64(m.Bounds().Dy())
	shown := image.Rect(int(crop.Left*width), int(crop.Top*height), int((1-crop.Right)*width), int((1-crop.Bottom)*height)).Intersect(m.Bounds())
	whole, ok := m.(interface {
		SubImage(image.Rectangle) image.Image
	})
	if !ok || shown.Empty() {
		return nil, content.ErrDamaged
	}
	return picture.PrepareImage(c.ctx, whole.SubImage(shown), format == "jpeg")
}
