package input

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

type file struct {
	path  string
	found bool // in a folder, and not named on the command line
	err   error
}

// files yields each file once, even if it is named beside its folder.
func (s Set) files() iter.Seq[file] {
	return func(yield func(file) bool) {
		w := &walk{skip: s.Skip, yield: yield, visited: map[string]bool{}}
		for _, path := range s.Paths {
			w.visited[absolute(path)] = false
		}
		for _, path := range s.Paths {
			if !w.visit(file{path: path}) {
				return
			}
		}
	}
}

// A walk goes through files and folders. Its methods report whether to go on.
type walk struct {
	skip  func(path string, info fs.FileInfo) bool
	yield func(file) bool

	// visited has only the paths of the command line, made absolute. No other
	// can come up twice.
	visited map[string]bool
}

func (w *walk) visit(f file) bool {
	key := absolute(f.path)
	visited, named := w.visited[key]
	if visited {
		return true
	}
	if named {
		w.visited[key] = true
	}
	if f.path == Stdin {
		return w.yield(f)
	}
	info, err := os.Stat(f.path)
	switch {
	case err != nil:
		f.err = err
	case info.Mode().IsRegular() && w.skip != nil && w.skip(f.path, info):
		return true
	case info.IsDir() && (!f.found || !isLink(f.path)):
		return w.visitFolder(f)
	case f.found && !info.Mode().IsRegular():
		f.err = errors.New("it is a link to a folder, a pipe or a device; name it on the command line to read it")
	}
	return w.yield(f)
}

func (w *walk) visitFolder(folder file) bool {
	entries, err := os.ReadDir(folder.path)
	for _, entry := range entries {
		if isLitter(entry.Name()) {
			continue
		}
		if !w.visit(file{path: inside(folder.path, entry.Name()), found: true}) {
			return false
		}
	}
	if err == nil {
		return true
	}
	folder.err = err
	return w.yield(folder)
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
