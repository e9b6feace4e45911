package document

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/enums"
	pdfiumerrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
)

// pdf is a file that is open in an instance of the engine.
type pdf struct {
	engine pdfium.Pdfium
	handle references.FPDF_DOCUMENT
}

func (r *Reader) readPDF(ctx context.Context, file []byte, spans []span, options Options) (doc Document, err error) {
	err = r.engine.with(ctx, func(engine pdfium.Pdfium) error {
		opened, err := engine.OpenDocument(&requests.OpenDocument{File: &file, Password: &options.Password})
		if errors.Is(err, pdfiumerrors.ErrPassword) && options.Password != "" {
			// A file that only restricts printing opens with no password, but not with a wrong one.
			opened, err = engine.OpenDocument(&requests.OpenDocument{File: &file})
		}
		switch {
		case errors.Is(err, pdfiumerrors.ErrPassword) && options.Password == "":
			return fmt.Errorf("%w: the PDF needs a password", ErrEncrypted)
		case errors.Is(err, pdfiumerrors.ErrPassword):
			return fmt.Errorf("%w: the password does not open the PDF", ErrEncrypted)
		case errors.Is(err, pdfiumerrors.ErrSecurity):
			return fmt.Errorf("%w: the PDF is protected by other means than a password", ErrEncrypted)
		case err != nil:
			return failed("the PDF", err)
		}
		doc, err = pdf{engine, opened.Document}.read(ctx, spans, options.Pictures)
		return err
	})
	return doc, err
}

// aborted tells a failure of the instance from PDFium's answer that it has no
// such thing. The libraries have no type for either.
func aborted(err error) bool {
	return err != nil && strings.Contains(err.Error(), "wasm stack trace")
}

// failed is the error for a call that the engine could not complete.
func failed(what string, err error) error {
	cause, _, _ := strings.Cut(err.Error(), "\n")
	if aborted(err) { // PDFium aborts when it gets no more memory
		return fmt.Errorf("%w or %w: %s stopped the PDF engine, which has %d MiB (%s)", ErrTooLarge, ErrDamaged, what, instanceBytes>>20, cause)
	}
	return fmt.Errorf("%w: %s cannot be read (%s)", ErrDamaged, what, cause)
}

func (f pdf) read(ctx context.Context, spans []span, pictures Pictures) (Document, error) {
	count, err := f.engine.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: f.handle})
	if err != nil {
		return Document{}, failed("the PDF", err)
	}
	if count.PageCount == 0 {
		return Document{}, fmt.Errorf("%w: the PDF has no pages", ErrEmpty)
	}
	numbers, err := choose(spans, count.PageCount)
	if err != nil {
		return Document{}, err
	}
	warnings, err := f.warnings()
	if err != nil {
		return Document{}, failed("the PDF", err)
	}

	// All the text comes first, so that no page is drawn for a file that is refused.
	out := assembly{doc: Document{Kind: PDF, PageCount: count.PageCount, Warnings: warnings}, pictures: pictures}
	for _, number := range numbers {
		s, err := f.page(number).survey()
		if err != nil {
			return Document{}, failed(fmt.Sprint("page ", number), err)
		}
		if err := out.add(number, s); err != nil {
			return Document{}, err
		}
	}
	for _, d := range out.drawings {
		number := out.doc.Pages[d.index].Number
		file, blank, err := f.page(number).draw(ctx, d.photo)
		if err != nil {
			return Document{}, failed(fmt.Sprint("page ", number), err)
		}
		out.addPicture(d, file, blank)
	}
	return out.finish()
}

// warnings names what the file has outside its pages.
func (f pdf) warnings() (warnings []string, err error) {
	table, err := f.engine.FPDF_DocumentHasValidCrossReferenceTable(&requests.FPDF_DocumentHasValidCrossReferenceTable{Document: f.handle})
	if err != nil {
		return nil, err
	}
	if !table.DocumentHasValidCrossReferenceTable {
		warnings = append(warnings, "the PDF is damaged and was repaired, so parts of it may be missing")
	}
	attachments, err := f.engine.FPDFDoc_GetAttachmentCount(&requests.FPDFDoc_GetAttachmentCount{Document: f.handle})
	if err != nil {
		return nil, err
	}
	if n := attachments.AttachmentCount; n > 0 {
		warnings = append(warnings, fmt.Sprintf("attached files are not read, and the PDF has %d", n))
	}
	form, err := f.engine.FPDF_GetFormType(&requests.FPDF_GetFormType{Document: f.handle})
	if err != nil {
		return nil, err
	}
	if form.FormType == enums.FPDF_FORMTYPE_XFA_FULL || form.FormType == enums.FPDF_FORMTYPE_XFA_FOREGROUND {
		warnings = append(warnings, "the PDF has an XFA form, which is not read")
	}
	return warnings, nil
}
