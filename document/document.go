// Package document turns a file into the Input and Images of a run. It reads PDF,
// Word, Excel and PowerPoint files, HTML, mail, images and text, and the files
// that are attached to them. It needs no cgo, and fetches nothing that a file
// links to.
//
// The model gets what a person would see. Whatever else a file has, and whatever
// cannot be read, is an error or is named in [Document.Warnings].
package document

import (
	"errors"

	"github.com/codex-terra/terra/document/internal/content"
)

// MaxBytes is the size of the largest file that is read.
const MaxBytes = 64 << 20

// The causes of an error, for [errors.Is]. The error's text has the details,
// and never quotes the file's content.
var (
	// ErrUnsupported is for another format, or an animation.
	ErrUnsupported = content.ErrUnsupported

	// ErrEncoding is for a text that is not UTF-8 and declares no known encoding.
	// [Options.Encoding] names one. Such an error is also [ErrUnsupported].
	ErrEncoding = content.ErrEncoding

	// ErrDamaged is for a file or a page that does not decode.
	ErrDamaged = content.ErrDamaged

	// ErrTooLarge is for a file that passes a limit, which the error names. What
	// one run takes is no such limit: see [Document.Part].
	ErrTooLarge = content.ErrTooLarge

	// ErrEncrypted is for a PDF that [Options.Password] does not open, and for
	// an encrypted file of another format.
	ErrEncrypted = content.ErrEncrypted

	// ErrEmpty is for a file that would give the model nothing to read.
	ErrEmpty = content.ErrEmpty

	// ErrPages is for [Options.Pages] that are malformed or not in the file.
	ErrPages = content.ErrPages

	// ErrNoPicture is for a page that [Reader.Render] cannot draw, as it is
	// neither in a PDF nor an image.
	ErrNoPicture = errors.New("only PDFs and images have pictures of their pages")

	// ErrClosed is for a read that [Reader.Close] preceded or stopped.
	ErrClosed = errors.New("the reader is closed")
)

// Kind is what a file turned out to be.
type Kind string

// The kinds.
const (
	Text  Kind = "text"  // also CSV, JSON and XML
	Image Kind = "image" // PNG, JPEG, WebP, GIF or TIFF
	PDF   Kind = "pdf"
	DOCX  Kind = "docx"
	XLSX  Kind = "xlsx"
	PPTX  Kind = "pptx"
	HTML  Kind = "html"
	Mail  Kind = "mail" // .eml, or Outlook's .msg
)

// Document is a file in the form that a run takes. It may be longer than one run
// allows: see [Document.Part].
type Document struct {
	Kind Kind

	// Input and Images go into the fields of the same names in package terra.
	// Lines end in "\n". Each page, sheet, slide and attachment has a heading in
	// square brackets, and Input says which image belongs where.
	Input  string
	Images [][]byte

	// Pages are the pages that were read, in order, followed by those of the
	// attachments. PageCount is how many the file itself has. A sheet or a slide
	// is a page, and a file of a format that stores no pages is one page.
	Pages     []Page
	PageCount int

	// Warnings name, for people, what the file has and Input and Images lack.
	Warnings []string

	layout *layout // nil in a Document that the caller made
}

// Page is one page of a [Document].
type Page struct {
	File   string // as in [Place]
	Number int    // from 1, within File
	Text   string

	// Image is the picture of the page that the model gets, as a PNG or JPEG file,
	// or nil. Of a page that is cut into strips, it is the first strip.
	Image []byte
}
