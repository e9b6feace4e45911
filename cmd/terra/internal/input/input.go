// Package input turns the paths on a command line into the inputs of a batch:
// whole files, or the rows of CSV and JSON Lines. It holds one at a time.
package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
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
	if slices.ContainsFunc(s.Paths, func(path string) bool {
		info, err := os.Stat(path)
		return path == Stdin || err == nil && !info.IsDir() && !info.Mode().IsRegular()
	}) {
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
		if s.Rows && !s.read(f, count) || !s.Rows && !count(Input{}) {
			return 0, false
		}
	}
	return n, true
}

// read yields the inputs of one file, and reports whether to go on.
func (s Set) read(f file, yield func(Input) bool) bool {
	fail := func(err error) bool { return yield(Input{Path: f.path, Err: unreadable(err)}) }
	if f.err != nil {
		return fail(f.err)
	}
	r := s.Stdin
	if f.path != Stdin {
		opened, err := os.Open(f.path)
		if err != nil {
			return fail(err)
		}
		defer opened.Close() //nolint:errcheck // it was only read
		r = opened
	}
	if s.Rows {
		return s.readRows(f, r, yield)
	}
	data, err := io.ReadAll(io.LimitReader(r, s.MaxBytes+1))
	switch {
	case err != nil:
		return fail(err)
	case int64(len(data)) > s.MaxBytes:
		return fail(fmt.Errorf("it is larger than the limit of %d MiB", s.MaxBytes>>20))
	}
	return yield(Input{Path: f.path, Data: data})
}

// unreadable drops the path from an error, since the source already says it.
func unreadable(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot read it: %w", e.Err)
	}
	return err
}

type file struct {
	path  string
	found bool // in a folder, and not named on the command line
	err   error
}

// files yields each file once, even if it is named beside its folder.
func (s Set) files() iter.Seq[file] {
	return func(yield func(file) bool) {
		named := map[string]bool{} // by absolute path: whether it has been visited
		for _, path := range s.Paths {
			named[absolute(path)] = false
		}
		var visit func(f file) bool
		visit = func(f file) bool {
			key := absolute(f.path)
			if visited, ok := named[key]; visited {
				return true
			} else if ok {
				named[key] = true
			}
			if f.path == Stdin {
				return yield(f)
			}
			info, err := os.Stat(f.path)
			switch {
			case err != nil:
				f.err = err
			case info.Mode().IsRegular() && s.Skip != nil && s.Skip(f.path, info):
				return true
			case info.IsDir() && (!f.found || !isLink(f.path)):
				entries, err := os.ReadDir(f.path)
				for _, entry := range entries {
					if !isLitter(entry.Name()) && !visit(file{path: inside(f.path, entry.Name()), found: true}) {
						return false
					}
				}
				if f.err = err; err == nil {
					return true
				}
			case f.found && !info.Mode().IsRegular():
				f.err = errors.New("it is a link to a folder, a pipe or a device; name it on the command line to read it")
			}
			return yield(f)
		}
		for _, path := range s.Paths {
			if !visit(file{path: path}) {
				return
			}
		}
	}
}

// inside is filepath.Join, but never takes a file named "-" for standard input.
func inside(folder, name string) string {
	if path := filepath.Join(folder, name); path != Stdin {
		return path
	}
	return "." + string(filepath.Separator) + name
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil && path != Stdin {
		return abs
	}
	return path
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

// isLitter knows the files that systems and editors leave in people's folders.
func isLitter(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") ||
		slices.Contains([]string{"thumbs.db", "desktop.ini", "__macosx"}, strings.ToLower(name))
}
