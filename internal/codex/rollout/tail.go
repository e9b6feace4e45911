package rollout

import (
	"bytes"
	"io"
	"os"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// tail reads what Codex appends to a file.
type tail struct {
	mu   sync.Mutex
	file *os.File // its offset is where the lines that have not been read begin; nil until it is open
	rest []byte   // read, but not yet a whole line
}

// open begins at the end of the file.
func (t *tail) open(path string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	t.file = file
	_, err = file.Seek(0, io.SeekEnd)
	return err
}

// read returns the whole lines that have been appended since it last did. It skips what
// it cannot read.
func (t *tail) read() (records []record[jsontext.Value]) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.file == nil {
		return nil
	}
	more, _ := io.ReadAll(t.file)
	t.rest = append(t.rest, more...)
	for {
		line, rest, whole := bytes.Cut(t.rest, []byte("\n"))
		if !whole {
			return records
		}
		t.rest = rest
		var r record[jsontext.Value]
		if json.Unmarshal(line, &r) == nil {
			records = append(records, r)
		}
	}
}
