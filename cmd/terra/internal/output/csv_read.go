package output

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/internal/csvsafe"
)

// A table reads the rows of a CSV file of results, of either version.
type table struct {
	file    *io.SectionReader // without the byte order mark
	bounded *io.LimitedReader
	rows    *csv.Reader

	opening []string // the header, up to the value's last column
	closing []string // the other columns, as this version names them
}

// openTable reads the header.
func openTable(file *io.SectionReader) (*table, error) {
	start := make([]byte, len(byteOrderMark))
	_, _ = file.ReadAt(start, 0) // a shorter file has none
	var skip int64
	if string(start) == byteOrderMark {
		skip = int64(len(start))
	}
	t := &table{file: io.NewSectionReader(file, skip, file.Size()-skip)}
	t.bounded = &io.LimitedReader{R: t.file, N: maxRecord}
	t.rows = csv.NewReader(t.bounded)
	names, _ := t.rows.Read()
	for _, version := range [][]string{closing, firstClosing} {
		split := len(names) - len(version)
		if split > 0 && slices.EqualFunc(names[split:], version, strings.HasSuffix) {
			t.opening = names[:split]
			t.closing = version
			return t, nil
		}
	}
	if len(names) == 1 && resavedHeader.MatchString(names[0]) {
		return nil, errResaved
	}
	return nil, foreignAt(1)
}

var resavedHeader = regexp.MustCompile(`^source[;\t].*[;\t]key$`)

// each calls visit with the opening cells of each row, and with a record of its
// closing cells. It reports whether the last row is whole.
func (t *table) each(visit func(opening []string, r Record, line int) error) (whole bool, err error) {
	for {
		t.bounded.N = maxRecord
		start := t.rows.InputOffset()
		cells, err := t.rows.Read()
		if errors.Is(err, io.EOF) {
			return endsInNewline(t.file), nil
		}
		var line int
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			line = syntax.StartLine
		} else if err != nil {
			return false, err
		} else {
			line, _ = t.rows.FieldPos(0)
		}
		if err != nil || !Key(cells[len(cells)-1]).valid() {
			if t.rows.InputOffset() == t.file.Size() && isRowCutShort(io.NewSectionReader(t.file, start, maxRecord)) {
				return false, ErrCutShort
			}
			return false, foreignAt(line)
		}
		r, err := t.record(cells[len(t.opening):])
		if err != nil {
			return false, foreignAt(line)
		}
		if err := visit(cells[:len(t.opening)], r, line); err != nil {
			return false, err
		}
	}
}

// record decodes the closing cells of a row.
func (t *table) record(cells []string) (Record, error) {
	byName := map[string]string{}
	for i, name := range t.closing {
		byName[name] = csvsafe.Unescape(cells[i])
	}
	r := Record{
		Warnings: splitList(byName["warnings"]),
		Review:   splitList(byName["review"]),
		Reviewed: Mark(byName["reviewed"]),
		Model:    byName["model"],
		Usage:    byName["usage"],
		Key:      Key(byName["key"]),
	}
	if cents := byName["cents"]; cents != "" {
		r.Cents = &cents
	}
	var more details
	if err := json.Unmarshal([]byte(cmp.Or(byName["details"], "{}")), &more); err != nil {
		return r, err
	}
	r.Settings = more.Settings
	r.Earlier = more.Earlier
	r.SameAs = more.SameAs
	if failure := byName["error"]; failure != "" {
		reason, message, _ := strings.Cut(failure, ": ")
		r.Error = &Failure{Reason: reason, Message: message, Value: more.Refused}
	}
	return r, json.Unmarshal([]byte(cmp.Or(byName["evidence"], "null")), &r.Evidence)
}

func splitList(cell string) []string {
	if cell == "" {
		return nil
	}
	return strings.Split(cell, listSeparator)
}

// rowEnd finds the key of a whole row, which a stray quote above it would hide.
var rowEnd = regexp.MustCompile(`,t1-[0-9a-f-]{42}\r?\n`)

// isRowCutShort tells a last row that a kill cut, inside a quote or before its
// line end, from one that somebody added or broke.
func isRowCutShort(last io.Reader) bool {
	row, err := io.ReadAll(last)
	if err != nil || rowEnd.Match(row) {
		return false
	}
	inQuote := bytes.Count(row, []byte(`"`))%2 == 1
	return inQuote || !bytes.HasSuffix(row, []byte("\n"))
}

func (f CSV) scan(file *io.SectionReader, visit func(Record, int) error) (bool, error) {
	t, err := openTable(file)
	if err != nil {
		return false, err
	}
	if !slices.Equal(t.opening, f.opening) {
		return false, fmt.Errorf("%w, or --id differs", errSchema)
	}
	whole, err := t.each(func(cells []string, r Record, line int) error {
		r.Source = csvsafe.Unescape(cells[0])
		cells = cells[1:]
		if f.withID {
			r.ID = csvsafe.Unescape(cells[0])
			cells = cells[1:]
		}
		if r.Error != nil {
			return visit(r, line)
		}
		r.Value = f.fields.value(cells)
		if !r.Value.IsValid() {
			return foreignAt(line)
		}
		return visit(r, line)
	})
	return whole && len(t.closing) == len(closing), err
}
