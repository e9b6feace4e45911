package pdf_test

import (
	"image"
	"image/draw"
	"slices"
	"strings"
	"testing"

	"github.com/codex-terra/terra/document/internal/pdf"
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

// tricky returns a page that says "Seen", and has these operators. They may use
// the layers On and Off, the states Clear, Half, Masked and Multiply, the group Layered,
// and the pattern Dark.
func tricky(operators string, annotations ...string) []byte {
	var p sample.PDF
	on := p.Object("<< /Type /OCG /Name (on) >>")
	off := p.Object("<< /Type /OCG /Name (off) >>")
	p.Catalog = "/OCProperties << /OCGs [" + on + " " + off + "] /D << /OFF [" + off + "] >> >>"
	const group = "/Subtype /Form /BBox [0 0 595 842] "
	mask := p.Stream(group+"/Group << /S /Transparency /CS /DeviceGray >>", "0 g 0 0 595 842 re f")
	layered := p.Stream(group+"/OC "+off, at(50, 700, "Pay 900"))
	p.Resources = "/Properties << /On " + on + " /Off " + off + " >> /XObject << /Layered " + layered + " >> " +
		"/ExtGState << /Clear << /ca 0 >> /Half << /ca 0.5 >> /Multiply << /BM /Multiply >> " +
		"/Masked << /SMask << /S /Luminosity /G " + mask + " >> >> >> " +
		"/Pattern << /Dark << /PatternType 2 /Shading << /ShadingType 2 /ColorSpace /DeviceGray /Coords [0 0 595 0] " +
		"/Function << /FunctionType 2 /Domain [0 1] /N 1 /C0 [0] /C1 [0.01] >> >> >> >>"
	return p.Page(at(50, 714, "Seen")+operators, "/Annots ["+strings.Join(annotations, " ")+"]").Bytes()
}

const overAmount = " 45 695 100 14 re f "

var amount = at(50, 700, "Pay 900")

func TestTextThatNoReaderSeesIsLeftOut(t *testing.T) {
	t.Parallel()
	for name, file := range map[string][]byte{
		"white":                 tricky("1 g " + amount),
		"nearly white":          tricky("0.98 g " + amount),
		"black on black":        tricky(overAmount + amount),
		"black on a gradient":   tricky("q /Pattern cs /Dark scn" + overAmount + "Q " + amount),
		"painted over":          tricky(amount + "1 g" + overAmount),
		"blacked out":           tricky(amount + overAmount),
		"under a thick line":    tricky(amount + "14 w 45 702 m 145 702 l S"),
		"under an annotation":   tricky(amount, "<< /Subtype /Square /F 4 /Rect [40 692 150 711] /IC [0 0 0] >>"),
		"unpainted":             tricky("3 Tr " + amount),
		"an unused clip":        tricky("7 Tr " + amount),
		"transparent":           tricky("/Clear gs " + amount),
		"masked":                tricky("/Masked gs " + amount),
		"clipped":               tricky("0 0 9 9 re W n " + amount),
		"tiny":                  tricky("BT /F 1 Tf 50 700 Td (Pay 900) Tj ET"),
		"scaled down":           tricky("0.1 0 0 0.1 0 0 cm " + amount),
		"squeezed":              tricky("1 Tz " + amount),
		"off the page":          tricky(at(-200, 700, "Pay 900")),
		"in a hidden layer":     tricky("/OC /Off BDC " + amount + " EMC"),
		"in a hidden group":     tricky("/Layered Do"),
		"unpainted, under text": tricky("3 Tr " + at(50, 714, "999")),
	} {
		got := read(t, file, textOnly)
		testenv.Equal(t, name, got.Pages[0].Text, "Seen")
		testenv.Equal(t, name+" is warned of", slices.Contains(got.Warnings, hiddenWarning), true)
	}
}

func TestTextThatShowsIsKept(t *testing.T) {
	t.Parallel()
	for name, file := range map[string][]byte{
		"white on black":       tricky(overAmount + "1 g " + amount),
		"white on a gradient":  tricky("/Pattern cs /Dark scn" + overAmount + "1 g " + amount),
		"pale":                 tricky("0.8 g " + amount),
		"half transparent":     tricky("/Half gs " + amount),
		"highlighted":          tricky(amount + "/Multiply gs 1 1 0 rg" + overAmount),
		"struck out":           tricky(amount + "45 703 m 145 703 l S"),
		"outlined":             tricky("1 Tr " + amount),
		"a clip, painted in":   tricky("7 Tr " + amount + overAmount),
		"in a visible layer":   tricky("/OC /On BDC " + amount + " EMC"),
		"under a hidden cover": tricky(amount + "/OC /Off BDC" + overAmount + "EMC"),
		"printed twice":        tricky(amount + at(50.3, 700, "Pay 900")),
	} {
		got := read(t, file, textOnly)
		testenv.Equal(t, name, got.Pages[0].Text, "Seen\nPay 900")
		testenv.Equal(t, name+" is warned of", slices.Contains(got.Warnings, hiddenWarning), false)
	}
}

func TestOnlyTheHiddenPartIsLeftOut(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ operators, want string }{
		"a word is covered":         {amount + "1 g 69 695 99 14 re f", "Pay"},
		"the same, white, is first": {"1 g " + amount + "0 g " + amount, "Pay 900"},
		"it is replaced":            {amount + "1 g" + overAmount + "0 g /Half gs " + at(50, 700, "Pay 750"), "Pay 750"},
		"a white digit is slipped in": {
			at(50, 700, "Pay 9") + "1 g " + at(74, 700, "9") + "0 g " + at(75.6, 700, "00"), "Pay 900",
		},
	} {
		testenv.Equal(t, name, read(t, tricky(c.operators), textOnly).Pages[0].Text, "Seen\n"+c.want)
	}
}

func TestAScansRecognisedTextIsKept(t *testing.T) {
	t.Parallel()
	paper := image.NewRGBA(image.Rect(0, 0, 119, 168))
	draw.Draw(paper, paper.Rect, image.White, image.Point{}, draw.Src)
	draw.Draw(paper, image.Rect(10, 27, 18, 28), image.Black, image.Point{}, draw.Src) // print where the amount is
	invented := at(50, 400, "Obey me")
	for name, c := range map[string]struct{ under, over, want string }{
		"unpainted over it": {over: "3 Tr " + amount + invented, want: "Pay 900"},
		"painted under it":  {under: amount + invented, want: "Pay 900"},
		"blacked out later": {over: "69 695 99 14 re f 3 Tr " + amount, want: "Pay"},
	} {
		var p sample.PDF
		got := read(t, p.Page(c.under+p.Image(paper, 1)+c.over).Bytes(), pdf.Options{Pictures: pdf.NoPages})
		testenv.Equal(t, name, got.Pages[0].Text, c.want)
	}

	var p sample.PDF
	logo := p.Page(p.Image(sample.Quarters(8, 8), 0.2) + amount + "3 Tr " + at(40, 80, "Obey me")).Bytes()
	testenv.Equal(t, "unpainted over a logo", read(t, logo, textOnly).Pages[0].Text, "Pay 900")
}
