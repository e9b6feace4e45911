package review

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"slices"

	"golang.org/x/image/draw"

	"github.com/codex-terra/terra/document"
)

// A picture is an image within the page. A thousand of them must fit one file.
type picture struct {
	URL    string `json:"url"` // a data URL
	Width  int    `json:"width"`
	Height int    `json:"height"`
}

const (
	smallBytes = 40 << 10 // a file of this size goes as it is
	maxWidth   = 1400     // in pixels: small print on A4 can still be read
	quality    = 65       // of a JPEG file
	levels     = 8        // of each primary colour, in a PNG file
)

// sortImages divides the images that the model got into those of each page, which are
// several if it was cut into strips, and those that stand within a text.
func sortImages(doc document.Document) (ofPages [][][]byte, embedded [][]byte) {
	ofPages = make([][][]byte, len(doc.Pages))
	rest := doc.Images
	for i, page := range doc.Pages {
		first := slices.IndexFunc(rest, func(file []byte) bool { return bytes.Equal(file, page.Image) })
		if first < 0 {
			continue
		}
		isAnotherPage := func(file []byte) bool {
			return slices.ContainsFunc(doc.Pages[i+1:], func(next document.Page) bool { return bytes.Equal(file, next.Image) })
		}
		end := first + 1
		for end < len(rest) && !isAnotherPage(rest[end]) && shareASide(page.Image, rest[end]) {
			end++
		}
		embedded = append(embedded, rest[:first]...)
		ofPages[i] = rest[first:end]
		rest = rest[end:]
	}
	return ofPages, append(embedded, rest...)
}

// shareASide reports whether two images can be strips of one.
func shareASide(a, b []byte) bool {
	x, _, _ := image.DecodeConfig(bytes.NewReader(a)) // newPicture reports a damaged one
	y, _, _ := image.DecodeConfig(bytes.NewReader(b))
	return x.Width == y.Width || x.Height == y.Height
}

func newPictures(files [][]byte) ([]picture, error) {
	pictures := make([]picture, len(files))
	for i, file := range files {
		var err error
		if pictures[i], err = newPicture(file); err != nil {
			return nil, err
		}
	}
	return pictures, nil
}

func newPicture(file []byte) (picture, error) {
	if len(file) > smallBytes {
		smaller, err := shrink(file)
		if err != nil {
			return picture{}, err
		}
		if len(smaller) < len(file) {
			file = smaller
		}
	}
	size, format, err := image.DecodeConfig(bytes.NewReader(file))
	if err != nil {
		return picture{}, err
	}
	url := "data:image/" + format + ";base64," + base64.StdEncoding.EncodeToString(file)
	return picture{URL: url, Width: size.Width, Height: size.Height}, nil
}

// shrink returns a printed page as a PNG file of few colours, and a scan or a photo as
// a JPEG file.
func shrink(file []byte) ([]byte, error) {
	decoded, _, err := image.Decode(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	pixels := narrowed(decoded)
	var out bytes.Buffer
	if printed, ok := withFewColours(pixels); ok {
		err = png.Encode(&out, printed)
	} else {
		err = jpeg.Encode(&out, pixels, &jpeg.Options{Quality: quality})
	}
	return out.Bytes(), err
}

// narrowed returns the pixels of an image, at most maxWidth across.
func narrowed(source image.Image) *image.RGBA {
	from := source.Bounds()
	width := min(from.Dx(), maxWidth)
	pixels := image.NewRGBA(image.Rect(0, 0, width, max(1, from.Dy()*width/from.Dx())))
	if width == from.Dx() {
		draw.Draw(pixels, pixels.Bounds(), source, from.Min, draw.Src)
	} else {
		draw.BiLinear.Scale(pixels, pixels.Bounds(), source, from, draw.Src, nil)
	}
	return pixels
}

// withFewColours rounds the colours of a page that is mostly pure white, which a scan's
// or a photo's paper is not. It fails for any other page, and if too many colours are left.
func withFewColours(pixels *image.RGBA) (*image.Paletted, bool) {
	const maxColours = 256
	level := func(value uint8) int { return (int(value)*(levels-1) + 127) / 255 }
	value := func(level int) uint8 { return uint8(level * 255 / (levels - 1)) }

	out := image.NewPaletted(pixels.Bounds(), nil)
	var positions [levels][levels][levels]int // in the palette, from 1
	white := 0
	for i := range out.Pix {
		pixel := pixels.Pix[4*i:]
		if pixel[0]&pixel[1]&pixel[2] == 255 {
			white++
		}
		red := level(pixel[0])
		green := level(pixel[1])
		blue := level(pixel[2])
		position := &positions[red][green][blue]
		if *position == 0 {
			if len(out.Palette) == maxColours {
				return nil, false
			}
			out.Palette = append(out.Palette, color.RGBA{R: value(red), G: value(green), B: value(blue), A: 255})
			*position = len(out.Palette)
		}
		out.Pix[i] = uint8(*position - 1)
	}
	return out, 2*white > len(out.Pix)
}
