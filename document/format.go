package document

import (
	"cmp"
	"context"
	"fmt"

	"github.com/codex-terra/terra/document/internal/compose"
	"github.com/codex-terra/terra/document/internal/content"
	"github.com/codex-terra/terra/document/internal/docx"
	"github.com/codex-terra/terra/document/internal/html"
	"github.com/codex-terra/terra/document/internal/mail"
	"github.com/codex-terra/terra/document/internal/ooxml"
	"github.com/codex-terra/terra/document/internal/outlook"
	"github.com/codex-terra/terra/document/internal/pdf"
	"github.com/codex-terra/terra/document/internal/plain"
	"github.com/codex-terra/terra/document/internal/pptx"
	"github.com/codex-terra/terra/document/internal/tiff"
	"github.com/codex-terra/terra/document/internal/xlsx"
	"github.com/codex-terra/terra/internal/picture"
)

// read reads the chosen pages of one file, and leaves its attachments unread.
func (j *job) read(ctx context.Context, source content.Attachment, spans []span) (kind Kind, file content.File, err error) {
	if source.Mail != nil {
		return Mail, *source.Mail, nil
	}
	defer func() {
		if recover() != nil { // the file is untrusted, and parsers have had such bugs
			err = fmt.Errorf("%w: its reader failed on it", ErrDamaged)
		}
	}()
	request := compose.Request{
		Budget:     &j.budget,
		Encoding:   j.options.Encoding,
		NoPictures: j.options.Pictures == NoPages,
		Choose:     func(count int) ([]int, error) { return choose(spans, count) },
	}
	kind, file, err = j.readFormat(ctx, source, request)
	if err == nil && file.PageCount == 1 {
		_, err = request.Choose(1) // the readers of formats with no pages do not ask
	}
	return kind, file, err
}

// readFormat hands a file to the reader of its format. A new format is added here.
func (j *job) readFormat(ctx context.Context, source content.Attachment, request compose.Request) (Kind, content.File, error) {
	data := source.Data
	c := compose.New(ctx, request)
	switch mediaType := detect(data); {
	case mediaType == pdfType:
		options := pdf.Options{Password: j.options.Password, Pictures: pdfPictures[j.options.Pictures], Choose: request.Choose}
		return as(PDF)(j.engine.Read(ctx, data, options))
	case mediaType == tiffType:
		if fax, ok := tiff.FaxAsPDF(data); ok {
			return as(Image)(j.engine.Read(ctx, fax, pdf.Options{Pictures: pdf.AllPages, Choose: request.Choose}))
		}
		return as(Image)(tiff.Read(ctx, data, request.Choose))
	case picture.Takes(mediaType):
		images, err := picture.Prepare(ctx, data)
		c.Fail(err)
		return as(Image)(c.File(1, content.Page{Number: 1, Images: images}))
	case mediaType == zipType:
		return readOffice(c, data)
	case mediaType == htmlType:
		return as(HTML)(html.Read(c, data, source.Encoding))
	case mediaType == mailType:
		return as(Mail)(mail.Read(c, data))
	case mediaType == compoundType:
		return as(Mail)(outlook.Read(c, data))
	case mediaType == textType:
		return as(Text)(plain.Read(c, data, source.Encoding))
	default:
		return "", content.File{}, refuse(mediaType)
	}
}

// readOffice tells the formats in a zip archive apart by their main part.
func readOffice(c *compose.Composer, data []byte) (Kind, content.File, error) {
	archive, err := ooxml.Open(c, data)
	if err != nil {
		return "", content.File{}, err
	}
	root := archive.XML(archive.Main)
	switch root.Name() {
	case "document":
		return as(DOCX)(docx.Read(archive, root))
	case "workbook":
		return as(XLSX)(xlsx.Read(archive, root))
	case "presentation":
		return as(PPTX)(pptx.Read(archive, root))
	default:
		return "", content.File{}, cmp.Or(c.Err(), refuse(zipType))
	}
}

// as puts a kind before the results of a reader.
func as(kind Kind) func(content.File, error) (Kind, content.File, error) {
	return func(file content.File, err error) (Kind, content.File, error) { return kind, file, err }
}
