package document

import (
	"bytes"
	"context"
	"errors"
	"image"
	"math"
	"strings"
	"unicode"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"

	"github.com/codex-terra/terra/internal/picture"
)

// What tells a scan from a page of text.
const (
	fewCharacters = 200  // a scanner's stamp or a fax header has fewer
	garbledShare  = 0.1  // of the characters
	imageShare    = 0.1  // of the page; a logo covers less
	manySegments  = 2000 // letters drawn as outlines have more, a table's rules fewer
	maxObjects    = 20_000
)

// page is a page of an open file. The engine keeps the latest one loaded.
type page struct {
	engine pdfium.Pdfium
	ref    requests.Page
}

func (f pdf) page(number int) page {
	return page{f.engine, requests.Page{ByIndex: &requests.PageByIndex{Document: f.handle, Index: number - 1}}}
}

// A survey is a page's text, and how much else is on it.
type survey struct {
	printed  string // the page's own text
	text     string // that, and what people typed onto it
	objects  int
	segments int     // of paths
	covered  float64 // the share of the page under images
	marked   bool    // it has a stamp, a signature, ink or the like
}

func (s survey) blank() bool     { return s.text == "" && s.objects == 0 && !s.marked }
func (s survey) hasImages() bool { return s.covered >= imageShare }

func (s survey) hasGraphics() bool {
	return s.hasImages() || s.segments >= manySegments || s.objects > maxObjects
}

// usable reports whether the text can stand for the page. Notes on a scan cannot.
func (s survey) usable() bool {
	var good, garbled float64
	for _, r := range s.printed {
		switch {
		case unicode.IsSpace(r):
		case r == unicode.ReplacementChar || unicode.In(r, unicode.Cc, unicode.Co): // from a font with no map to Unicode
			garbled++
		default:
			good++
		}
	}
	return good > 0 && garbled <= garbledShare*(good+garbled) && (good >= fewCharacters || !s.hasGraphics())
}

func (p page) survey() (s survey, err error) {
	size, err := p.engine.GetPageSize(&requests.GetPageSize{Page: p.ref})
	if err != nil {
		return s, err
	}
	count, err := p.engine.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: p.ref})
	if err != nil {
		return s, err
	}
	for i := 0; i < count.Count && s.objects <= maxObjects; i++ {
		object, err := p.engine.FPDFPage_GetObject(&requests.FPDFPage_GetObject{Page: p.ref, Index: i})
		if err == nil {
			err = p.measure(&s, object.PageObject, 1/(size.Width*size.Height))
		}
		if err != nil {
			return s, err
		}
	}
	if s.printed, err = p.text(); err != nil {
		return s, err
	}
	notes, marked, err := p.annotations()
	s.text, s.marked = strings.TrimSpace(newlines.Replace(s.printed+"\n"+notes)), marked
	return s, err
}

// measure adds an object to s. unit is the share of the page that a square of
// side 1 covers where the object is placed.
func (p page) measure(s *survey, object references.FPDF_PAGEOBJECT, unit float64) error {
	s.objects++
	kind, err := p.engine.FPDFPageObj_GetType(&requests.FPDFPageObj_GetType{PageObject: object})
	if err != nil {
		return err
	}
	if kind.Type == enums.FPDF_PAGEOBJ_PATH {
		path, err := p.engine.FPDFPath_CountSegments(&requests.FPDFPath_CountSegments{PageObject: object})
		if err == nil {
			s.segments += path.Count
		}
		return err
	}
	if kind.Type != enums.FPDF_PAGEOBJ_IMAGE && kind.Type != enums.FPDF_PAGEOBJ_FORM {
		return nil
	}
	placed, err := p.engine.FPDFPageObj_GetMatrix(&requests.FPDFPageObj_GetMatrix{PageObject: object})
	if err != nil {
		return err
	}
	m := placed.Matrix
	unit *= math.Abs(float64(m.A*m.D - m.B*m.C))
	if kind.Type == enums.FPDF_PAGEOBJ_IMAGE {
		s.covered += unit
		return nil
	}
	count, err := p.engine.FPDFFormObj_CountObjects(&requests.FPDFFormObj_CountObjects{PageObject: object})
	if err != nil {
		return err
	}
	for i := 0; i < count.Count && s.objects <= maxObjects; i++ {
		part, err := p.engine.FPDFFormObj_GetObject(&requests.FPDFFormObj_GetObject{PageObject: object, Index: uint64(i)})
		if err == nil {
			err = p.measure(s, part.PageObject, unit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// PDFium puts a mark in place of a hyphen at the end of a line. That hyphen may
// belong to an account number.
var hyphens = strings.NewReplacer("\ufffe", "-\n")

// text takes a page's text in one call. GetPageText makes one for each character.
func (p page) text() (string, error) {
	loaded, err := p.engine.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: p.ref})
	if err != nil {
		return "", err
	}
	defer func() { _, _ = p.engine.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: loaded.TextPage}) }()
	count, err := p.engine.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: loaded.TextPage})
	if err != nil || count.Count == 0 {
		return "", err
	}
	got, err := p.engine.FPDFText_GetText(&requests.FPDFText_GetText{TextPage: loaded.TextPage, Count: count.Count})
	if err != nil {
		return "", err
	}
	return hyphens.Replace(got.Text), nil
}

// draw returns a picture of the page, as large as the model uses. PDFium skips
// what it cannot decode and reports nothing, so a blank picture is the only sign.
func (p page) draw(ctx context.Context, photo bool) (file []byte, blank bool, err error) {
	points, err := p.engine.GetPageSize(&requests.GetPageSize{Page: p.ref})
	if err != nil {
		return nil, false, err
	}
	if area := points.Width * points.Height; !(area > 0) || math.IsInf(area, 0) {
		return nil, false, errors.New("it has no size")
	}
	size := picture.Largest(points.Width, points.Height)
	drawn, err := p.engine.RenderPageInPixels(&requests.RenderPageInPixels{
		Page: p.ref, Width: size.X, Height: size.Y, RenderFlags: enums.FPDF_RENDER_FLAG_ANNOT, RenderForm: true,
	})
	if err != nil {
		return nil, false, err
	}
	defer drawn.Cleanup()
	// PDFium's colours are not multiplied by their alpha, whatever the type says.
	m := (*image.NRGBA)(drawn.Result.RenderedImage.(*image.RGBA))
	encoded, err := picture.Encode(ctx, m, photo)
	return encoded.Data, bytes.Equal(m.Pix[4:], m.Pix[:len(m.Pix)-4]), err
}
