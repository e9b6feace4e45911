// Package content is the form in which the reader of every format returns a
// file. It knows nothing of runs: package document adds the headings, reads the
// attachments and cuts the whole into parts.
package content

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/codex-terra/terra/internal/picture"
)

// The causes of an error. Package document exports and explains them.
var (
	ErrUnsupported = picture.ErrUnsupported
	ErrDamaged     = picture.ErrDamaged
	ErrTooLarge    = picture.ErrTooLarge
	ErrEncrypted   = errors.New("encrypted")
	ErrEmpty       = errors.New("empty")
	ErrPages       = errors.New("bad page range")
	ErrEncoding    = fmt.Errorf("%w encoding", ErrUnsupported)
)

// File is what a reader found in one file.
type File struct {
	// Pages are those that were read, in order. PageCount is how many the file has.
	Pages     []Page
	PageCount int

	// Warnings name, for people, what the file has and Pages lack.
	Warnings []string

	// Attachments are the files within this one, still unread.
	Attachments []Attachment
}

// Page is a page, a sheet or a slide. A format that has none returns one Page.
type Page struct {
	Number int    // from 1
	Text   string // lines are parted by "\n"
	Words  []Word // in the order of Text; nil if the format has no positions

	// Images are PNG or JPEG files that are ready for the model. A long page has
	// several, which overlap.
	Images [][]byte

	// Note tells the model why the page gives it little or nothing, as "blank" does.
	Note string

	Title   string   // a sheet's name
	Figures []Figure // in the order of Text
	Tables  []Table  // in the order of Text
}

// Figure is a picture that stands in a page's Text, before the byte At.
type Figure struct {
	At     int
	Images [][]byte // as in Page
}

// Table is a table in a page's Text. Text[Start:Body] is the row that names its
// columns, and Text[Body:End] are the rows below that.
type Table struct {
	Start, Body, End int

	// Rows are the offsets at which rows begin. It is nil if every line is a row.
	Rows []int
}

// Word is the place on the page of Text[Start:End].
type Word struct {
	Start, End int
	Box        Box
}

// Box is a rectangle in fractions of the upright page, from its top left corner.
type Box struct{ Left, Top, Right, Bottom float32 }

// Attachment is a file within another. Its Name is untrusted text, and no path.
type Attachment struct {
	Name string
	Data []byte

	// Encoding is what the outer file declares for the attachment's text.
	Encoding string

	// Mail stands in place of Data for a message that is stored as a part of the
	// outer one, and so was read with it.
	Mail *File
}

// PageList writes rising page numbers as "page 2" or "pages 1-3, 7".
func PageList(numbers []int) string {
	if len(numbers) == 1 {
		return fmt.Sprint("page ", numbers[0])
	}
	var parts []string
	for i := 0; i < len(numbers); i++ {
		first := numbers[i]
		for i+1 < len(numbers) && numbers[i+1] == numbers[i]+1 {
			i++
		}
		if numbers[i] == first {
			parts = append(parts, strconv.Itoa(first))
		} else {
			parts = append(parts, fmt.Sprintf("%d-%d", first, numbers[i]))
		}
	}
	return "pages " + strings.Join(parts, ", ")
}
