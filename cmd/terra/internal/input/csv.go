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
	return func(yield func(row) bool) {
		// The reader is at most one buffer ahead of the record that it returns.
		bounded := &io.LimitedReader{R: text}
		records := newCSVReader(bounded, h.comma)
		for last := 0; ; {
			bounded.N = maxRow + headSize
			record, err := records.Read()
			var r row
			syntax, recoverable := errors.AsType[*csv.ParseError](err)
			switch {
			case bounded.N == 0:
				yield(row{err: fmt.Errorf("nothing below line %d was read: %w; look for a quote that is never closed", last, errTooLong)})
				return
			case errors.Is(err, io.EOF):
				return
			case recoverable:
				r = row{line: syntax.StartLine, err: quoteError(syntax)}
			case err != nil:
				yield(row{err: err})
				return
			default:
				r.line, _ = records.FieldPos(0)
				r.cells, r.err = h.cells(record)
			}
			if last = r.line; r.line > h.line && !yield(r) {
				return
			}
		}
	}, nil
}

func newCSVReader(r io.Reader, comma rune) *csv.Reader {
	records := csv.NewReader(r)
	records.Comma, records.FieldsPerRecord, records.TrimLeadingSpace = comma, -1, comma != '\t'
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
func (h header) cells(record []string) ([]cell, error) {
	if filled(h.names) > 1 && slices.EqualFunc(record, h.names, func(field, name string) bool {
		return fold(strings.TrimPrefix(field, byteOrderMark)) == name
	}) {
		return nil, nil
	}
	if len(record) > len(h.names) && filled(record[len(h.names):]) > 0 {
		return nil, fmt.Errorf("the row has %d cells and the header %d; a cell with %q in it must be in quotes", len(record), len(h.names), h.comma)
	}
	cells := make([]cell, len(h.names))
	for i, name := range h.names {
		cells[i].name = name
		if i < len(record) {
			cells[i].text = record[i]
		}
	}
	return cells, nil
}

// filled counts the fields that are not blank.
func filled(record []string) (n int) {
	for _, field := range record {
		if !isBlank(field) {
			n++
		}
	}
	return n
}
