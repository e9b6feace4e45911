//go:build ignore

// Generate writes the sample invoice as a PDF, and as a photo that lies on its side.
package main

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/jpeg"
	"log"
	"os"

	"golang.org/x/image/draw"
	"golang.org/x/image/math/f64"

	"github.com/codex-terra/terra/document"
	"github.com/codex-terra/terra/internal/sample"
)

func main() {
	if err := generate(); err != nil {
		log.Fatal(err)
	}
}

func generate() error {
	pdf := new(sample.PDF).Page(sample.Lines(
		"Example Print Shop", "", "Invoice 2026-0417", "Issued 2 March 2026, due 1 April 2026", "",
		`Posters, 40 copies: 186.00 \200`, `Delivery: 12.50 \200`, `VAT at 20%: 39.70 \200`, "", `Total: 238.20 \200`,
	), "/MediaBox [20 640 300 842]").Bytes()

	reader := document.NewReader()
	defer reader.Close()
	doc, err := reader.Read(context.Background(), bytes.NewReader(pdf), document.Options{Pictures: document.AllPages})
	if err != nil {
		return err
	}
	page, _, err := image.Decode(bytes.NewReader(doc.Images[0]))
	if err != nil {
		return err
	}
	var photo bytes.Buffer
	err = jpeg.Encode(&photo, onItsSide(page, 560), nil)
	return errors.Join(err,
		os.WriteFile("samples/invoice.pdf", pdf, 0o644),
		os.WriteFile("samples/photo.jpg", sample.Oriented(photo.Bytes(), 6), 0o644))
}

// onItsSide scales a page to this width, and turns it to the left.
func onItsSide(page image.Image, width int) image.Image {
	scale := float64(width) / float64(page.Bounds().Dx())
	turned := image.NewRGBA(image.Rect(0, 0, int(scale*float64(page.Bounds().Dy())), width))
	draw.CatmullRom.Transform(turned, f64.Aff3{0, scale, 0, -scale, 0, float64(width)}, page, page.Bounds(), draw.Src, nil)
	return turned
}
