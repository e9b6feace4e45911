package pdf_test

import (
	"bytes"
	"fmt"
	"image"
	"slices"
	"strings"
	"testing"

	"github.com/codex-terra/terra/document/internal/pdf"
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

func decode(t *testing.T, file []byte) image.Image {
	m, _, err := image.Decode(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// prose is a page's worth of text.
var prose = sample.Lines(slices.Repeat([]string{"The quick brown fox jumps over the lazy dog, and does so again for 1,234.50 a time."}, 50)...)

func TestAPageIsDrawnUnlessItsTextIsAll(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		file []byte
		want string
	}{
		"text":             {tricky(amount), "[]"},
		"on white":         {onePage("1 g 0 0 595 842 re f 0 g " + amount), "[]"},
		"a link":           {tricky(amount, "<< /Subtype /Link /Rect [45 695 145 709] >>"), "[]"},
		"a dot":            {tricky("300 300 2 2 re f"), "[1]"},
		"a gradient":       {tricky("/Pattern cs /Dark scn 300 300 9 9 re f"), "[1]"},
		"an outlined box":  {tricky("1 g 300 300 9 9 re B"), "[1]"},
		"a stamp":          {tricky(amount, "<< /Subtype /Stamp /Name /Void /Rect [0 0 99 99] >>"), "[1]"},
		"a stamp of text":  {tricky("0.7 0.7 -0.7 0.7 300 0 cm " + at(200, 200, "VOID")), "[1]"},
		"typed over":       {tricky(amount + at(51, 700, "XXXXXX")), "[1]"},
		"an amount in red": {tricky("1 0 0 rg " + amount), "[1]"},
	} {
		testenv.Equal(t, name, drawn(read(t, c.file, pdf.Options{})), c.want)
	}
}

func TestWhatEveryPageRepeatsCountsAsNothing(t *testing.T) {
	t.Parallel()
	const rule, logo, strike, tick = "50 60 m 545 60 l S ", "500 790 30 30 re f ", "45 703 m 545 703 l S ", "300 400 9 9 re f "
	for name, c := range map[string]struct {
		pages []string
		want  string
	}{
		"a rule":                     {[]string{rule, rule}, "[]"},
		"a logo is shown once":       {[]string{logo + rule, logo + rule}, "[1]"},
		"on a page drawn anyway":     {[]string{logo, tick + logo, logo}, "[2]"},
		"after a title page":         {[]string{"", rule, rule, rule, rule}, "[]"},
		"not on every page":          {[]string{rule, "", rule}, "[1 3]"},
		"a rule through the text":    {[]string{strike, strike}, "[1 2]"},
		"a mark in the page's midst": {[]string{tick, tick}, "[1 2]"},
	} {
		var p sample.PDF
		for _, graphics := range c.pages {
			p.Page(amount + graphics)
		}
		testenv.Equal(t, name, drawn(read(t, p.Bytes(), pdf.Options{})), c.want)
	}
}

func TestTheCallerChoosesThePictures(t *testing.T) {
	t.Parallel()
	const strip = "/MediaBox [0 0 595 42]" // is quick to draw
	var p sample.PDF
	p.Page(at(9, 9, "text"), strip)
	p.Page(at(9, 9, "text")+"99 15 9 9 re f", strip)
	p.Page(p.Image(sample.Quarters(60, 84), 1), "/MediaBox [0 400 595 442] /Rotate 90")
	file := p.Page("", strip).Bytes()
	const partial = "page 2: images, drawings or marks are left out; pictures of all pages would show them"
	for pictures, want := range map[pdf.Pictures]string{
		pdf.Auto:     "[2 3] [page 4: blank]",
		pdf.Scans:    "[3] [page 4: blank " + partial + "]",
		pdf.AllPages: "[1 2 3] [page 4: blank]",
		pdf.NoPages:  "[] [page 4: blank page 3: no usable text, and pictures are turned off " + partial + "]",
	} {
		got := read(t, file, pdf.Options{Pictures: pictures})
		testenv.Equal(t, "pages and warnings", fmt.Sprint(drawn(got), " ", got.Warnings), want)
	}
	testenv.Equal(t, "the scan", sample.Describe(read(t, file, pdf.Options{}).Pages[2].Images[0]), "jpeg 145x2048 BRKG")

	broken := read(t, bytes.ReplaceAll(file, []byte{0xff, 0xc4}, []byte{0xff, 0xc7}), pdf.Options{})
	testenv.Equal(t, "a scan that does not decode", fmt.Sprint(drawn(broken), broken.Warnings[1]),
		"[2]page 3: the picture is blank, so what is on the page may be damaged")
}

func TestALargePageIsCutAndNotShrunk(t *testing.T) {
	t.Parallel()
	sizes := func(file []byte) string {
		got := read(t, file, pdf.Options{})
		var all []string
		for _, tile := range got.Pages[0].Images {
			all = append(all, decode(t, tile).Bounds().Size().String())
		}
		return strings.Join(append(all, got.Warnings...), " ")
	}
	testenv.Equal(t, "a long receipt", sizes(onePage("9 9 9 9 re f", "/MediaBox [0 0 72 1200]")), "(300,1752) (300,1752) (300,1752)")
	testenv.Equal(t, "a wide sheet", sizes(onePage(at(9, 9, "small")+"99 9 9 9 re f", "/MediaBox [0 0 2400 40]")), "(1864,60) (1864,60)")
	if got := sizes(onePage("1 0 1 9 re f", "/MediaBox [0 0 3 14400]")); !strings.HasSuffix(got, "too large for its pictures to show small print") {
		t.Errorf("an endless ribbon: %s", got)
	}
}
