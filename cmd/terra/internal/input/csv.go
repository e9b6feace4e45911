package input

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
)

// csvRows yields a row for each record below the header, which is the first
// record that has the wanted columns.
func csvRows(text *bufio.Reader, wanted []string) (iter.Seq[row], error) {
	head, err := text.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	h, err := findHeader(head, wanted)
	if err != nil {
		return nil, err
	}
	records := csvRecords(text, h.comma)
	if h.comma == '\t' {
		records = tabRecords(text, len(h.names))
	}
	return func(yield func(row) bool) {
		for record := range records {
			if record.line != 0 && record.line <= h.line {
				continue
			}
			r := row{line: record.line, err: record.err}
			if r.err == nil {
				r.cells, r.err = h.cells(record.fields)
			}
			if !yield(r) {
				return
			}
		}
	}, nil
}

// A record is a row whose cells have no names yet.
type record struct {
	line   int // zero if err is about the whole file
	fields []string
	err    error
}

func csvRecords(text io.Reader, comma rune) iter.Seq[record] {
	return func(yield func(record) bool) {
		// The reader is at most one buffer ahead of the record that it returns.
		bounded := &io.LimitedReader{R: text}
		records := newCSVReader(bounded, comma)
		lastLine := 0
		for {
			bounded.N = maxRow + headSize
			fields, err := records.Read()
			r := record{fields: fields}
			syntax, recoverable := errors.AsType[*csv.ParseError](err)
			switch {
			case bounded.N == 0:
				yield(record{err: fmt.Errorf("nothing below line %d was read: %w; look for a quote that is never closed", lastLine, errTooLong)})
				return
			case errors.Is(err, io.EOF):
				return
			case recoverable:
				r = record{line: syntax.StartLine, err: quoteError(syntax)}
			case err != nil:
				yield(record{err: err})
				return
			default:
				r.line, _ = records.FieldPos(0)
			}
			lastLine = r.line
			if !yield(r) {
				return
			}
		}
	}
}

func newCSVReader(r io.Reader, comma rune) *csv.Reader {
	records := csv.NewReader(r)
	records.Comma = comma
	records.FieldsPerRecord = -1
	records.TrimLeadingSpace = comma != '\t'
	return records
}

func quoteError(e *csv.ParseError) error {
	where := "the row has"
	if e.Line != e.StartLine {
		where = fmt.Sprintf("lines %d to %d were not read, as they have", e.StartLine, e.Line)
	}
	return fmt.Errorf("%s a stray or unclosed quote; a cell with a quote in it must be in quotes, and that quote doubled", where)
}

// cells names the fields of a record. A repeat of the header, as in files that
// were joined, has none; but one word that is also the only column's name is text.
func (h header) cells(fields []string) ([]cell, error) {
	if filled(h.names) > 1 && slices.EqualFunc(fields, h.names, func(field, name string) bool {
		return fold(strings.TrimPrefix(field, byteOrderMark)) == name
	}) {
		return nil, nil
	}
	if len(fields) > len(h.names) && filled(fields[len(h.names):]) > 0 {
		return nil, fmt.Errorf("the row has %d cells and the header %d; a cell with %q in it must be in quotes", len(fields), len(h.names), h.comma)
	}
	cells := h.emptyCells()
	for i := range min(len(cells), len(fields)) {
		cells[i].text = fields[i]
	}
	return cells, nil
}

// filled counts the fields that are not blank.
func filled(fields []string) (n int) {
	for _, field := range fields {
		if !isBlank(field) {
			n++
		}
	}
	return n
}
