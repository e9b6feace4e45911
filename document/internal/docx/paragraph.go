package docx

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/codex-terra/terra/document/internal/compose"
	"github.com/codex-terra/terra/document/internal/ooxml"
)

// A paragraph is one in the making. If its end was deleted, the next goes on with it.
type paragraph struct {
	line  compose.Line
	boxes []string // what is anchored in it, and stands apart from its text

	// inCode has an entry for each open field: whether its code is still going on.
	inCode []bool
}

// inOuterCode reports whether the present field is a part of another's code, such as the
// condition of an IF. Word does not show its result.
func (p *paragraph) inOuterCode() bool {
	return len(p.inCode) > 1 && slices.Contains(p.inCode[:len(p.inCode)-1], true)
}

// mark notes where a field's code or its result begins or ends.
func (p *paragraph) mark(kind string) {
	const deepest = 20 // as in Word
	last := len(p.inCode) - 1
	switch {
	case kind == "begin" && last < deepest:
		p.inCode = append(p.inCode, true)
	case kind == "separate" && last >= 0:
		p.inCode[last] = false
	case kind == "end" && last >= 0:
		p.inCode = p.inCode[:last]
	}
}

func (p *paragraph) take(label string) string {
	text := p.line.TakeIndented()
	if text != "" {
		text = label + text
	}
	draft := compose.Join(append([]string{text}, p.boxes...)...)
	p.boxes = nil
	p.inCode = nil
	return draft
}

// paragraph returns a paragraph's draft, and the stops that its tabs lead to.
func (r *reader) paragraph(p *paragraph, n *ooxml.Node, in scope) (string, []tabStop) {
	own := n.Child("pPr")
	style := r.styles.paragraph(own.Child("pStyle").Attr("val"))
	base := look{fill: in.fill}
	base.apply(r.styles.defaults)
	layers := make([]*ooxml.Node, 0, len(style)+1) // of paragraph properties, the deciding ones last
	for _, s := range style {
		base.fill = shade(s.Child("pPr"), base.fill)
		base.apply(s.Child("rPr"))
		layers = append(layers, s.Child("pPr"))
	}
	base.fill = shade(own, base.fill)
	layers = append(layers, own)

	for _, child := range r.present(n, nil) {
		if r.Stopped() {
			return "", nil
		}
		switch child.Name() {
		case "r":
			r.run(p, child, base, in)
		case "oMath", "oMathPara":
			p.line.Text(ooxml.Math(child), compose.Style{})
		}
	}
	mark := own.Child("rPr")
	base.apply(mark)
	if mark.Child("del") != nil || mark.Child("moveFrom") != nil {
		return "", nil
	}
	var label string
	if !base.hidden { // a hidden paragraph takes no number
		label = heading(layers) + r.Repeat(r.lists.next(layers))
	}
	draft := p.take(label)
	return draft, tabStops(layers, strings.Count(draft, "\t"))
}

func heading(layers []*ooxml.Node) string {
	const bodyText = 9
	level := bodyText
	for _, properties := range layers {
		if outline := properties.Child("outlineLvl"); outline != nil {
			level = outline.Int("val")
		}
	}
	if level < 0 || level >= bodyText {
		return ""
	}
	return strings.Repeat("#", level+1) + " "
}

