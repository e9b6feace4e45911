package output

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/text"
)

// JSONLines is the format with one object on each line.
type JSONLines struct{}

// Header implements [Format].
func (JSONLines) Header() []byte { return nil }

// Encode implements [Format].
func (JSONLines) Encode(r Record) ([]byte, error) {
	line, err := marshal(r)
	return append(line, '\n'), err
}

// marshal allows invalid UTF-8 because a file's name can be any bytes.
func marshal(value any) ([]byte, error) {
	return json.Marshal(value, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
}

func (JSONLines) scan(file *io.SectionReader, visit func(Record, int) error) (bool, error) {
	decoded, err := text.NewReader(file, "")
	if err != nil {
		return false, err
	}
	bounded := &io.LimitedReader{R: decoded}
	lines := bufio.NewReader(bounded)
	var size int64
	for number := 1; ; number++ {
		bounded.N = maxRecord
		line, err := lines.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return false, err
		}
		if bounded.N == 0 {
			return false, foreignAt(number)
		}
		size += int64(len(line))
		last := errors.Is(err, io.EOF)
		if last && len(line) == 0 {
			// The size differs if an editor saved the file with a byte order mark.
			return size == file.Size(), nil
		}
		if last && isCutShort(line) {
			return false, ErrCutShort
		}
		if len(bytes.TrimSpace(line)) == 0 {
			if last {
				return false, nil
			}
			continue
		}
		var r Record
		err = json.Unmarshal(line, &r, json.RejectUnknownMembers(true))
		if err != nil || (r.Error == nil) == (r.Value == nil) {
			return false, foreignAt(number)
		}
		if err := visit(r, number); err != nil || last {
			return false, err
		}
	}
}

// isCutShort reports whether a line is the start of a record.
func isCutShort(line []byte) bool {
	start := []byte(`{"source":"`)
	if bytes.HasPrefix(start, line) {
		return true
	}
	var value jsontext.Value
	return bytes.HasPrefix(line, start) && errors.Is(json.Unmarshal(line, &value), io.ErrUnexpectedEOF)
}
