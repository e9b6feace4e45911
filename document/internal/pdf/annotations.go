package pdf

import (
	"strings"
	"unicode"

	"github.com/codex-terra/terra/document/internal/pdf/layout"
)

// The kinds of annotation that FPDFAnnot_GetSubtype returns.
const (
	annotationNote       = 1
	annotationLink       = 2
	annotationPopup      = 16
	annotationAttachment = 17
	annotationWidget     = 20
)

// unshown is the flags "hidden" and "no view" of an annotation.
const unshown = 1<<1 | 1<<5

// annotations are what people added to a page. PDFium leaves that out of its text.
type annotations struct {
	notes  []layout.Field
	fields []field
	covers []layout.Rect // the boxes of those that are painted on the page
	bytes  int           // of their text

	marked bool // there is more to them than their text
	hidden bool // one that no reader sees has text
}

func (a *annotations) overLimit() bool {
	return a.bytes > maxPageCharacters || len(a.fields) > maxPageFields
}

// eachAnnotation passes over references to nothing, which tools that merge files leave.
func (p *page) eachAnnotation(use func(annotation handle, kind int32)) {
	for i := range p.call("FPDFPage_GetAnnotCount", p.handle) {
		if annotation := p.call("FPDFPage_GetAnnot", p.handle, i); annotation != 0 {
			use(annotation, p.call("FPDFAnnot_GetSubtype", annotation))
			p.call("FPDFPage_CloseAnnot", annotation)
		}
	}
}

func (p *page) annotations() annotations {
	var out annotations
	p.eachAnnotation(func(annotation handle, kind int32) {
		// A popup repeats its parent. One long note can be listed many times.
		if kind == annotationPopup || out.overLimit() {
			return
		}
		p.call("FPDFAnnot_GetRect", annotation, p.out(0))
		box := p.outRect()
		shown := p.call("FPDFAnnot_GetFlags", annotation)&unshown == 0 && box.Grow(1).Overlaps(p.area)
		if shown {
			box = box.Within(p.area)
		}
		switch {
		case kind == annotationWidget:
			out.addField(p.field(annotation, box), shown)
		case kind != annotationLink:
			p.addNote(&out, annotation, kind, box, shown)
		case shown && p.is("FPDFAnnot_HasKey", annotation, p.key("AP")):
			out.covers = append(out.covers, box)
		}
	})
	return out
}

func (a *annotations) addField(f field, shown bool) {
	a.bytes += len(f.Text)
	if !shown || min(f.Box.Width(), f.Box.Height()) < smallestSize {
		a.hidden = a.hidden || f.filled
		return
	}
	a.marked = true // its look need not agree with its value
	a.covers = append(a.covers, f.Box)
	if f.Text != "" {
		a.fields = append(a.fields, f)
	}
}

// addNote adds a comment, a stamp, a highlight or the like.
func (p *page) addNote(out *annotations, annotation handle, kind int32, box layout.Rect, shown bool) {
	note := clean(p.text("FPDFAnnot_GetStringValue", annotation, p.key("Contents")))
	out.bytes += len(note)
	if !shown {
		out.hidden = out.hidden || note != ""
		return
	}
	if kind == annotationAttachment {
		p.attach(p.call("FPDFAnnot_GetFileAttachment", annotation))
	}
	if kind != annotationNote || note == "" || box.Width()*box.Height() > iconArea {
		out.marked = true
		out.covers = append(out.covers, box)
	}
	if note != "" {
		out.notes = append(out.notes, layout.Field{Text: note, Box: box})
	}
}

// iconArea is the most square points that the icon of a note takes.
const iconArea = 32 * 32

// clean returns typed text with "\n" between its lines, and nothing in it that has no shape.
func clean(text string) string {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case r == '\r' || r == '\n':
			return '\n'
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r) || invisible(r):
			return -1
		default:
			return r
		}
	}, text))
}
