package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// jsonRows yields a row for each line that is not blank.
func jsonRows(text *bufio.Reader) iter.Seq[row] {
	return func(yield func(row) bool) {
		for number := 1; ; number++ {
			line, err := readLine(text)
			line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte(byteOrderMark)))
			r := row{line: number}
			switch {
			case errors.Is(err, errTooLong):
				r.err, err = err, nil
			case err != nil && !errors.Is(err, io.EOF):
				r = row{err: err}
			case !utf8.Valid(line):
				r.err = errEncoding
			case len(line) > 0:
				if r.cells, r.err = jsonCells(line); r.err != nil {
					r.err = fmt.Errorf("the line is not a JSON object or string: %w", r.err)
				}
			}
			if !yield(r) || err != nil {
				return
			}
		}
	}
}

// byteOrderMark also turns up inside a file that was joined from several.
const byteOrderMark = "\ufeff"

// readLine reads a line to its end, but keeps no more than maxRow of it.
func readLine(text *bufio.Reader) (line []byte, err error) {
	for {
		part, err := text.ReadSlice('\n')
		if len(line) <= maxRow {
			line = append(line, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case len(line) > maxRow:
			return nil, errTooLong
		default:
			return line, err
		}
	}
}

// jsonCells returns the members of an object, or a string as one nameless cell.
func jsonCells(line jsontext.Value) ([]cell, error) {
	// Format checks the whole line, and makes each spelling of a value the same.
	if err := line.Format(); err != nil {
		if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return nil, fmt.Errorf("%w, at byte %d", e.Err, e.ByteOffset+1)
		}
		return nil, err
	}
	if line.Kind() == '"' {
		return []cell{{text: jsonText(line)}}, nil
	}
	if line.Kind() != '{' {
		return nil, fmt.Errorf("it begins with %q", line[:1])
	}
	var cells []cell
	members := jsontext.NewDecoder(bytes.NewBuffer(line))
	_, _ = members.ReadToken() // the line is valid, so nothing below fails
	for members.PeekKind() == '"' {
		token, _ := members.ReadToken()
		name := fold(token.String())
		value, _ := members.ReadValue()
		cells = append(cells, cell{name, jsonText(value)})
	}
	return cells, nil
}

func jsonText(valid jsontext.Value) string {
	switch valid.Kind() {
	case 'n':
		return ""
	case '"':
		text, _ := jsontext.AppendUnquote(nil, valid)
		return string(text)
	}
	return string(valid)
}
