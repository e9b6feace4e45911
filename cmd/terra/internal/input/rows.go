package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

// maxRow is the most bytes in a row. It is well above what a run can take, and
// keeps a file without line ends out of memory.
const maxRow = 8 << 20

var (
	errTooLong  = fmt.Errorf("the row is longer than the limit of %d MiB", maxRow>>20)
	errEncoding = errors.New(`the text is not UTF-8; save the file as UTF-8 ("CSV UTF-8" in a spreadsheet)`)
)

// A row is a line of JSON Lines, or a record of CSV.
type row struct {
	line  int // zero if err is about the whole file
	cells []cell
	err   error
}

type cell struct{ name, text string }

func (s Set) readRows(f file, r io.Reader, yield func(Input) bool) bool {
	text := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), headSize)
	rows, err := s.rowsOf(f, text)
	if err != nil {
		return yield(Input{Path: f.path, Err: unreadable(err)})
	}
	empty := true
	for r := range rows {
		in := Input{Path: f.path, Line: r.line, Err: unreadable(r.err)}
		if r.err == nil {
			if !slices.ContainsFunc(r.cells, func(c cell) bool { return !isBlank(c.text) }) {
				continue
			}
			in.ID, in.Data, in.Err = s.pick(r.cells)
		}
		if empty = false; !yield(in) {
			return false
		}
	}
	return !empty || yield(Input{Path: f.path, Err: errors.New("it has no rows")})
}

// rowsOf tells JSON Lines from CSV by the file's name, or else by how it begins.
func (s Set) rowsOf(f file, text *bufio.Reader) (iter.Seq[row], error) {
	if _, err := text.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	start, _ := text.Peek(text.Buffered()) // no more, so that a slow pipe's first row does not wait
	first, _, _ := bytes.Cut(bytes.TrimSpace(start), []byte("\n"))
	first = bytes.TrimSpace(first)
	extension := strings.ToLower(filepath.Ext(f.path))
	switch {
	case bytes.IndexByte(first, 0) >= 0 || bytes.HasPrefix(first, []byte("%PDF-")) || bytes.HasPrefix(first, []byte("\x89PNG")):
		return nil, errors.New("it is not text, or is UTF-16 without a byte order mark; save it as CSV or JSON Lines in UTF-8")
	case bytes.IndexByte(first, '\r') >= 0:
		return s.rowsOf(f, bufio.NewReaderSize(macLines{text}, headSize))
	case extension == ".csv" || extension == ".tsv":
		return csvRows(text, s.wanted())
	case bytes.HasPrefix(first, []byte("[")):
		return nil, errors.New("it is a JSON array, not JSON Lines; jq -c '.[]' puts each element on a line")
	case string(first) == "{":
		return nil, errors.New("it is JSON spread over lines, not JSON Lines; jq -c . puts each object on a line")
	case extension == ".jsonl" || extension == ".ndjson" || extension == ".json":
		return jsonRows(text), nil
	case f.found:
		return nil, errors.New("its name does not end in .csv, .tsv or .jsonl; name it on the command line to read its rows")
	case bytes.HasPrefix(first, []byte("{")), len(s.wanted()) == 0 && jsontext.Value(first).IsValid():
		return jsonRows(text), nil
	}
	return csvRows(text, s.wanted())
}

// IsTable reports whether a file's name says that it has rows.
func IsTable(path string) bool {
	return slices.Contains([]string{".csv", ".tsv", ".jsonl", ".ndjson"}, strings.ToLower(filepath.Ext(path)))
}

// macLines reads a file whose lines end in a carriage return alone, as in Excel's
// "CSV (Macintosh)".
type macLines struct{ io.Reader }

func (m macLines) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

// wanted returns the columns that a table must have.
func (s Set) wanted() []string {
	if s.IDColumn == "" {
		return s.Columns
	}
	return append(slices.Clone(s.Columns), s.IDColumn)
}

// pick returns a row's ID and the text for the model. One cell goes as it is;
// several go as lines of "name: text", without the empty ones.
func (s Set) pick(cells []cell) (id string, text []byte, err error) {
	if s.IDColumn != "" {
		c, err := find(cells, s.IDColumn)
		if err != nil {
			return "", nil, err
		}
		id = strings.TrimSpace(c.text)
	}
	chosen := cells
	if len(s.Columns) > 0 {
		chosen = make([]cell, len(s.Columns))
		for i, name := range s.Columns {
			if chosen[i], err = find(cells, name); err != nil {
				return id, nil, err
			}
		}
	}
	for _, c := range chosen {
		if isBlank(c.text) {
			continue
		}
		if len(text) > 0 {
			text = append(text, '\n')
		}
		if len(s.Columns) != 1 && c.name != "" {
			text = append(append(text, c.name...), ": "...)
		}
		text = append(text, strings.TrimSpace(c.text)...)
	}
	switch {
	case !utf8.Valid(text) || !utf8.ValidString(id):
		return id, nil, errEncoding
	case len(text) == 0:
		return id, nil, fmt.Errorf("the row has no text under %s", quoted(s.Columns))
	}
	return id, text, nil
}

func find(cells []cell, name string) (cell, error) {
	named := func(c cell) bool { return c.name == fold(name) }
	i := slices.IndexFunc(cells, named)
	switch {
	case i < 0:
		names := make([]string, len(cells))
		for j, c := range cells {
			names[j] = c.name
		}
		return cell{}, fmt.Errorf("there is no column %q, only %s", name, quoted(names))
	case slices.ContainsFunc(cells[i+1:], named):
		return cell{}, fmt.Errorf("more than one column is named %q", name)
	}
	return cells[i], nil
}

// fold gives the spellings of a column's name one form. It keeps invalid UTF-8,
// so that it can be reported.
func fold(name string) string {
	if !utf8.ValidString(name) {
		return name
	}
	return norm.NFC.String(strings.ToLower(strings.Join(strings.Fields(strings.ReplaceAll(name, "_", " ")), " ")))
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// quoted lists names for a message, and keeps it short whatever they are.
func quoted(names []string) string {
	const most = 12
	var list []string
	for _, name := range names[:min(len(names), most)] {
		list = append(list, fmt.Sprintf("%.40q", name))
	}
	if len(names) > most {
		list = append(list, "...")
	}
	return strings.Join(list, ", ")
}
