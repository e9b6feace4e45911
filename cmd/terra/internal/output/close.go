package output

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Replaced tells of the values that [File.Close] took out, because their inputs
// have changed. They were paid for, so they are kept in a file of their own.
type Replaced struct {
	Records int
	Path    string
}

// Close rewrites the file without the failures that were tried again. If the
// batch is complete, so that every input was done or written, the records are
// also put in the inputs' order and the outdated ones set aside. The file is
// replaced in one step, and after an error it is as it was.
func (f *File) Close(complete bool) (replaced Replaced, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.release()
	if f.created {
		return Replaced{}, nil
	}
	info, err := f.file.Stat()
	if err != nil {
		return Replaced{}, err
	}
	kept := draft{mode: info.Mode(), header: f.format.header(), create: func() (*os.File, error) {
		_ = os.Remove(f.beside("new")) // left by a kill
		return os.OpenFile(f.beside("new"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	}}
	aside := draft{mode: info.Mode(), header: kept.header, create: func() (*os.File, error) {
		return os.CreateTemp(filepath.Dir(f.path), asidePrefix(f.path)+"*"+filepath.Ext(f.path))
	}}
	kept.write(nil)
	replaced.Records, err = f.sort(complete, &kept, &aside)
	if err = errors.Join(err, kept.close(), aside.close()); err == nil {
		err = f.replace(info, kept.path)
	}
	if err != nil {
		_, _ = os.Remove(kept.path), os.Remove(aside.path)
		return Replaced{}, err
	}
	replaced.Path = aside.path
	return replaced, nil
}

func (f *File) sort(complete bool, kept, aside *draft) (replaced int, err error) {
	for v, err := range f.index.all(complete) {
		if err != nil {
			return 0, err
		}
		record := make([]byte, v.end-v.start)
		if _, err := f.file.ReadAt(record, v.start); err != nil {
			return 0, err
		}
		if v.moved {
			if record, err = f.format.withSource(record, v.source); err != nil {
				return 0, err
			}
		}
		if !bytes.HasSuffix(record, []byte("\n")) {
			record = append(record, '\n')
		}
		switch {
		case !v.outdated:
			kept.write(record)
		case v.ok:
			aside.write(record)
			replaced++
		}
	}
	return replaced, nil
}

func (f *File) replace(opened fs.FileInfo, with string) error {
	if now, err := os.Stat(f.path); err == nil && (!os.SameFile(now, opened) || now.Size() != f.size) {
		return fmt.Errorf("another program changed %s while terra was writing to it", f.path)
	}
	_ = f.file.Close() // Windows cannot replace an open file
	return os.Rename(with, f.path)
}

func asidePrefix(path string) string {
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) + ".replaced-"
}

// Owns reports whether a file is the output at out, or has records that were set
// aside from it.
func Owns(out, path string, info fs.FileInfo) bool {
	outInfo, err := os.Stat(out)
	return err == nil && os.SameFile(outInfo, info) || strings.HasPrefix(filepath.Base(path), asidePrefix(out))
}

// A draft is a new file that is created by its first write. Like a
// bufio.Writer, it keeps its first error for the end.
type draft struct {
	create func() (*os.File, error)
	mode   fs.FileMode
	header []byte

	path string
	file *os.File
	w    *bufio.Writer
	err  error
}

func (d *draft) write(record []byte) {
	if d.file == nil && d.err == nil {
		if d.file, d.err = d.create(); d.err == nil {
			d.path, d.w = d.file.Name(), bufio.NewWriter(d.file)
			_ = d.file.Chmod(d.mode) // not every file system has modes
			_, _ = d.w.Write(d.header)
		}
	}
	if d.err == nil {
		_, _ = d.w.Write(record)
	}
}

func (d *draft) close() error {
	if d.file == nil {
		return d.err
	}
	return errors.Join(d.w.Flush(), d.file.Sync(), d.file.Close())
}
