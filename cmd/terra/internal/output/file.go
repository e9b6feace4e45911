package output

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
)

// A File is an output that a later batch can take up. Records are appended as
// they come, so a kill loses none, and [File.Close] puts them in order. Its
// methods are safe for concurrent use.
type File struct {
	path   string
	format Format
	lock   *flock.Flock

	mu      sync.Mutex
	file    *os.File
	index   *index
	size    int64
	created bool // by Open, and there is no record yet
	resumed bool // Open found records
}

// Open creates the file, or takes up one with records under the schema of key.
// It refuses any other, and one that is in use, and leaves them untouched.
func Open(path string, format Format, key Key) (_ *File, err error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // or Close would replace the link
	}
	f := &File{path: path, format: format}
	if err := f.acquire(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			f.release()
		}
	}()
	if f.index, err = newIndex(); err != nil {
		return nil, fmt.Errorf("cannot make a temporary index: %w", err)
	}
	f.file, err = os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		f.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
		f.created = err == nil
	}
	if err != nil {
		return nil, err
	}
	return f, f.load(key)
}

// beside names a hidden file of our own next to the output.
func (f *File) beside(suffix string) string {
	return filepath.Join(filepath.Dir(f.path), "."+filepath.Base(f.path)+".terra-"+suffix)
}

// acquire locks a file of its own, because Close replaces the output.
func (f *File) acquire() error {
	lock := flock.New(f.beside("lock"))
	locked, err := lock.TryLock()
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write in its folder: %w", e.Err)
	} else if err != nil {
		return err
	}
	if locked {
		// The last holder may have removed the file between our opening and locking it.
		held, _ := lock.Stat()
		if named, err := os.Stat(lock.Path()); err == nil && os.SameFile(held, named) {
			f.lock = lock
			return nil
		}
	}
	return errors.Join(errors.New("another terra is writing to it"), lock.Close())
}

func (f *File) release() {
	if f.index != nil {
		_ = f.index.db.Close()
	}
	_ = f.file.Close()
	if f.created {
		_ = os.Remove(f.path)
	}
	_ = os.Remove(f.lock.Path())
	_ = f.lock.Close()
}

// load indexes the records, and makes the file end in a whole line.
func (f *File) load(key Key) error {
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	if info.Size() == 0 {
		return f.append(f.format.header())
	}
	for e, err := range f.format.scan(io.NewSectionReader(f.file, 0, info.Size())) {
		switch {
		case err != nil:
			return err
		case e.key == "":
		case e.key.schema() != key.schema():
			return errSchema
		default:
			f.resumed = true
			if err := f.index.add(e, nil, true); err != nil {
				return err
			}
		}
		f.size = e.end
	}
	if err := f.file.Truncate(f.size); err != nil || f.size == 0 {
		return err
	}
	var last [1]byte
	if _, err := f.file.ReadAt(last[:], f.size-1); err != nil || last[0] == '\n' {
		return err
	}
	return f.append([]byte("\n"))
}

func (f *File) append(data []byte) error {
	_, err := f.file.WriteAt(data, f.size)
	if err != nil {
		return errors.Join(err, f.file.Truncate(f.size))
	}
	f.size += int64(len(data))
	return nil
}

// Done reports whether the file already has a value for an input, which then
// needs no [File.Write], and whether that came from other settings than key's.
// The inputs' turns give the order of the finished file.
func (f *File) Done(turn int, source string, key Key) (done, otherSettings bool, err error) {
	if !f.resumed {
		return false, false, nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	found, err := f.index.claim(turn, source, key)
	return found != "", found != "" && found.settings() != key.settings(), err
}

// Write appends a record. Readable is false if the input's file could not be
// read to its end, which then keeps the values that it had.
func (f *File) Write(turn int, r Record, readable bool) error {
	line, err := f.format.Encode(r)
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	start := f.size
	if err := f.append(line); err != nil {
		return err
	}
	f.created = false
	return f.index.add(entry{r.Source, r.Key, r.Error == nil, start, f.size}, &turn, readable)
}
