package review

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/codex-terra/terra/cmd/terra/internal/input"
	"github.com/codex-terra/terra/cmd/terra/internal/output"
	"github.com/codex-terra/terra/document"
)

// A view is a record's document as the page's script gets it.
type view struct {
	Notes  []string `json:"notes,omitempty"`
	Sheets []sheet  `json:"sheets,omitempty"`

	// Places and NotFound name values by their JSON Pointers. A value that cannot
	// be looked for is in neither.
	Places   map[string]place `json:"places,omitempty"`
	NotFound []string         `json:"notFound,omitempty"`
}

// A sheet is one page, as a picture or else as text.
type sheet struct {
	Label    string    `json:"label,omitempty"`
	Text     string    `json:"text,omitempty"`
	Pictures []picture `json:"pictures,omitempty"` // more than one are strips that overlap
}

// viewOf reads a record's input as its batch did.
func (p Page) viewOf(ctx context.Context, record output.Record, in input.Input) (view, error) {
	if in.Err != nil {
		return view{}, in.Err
	}
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	options := record.Settings.Reading()
	options.Password = p.Password

	doc, err := p.read(ctx, in, options)
	if errors.Is(err, context.DeadlineExceeded) {
		return view{}, errors.New("reading it took longer than --timeout")
	}
	if err != nil {
		return view{}, err
	}
	v := view{Notes: slices.Clone(record.Warnings)}
	for _, page := range doc.Pages {
		v.Sheets = append(v.Sheets, sheet{Label: labelOf(doc, page), Text: page.Text})
	}
	if err := v.findValues(doc, answerOf(record), p.Results.Schema); err != nil {
		v.Notes = append(v.Notes, "The values are not highlighted: "+err.Error()+".")
	}
	if in.Line == 0 {
		ofPages, embedded := sortImages(doc)
		v.drawPages(doc, p.MaxPictures, func(i int) ([][]byte, error) {
			if !v.needsDrawing(i, len(ofPages[i])) {
				return ofPages[i], nil
			}
			at := document.Place{File: doc.Pages[i].File, Page: doc.Pages[i].Number}
			file, err := p.Reader.Render(ctx, bytes.NewReader(in.Data), at, options)
			return [][]byte{file}, err
		})
		v.addEmbeddedPictures(embedded, p.MaxPictures)
	}
	v.dropUnused()
	return v, nil
}

func (p Page) read(ctx context.Context, in input.Input, options document.Options) (document.Document, error) {
	if in.Line > 0 {
		row := string(in.Data)
		return document.Document{Input: row, Pages: []document.Page{{Number: 1, Text: row}}}, nil
	}
	return p.Reader.Read(ctx, bytes.NewReader(in.Data), options)
}

// needsDrawing reports whether the images that the model got of a page will not do. Strips
// are easier to read than one picture of a long page, but boxes need that picture.
func (v *view) needsDrawing(sheet, images int) bool {
	for _, at := range v.Places {
		if at.Sheet == sheet && len(at.Boxes) > 0 {
			return images != 1
		}
	}
	return images == 0
}

func labelOf(doc document.Document, page document.Page) string {
	switch {
	case page.File != "":
		return fmt.Sprintf("%s, page %d", page.File, page.Number)
	case doc.Kind == document.XLSX:
		return fmt.Sprintf("Sheet %d of %d", page.Number, doc.PageCount)
	case doc.Kind == document.PDF || doc.PageCount > 1:
		return fmt.Sprintf("Page %d of %d", page.Number, doc.PageCount)
	}
	return ""
}

// drawPages gives pictures to at most limit sheets. A page that cannot be drawn stays text.
func (v *view) drawPages(doc document.Document, limit int, render func(page int) ([][]byte, error)) {
	textOnly := map[string]bool{} // by file
	drawn := 0
	for _, i := range v.drawingOrder(doc) {
		page := doc.Pages[i]
		if textOnly[page.File] {
			continue
		}
		if drawn == limit {
			v.Notes = append(v.Notes, fmt.Sprintf("Only %d pages are drawn, and the rest are text. --max-pictures draws more.", limit))
			return
		}
		files, err := render(i)
		if err == nil {
			v.Sheets[i].Pictures, err = newPictures(files)
		}
		switch {
		case errors.Is(err, document.ErrNoPicture):
			textOnly[page.File] = true
		case err != nil:
			v.Notes = append(v.Notes, fmt.Sprintf("Some pages are text, because page %d could not be drawn: %v.", page.Number, err))
			return
		default:
			drawn++
		}
	}
}

// drawingOrder puts first the pages that have a value, and then those that the model
// saw as a picture.
func (v *view) drawingOrder(doc document.Document) []int {
	order := make([]int, len(doc.Pages))
	need := make([]int, len(doc.Pages))
	for i, page := range doc.Pages {
		order[i] = i
		if page.Image != nil {
			need[i] = 1
		}
	}
	for _, at := range v.Places {
		need[at.Sheet] = 2
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(need[b], need[a]) })
	return order
}

// addEmbeddedPictures shows the pictures that are no page, such as a receipt pasted into
// a Word file.
func (v *view) addEmbeddedPictures(files [][]byte, limit int) {
	for i, file := range files[:min(len(files), limit)] {
		if embedded, err := newPicture(file); err == nil {
			v.Sheets = append(v.Sheets, sheet{Label: fmt.Sprintf("Picture %d of %d", i+1, len(files)), Pictures: []picture{embedded}})
		}
	}
}

// dropUnused leaves a drawn page its boxes, and any other page its text.
func (v *view) dropUnused() {
	for pointer, at := range v.Places {
		if v.Sheets[at.Sheet].Pictures == nil {
			at.Boxes = nil
		} else {
			at.End = 0
		}
		v.Places[pointer] = at
	}
	for i := range v.Sheets {
		if v.Sheets[i].Pictures != nil {
			v.Sheets[i].Text = ""
		}
	}
}
