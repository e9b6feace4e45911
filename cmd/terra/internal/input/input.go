// Package input turns the paths on a command line into the inputs of a batch:
// whole files, or the rows of CSV and JSON Lines. It holds one at a time.
package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strconv"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// An Input is one file or one row.
type Input struct {
	Path string
	Line int    // where a row begins; zero for a whole file
	ID   string // a row's cell under [Set.IDColumn]
	Data []byte // the bytes of a file, or the text of a row
	Err  error  // why it cannot be read
}

// Source names the input for people, as in "tickets.csv:12".
func (in Input) Source() string {
	source := in.Path
	if source == Stdin {
		source = "<stdin>"
	}
	if in.Line > 0 {
		source += ":" + strconv.Itoa(in.Line)
	}
	return source
}

// A Set says what to read.
type Set struct {
	Paths    []string // files, folders and [Stdin]
	Stdin    io.Reader
	MaxBytes int64 // of a file that is read whole

	// Rows makes an input of each row. Its text is that of Columns or, without
	// any, of the whole row. Names match in any letter case, and with a space
	// for an underscore.
	Rows     bool
	Columns  []string
	IDColumn string
	Encoding string // of tables without a byte order mark; empty is UTF-8

	// Skip, if set, picks the files that are not inputs. Nor are those in a folder
	// whose names begin with a dot.
	Skip func(path string, info fs.FileInfo) bool
}

// All yields every input, the unreadable ones too, in the order of the paths and
// within a folder by name. It blocks while a pipe does.
func (s Set) All() iter.Seq[Input] {
	return func(yield func(Input) bool) {
		for f := range s.files() {
			if !s.read(f, yield) {
				return
			}
		}
	}
}

// Count returns how many inputs [Set.All] would yield. It cannot tell if one of
// the paths can be read only once, or if done is closed first.
func (s Set) Count(done <-chan struct{}) (n int, known bool) {
	if slices.ContainsFunc(s.Paths, isPipe) {
		return 0, false
	}
	count := func(Input) bool {
		n++
		select {
		case <-done:
			return false
		default:
			return true
		}
	}
	for f := range s.files() {
		var more bool
		if s.Rows {
			more = s.read(f, count)
		} else {
			more = count(Input{})
		}
		if !more {
			return 0, false
		}
	}
	return n, true
}

func isPipe(path string) bool {
	if path == Stdin {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && !info.Mode().IsRegular()
}

// read yields the inputs of one file, and reports whether to go on.
func (s Set) read(f file, yield func(Input) bool) bool {
	fail := func(err error) bool { return yield(Input{Path: f.path, Err: unreadable(err)}) }
	if f.err != nil {
		return fail(f.err)
	}
	r := s.Stdin
	var size int64
	if f.path != Stdin {
		opened, err := os.Open(f.path)
		if err != nil {
			return fail(err)
		}
		defer opened.Close() //nolint:errcheck // it was only read
		r = opened
		if info, err := opened.Stat(); err == nil {
			size = info.Size()
		}
	}
	if s.Rows {
		return s.readRows(f, r, yield)
	}
	data, err := s.readAll(r, size)
	if err != nil {
		return fail(err)
	}
	return yield(Input{Path: f.path, Data: data})
}

// readAll takes the size that is expected, or zero, so that a large file is not
// copied as its buffer grows.
func (s Set) readAll(r io.Reader, size int64) ([]byte, error) {
	if size <= s.MaxBytes {
		buffer := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
		n, err := buffer.ReadFrom(io.LimitReader(r, s.MaxBytes+1))
		if n <= s.MaxBytes {
			return buffer.Bytes(), err
		}
	}
	return nil, fmt.Errorf("it is larger than the limit of %d MiB", s.MaxBytes>>20)
}

// unreadable drops the path from an error, since the source already says it.
func unreadable(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot read it: %w", e.Err)
	}
	return err
}
