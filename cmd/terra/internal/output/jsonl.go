package output

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxRecord bounds what is read of a file that may turn out not to be ours. No
// value is larger than the 8 MiB line that it came in.
const maxRecord = 32 << 20

// JSONLines is the format with one object on each line.
type JSONLines struct{}

// Encode implements [Format].
func (JSONLines) Encode(r Record) ([]byte, error) {
	line, err := json.Marshal(r, jsontext.AllowInvalidUTF8(true)) // a file's name can be any bytes
	return append(line, '\n'), err
}

func (JSONLines) header() []byte { return nil }

func (JSONLines) scan(file *io.SectionReader) iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		bounded := &io.LimitedReader{R: file}
		lines := bufio.NewReader(bounded)
		for number, end := 1, int64(0); ; number++ {
			bounded.N = maxRecord
			line, err := lines.ReadBytes('\n')
			last := errors.Is(err, io.EOF) && bounded.N > 0
			if err != nil && !errors.Is(err, io.EOF) {
				yield(entry{}, err)
				return
			}
			end += int64(len(line))
			if len(bytes.TrimSpace(line)) > 0 {
				var r Record
				switch err := json.Unmarshal(line, &r, json.RejectUnknownMembers(true)); {
				case last && errors.Is(err, io.ErrUnexpectedEOF) && beginsRecord(line):
					return
				case err != nil || !r.Key.valid() || (r.Error == nil) == (r.Value == nil):
					yield(entry{}, foreignAt(number))
					return
				}
				if !yield(entry{r.Source, r.Key, r.Error == nil, end - int64(len(line)), end}, nil) {
					return
				}
			}
			if last {
				return
			}
		}
	}
}

func beginsRecord(line []byte) bool {
	start := []byte(`{"source":"`)
	return bytes.HasPrefix(line, start) || bytes.HasPrefix(start, line)
}

func (f JSONLines) withSource(record []byte, source string) ([]byte, error) {
	var r Record
	if err := json.Unmarshal(record, &r); err != nil {
		return nil, err
	}
	r.Source = source
	return f.Encode(r)
}
