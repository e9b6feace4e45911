package document

import (
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/codex-terra/terra/document/internal/content"
)

// Place is where some text of a [Document] stands.
type Place struct {
	// File is empty for the file itself. For an attachment it is the name, after
	// the names of the attachments around it, as in "forwarded.eml/invoice.pdf".
	// No two attachments have the same File.
	File string

	Page int // from 1, within File

	// Start and End are the byte offsets of the text in that page's Text.
	Start, End int

	// Boxes surround the text, one for each line. Only a PDF has them.
	Boxes []Box
}

// Box is a rectangle in fractions of the upright page, from its top left corner.
type Box struct{ Left, Top, Right, Bottom float64 }

// Locate returns the places of d.Input[start:end], one for each page that the text
// touches. Headings have no place.
func (d Document) Locate(start, end int) []Place {
	if start >= end {
		return nil
	}
	l := d.arranged()
	first := sort.Search(len(l.excerpts), func(i int) bool {
		e := l.excerpts[i]
		return e.at+e.end-e.start > start
	})
	var places []Place
	lastPage := -1
	for _, e := range l.excerpts[first:] {
		if e.at >= end {
			break
		}
		page := l.pages[e.page]
		shift := e.start - e.at
		from := max(e.start, start+shift)
		if e.page != lastPage {
			places = append(places, Place{File: page.file, Page: page.Number, Start: from})
			lastPage = e.page
		}
		place := &places[len(places)-1]
		place.End = min(e.end, end+shift)
		place.Boxes = append(place.Boxes, boxes(page.Page, from, place.End)...)
	}
	return places
}

// boxes returns a box around the words of each line of page.Text[start:end].
func boxes(page content.Page, start, end int) []Box {
	var out []Box
	first := sort.Search(len(page.Words), func(i int) bool { return page.Words[i].End > start })
	previous := 0
	for _, word := range page.Words[first:] {
		if word.Start >= end {
			break
		}
		box := Box{float64(word.Box.Left), float64(word.Box.Top), float64(word.Box.Right), float64(word.Box.Bottom)}
		if len(out) == 0 || strings.Contains(page.Text[previous:word.Start], "\n") {
			out = append(out, box)
		}
		line := &out[len(out)-1]
		*line = Box{min(line.Left, box.Left), min(line.Top, box.Top), max(line.Right, box.Right), max(line.Bottom, box.Bottom)}
		previous = word.Start
	}
	return out
}

// fewCharacters is more than a scanner's stamp or a fax header has.
const fewCharacters = 200

// HasUnreadImages reports whether the model gets an image that Input does not
// spell out: a photo, a page with next to no text, or a picture within the text.
// A value that is not in Input may then come from an image.
func (d Document) HasUnreadImages() bool {
	return slices.ContainsFunc(d.arranged().pages, func(page filePage) bool {
		if len(page.Images) == 0 {
			return len(page.Figures) > 0
		}
		return page.kind != PDF || utf8.RuneCountInString(strings.Join(strings.Fields(page.Text), "")) < fewCharacters
	})
}
