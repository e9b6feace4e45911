// Package pdf reads PDF files with PDFium, which runs in WebAssembly.
//
// Each page is surveyed: its objects are listed, the glyphs that no reader sees are
// left out, and package layout makes text of the others. If the page has anything
// to see beyond that text, it is drawn too.
package pdf

import (
	"context"
	"fmt"
	"image"

	"github.com/codex-terra/terra/document/internal/content"
	"github.com/codex-terra/terra/internal/picture"
)

// Pictures says which pages get a picture.
type Pictures int

// The choices.
const (
	Auto  Pictures = iota // all but those whose text is known to be all there is to see
	Scans                 // those with no usable text
	AllPages
	NoPages
)

// Options say how to read a file.
type Options struct {
	Password string
	Pictures Pictures

	// Choose returns the rising numbers of the pages to read, of so many. Nil reads all.
	Choose func(count int) ([]int, error)
}

// Read returns the chosen pages of a PDF, and its attachments. Pages that give
// the model nothing have no Text and no Images.
func (e *Engine) Read(ctx context.Context, data []byte, options Options) (content.File, error) {
	var out content.File
	err := e.open(ctx, data, options.Password, func(f *file) error {
		count := int(f.call("FPDF_GetPageCount", f.document))
		if f.err != nil {
			return f.failed("the PDF")
		}
		numbers, err := options.pages(count)
		if err != nil {
			return err
		}
		r := reading{file: f, pictures: options.Pictures, warned: map[warning][]int{}, census: newCensus()}
		out, err = r.read(ctx, numbers)
		out.PageCount = count
		return err
	})
	if err != nil {
		return content.File{}, err
	}
	return out, nil
}

func (o Options) pages(count int) ([]int, error) {
	if count <= 0 {
		return nil, fmt.Errorf("%w: the PDF has no pages", content.ErrEmpty)
	}
	if o.Choose != nil {
		return o.Choose(count)
	}
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = i + 1
	}
	return numbers, nil
}

// Render returns one picture of a whole page, as a PNG or JPEG file. The boxes
// of the page's words are fractions of it.
func (e *Engine) Render(ctx context.Context, data []byte, password string, number int) ([]byte, error) {
	var out picture.Picture
	err := e.open(ctx, data, password, func(f *file) error {
		if count := int(f.call("FPDF_GetPageCount", f.document)); f.err == nil && (number < 1 || number > count) {
			return fmt.Errorf("%w: there is no page %d; the last is %d", content.ErrPages, number, count)
		}
		return f.withPage(number, func(p *page) (err error) {
			p.loadFormIfAny()
			photo := p.imageShare(p.objects().graphics) >= photoShare
			size := picture.Largest(p.area.Width(), p.area.Height())
			out, err = picture.Encode(ctx, p.draw(size, image.Rectangle{Max: size}, true), photo)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return out.Data, nil
}
