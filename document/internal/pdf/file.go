package pdf

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/codex-terra/terra/document/internal/content"
	"github.com/codex-terra/terra/document/internal/pdf/layout"
)

// What FPDF_GetLastError and FPDF_GetFormType return.
const (
	errorPassword = 4
	errorSecurity = 5

	formXFAFull       = 2
	formXFAForeground = 3
)

// A file is a PDF that is open in an instance.
type file struct {
	*instance
	document handle
	form     handle // PDFium's form filler; zero until a page has a field

	budget      content.Budget  // stops this file early; the caller counts it with the others
	glyphBuffer []layout.Glyph  // reused from page to page
	headings    layout.Headings // of the page before

	attachments     []content.Attachment
	lostAttachments int
	attachErr       error // they passed a limit
}

func (e *Engine) open(ctx context.Context, data []byte, password string, use func(*file) error) error {
	return e.with(ctx, func(in *instance) error {
		address := in.store(data)
		load := func(password string) handle {
			return in.call("FPDF_LoadMemDocument", address, int32(len(data)), in.store([]byte(password+"\x00")))
		}
		f := &file{instance: in, document: load(password)}
		if f.document == 0 && password != "" {
			// A file that only restricts printing opens with no password, but not with a wrong one.
			f.document = load("")
		}
		if f.document != 0 {
			return use(f)
		}
		switch cause := in.call("FPDF_GetLastError"); {
		case cause == errorPassword && password == "":
			return fmt.Errorf("%w: the PDF needs a password", content.ErrEncrypted)
		case cause == errorPassword:
			return fmt.Errorf("%w: the password does not open the PDF", content.ErrEncrypted)
		case cause == errorSecurity:
			return fmt.Errorf("%w: the PDF is protected by other means than a password", content.ErrEncrypted)
		default:
			return f.failed("the PDF")
		}
	})
}

// failed is the error for something that PDFium refused, or that stopped it.
func (f *file) failed(what string) error {
	if f.err == nil {
		return fmt.Errorf("%w: %s cannot be read", content.ErrDamaged, what)
	}
	// PDFium aborts in the same way when it gets no more memory.
	cause, _, _ := strings.Cut(f.err.Error(), "\n")
	return fmt.Errorf("%w or %w: %s stopped the PDF engine, which has %d MiB (%s)",
		content.ErrTooLarge, content.ErrDamaged, what, instanceBytes>>20, cause)
}

// warnings names what is amiss outside the pages.
func (f *file) warnings() []string {
	var warnings []string
	if !f.is("FPDF_DocumentHasValidCrossReferenceTable", f.document) {
		warnings = append(warnings, "the PDF is damaged and was repaired, so parts of it may be missing")
	}
	if form := f.call("FPDF_GetFormType", f.document); form == formXFAFull || form == formXFAForeground {
		warnings = append(warnings, "the PDF has an XFA form, which is not read")
	}
	if f.lostAttachments > 0 {
		warnings = append(warnings, fmt.Sprintf("attached files that are empty, damaged or only linked are left out: %d", f.lostAttachments))
	}
	return warnings
}

// readAttachments adds the files that are attached to the whole document.
func (f *file) readAttachments() {
	for i := range f.call("FPDFDoc_GetAttachmentCount", f.document) {
		f.attach(f.call("FPDFDoc_GetAttachment", f.document, i))
	}
}

func (f *file) attach(attachment handle) {
	if f.attachErr != nil {
		return
	}
	if !f.is("FPDFAttachment_GetFile", attachment, 0, 0, f.out(0)) || f.outInt(0) <= 0 {
		f.lostAttachments++
		return
	}
	size := f.outInt(0)
	f.attachErr = f.budget.Attach(int(size), 1)
	if f.attachErr != nil {
		return
	}
	buffer := f.allocate(size)
	defer f.call("free", buffer)
	f.call("FPDFAttachment_GetFile", attachment, buffer, size, f.out(0))
	data := bytes.Clone(f.view(buffer, size))
	name := f.text("FPDFAttachment_GetName", attachment)
	for _, earlier := range f.attachments {
		if earlier.Name == name && bytes.Equal(earlier.Data, data) {
			return // the document lists it, and a page has an icon for it
		}
	}
	f.attachments = append(f.attachments, content.Attachment{Name: name, Data: data})
}
