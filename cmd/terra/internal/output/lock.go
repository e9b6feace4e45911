package output

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

var errInUse = errors.New("another terra is writing to it")

// hiddenBeside names a file of our own next to the output.
func hiddenBeside(path, suffix string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".terra-"+suffix)
}

// PartsFolder returns where the parts of long documents wait until their records are in
// the output at path.
func PartsFolder(path string) string { return hiddenBeside(followLink(path), "parts") }

// lockName locks the output's name, which outlasts the file each time that is
// replaced. The file has a lock too, since it may have other names.
func lockName(path string) (*flock.Flock, error) {
	lock := flock.New(hiddenBeside(path, "lock"))
	locked, err := lock.TryLock()
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot write in its folder: %w", e.Err)
	}
	if err != nil {
		return nil, err
	}
	if locked {
		// The last holder may have removed the file between our opening and locking it.
		held, _ := lock.Stat()
		named, err := os.Stat(lock.Path())
		if err == nil && os.SameFile(held, named) {
			return lock, nil
		}
	}
	return nil, errors.Join(errInUse, lock.Close())
}
