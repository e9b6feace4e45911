package pdf

import (
	"context"
	"fmt"
	"slices"

	"github.com/codex-terra/terra/document/internal/content"
	"github.com/codex-terra/terra/document/internal/pdf/layout"
)

// The most that is read of one page.
const (
	maxPageCharacters = 500_000 // printed; and as many bytes in its notes and fields
	maxPageFields     = 5000
)

// A warning is said once, of all the pages that it concerns.
type warning string

const (
	warnBlank      warning = "blank"
	warnHidden     warning = "text that no reader can see is left out"
	warnUnmapped   warning = "some text is left out, because its font does not say which letters it has"
	warnUndrawn    warning = "the picture is blank, so what is on the page may be damaged"
	warnUndrawable warning = "the picture lacks some of the text, because its font is not in the file"
	warnShrunk     warning = "too large for its pictures to show small print"
	warnUnread     warning = "no usable text, and pictures are turned off"
	warnPartial    warning = "images, drawings or marks are left out; pictures of all pages would show them"
)

var warningOrder = []warning{warnBlank, warnHidden, warnUnmapped, warnUndrawn, warnUndrawable, warnShrunk, warnUnread, warnPartial}

// A reading collects the pages of a file, and decides which of them are drawn.
type reading struct {
	*file
	pictures Pictures

	pages  []content.Page
	warned map[warning][]int
	census census

	// undecided are the pages that have nothing to see but their text and ornaments.
	// Only the whole file tells whether those are repeated.
	undecided []undecided
}

type undecided struct {
	index  int // in pages
	survey survey
}

func (r *reading) read(ctx context.Context, numbers []int) (content.File, error) {
	r.readAttachments()
	for i, number := range numbers {
		if i > 0 && numbers[i-1] != number-1 {
			r.headings = layout.Headings{}
		}
		err := r.withPage(number, func(p *page) error { return r.add(ctx, p, number) })
		if err != nil {
			return content.File{}, err
		}
	}
	if err := r.decideOrnaments(ctx); err != nil {
		return content.File{}, err
	}
	if r.attachErr != nil {
		return content.File{}, r.attachErr
	}
	out := content.File{Pages: r.pages, Warnings: r.warnings(), Attachments: r.attachments}
	for _, w := range warningOrder {
		if numbers := r.warned[w]; len(numbers) > 0 {
			slices.Sort(numbers)
			out.Warnings = append(out.Warnings, content.PageList(numbers)+": "+string(w))
		}
	}
	if r.err != nil {
		return content.File{}, r.failed("the PDF")
	}
	return out, nil
}

func (r *reading) warn(w warning, number int) { r.warned[w] = append(r.warned[w], number) }

func (r *reading) add(ctx context.Context, p *page, number int) error {
	s := p.survey()
	if s.overLimit {
		return fmt.Errorf("%w: a page may have %d characters and %d form fields, and page %d has more",
			content.ErrTooLarge, maxPageCharacters, maxPageFields, number)
	}
	if err := r.budget.Keep(content.Page{Text: s.text}); err != nil {
		return err
	}
	r.pages = append(r.pages, content.Page{Number: number, Text: s.text, Words: s.words})
	out := &r.pages[len(r.pages)-1]
	if s.hidden {
		r.warn(warnHidden, number)
	}
	if s.unmapped > 0 {
		r.warn(warnUnmapped, number)
	}
	if s.usable() {
		r.census.add(s.ornaments)
	}

	switch {
	case r.pictures == AllPages:
		return r.addPictures(ctx, p, out, s)
	case s.blank():
		r.warn(warnBlank, number)
		out.Note = "blank"
	case !s.usable() && r.pictures == NoPages:
		r.warn(warnUnread, number)
		out.Note = "not readable as text"
	case !s.usable(), s.marked && r.pictures == Auto:
		return r.addPictures(ctx, p, out, s)
	case s.marked:
		r.warn(warnPartial, number)
	case len(s.ornaments) > 0:
		r.undecided = append(r.undecided, undecided{len(r.pages) - 1, s})
	}
	return nil
}

// decideOrnaments draws the pages that have an ornament worth seeing.
func (r *reading) decideOrnaments(ctx context.Context) error {
	for _, u := range r.undecided {
		out := &r.pages[u.index]
		if !slices.ContainsFunc(u.survey.ornaments, r.census.worthSeeing) {
			continue
		}
		if r.pictures != Auto {
			r.warn(warnPartial, out.Number)
			r.census.show(u.survey.ornaments) // one warning for a logo is enough
			continue
		}
		err := r.withPage(out.Number, func(p *page) error { return r.addPictures(ctx, p, out, u.survey) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reading) addPictures(ctx context.Context, p *page, out *content.Page, s survey) error {
	legible := p.legibleSize(s)
	size := withinTiles(legible)
	if size != legible {
		r.warn(warnShrunk, out.Number)
	}
	files, blank, err := p.pictures(ctx, size, s.photo)
	if err != nil {
		return err
	}
	r.census.show(s.ornaments)
	switch {
	case s.blank():
		r.warn(warnBlank, out.Number)
	case s.undrawable:
		r.warn(warnUndrawable, out.Number)
	case blank:
		r.warn(warnUndrawn, out.Number)
	}
	if blank && s.text == "" {
		out.Note = "blank"
		return nil
	}
	out.Images = files
	return r.budget.Draw(files)
}
