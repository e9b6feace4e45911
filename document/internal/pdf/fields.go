package pdf

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/codex-terra/terra/document/internal/pdf/layout"
)

// The types that FPDFAnnot_GetFormFieldType returns, and a flag of text fields.
const (
	fieldCheckBox = 2
	fieldRadio    = 3
	fieldCombo    = 4
	fieldList     = 5
	fieldText     = 6

	fieldPassword = 1 << 13
)

// longestName is the most bytes of a field's name or of a choice's that are passed
// on. No reader sees them, so they must not hold a message.
const longestName = 40

// A field is one widget of a form. Its Text is its value as the model gets it.
type field struct {
	layout.Field
	name   string
	filled bool
}

// loadForm gives the page to PDFium's form filler, which reads and draws fields.
func (p *page) loadForm() {
	if p.form == 0 {
		p.form = p.call("FPDFDOC_InitFormFillEnvironment", p.document, p.call("FPDF_FORMFILLINFO_Create"))
	}
	if p.form != 0 && !p.hasForm {
		p.call("FORM_OnAfterLoadPage", p.handle, p.form)
		p.hasForm = true
	}
}

// loadFormIfAny is for a page that is drawn without having been read.
func (p *page) loadFormIfAny() {
	p.eachAnnotation(func(_ handle, kind int32) {
		if kind == annotationWidget {
			p.loadForm()
		}
	})
}

func (p *page) field(widget handle, box layout.Rect) field {
	p.loadForm()
	get := func(name string) string { return clean(p.text(name, p.form, widget)) }
	own := func(key string) string { return clean(p.text("FPDFAnnot_GetStringValue", widget, p.key(key))) }
	f := field{Field: layout.Field{Box: box}}
	f.name = cmp.Or(get("FPDFAnnot_GetFormFieldAlternateName"), get("FPDFAnnot_GetFormFieldName"))

	switch p.call("FPDFAnnot_GetFormFieldType", p.form, widget) {
	case fieldCheckBox, fieldRadio:
		f.Text = "[ ]"
		if !p.is("FPDFAnnot_IsChecked", p.form, widget) {
			return f
		}
		f.Text = "[x]"
		// A lone box is called "Yes" whatever stands beside it.
		choice := get("FPDFAnnot_GetFormFieldExportValue")
		if p.call("FPDFAnnot_GetFormControlCount", p.form, widget) > 1 && plainName(choice) {
			f.Text = "[x: " + choice + "]"
		}
	case fieldCombo, fieldList:
		f.Text = cmp.Or(p.chosenOptions(widget), get("FPDFAnnot_GetFormFieldValue"))
	case fieldText:
		f.Text = cmp.Or(get("FPDFAnnot_GetFormFieldValue"), own("V"))
		if f.Text != "" && p.call("FPDFAnnot_GetFormFieldFlags", p.form, widget)&fieldPassword != 0 {
			f.Text = "****"
		}
	case -1: // the form does not know it, as after files were merged
		if own("FT") == "Tx" {
			f.Text = own("V")
		}
	}
	f.filled = f.Text != ""
	return f
}

// plainName reports whether a choice is named in words, and not as "2" or "Choice2".
func plainName(name string) bool {
	return name != "" && len(name) <= longestName && !strings.ContainsFunc(name, func(r rune) bool { return unicode.IsDigit(r) || r == '\n' })
}

func (p *page) chosenOptions(widget handle) string {
	var labels []string
	for i := range p.call("FPDFAnnot_GetOptionCount", p.form, widget) {
		if p.is("FPDFAnnot_IsOptionSelected", p.form, widget, i) {
			labels = append(labels, clean(p.text("FPDFAnnot_GetOptionLabel", p.form, widget, i)))
		}
	}
	return strings.Join(labels, ", ")
}

// labelled returns the fields for the layout. One with no printed text beside or
// just above it, as on a scanned form, gets its own name.
func labelled(fields []field, glyphs []layout.Glyph) []layout.Field {
	const beside, above = 400, 24 // points
	var out []layout.Field
	for _, f := range fields {
		near := layout.Rect{Left: f.Box.Left - beside, Top: f.Box.Top - above, Right: f.Box.Right + beside, Bottom: f.Box.Bottom}
		hasLabel := slices.ContainsFunc(glyphs, func(g layout.Glyph) bool { return g.Box.Overlaps(near) })
		if !hasLabel && f.name != "" && len(f.name) <= longestName {
			f.Text = f.name + ": " + f.Text
		}
		out = append(out, f.Field)
	}
	return out
}