func (r *reader) run(p *paragraph, n *ooxml.Node, l look, in scope) {
	own := n.Child("rPr")
	for _, s := range r.styles.chain(own.Child("rStyle").Attr("val")) {
		l.apply(s.Child("rPr"))
	}
	l.apply(own)
	if l.hidden {
		p.mark(n.Child("fldChar").Attr("fldCharType"))
		r.Hide(n.Words())
		return
	}
	l.Raised = l.Raised || l.lifted
	font := own.Child("rFonts").Attr("ascii")
	for _, child := range n.Children() {
		switch child.Name() {
		case "t":
			if !p.inOuterCode() && r.seen(child.Text(), l) {
				p.line.Text(symbols(child.Text(), font), l.Style)
			}
		case "tab", "ptab":
			p.line.Draft("\t")
		case "br", "cr":
			p.line.Draft("\n")
		case "noBreakHyphen":
			p.line.Text("-", l.Style)
		case "sym":
			code, _ := strconv.ParseUint(child.Attr("char"), 16, 16)
			p.line.Text(symbols(string(rune(code)), child.Attr("font")), l.Style)
		case "fldChar":
			p.mark(child.Attr("fldCharType"))
			p.line.Text(formField(child.Child("ffData")), l.Style)
		case "footnoteReference", "endnoteReference", "commentReference":
			p.line.Draft(r.notes.refer(child))
		case "ruby":
			p.line.Text(child.Child("rubyBase").Words(), l.Style)
		case "drawing", "pict", "object", "contentPart":
			r.drawing(p, child, in)
		}
	}
}

// seen reports whether text is large enough, and stands out from its background.
func (r *reader) seen(text string, l look) bool {
	faint := compose.SameColor(l.color, l.fill)
	switch {
	case strings.TrimSpace(text) == "": // it parts words all the same
		return true
	case l.tiny || (faint && !r.backdrop):
		r.Hide(text)
		return false
	case faint:
		r.Warn("some text has the colour of the page; it is read, because a shape may stand behind it")
	}
	return true
}

func (r *reader) drawing(p *paragraph, n *ooxml.Node, in scope) {
	if draft, ok := r.Graphic(in.part, n); ok {
		if strings.Contains(draft, "\n") {
			p.boxes = append(p.boxes, draft)
		} else {
			p.line.Draft(draft)
		}
		return
	}
	switch {
	case n.Child("docPr").Is("hidden") || strings.Contains(n.Attr("style"), "visibility:hidden"):
		r.Hide(n.Words())
	case n.Name() == "control":
		r.Warn("ActiveX controls are left out, with their values; save the file as PDF to have them read")
		p.line.Draft("[Control, not read]")
	case n.Name() == "txbxContent":
		p.boxes = append(p.boxes, r.blocks(n, scope{part: in.part}, false))
	case n.Name() == "textpath" && n.Attr("string") != "":
		p.boxes = append(p.boxes, "[Across the page] "+compose.Clean(n.Attr("string")))
	default:
		for _, child := range n.Children() {
			r.drawing(p, child, in)
		}
	}
}

// formField returns the state of a box or a list of an old-style form, which is
// not among the document's text.
func formField(data *ooxml.Node) string {
	if box := data.Child("checkBox"); box != nil {
		if cmp.Or(box.Child("checked"), box.Child("default")).On() {
			return "☒"
		}
		return "☐"
	}
	list := data.Child("ddList")
	chosen := cmp.Or(list.Child("result"), list.Child("default")).Int("val")
	for entry := range list.All("listEntry") {
		if chosen == 0 {
			return entry.Attr("val")
		}
		chosen--
	}
	return ""
}

// symbolFonts have the signs that decide a form or an amount, by their codes.
var symbolFonts = map[string]map[rune]rune{
	"Wingdings":   {0x6f: '☐', 0x70: '☐', 0x71: '☐', 0x72: '☐', 0xa8: '☐', 0x78: '☒', 0xfd: '☒', 0xfe: '☑', 0xfb: '✗', 0xfc: '✓', 0xe0: '→', 0xe8: '→', 0xa7: '▪'},
	"Wingdings 2": {0xa3: '☐', 0x2a: '☐', 0x51: '☒', 0x53: '☒', 0x54: '☒', 0x52: '☑', 0x4f: '✗', 0x50: '✓'},
	"Symbol":      {0x2d: '-', 0x6d: 'µ', 0xa3: '≤', 0xb0: '°', 0xb1: '±', 0xb3: '≥', 0xb4: '×', 0xb7: '•'},
}

// symbols returns what text shows in a font whose letters are signs.
func symbols(text, font string) string {
	signs := symbolFonts[font]
	if signs == nil {
		return text
	}
	return strings.Map(func(r rune) rune { return cmp.Or(signs[r&^0xf000], r) }, text)
}
