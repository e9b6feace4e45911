package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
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
				r.err = err
			case err != nil && !errors.Is(err, io.EOF):
				yield(row{err: err})
				return
			case !utf8.Valid(line):
				r.err = errEncoding
			case len(line) > 0:
				r.cells, r.err = jsonCells(line)
			}
			if !yield(r) || errors.Is(err, io.EOF) {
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
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if len(line) > maxRow {
			return nil, errTooLong
		}
		return line, err
	}
}

// lenient lets a row through whose flaw may be in a column that is not used: a
// name that stands twice, or half of an escaped emoji where a text was cut.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// stringOrNonNumber finds what Python writes for floats that JSON does not have.
// It matches strings too, so that it never looks inside one.
var stringOrNonNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// withoutNonNumbers makes NaN, which stands for a missing cell, into null, and an
// infinity into text.
func withoutNonNumbers(line []byte) []byte {
	return stringOrNonNumber.ReplaceAllFunc(line, func(match []byte) []byte {
		switch match[0] {
		case '"':
			return match
		case 'N':
			return []byte("null")
		}
		return fmt.Appendf(nil, "%q", match)
	})
}

// jsonCells returns the members of an object, or a string as one nameless cell.
func jsonCells(line jsontext.Value) ([]cell, error) {
	const notARow = "the line is not a JSON object or string"
	// Format checks the whole line, and makes each spelling of a value the same.
	if err := line.Format(lenient...); err != nil {
		line = withoutNonNumbers(line)
		err = line.Format(lenient...)
		if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			err = fmt.Errorf("%w, at byte %d", e.Err, e.ByteOffset+1)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", notARow, err)
		}
	}
	if line.Kind() == '"' {
		return []cell{{text: jsonText(line)}}, nil
	}
	if line.Kind() != '{' {
		return nil, fmt.Errorf("%s: it begins with %q", notARow, line[:1])
	}
	var cells []cell
	members := jsontext.NewDecoder(bytes.NewBuffer(line), lenient...)
	_, _ = members.ReadToken() // the line is valid, so nothing below fails
	for members.PeekKind() == '"' {
		token, _ := members.ReadToken()
		name := token.String()
		value, _ := members.ReadValue()
		cells = append(cells, cell{name: fold(name), spelling: name, text: jsonText(value)})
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
