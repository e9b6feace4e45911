package output

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
)

// maxRecord bounds what is read of a file that may turn out not to be ours. It
// has room for a value that was joined from many parts, with its evidence.
const maxRecord = 256 << 20

// A Format is [JSONLines] or [CSV].
type Format interface {
	// Header returns what comes before the first record.
	Header() []byte

	// Encode returns a record with its line end.
	Encode(Record) ([]byte, error)

	// scan calls visit with each record of a file that is not empty, and with the
	// line where it begins. It ends with [ErrCutShort] at a last record that is not whole.
	// It reports whether the file is as Header and Encode would leave it, so that
	// more records can be appended.
	scan(file *io.SectionReader, visit func(r Record, line int) error) (appendable bool, err error)
}

// IsCSV reports whether results of that name are CSV, and not JSON Lines.
func IsCSV(path string) bool { return strings.EqualFold(filepath.Ext(path), ".csv") }

// ErrCutShort is for a file whose last record is not whole, as a kill can leave it.
var ErrCutShort = errors.New("its last record is cut short; run its batch again, or mend that line")

// A SheetError is for results that cannot be read since a spreadsheet saved them.
type SheetError struct{ What, Cure string }

func (e *SheetError) Error() string { return e.What }

var (
	errResaved = &SheetError{
		What: "an earlier version wrote it, and a spreadsheet has saved it with semicolons or tabs",
		Cure: "Check that its numbers are still right, and save it with commas.",
	}
	errNotUTF8 = &SheetError{
		What: "it has been saved in another encoding",
		Cure: `Save it as "CSV UTF-8".`,
	}
	errColumns = &SheetError{
		What: "its columns have been added to, moved, renamed or joined",
		Cure: `Undo that. "terra export" writes a table that you can change freely.`,
	}
	errForeign = errors.New("terra did not write it, or it has been edited")
	errSchema  = errors.New("it has the results of another schema")
)

func foreignAt(line int) error { return fmt.Errorf("%w (see line %d)", errForeign, line) }

func endsInNewline(file *io.SectionReader) bool {
	var last [1]byte
	_, err := file.ReadAt(last[:], file.Size()-1)
	return err == nil && last[0] == '\n'
}
