// Package docx reads Word documents, as they look with all tracked changes accepted.
package docx

import (
	"cmp"
	"slices"
	"strings"

	"github.com/codex-terra/terra/document/internal/compose"
	"github.com/codex-terra/terra/document/internal/content"
	"github.com/codex-terra/terra/document/internal/ooxml"
)

type reader struct {
	*ooxml.Package
	styles *styles
	lists  *lists
	notes  *notes

	// backdrop says that a shape lies behind the text somewhere, so that white text may be seen.
	backdrop bool
}

// A scope is what the elements around a paragraph decide for it.
type scope struct {
	part string
	fill string // the colour behind the text; empty if it is not known
}

// Read returns the document whose root element is root as one page.
func Read(p *ooxml.Package, root *ooxml.Node) (content.File, error) {
	r := &reader{Package: p, styles: newStyles(p.XML(p.Related(p.Main, "styles"))), notes: newNotes(p)}
	r.lists = newLists(p.XML(p.Related(p.Main, "numbering")), r.styles)
	r.backdrop = hasBackdrop(root)
	paper := cmp.Or(root.Child("background").Attr("color"), compose.White)

	headers := r.margins(root, "headerReference", "[Header]", paper)
	footers := r.margins(root, "footerReference", "[Footer]", paper)
	body := r.blocks(root.Child("body"), scope{part: p.Main, fill: paper}, true)
	return p.Whole(compose.Join(headers, body, footers))
}

func hasBackdrop(n *ooxml.Node) bool {
	return n.Is("behindDoc") || strings.Contains(n.Attr("style"), "z-index:-") || slices.ContainsFunc(n.Children(), hasBackdrop)
}

// margins returns each different header or footer that some page shows.
func (r *reader) margins(root *ooxml.Node, reference, label, paper string) string {
	shown := map[string]bool{"default": true, "": true}
	shown["even"] = r.XML(r.Related(r.Main, "settings")).Child("evenAndOddHeaders").On()
	for section := range root.All("sectPr") {
		shown["first"] = shown["first"] || section.Child("titlePg").On() // a later section inherits it
	}
	var drafts []string
	seenParts := map[string]bool{}
	seenDrafts := map[string]bool{"": true}
	for n := range root.All(reference) {
		part := r.Target(r.Main, n.Attr("r:id"))
		if seenParts[part] || !shown[n.Attr("type")] {
			continue
		}
		seenParts[part] = true
		margin := r.XML(part)
		r.backdrop = r.backdrop || hasBackdrop(margin)
		draft := r.blocks(margin, scope{part: part, fill: paper}, false)
		if !seenDrafts[draft] {
			seenDrafts[draft] = true
			drafts = append(drafts, label, draft, "[End of "+strings.ToLower(label[1:]))
		}
	}
	return compose.Join(drafts...)
}

// blocks returns the paragraphs and tables within n. With withNotes, each is
// followed by the notes that it refers to, which keeps them in the same part of a
// long document.
func (r *reader) blocks(n *ooxml.Node, in scope, withNotes bool) string {
	var drafts []string
	var p paragraph
	var typed typedTable
	for _, block := range r.present(n, nil) {
		switch block.Name() {
		case "p":
			draft, stops := r.paragraph(&p, block, in)
			if len(stops) > 0 {
				typed.add(len(drafts), stops)
			} else if draft != "" {
				r.pad(typed, drafts)
				typed = typedTable{}
			}
			drafts = append(drafts, draft)
		case "tbl":
			drafts = append(drafts, p.take(""), r.table(block, in))
		case "altChunk":
			draft, _ := r.Graphic(in.part, block)
			drafts = append(drafts, draft)
		}
		if withNotes {
			drafts = append(drafts, r.pendingNotes())
		}
		if r.Stopped() {
			return ""
		}
	}
	r.pad(typed, drafts)
	return compose.Join(append(drafts, p.take(""))...)
}

// present appends the children of n to found, with tracked changes applied and
// the wrappers that show nothing taken away.
func (r *reader) present(n *ooxml.Node, found []*ooxml.Node) []*ooxml.Node {
	for _, child := range n.Children() {
		switch child.Name() {
		case "del", "moveFrom":
			r.tracked()
		case "ins", "moveTo":
			r.tracked()
			found = r.present(child, found)
		case "sdt", "sdtContent", "customXml", "smartTag", "hyperlink", "fldSimple", "dir", "bdo":
			found = r.present(child, found)
		default:
			found = append(found, child)
		}
	}
	return found
}

func (r *reader) tracked() { r.Warn("the document has tracked changes, which are read as accepted") }

func (r *reader) table(n *ooxml.Node, in scope) string {
	if r.styles.shades(n.Child("tblPr", "tblStyle").Attr("val")) {
		in.fill = ""
	}
	in.fill = shade(n.Child("tblPr"), in.fill)
	var rows [][]string
	for _, tr := range r.present(n, nil) {
		switch {
		case r.Stopped():
			return ""
		case tr.Child("trPr", "del") != nil:
			r.tracked()
		case tr.Name() == "tr":
			rows = append(rows, r.row(tr, in))
		}
	}
	var widths []float64
	for _, column := range n.Child("tblGrid").Children() {
		if column.Name() == "gridCol" {
			widths = append(widths, float64(column.Int("w")))
		}
	}
	return r.Table(compose.WithoutSlivers(rows, widths))
}

func (r *reader) row(tr *ooxml.Node, in scope) []string {
	in.fill = shade(tr.Child("tblPrEx"), in.fill)
	row := r.EmptyCells(tr.Child("trPr", "gridBefore").Int("val"))
	for _, tc := range r.present(tr, nil) {
		properties := tc.Child("tcPr")
		if tc.Name() != "tc" || properties.Child("cellDel") != nil {
			continue
		}
		merge := properties.Child("vMerge")
		if merge != nil && merge.Attr("val") != "restart" {
			r.Hide(tc.Words())
			row = append(row, compose.MergedAbove)
		} else {
			row = append(row, r.blocks(tc, scope{part: in.part, fill: shade(properties, in.fill)}, false))
		}
		row = append(row, r.EmptyCells(properties.Child("gridSpan").Int("val")-1)...)
	}
	return row
}
