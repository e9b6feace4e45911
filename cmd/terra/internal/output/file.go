package output

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/gofrs/flock"
)

// A File is an output that a later batch can resume. Records are appended as
// they come, so a kill loses none, and [File.Close] puts them in order. The store
// has them too, so the file can be written again if another program saves over it.
//
// The store is safe for concurrent use. Write and Close are not.
type File struct {
	Store *Store

	path   string
	format Format
	lock   *flock.Flock

	file       *os.File
	info       fs.FileInfo // of the file as we left it
	appendable bool
	unused     bool // Open created it, and it has no record yet
	edited     []string
}

// Open creates the file, or resumes one with records under the schema of key.
// It refuses any other, and one that is in use, and leaves them untouched.
func Open(path string, format Format, key Key) (*File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errNotRegular
	}
	target := followLink(path)
	lock, err := lockName(target)
	if err != nil {
		return nil, err
	}
	f := &File{path: target, format: format, lock: lock}
	f.Store, err = newStore(path)
	if err == nil {
		err = f.load(key)
	}
	if err != nil {
		f.release()
		return nil, err
	}
	return f, nil
}

func (f *File) load(key Key) (err error) {
	f.file, err = os.OpenFile(f.path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		f.unused = true
		_ = f.file.Close()
	}
	if err := f.open(); err != nil {
		return err
	}
	if f.info.Size() == 0 {
		f.appendable = true
		return f.append(f.format.Header())
	}
	if f.appendable, err = f.Store.load(f.file, f.format, key, false); err != nil {
		return err
	}
	f.Store.loadAside(f.path, f.format, key)
	return nil
}

// open opens and locks the file that is at the path now.
func (f *File) open() error {
	file, err := os.OpenFile(f.path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	f.file = file
	if err := lockFile(file); err != nil {
		return err
	}
	return f.stat()
}

func (f *File) stat() error {
	info, err := f.file.Stat()
	if err == nil {
		f.info = info
	}
	return err
}

func (f *File) release() {
	if f.Store != nil {
		_ = f.Store.Close()
	}
	_ = f.file.Close()
	if f.unused {
		_ = os.Remove(f.path)
	}
	_ = os.Remove(PartsFolder(f.path)) // if it is empty
	_ = os.Remove(f.lock.Path())
	_ = f.lock.Close()
}

// Write adds a record to the store and to the file.
func (f *File) Write(r Record, from Origin) error {
	line, err := f.format.Encode(r)
	if err != nil {
		return err
	}
	if err := f.Store.Add(r, from); err != nil {
		return err
	}
	f.unused = false
	if f.appendable && !f.changed() {
		return f.append(line)
	}
	if _, err := f.rewrite(false); err != nil {
		return err
	}
	f.appendable = true
	return f.open()
}

func (f *File) append(data []byte) error {
	if _, err := f.file.WriteAt(data, f.info.Size()); err != nil {
		return errors.Join(err, f.file.Truncate(f.info.Size()), f.stat())
	}
	return f.stat()
}

// changed reports whether another program has saved over the file, or has moved
// or deleted it.
func (f *File) changed() bool {
	now, err := os.Stat(f.path)
	return err != nil || !os.SameFile(now, f.info) || now.Size() != f.info.Size() || !now.ModTime().Equal(f.info.ModTime())
}

// keepEdited copies what another program saved over the file, since it may hold
// a person's corrections.
func (f *File) keepEdited() error {
	if !f.changed() {
		return nil
	}
	theirs, err := os.Open(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer theirs.Close() //nolint:errcheck // it was only read
	kept, err := createSibling(f.path, editedKind)
	if err != nil {
		return err
	}
	_, err = io.Copy(kept, theirs)
	f.edited = append(f.edited, kept.Name())
	return errors.Join(err, kept.Sync(), kept.Close())
}
