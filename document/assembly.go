package document

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/codex-terra/terra/internal/picture"
)

// An assembly puts surveyed pages together, and decides which are to be drawn.
type assembly struct {
	doc      Document
	pictures Pictures

	input    strings.Builder
	runes    int
	legible  bool // some page gives the model something
	drawings []drawing

	blank, undrawn, unread, partial []int // the numbers of the pages to warn of
}

type drawing struct {
	index        int // in doc.Pages
	photo, blank bool
}

func (a *assembly) add(number int, s survey) error {
	note := ""
	switch {
	case a.pictures == AllPages, a.pictures == Scans && !s.blank() && !s.usable():
		if len(a.drawings) == picture.MaxCount {
			return fmt.Errorf("%w: a run takes %d pictures, and page %d would be one more; choose a range that ends before it",
				ErrTooLarge, picture.MaxCount, number)
		}
		a.drawings = append(a.drawings, drawing{len(a.doc.Pages), s.hasImages(), s.blank()})
		note = fmt.Sprint(", shown in image ", len(a.drawings))
	case s.blank():
		a.blank, note = append(a.blank, number), ", blank"
	case !s.usable():
		a.unread, note = append(a.unread, number), ", not readable as text"
	case s.hasGraphics() || s.marked:
		a.partial = append(a.partial, number)
	}
	a.legible = a.legible || s.text != ""

	section := fmt.Sprintf("[Page %d of %d%s]\n%s", number, a.doc.PageCount, note, s.text)
	section = strings.TrimSuffix(section, "\n") + "\n"
	if len(a.doc.Pages) > 0 {
		section = "\n" + section
	}
	if a.runes += utf8.RuneCountInString(section); a.runes > maxRunes {
		return fmt.Errorf("%w: a run takes %d characters, and page %d passes that; choose a range that ends before it", ErrTooLarge, maxRunes, number)
	}
	a.input.WriteString(section)
	a.doc.Pages = append(a.doc.Pages, Page{Number: number, Text: s.text})
	return nil
}

func (a *assembly) addPicture(d drawing, file []byte, blank bool) {
	page := &a.doc.Pages[d.index]
	page.Image, a.doc.Images = file, append(a.doc.Images, file)
	a.legible = a.legible || !blank
	if blank && !d.blank {
		a.undrawn = append(a.undrawn, page.Number)
	}
}

func (a *assembly) finish() (Document, error) {
	warn := func(numbers []int, what string) {
		if len(numbers) > 0 {
			a.doc.Warnings = append(a.doc.Warnings, list(numbers)+": "+what)
		}
	}
	warn(a.blank, "blank")
	warn(a.undrawn, "the picture is blank, so what is on the page may be damaged")
	warn(a.unread, "no usable text, and pictures are turned off")
	warn(a.partial, "images, drawings or marks are left out; pictures of all pages would show them")
	if !a.legible {
		return Document{}, fmt.Errorf("%w: %s", ErrEmpty, strings.Join(append([]string{"nothing to read"}, a.doc.Warnings...), "; "))
	}
	a.doc.Input = a.input.String()
	return a.doc, nil
}
