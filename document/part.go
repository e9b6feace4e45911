package document

import (
	"fmt"
	"slices"
	"strings"

	"github.com/codex-terra/terra/document/internal/content"
)

// Sections returns how many sections the document has, which is at least one.
// A section is a page. A long sheet, or a long text with no pages, is cut at rows
// or lines into sections of about 8,000 bytes and at most four pictures.
func (d Document) Sections() int { return len(d.arranged().sections) }

// Part returns the Input and Images of a run that reads the sections from index
// from up to, but without, index to. Pages keep their numbers, and images are
// numbered from 1. A part that begins inside a table repeats the table's header.
//
// Part(0, d.Sections()) is the whole document. As a slice expression does, Part
// panics if the indexes are out of range.
func (d Document) Part(from, to int) (input string, images [][]byte) {
	w := d.arranged().write(from, to)
	return w.input.String(), w.images
}

// PartName says which pages a part has, as in "pages 3-5". Its indexes are those
// of [Document.Part], and must include a section.
func (d Document) PartName(from, to int) string {
	l := d.arranged()
	sections := l.sections[from:to]
	head := sections[0]
	tail := sections[len(sections)-1]
	first := l.pages[head.page]
	last := l.pages[tail.page]
	switch {
	case head.page == tail.page && head.start < tail.end && (head.start > 0 || tail.end < len(last.Text)):
		firstLine := strings.Count(first.Text[:head.start], "\n") + 1
		lastLine := strings.Count(strings.TrimSuffix(last.Text[:tail.end], "\n"), "\n") + 1
		return fmt.Sprintf("lines %d-%d of %s", firstLine, lastLine, first.name())
	case head.page == tail.page:
		return first.name()
	case last.file == "":
		return fmt.Sprintf("%ss %d-%d", first.unit(), first.Number, last.Number)
	default:
		return first.name() + " to " + last.name()
	}
}

// A layout is how a Document's Input and Images came from its pages.
type layout struct {
	pages    []filePage
	sections []section

	input    string
	images   [][]byte
	excerpts []excerpt
}

func newLayout(pages []filePage) *layout {
	l := &layout{pages: pages}
	for i, page := range pages {
		l.sections = append(l.sections, cut(page, i)...)
	}
	whole := l.write(0, len(l.sections))
	l.input = whole.input.String()
	l.images = whole.images
	l.excerpts = whole.excerpts
	return l
}

// arranged returns the layout of d. If the caller made or changed Input or Images,
// they are what counts, as one page of no kind.
func (d Document) arranged() *layout {
	if d.layout != nil && d.layout.input == d.Input && slices.EqualFunc(d.layout.images, d.Images, sameSlice) {
		return d.layout
	}
	return newLayout([]filePage{{Page: content.Page{Number: 1, Text: d.Input, Images: d.Images}, count: 1}})
}

func sameSlice(a, b []byte) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0])
}

func (p filePage) unit() string {
	switch p.kind {
	case XLSX:
		return "sheet"
	case PPTX:
		return "slide"
	default:
		return "page"
	}
}

// numbered reports whether the page's number tells the reader anything.
func (p filePage) numbered() bool {
	return p.count > 1 || p.kind == PDF || p.kind == XLSX || p.kind == PPTX
}

func (p filePage) name() string {
	switch {
	case p.file == "":
		return fmt.Sprintf("%s %d", p.unit(), p.Number)
	case p.numbered():
		return fmt.Sprintf("%s %d of attachment %q", p.unit(), p.Number, p.file)
	default:
		return fmt.Sprintf("attachment %q", p.file)
	}
}
