package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/codex-terra/terra/ledger"
)

// Bills that the books would not take are left in a file for the next command. The usual
// cause is a full disk, so a spare file keeps room for them.
const (
	spareSuffix    = "-spare"
	unstoredSuffix = "-unstored-"
	spareSize      = 1 << 20 // over a thousand bills
)

// sidePath returns how the paths of those files begin. They are beside a SQLite file, and
// in Terra's own folder for PostgreSQL.
func (f booksFlag) sidePath() string {
	u, err := url.Parse(f.Ledger)
	if !f.isURL() || err != nil {
		return f.name()
	}
	// The role and the search path choose among the books of one database.
	identity := fmt.Sprintf("%q", []string{f.name(), u.User.Username(), u.Query().Get("search_path"), u.Query().Get("options")})
	hash := sha256.Sum256([]byte(identity))
	return filepath.Join(filepath.Dir(defaultBooks), fmt.Sprintf("postgres-%x", hash[:8]))
}

// keepSpare makes the spare file if it can. The books work without one.
func (b *books) keepSpare() {
	path := b.sidePath + spareSuffix
	if info, err := os.Stat(path); err == nil && info.Size() >= spareSize {
		return
	}
	if os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = os.WriteFile(path, bytes.Repeat([]byte("\n"), spareSize), 0o600)
	}
}

// saveUnstored writes bills, one on a line, over the blank lines of the spare file.
func (b *books) saveUnstored(lines []byte) (path string, err error) {
	draft := b.sidePath + spareSuffix + rand.Text()
	_ = os.Rename(b.sidePath+spareSuffix, draft) // if another command has taken it, a new file may do
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return "", err
	}
	_, err = file.Write(lines)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(draft))
	}
	path = b.sidePath + unstoredSuffix + rand.Text() + ".jsonl"
	return path, os.Rename(draft, path)
}

// unstoredFiles returns the files that earlier commands have left.
func (b *books) unstoredFiles() (paths []string) {
	folder, prefix := filepath.Split(b.sidePath + unstoredSuffix)
	entries, _ := os.ReadDir(filepath.Clean(folder)) // a folder that is missing has none
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}

// storeUnstored moves the bills of those files into the books, unless the books still
// take no writes. Two commands may do so at once, since each ID counts once.
func (b *books) storeUnstored(ctx context.Context) error {
	for _, path := range b.unstoredFiles() {
		if _, err := b.Check(ctx); err != nil {
			return nil // the files stay, and the books can still be read
		}
		content, err := os.ReadFile(path)
		if errors.Is(err, os.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		for line := range bytes.Lines(bytes.TrimSpace(content)) {
			var bill ledger.Event
			if err := bill.UnmarshalJSON(line); err != nil {
				return fmt.Errorf("%s has a line that is no bill: %w", path, err)
			}
			b.Record(bill)
		}
		if err := b.Flush(ctx); err != nil {
			return err
		}
		_ = os.Remove(path) // if it stays, its bills are repeats next time
	}
	return nil
}
