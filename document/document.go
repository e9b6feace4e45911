// Package document turns a file into the Input and Images of a run: text, an
// image, or a PDF, which PDFium reads inside WebAssembly, without cgo and without
// access to files or the network.
//
// Nothing is dropped in silence. What a file has and the result lacks is an
// error, or is named in [Document.Warnings].
package document

import (
	"errors"

	"github.com/codex-terra/terra/internal/picture"
)

// MaxBytes is the size of the largest file that is read.
const MaxBytes = 64 << 20

const (
	maxRunes = 1 << 20 // what a run takes as Input
	maxPages = 2000    // read at once; a file may have more
)

// The causes of an error, for [errors.Is]. The error's text has the details,
// and never quotes the file.
var (
	// ErrUnsupported is for another format or text encoding, or an animation.
	ErrUnsupported = picture.ErrUnsupported

	// ErrDamaged is for an image, a PDF or a page that does not decode.
	ErrDamaged = picture.ErrDamaged

	// ErrTooLarge is for more than [MaxBytes], 2,000 pages or 67 megapixels, or
	// than one run takes: 1,048,576 characters and 20 images. [Options.Pages] reads
	// a long PDF in parts.
	ErrTooLarge = picture.ErrTooLarge

	// ErrEncrypted is for a PDF that [Options.Password] does not open.
	ErrEncrypted = errors.New("encrypted")

	// ErrEmpty is for a file that would give the model nothing to read.
	ErrEmpty = errors.New("empty")

	// ErrPages is for [Options.Pages] that are malformed or not in the file.
	ErrPages = errors.New("bad page range")

	// ErrClosed is for a read that [Reader.Close] preceded or stopped.
	ErrClosed = errors.New("the reader is closed")
)

// Kind is what a file turned out to be.
type Kind string

// The kinds.
const (
	Text  Kind = "text"  // UTF-8 or, with a byte order mark, UTF-16
	Image Kind = "image" // PNG, JPEG, WebP or GIF
	PDF   Kind = "pdf"
)

// Document is a file in the form that a run takes.
type Document struct {
	Kind Kind

	// Input and Images go into the fields of the same names in package terra.
	// Lines end in "\n". In a PDF's Input, each page has a heading with its number
	// and that of its image.
	Input  string
	Images [][]byte

	// Pages are the pages that were read, in order, and PageCount is how many the
	// file has. A text or an image is one page.
	Pages     []Page
	PageCount int

	// Warnings name, for people, what the file has and Input and Images lack, such
	// as attachments. Images that cover under a tenth of a page with text, as a
	// logo does, pass without one. So do its rules and small drawings.
	Warnings []string
}

// Page is one page of a [Document].
type Page struct {
	Number int    // from 1
	Text   string // in a PDF, followed by the page's form fields and notes
	Image  []byte // a PNG or JPEG file, upright and scaled; nil if the page has no picture
}
