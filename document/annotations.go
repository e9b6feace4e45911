package document

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/responses"
)

// annotations returns, as lines, what people typed onto the page: PDFium leaves
// that out of its text. marked says that there is more, which only a picture shows.
func (p page) annotations() (lines string, marked bool, err error) {
	count, err := p.engine.FPDFPage_GetAnnotCount(&requests.FPDFPage_GetAnnotCount{Page: p.ref})
	if err != nil {
		return "", false, err
	}
	var out strings.Builder
	hasFields := false
	// One long note can be listed many times. Past this size the file is refused.
	for i := 0; i < count.Count && out.Len() <= utf8.UTFMax*maxRunes; i++ {
		kind, note, err := p.annotation(i)
		if aborted(err) {
			return "", false, err
		}
		if err != nil {
			continue // a reference to nothing, as tools that merge files leave
		}
		switch kind {
		case enums.FPDF_ANNOT_SUBTYPE_LINK, enums.FPDF_ANNOT_SUBTYPE_POPUP: // a popup repeats its parent
			continue
		case enums.FPDF_ANNOT_SUBTYPE_WIDGET:
			hasFields = true
			continue
		case enums.FPDF_ANNOT_SUBTYPE_TEXT, enums.FPDF_ANNOT_SUBTYPE_FREETEXT:
			marked = marked || note == ""
		default:
			marked = true
		}
		if note != "" {
			fmt.Fprintf(&out, "[Note] %s\n", note)
		}
	}
	if !hasFields {
		return out.String(), marked, nil
	}

	form, err := p.engine.GetForm(&requests.GetForm{Page: p.ref})
	if aborted(err) {
		return "", false, err
	}
	if err != nil {
		return out.String(), true, nil //nolint:nilerr // a picture still shows the fields
	}
	for _, field := range form.Fields {
		switch field.Type {
		case enums.FPDF_FORMFIELD_TYPE_PUSHBUTTON:
		case enums.FPDF_FORMFIELD_TYPE_SIGNATURE, enums.FPDF_FORMFIELD_TYPE_UNKNOWN:
			marked = true
		default:
			fmt.Fprintf(&out, "[Field] %s: %s\n", cmp.Or(field.ToolTip, field.Name), value(field))
		}
	}
	return out.String(), marked, nil
}

func (p page) annotation(index int) (_ enums.FPDF_ANNOTATION_SUBTYPE, note string, _ error) {
	got, err := p.engine.FPDFPage_GetAnnot(&requests.FPDFPage_GetAnnot{Page: p.ref, Index: index})
	if err != nil {
		return 0, "", err
	}
	defer func() { _, _ = p.engine.FPDFPage_CloseAnnot(&requests.FPDFPage_CloseAnnot{Annotation: got.Annotation}) }()
	kind, err := p.engine.FPDFAnnot_GetSubtype(&requests.FPDFAnnot_GetSubtype{Annotation: got.Annotation})
	if err != nil {
		return 0, "", err
	}
	contents, err := p.engine.FPDFAnnot_GetStringValue(&requests.FPDFAnnot_GetStringValue{Annotation: got.Annotation, Key: "Contents"})
	if err != nil {
		return 0, "", err
	}
	return kind.Subtype, contents.Value, nil
}

func value(field responses.FormField) string {
	switch {
	case field.Value != nil:
		return *field.Value
	case field.IsChecked == nil:
		return strings.Join(field.Values, ", ")
	case *field.IsChecked:
		return "checked"
	default:
		return "not checked"
	}
}
