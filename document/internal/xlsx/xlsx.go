// Package xlsx reads Excel workbooks, with a page for each sheet that is not hidden.
// It calculates nothing: a formula gives the value that was saved with it.
package xlsx

import (
	"github.com/codex-terra/terra/document/internal/compose"
	"github.com/codex-terra/terra/document/internal/content"
	"github.com/codex-terra/terra/document/internal/ooxml"
)

// maxCells limits the cells with a value in a sheet, and the texts of a workbook.
const maxCells = 3_000_000

type workbook struct {
	*ooxml.Package
	texts    []string // that cells refer to
	styles   []style
	from1904 bool

	// uncalculated says that a program wrote the file, and left it to Excel to
	// calculate it. Such programs store 0 for every formula.
	uncalculated bool
}

// Read returns the chosen sheets of the workbook whose root element is root.
func Read(p *ooxml.Package, root *ooxml.Node) (content.File, error) {
	var sheets []*ooxml.Node
	for sheet := range root.Child("sheets").All("sheet") {
		if state := sheet.Attr("state"); state == "hidden" || state == "veryHidden" {
			p.Warn("hidden sheets are left out")
			continue
		}
		sheets = append(sheets, sheet)
	}
	if len(sheets) == 0 {
		return p.File(0)
	}
	numbers, err := p.Choose(len(sheets))
	if err != nil {
		return content.File{}, err
	}

	w := &workbook{
		Package:      p,
		styles:       readStyles(p.XML(p.Related(p.Main, "styles"))),
		from1904:     root.Child("workbookPr").Is("date1904"),
		uncalculated: root.Child("calcPr").Is("fullCalcOnLoad"),
	}
	p.Stream(p.Related(p.Main, "sharedStrings"), "si", func(item *ooxml.Node) {
		w.texts = append(w.texts, richText(item))
		w.limit(len(w.texts))
	})
	var pages []content.Page
	for _, number := range numbers {
		p.Forget()
		sheet := sheets[number-1]
		page := p.Page(number, w.sheet(p.Required(p.Main, sheet.Attr("r:id"))))
		page.Title = compose.Clean(sheet.Attr("name"))
		pages = append(pages, page)
	}
	return p.File(len(sheets), pages...)
}
