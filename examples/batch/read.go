package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLine is the most bytes in a line, as UTF-8 and with its ending.
const maxLine = 1 << 20

// A ticket is one line of the input. Other keys are ignored.
type ticket struct {
	ID     jsontext.Value `json:"id"` // optional; copied to the output as it is
	Tenant string         `json:"tenant"`
	Text   string         `json:"text"`

	line int
	err  error // why the line is not a ticket
}

// readTickets yields every line that is not blank, the bad ones too.
func readTickets(in io.Reader) iter.Seq[ticket] {
	return func(yield func(ticket) bool) {
		lines := bufio.NewReaderSize(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), maxLine+1)
		for number := 1; ; number++ {
			line, err := readLine(lines)
			t := ticket{line: number}
			switch {
			case errors.Is(err, io.EOF):
				return
			case errors.Is(err, errTooLong):
				t.err = err
			case err != nil:
				t.err = fmt.Errorf("cannot read further: %w", err)
				yield(t)
				return
			case len(bytes.TrimSpace(line)) == 0:
				continue
			default:
				t.err = t.parse(line)
			}
			if !yield(t) {
				return
			}
		}
	}
}

var errTooLong = fmt.Errorf("longer than the limit of %d bytes", maxLine)

// readLine returns io.EOF after the last line. It skips a line that is too long.
func readLine(lines *bufio.Reader) ([]byte, error) {
	line, err := lines.ReadSlice('\n')
	for errors.Is(err, bufio.ErrBufferFull) {
		_, err = lines.ReadSlice('\n')
	}
	if errors.Is(err, io.EOF) && len(line) > 0 {
		err = nil // the last line needs no ending
	}
	if err == nil && len(line) > maxLine {
		return nil, errTooLong
	}
	return line, err
}

func (t *ticket) parse(line []byte) error {
	err := json.Unmarshal(line, t)
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("byte %d: %w; a line must be one JSON object, in UTF-8", e.ByteOffset+1, e.Err)
	}
	if e, ok := errors.AsType[*json.SemanticError](err); ok && e.JSONPointer != "" {
		return fmt.Errorf("%q must be a string", e.JSONPointer.LastToken())
	}
	t.Tenant = strings.TrimSpace(t.Tenant)
	switch {
	case err != nil:
		return errors.New("a line must be one JSON object")
	case t.Tenant == "":
		return errors.New(`"tenant" is missing or empty`)
	case strings.TrimSpace(t.Text) == "":
		return errors.New(`"text" is missing or empty`)
	}
	return nil
}
