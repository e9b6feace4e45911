package input

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"strings"
)

// tabRecords yields the records of a table with tabs and width columns.
//
// Such tables come in two kinds. A spreadsheet puts cells in quotes as in CSV. A
// database writes one row on each line, and its quotes are text. So a record is
// read as CSV only if it is valid CSV and swallows no lines that look like rows.
func tabRecords(text *bufio.Reader, width int) iter.Seq[record] {
	return func(yield func(record) bool) {
		lines := &lineQueue{text: text}
		number := 1
		for {
			first := lines.peek(0)
			if errors.Is(first.err, io.EOF) {
				return
			}
			if first.err != nil && !errors.Is(first.err, errTooLong) {
				yield(record{err: first.err})
				return
			}
			fields, spanned := quotedFields(lines, width)
			if fields == nil {
				fields = strings.Split(strings.TrimRight(first.text, "\r\n"), "\t")
				spanned = 1
			}
			if !yield(record{line: number, fields: fields, err: first.err}) {
				return
			}
			lines.drop(spanned)
			number += spanned
		}
	}
}

// quotedFields reads the next record as CSV, and says how many lines it spans. It
// returns nil if the record's quotes are text.
func quotedFields(lines *lineQueue, width int) (fields []string, spanned int) {
	first := lines.peek(0).text
	if !strings.HasPrefix(first, `"`) && !strings.Contains(first, "\t\"") {
		return nil, 0
	}
	var joined strings.Builder
	quotes := 0
	allAreRows := true
	for spanned == 0 || quotes%2 == 1 {
		next := lines.peek(spanned)
		if next.err != nil || joined.Len() > maxRow {
			return nil, 0
		}
		joined.WriteString(next.text)
		quotes += strings.Count(next.text, `"`)
		if !isBlank(next.text) && strings.Count(next.text, "\t")+1 != width {
			allAreRows = false
		}
		spanned++
	}
	if spanned > 1 && allAreRows {
		return nil, 0
	}
	fields, err := newCSVReader(strings.NewReader(joined.String()), '\t').Read()
	if err != nil {
		return nil, 0
	}
	return fields, spanned
}

// A lineQueue lets its reader look ahead.
type lineQueue struct {
	text  *bufio.Reader
	ahead []queuedLine
}

type queuedLine struct {
	text string
	err  error // io.EOF only after the last line
}

func (q *lineQueue) peek(i int) queuedLine {
	for len(q.ahead) <= i {
		line, err := readLine(q.text)
		if errors.Is(err, io.EOF) && len(line) > 0 {
			err = nil
		}
		q.ahead = append(q.ahead, queuedLine{string(line), err})
	}
	return q.ahead[i]
}

func (q *lineQueue) drop(n int) { q.ahead = q.ahead[n:] }
