// Package scratch makes private temporary folders that do not outlive their owner for
// long, even if it is killed.
package scratch

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	prefix   = "terra-"
	lockName = "owner.lock"

	// unlockedLife is how long a folder without a lock is spared. Its owner is about to
	// lock it, or is an earlier release, which had no locks.
	unlockedLife = 24 * time.Hour
)

// ours matches the names that New makes, with what a folder is for. Nothing else is ever swept.
var ours = regexp.MustCompile(`^` + prefix + `(codex|conversation|databases)-\d+$`)

// Dir is a folder whose owner holds a lock in it. The system ends that lock with the owner.
type Dir struct {
	Path string // absolute
	lock *flock.Flock
}

// New makes a folder of the kind "codex", "conversation" or "databases".
// The caller must call Remove.
func New(kind string) (*Dir, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	for {
		path, err := os.MkdirTemp(parent, prefix+kind+"-")
		if err != nil {
			return nil, err
		}
		d := &Dir{Path: path, lock: flock.New(filepath.Join(path, lockName))}
		if err := d.lock.Lock(); err != nil {
			return nil, errors.Join(err, d.Remove())
		}
		if _, err := os.Stat(d.lock.Path()); err == nil {
			return d, nil
		}
		_ = d.Remove() // a sweep took the lock first
	}
}

// Remove removes the folder with all that it holds.
func (d *Dir) Remove() error {
	// Under the lock, so that New can tell a folder that was swept. Windows removes the
	// lock's own file only once it is closed.
	_ = os.RemoveAll(d.Path)
	return errors.Join(d.lock.Close(), os.RemoveAll(d.Path))
}

// Sweep removes the folders whose owners are dead. It leaves what it cannot remove.
func Sweep() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if entry.IsDir() && ours.MatchString(entry.Name()) {
			sweep(filepath.Join(os.TempDir(), entry.Name()))
		}
	}
}

func sweep(path string) {
	d := &Dir{Path: path, lock: flock.New(filepath.Join(path, lockName), flock.SetFlag(os.O_RDWR))}
	ownerIsDead, err := d.lock.TryLock()
	if errors.Is(err, os.ErrNotExist) {
		info, err := os.Stat(path)
		// No release has made a "codex" folder without a lock, so that one is a user's.
		ownerIsDead = err == nil && !strings.HasPrefix(info.Name(), prefix+"codex") && time.Since(info.ModTime()) > unlockedLife
	}
	if ownerIsDead {
		_ = d.Remove()
	}
}
