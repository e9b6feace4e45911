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

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/text"
)

// maxRow is the most bytes in a row. It is well above what a run can take, and
// keeps a file without line ends out of memory.
const maxRow = 8 << 20

var (
	errTooLong  = fmt.Errorf("the row is longer than the limit of %d MiB", maxRow>>20)
	errEncoding = errors.New(`the text is not UTF-8; name its encoding, as in --encoding windows-1252, or save it as "CSV UTF-8"`)
)

// A row is a line of JSON Lines, or a record of CSV.
type row struct {
	line  int // zero if err is about the whole file
	cells []cell
	err   error
}

func (s Set) readRows(f file, r io.Reader, yield func(Input) bool) bool {
	decoded, err := text.NewReader(r, s.Encoding)
	if err != nil {
		return yield(Input{Path: f.path, Err: err})
	}
	rows, err := s.rowsOf(f, bufio.NewReaderSize(decoded, headSize))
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
		empty = false
		if !yield(in) {
			return false
		}
	}
	if empty {
		return yield(Input{Path: f.path, Err: errors.New("it has no rows")})
	}
	return true
}

// rowsOf tells JSON Lines from CSV by the file's name, or else by how it begins.
func (s Set) rowsOf(f file, table *bufio.Reader) (iter.Seq[row], error) {
	if _, err := table.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	start, _ := table.Peek(table.Buffered()) // no more, so that a slow pipe's first row does not wait
	first, _, _ := bytes.Cut(bytes.TrimSpace(start), []byte("\n"))
	first = bytes.TrimSpace(first)
	extension := strings.ToLower(filepath.Ext(f.path))
	switch {
	case bytes.IndexByte(first, 0) >= 0 || bytes.HasPrefix(first, []byte("%PDF-")) || bytes.HasPrefix(first, []byte("\x89PNG")):
		return nil, errors.New("it is not text, or is UTF-16 without a byte order mark; save it as CSV or JSON Lines in UTF-8")
	case bytes.IndexByte(first, '\r') >= 0:
		return s.rowsOf(f, bufio.NewReaderSize(macLines{table}, headSize))
	case extension == ".csv" || extension == ".tsv":
		return csvRows(table, s.wanted())
	case bytes.HasPrefix(first, []byte("[")):
		return nil, errors.New("it is a JSON array, not JSON Lines; jq -c '.[]' puts each element on a line")
	case string(first) == "{":
		return nil, errors.New("it is JSON spread over lines, not JSON Lines; jq -c . puts each object on a line")
	case extension == ".jsonl" || extension == ".ndjson" || extension == ".json":
		return jsonRows(table), nil
	case f.found:
		return nil, errors.New("its name does not end in .csv, .tsv or .jsonl; name it on the command line to read its rows")
	case bytes.HasPrefix(first, []byte("{")), len(s.wanted()) == 0 && jsontext.Value(first).IsValid():
		return jsonRows(table), nil
	}
	return csvRows(table, s.wanted())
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
