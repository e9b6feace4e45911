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
	"unicode/utf8"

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
	start := make([]byte, len(byteOrderMark+`"source",`))
	_, _ = file.ReadAt(start, 0) // a shorter file has no header
	found := headerStart.FindSubmatch(start)
	if found == nil && bytes.Contains(start, []byte("s\x00o\x00")) {
		return nil, errNotUTF8
	}
	if found == nil {
		return nil, foreignAt(1)
	}
	skip := int64(len(found[1]))
	t := &table{file: io.NewSectionReader(file, skip, file.Size()-skip)}
	t.bounded = &io.LimitedReader{R: t.file, N: maxRecord}
	t.rows = csv.NewReader(t.bounded)
	t.rows.Comma = rune(found[2][0])
	names, _ := t.rows.Read()
	for _, version := range [][]string{closing, firstClosing} {
		split := len(names) - len(version)
		if split > 0 && slices.EqualFunc(names[split:], version, strings.HasSuffix) {
			t.opening = names[:split]
			t.closing = version
			break
		}
	}
	if header := strings.Join(names, ","); t.closing == nil && strings.Contains(header, "evidence,details") {
		return nil, errColumns
	}
	if t.closing == nil {
		return nil, foreignAt(1)
	}
	if t.rows.Comma != ',' && len(t.closing) != len(closing) {
		return nil, errResaved
	}
	return t, nil
}

// headerStart finds the byte order mark and the separator, which a spreadsheet may have changed.
var headerStart = regexp.MustCompile(`^(\x{feff}?)"?source"?([,;\t])`)

// A row is a line of a table.
type row struct {
	line    int
	opening []string
	record  Record            // of the closing cells
	written map[string]string // see [details.Cells]
}

// each calls visit with each row that is not empty. It reports whether the last row is whole.
func (t *table) each(visit func(row) error) (whole bool, err error) {
	for {
		t.bounded.N = maxRecord
		start := t.rows.InputOffset()
		cells, err := t.rows.Read()
		if errors.Is(err, io.EOF) {
			return endsInNewline(t.file), nil
		}
		if len(cells) > 0 && strings.TrimSpace(strings.Join(cells, "")) == "" {
			continue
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
		r := row{line: line, opening: cells[:len(t.opening)]}
		r.record, r.written, err = t.record(cells[len(t.opening):])
		if err != nil && !utf8.ValidString(strings.Join(cells, "")) {
			return false, errNotUTF8
		}
		if err != nil {
			return false, foreignAt(line)
		}
		if err := visit(r); err != nil {
			return false, err
		}
	}
}

// record decodes the closing cells of a row.
func (t *table) record(cells []string) (r Record, written map[string]string, err error) {
	byName := map[string]string{}
	for i, name := range t.closing {
		byName[name] = csvsafe.Unescape(cells[i])
	}
	r = Record{
		Warnings: splitList(byName["warnings"]),
		Review:   splitList(byName["review"]),
		Reviewed: Mark(byName["reviewed"]),
		Model:    byName["model"],
		Usage:    byName["usage"],
		Key:      Key(byName["key"]),
	}
	var more details
	if err := json.Unmarshal([]byte(cmp.Or(byName["details"], "{}")), &more); err != nil {
		return r, nil, err
	}
	if cents := cmp.Or(more.Cents, byName["cents"]); cents != "" {
		r.Cents = &cents
	}
	r.Settings = more.Settings
	r.Earlier = more.Earlier
	r.SameAs = more.SameAs
	if failure := byName["error"]; failure != "" {
		reason, message, _ := strings.Cut(failure, ": ")
		r.Error = &Failure{Reason: reason, Message: message, Value: more.Refused}
	}
	err = json.Unmarshal([]byte(cmp.Or(byName["evidence"], "null")), &r.Evidence)
	return r, more.Cells, err
}

func splitList(cell string) []string {
	if cell == "" {
		return nil
	}
	return strings.Split(cell, listSeparator)
}

// rowEnd finds the key of a whole row, which a stray quote above it would hide.
var rowEnd = regexp.MustCompile(`[,;\t]"?` + likeKey + `"?\r?\n`)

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
		return false, fmt.Errorf("%w, or --id differs, or its columns have been changed", errSchema)
	}
	whole, err := t.each(func(row row) error {
		cells, err := f.restore(row, sheet{european: t.rows.Comma == ';'})
		if err != nil {
			return err
		}
		r := row.record
		r.Source = csvsafe.Unescape(cells[0])
		cells = cells[1:]
		if f.withID {
			r.ID = csvsafe.Unescape(cells[0])
			cells = cells[1:]
		}
		if r.Error != nil && strings.Join(cells, "") != "" {
			return &SheetError{fmt.Sprintf("line %d has both values and an error", row.line), `Empty its cell "error" to keep the values.`}
		}
		if r.Error != nil {
			return visit(r, row.line)
		}
		r.Value = f.fields.value(cells)
		if !r.Value.IsValid() {
			return foreignAt(row.line)
		}
		return visit(r, row.line)
	})
	return whole && len(t.closing) == len(closing) && t.rows.Comma == ',', err
}

// restore returns the opening cells of a row as they were before a spreadsheet saved them.
func (f CSV) restore(r row, saved sheet) ([]string, error) {
	cells := make([]string, len(r.opening))
	for i, cell := range r.opening {
		if i > 0 && !utf8.ValidString(cell) { // a file's name can be any bytes
			return nil, errNotUTF8
		}
		var err error
		cells[i], err = saved.restore(cell, r.written[f.opening[i]], f.shapes[i])
		if err != nil {
			return nil, &SheetError{
				What: fmt.Sprintf("line %d, column %.100s: %v", r.line, f.opening[i], err),
				Cure: "Write the right value there with a text editor. A number is clear in a form such as 1125.0 or 1.1250.",
			}
		}
	}
	return cells, nil
}
