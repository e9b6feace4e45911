package document

import (
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/codex-terra/terra/document/internal/content"
	"github.com/codex-terra/terra/internal/picture"
)

const (
	sectionBytes   = 8_000 // a long page is cut at the first line end past this
	sectionFigures = 4     // or before one more picture than this
	sectionStrips  = picture.MaxCount / 2
	wholeBytes     = 64_000 // a printed page or a line is kept whole up to this
)

// A section is the least that a part can have: a page, or some lines of one.
type section struct {
	page       int      // an index
	start, end int      // in the page's Text
	images     [][]byte // of the page as a whole
	figures    []content.Figure
	first      bool // of its page
}

// cut returns the sections of a page. Together they have all of its text and
// each of its figures, once.
func cut(page filePage, index int) []section {
	var sections []section
	figures := page.Figures
	start := 0
	for len(sections) == 0 || start < len(page.Text) || len(figures) > 0 {
		end := sectionEnd(page, start)
		count := sort.Search(len(figures), func(i int) bool { return figures[i].At >= end })
		if end == len(page.Text) {
			count = len(figures)
		}
		if count > sectionFigures {
			count, end = cutAtFigure(page.Text, figures, start)
		}
		sections = append(sections, section{page: index, start: start, end: end, figures: figures[:count], first: len(sections) == 0})
		figures = figures[count:]
		start = end
	}
	if len(page.Images) <= picture.MaxCount || page.kind == "" { // the caller's own images need not be strips
		sections[0].images = page.Images
		return sections
	}

	// No run takes all the strips of this page.
	sections[0].images = page.Images[:sectionStrips]
	for strips := range slices.Chunk(page.Images[sectionStrips:], sectionStrips) {
		sections = append(sections, section{page: index, start: start, end: start, images: strips})
	}
	return sections
}

// cutAtFigure ends a section before the figure that would be one too many. Where
// it can, it leaves that figure's whole line to the next section.
func cutAtFigure(text string, figures []content.Figure, start int) (count, end int) {
	at := figures[sectionFigures].At
	lineStart := start + strings.LastIndexByte(text[start:at], '\n') + 1
	if lineStart == start {
		return sectionFigures, at
	}
	return sort.Search(sectionFigures, func(i int) bool { return figures[i].At >= lineStart }), lineStart
}

func sectionEnd(page filePage, start int) int {
	text := page.Text
	left := len(text) - start
	if left <= sectionBytes || (page.kind == PDF && left <= wholeBytes) {
		return len(text)
	}
	least := start + sectionBytes
	most := min(len(text), least+wholeBytes)
	lineEnd := strings.IndexByte(text[least:most], '\n')
	if lineEnd < 0 && most == len(text) {
		return most
	}
	if lineEnd < 0 {
		return wordEnd(text, least, most)
	}
	end := least + lineEnd + 1
	table, ok := tableAt(page.Tables, end)
	if !ok || table.Rows == nil {
		return end
	}
	next, _ := slices.BinarySearch(table.Rows, end)
	if next == len(table.Rows) {
		return table.End
	}
	return table.Rows[next]
}

// wordEnd finds a place to cut a very long line, such as XML on one line.
func wordEnd(text string, least, most int) int {
	for _, between := range []string{"><", "},", ". ", " "} {
		if i := strings.Index(text[least:most], between); i >= 0 {
			return least + i + 1
		}
	}
	for least < most && !utf8.RuneStart(text[least]) {
		least++
	}
	return least
}

// tableAt returns the table whose body has the byte at this offset.
func tableAt(tables []content.Table, offset int) (content.Table, bool) {
	i := sort.Search(len(tables), func(i int) bool { return tables[i].End > offset })
	if i == len(tables) || offset < tables[i].Body {
		return content.Table{}, false
	}
	return tables[i], true
}
