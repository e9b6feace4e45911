package output

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Load returns a store with the records of the file at path, if there is one.
// Unlike [Open], it writes nothing and takes no lock.
func Load(path string, format Format, key Key) (*Store, error) {
	s, err := newStore(path)
	if err != nil {
		return nil, err
	}
	path = followLink(path)
	err = s.loadPath(path, format, key, false)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Join(err, s.Close())
	}
	s.loadAside(path, format, key)
	return s, nil
}

func (s *Store) loadPath(path string, format Format, key Key, aside bool) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errNotRegular // opening a pipe would block
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // it was only read
	_, err = s.load(file, format, key, aside)
	return err
}

// load adds the records of a file, which must be those of key's schema. It
// reports whether more can be appended to the file as it is.
func (s *Store) load(file *os.File, format Format, key Key, aside bool) (appendable bool, err error) {
	content, err := contentOf(file)
	if err != nil || content.Size() == 0 {
		return false, err
	}
	appendable, err = format.scan(content, func(r Record, line int) error {
		if !r.Key.valid() {
			return foreignAt(line)
		}
		if r.Key.Schema() != key.Schema() {
			return errSchema
		}
		s.resumed = true
		return s.insert(r, nil, aside)
	})
	if errors.Is(err, ErrCutShort) {
		return false, nil // its input runs again
	}
	return appendable, err
}

// loadAside adds the values that were set aside from the output at path, the
// newest first, so that an input that comes back is not paid for again. An output
// that was deleted or emptied starts afresh.
func (s *Store) loadAside(path string, format Format, key Key) {
	if !s.resumed {
		return
	}
	entries, _ := os.ReadDir(filepath.Dir(path))
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		return !isSibling(path, replacedKind, e.Name())
	})
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return modified(b).Compare(modified(a)) })
	for _, entry := range entries {
		// One that cannot be read, or is of an earlier schema, has nothing to give.
		_ = s.loadPath(filepath.Join(filepath.Dir(path), entry.Name()), format, key, true)
	}
}

func modified(entry fs.DirEntry) time.Time {
	info, err := entry.Info()
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// followLink returns the file that a link leads to, since replacing the output
// must not replace the link.
func followLink(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// The kinds of file that are kept beside an output.
const (
	replacedKind = "replaced" // values whose inputs have changed
	editedKind   = "edited"   // what another program saved during a batch
)

func siblingPrefix(path, kind string) string {
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) + "." + kind + "-"
}

// createSibling makes a new file of a kind beside the output at path.
func createSibling(path, kind string) (*os.File, error) {
	return os.CreateTemp(filepath.Dir(path), siblingPrefix(path, kind)+"*"+filepath.Ext(path))
}

// isSibling reports whether createSibling could have given a name.
func isSibling(path, kind, name string) bool {
	number, hasPrefix := strings.CutPrefix(name, siblingPrefix(path, kind))
	number, hasSuffix := strings.CutSuffix(number, filepath.Ext(path))
	return hasPrefix && hasSuffix && strings.Trim(number, "0123456789") == ""
}

// Owns reports whether a file is the output at out, or is kept beside it.
func Owns(out, path string, info fs.FileInfo) bool {
	if outInfo, err := os.Stat(out); err == nil && os.SameFile(outInfo, info) {
		return true
	}
	out = followLink(out)
	return isSibling(out, replacedKind, filepath.Base(path)) || isSibling(out, editedKind, filepath.Base(path))
}
